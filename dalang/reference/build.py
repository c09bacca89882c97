"""Builds the reference by running every example, or checks that the one on disk is current."""

import argparse
import sys
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.base.files import replacing
from dalang.base.wording import counted, did_you_mean
from dalang.interp.interpreter import Interpreter
from dalang.interp.registry import Builtin
from dalang.reference import pages, staleness
from dalang.reference.docstrings import doc_of
from dalang.reference.examples import run_examples
from dalang.reference.faults import documentation_faults
from dalang.reference.pictures import looks_the_same


@dataclass
class Build:
    files: pages.Files = field(default_factory=dict)
    faults: list[tuple[str, str]] = field(default_factory=list)
    """Each with the name of its builtin, which then has no page."""


def main(
    builtins: Mapping[str, Builtin],
    new_interpreter: Callable[[], Interpreter],
    folder: Path,
    data: Path,
    arguments: Sequence[str] | None = None,
) -> int:
    """The command. `folder` holds the pages, and `data` the CSV files that examples read."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these builtins' pages")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if out of date")
    options = parser.parse_args(arguments)
    for name in options.names:
        if name not in builtins:
            hint = did_you_mean(name, builtins) or "`da help` lists them"
            parser.error(f"there is no builtin `{name}`; {hint}")

    built = build(builtins, new_interpreter, options.names, data)
    changes = dict(_outdated(built.files, folder)) | dict(_left_over(built, folder, options.names))
    for path, reason in changes.items():
        if options.check:
            print(f"{folder.name}/{path} {reason}", file=sys.stderr)
        else:
            _write(folder / path, built.files.get(path))
            print(f"{'wrote' if path in built.files else 'removed'} {folder.name}/{path}")
    for name, fault in built.faults:
        module = builtins[name].body.__module__
        print(f"{name} ({module}): {textwrap.indent(fault, '    ').lstrip()}", file=sys.stderr)
    if built.faults:
        print(f"{counted(len(built.faults), 'fault')} in the documentation", file=sys.stderr)
    elif options.check and changes:
        print(f"run `python {parser.prog}` to bring the reference up to date", file=sys.stderr)
    else:
        print(f"{counted(len(built.files), 'file')} in {folder.name}/ up to date")
        return 0
    return 1


def build(
    builtins: Mapping[str, Builtin],
    new_interpreter: Callable[[], Interpreter],
    names: Collection[str],
    data: Path,
) -> Build:
    """The pages of the builtins named; with no names, of all, and the index."""
    built = Build({} if names else pages.index(builtins))
    for name in names or builtins:
        builtin, doc = builtins[name], doc_of(builtins[name])
        faults = list(documentation_faults(builtin, doc, builtins))
        try:
            runs = run_examples(doc.examples, new_interpreter(), data)
        except DalangError as error:
            faults.append(f"an example fails: {error}")
        else:
            if runs and not any(run.outputs for run in runs):
                faults.append("no example prints or shows anything")
            if not faults:
                built.files |= pages.page(builtin, doc, runs)
        built.faults += [(name, fault) for fault in faults]
    return built


def _outdated(files: pages.Files, folder: Path) -> Iterator[tuple[str, str]]:
    for path, new in files.items():
        file = folder / path
        if not file.is_file():
            yield path, "is missing"
        elif isinstance(new, bytes):
            if not looks_the_same(file.read_bytes(), new):
                yield path, "is stale: the figure has changed"
        elif lines := staleness.difference(file.read_text("utf-8", errors="replace"), new):
            yield path, f"is stale:\n    has:   {lines[0]}\n    needs: {lines[1]}"


def _left_over(built: Build, folder: Path, names: Collection[str]) -> Iterator[tuple[str, str]]:
    """A builtin with a fault keeps the page that it has."""
    faulty = {name for name, _ in built.faults}
    for file in sorted([*folder.glob("*.md"), *folder.glob(f"{pages.FIGURES}/*.png")]):
        path = file.relative_to(folder).as_posix()
        owner = pages.owner(path)
        if path not in built.files and owner not in faulty and (not names or owner in names):
            yield path, "is left over"


def _write(file: Path, content: str | bytes | None) -> None:
    if content is None:
        file.unlink()
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
