"""`da check` and `da test`, which go through the scripts in files and folders."""

import fnmatch
import io
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import dalang
from dalang.base.errors import DalangError
from dalang.base.files import explain_os_error, real_path
from dalang.engine import is_scripts_exit
from dalang.frontends.interrupts import dependable_interrupts
from dalang.frontends.reporting import SCRIPT_ERROR, report
from dalang.interp.compiler.scopes import bindings, given_value
from dalang.interp.diagnostics.errors import DaError
from dalang.interp.diagnostics.source import Place, Source
from dalang.interp.interpreter import Interpreter
from dalang.interp.syntax import nodes
from dalang.interp.syntax.parser import parse
from dalang.interp.values.printing import describe


def check(paths: list[str], read: Callable[[str], Source]) -> int:
    """Report each mistake once, however many scripts import its file. Gives the exit status."""
    interpreter, seen = dalang.Engine().interpreter, set[object]()
    for path in _scripts(paths, "*.da"):
        try:
            with interpreter.running():
                problems = interpreter.check(read(path))
        except DaError as error:
            problems = [error]
        for problem in problems:
            place = problem.place
            where = place and (place.source.path and real_path(place.source.path), place.start)
            if (where, problem.message) not in seen:
                print(end="\n" if seen else "", file=sys.stderr)
                report(problem)
                seen.add((where, problem.message))
        interpreter.clear()
    return SCRIPT_ERROR if seen else 0


def run_tests(paths: list[str]) -> int:
    """Run each file in an engine of its own, and then its tests in order. Gives the exit status."""
    outcomes: list[bool] = []
    with dependable_interrupts():
        for path in _scripts(paths, "test_*.da"):
            outcomes += _test_file(path)
    counts = Counter(outcomes)
    print(f"\n{counts[True]} passed, {counts[False]} failed")
    return SCRIPT_ERROR if counts[False] else 0


def _test_file(path: str) -> Iterator[bool]:
    interpreter = dalang.Engine().interpreter
    tests: dict[str, Place] = {}

    def load() -> None:
        source = Source.read(Path(path))
        tests.update(_tests_in(source))
        interpreter.run(source)

    if not _passes(path, load, interpreter):
        yield False
        return
    for name, place in tests.items():
        passed = _passes(f"{path} {name}", _call_of(name, place, interpreter), interpreter)
        if passed:
            print(f"ok      {path} {name}", flush=True)
        yield passed


def _tests_in(source: Source) -> dict[str, Place]:
    """The file's own functions named `test_…`."""
    tests: dict[str, Place] = {}
    for statement, name in sorted(bindings(parse(source)), key=lambda pair: pair[0].start):
        is_function = isinstance(given_value(statement), nodes.Function)
        if name and is_function and name.name.startswith("test_"):
            place = Place(source, name.start, name.end)
            if tests.setdefault(name.name, place) is not place:
                raise DaError(f"there are two tests named `{name.name}`", "rename one", place)
    if not tests:
        raise DalangError(f"{source.name} has no tests", "write `function test_name()` … `end`")
    return tests


def _call_of(name: str, place: Place, interpreter: Interpreter) -> Callable[[], None]:
    def call() -> None:
        test = interpreter.variables.get(name)
        if not callable(test):
            raise DaError(f"`{name}` is not a function once its file has run", None, place)
        interpreter.context.script_dir = place.source.path and place.source.path.resolve().parent
        # `test_sum() := 1 + 1 == 3` must not pass.
        if (result := test()) is not None and result is not True:
            raise DaError(
                f"`{name}` gave {describe(result)}", "check a result with `assert`", place
            )

    return call


def _passes(title: str, work: Callable[[], None], interpreter: Interpreter) -> bool:
    """What the work prints is shown only if it fails."""
    printed = interpreter.context.output = io.StringIO()
    try:
        with interpreter.running():
            work()
        return True
    except DaError as error:
        failure: DalangError = error
    except SystemExit as ending:
        if not is_scripts_exit(ending):
            raise
        failure = DalangError(f"`exit({ending.code})` was called before the test had ended")
    print(f"FAILED  {title}\n{printed.getvalue()}", end="")
    report(failure)
    return False


def _scripts(paths: Iterable[str], pattern: str) -> list[str]:
    """The files that are named, and those that match in the folders, apart from hidden ones."""

    def refuse(error: OSError) -> None:
        raise explain_os_error(error)

    scripts = []
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 - Path("") would be the current folder
            scripts.append(path)
            continue
        found = []
        for folder, folders, names in os.walk(path, onerror=refuse):
            folders[:] = [name for name in folders if not name.startswith(".")]
            shown = (name for name in fnmatch.filter(names, pattern) if not name.startswith("."))
            found += [Path(folder, name) for name in shown]
        if not found:
            raise DalangError(f"there is no file named {pattern} in {path}")
        scripts += map(str, sorted(found))
    return list(dict.fromkeys(scripts))
