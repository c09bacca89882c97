"""Compiles a whole script into one Python function, whose globals are the script's variables."""

import ast
import contextlib
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType

from dalang.interp.binding.signatures import Signature
from dalang.interp.compiler.checks import sure_functions
from dalang.interp.compiler.scopes import Scope, assigned_names, global_names, names_in, roots
from dalang.interp.compiler.statements import Statements
from dalang.interp.compiler.unit import Setting, TooManyProblems, Unit
from dalang.interp.diagnostics.errors import Call, DaError
from dalang.interp.diagnostics.source import Place, Source
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Block, Node
from dalang.interp.syntax.parser import parse
from dalang.interp.values.types import List, Module, Record, Value

DEEPEST_LOOPS = 16
TOP_LEVEL, IMPORTED = "<script>", "the file imported"
_START = Node(0, 0)


@dataclass
class Program:
    """A compiled script. It has `code` only if it has no `problems`."""

    source: Source
    problems: list[DaError] = field(default_factory=list)
    code: CodeType | None = None
    """Takes `load(path, merge)`, which runs an import, and `echo(value)`."""
    names: set[str] = field(default_factory=set)
    builtin_names: set[str] = field(default_factory=set)
    fields: set[str] = field(default_factory=set)
    functions: dict[str, Signature] = field(default_factory=dict)
    imports: dict[str, "Program"] = field(default_factory=dict)
    files: dict[Path, str] = field(default_factory=dict)
    """If it is imported: the text of its file, and of each that it imports, by their real paths."""


Importer = Callable[[str, Place], Program]


def compile_program(source: Source, setting: Setting, importer: Importer) -> Program:
    program = Program(source)
    try:
        _compile(program, parse(source), setting, importer)
    except DaError as problem:
        program.problems.append(problem)
    return program


def _compile(program: Program, script: Block, setting: Setting, importer: Importer) -> None:
    unit = Unit(program.source, setting, Scope(set()))
    for node in reversed(list(nodes.walk(script))):
        if isinstance(node, nodes.Import):
            imported = program.imports[node.path] = importer(node.path, unit.place(node))
            way, known = Call(IMPORTED, unit.place(node)), {x.place for x in program.problems}
            fresh = (x for x in imported.problems if x.place not in known)
            program.problems += [
                DaError(x.message, x.hint, x.place, [*x.calls, way]) for x in fresh
            ]
            unit.imported_functions[node] = imported.functions
            unit.imported_names[node] = imported.names
            unit.own_fields |= imported.fields | (imported.names if node.alias else set())
        elif isinstance(node, nodes.Name) and node.name in setting.builtins:
            program.builtin_names.add(node.name)
        elif isinstance(node, nodes.Function):
            unit.defined.add(node.name)
        _note_fields(unit, node)
    if program.problems:
        return
    unit.own_fields.update(_function_fields(list(setting.variables.values())))
    if unit.computes_fields:  # any String may name one, as in `for name in ("min", "max")`
        constants = (x.value for x in nodes.walk(script) if isinstance(x, nodes.Constant))
        unit.own_fields.update(x for x in constants if isinstance(x, str) and x.isidentifier())
    setting.global_names |= global_names(script, into_functions=True)
    setting.function_names.update(names_in(script, nodes.Function))
    program.names = {*assigned_names(script, unit.imported_names), *setting.global_names}
    program.fields = unit.own_fields
    unit.scope.assigned = {*setting.variables, *setting.global_names}
    unit.scope.own = program.names | unit.scope.assigned
    unit.scope.private = private = _private_names(unit, script) & unit.scope.own
    program.functions = sure_functions(unit, script, setting.variables, hoists=True)
    unit.scope.functions = program.functions

    compiler = Statements(unit)
    with contextlib.suppress(TooManyProblems):
        body = _top_level(compiler, script)
    program.problems += [unit.problems[key] for key in sorted(unit.problems)]
    if not program.problems:
        body = _with_locals(unit, private, body or unit.statements(_START, "pass"))
        shared = program.names - private
        main = compiler.functions.definition(
            _START, TOP_LEVEL, ["$load", "$echo"], [], shared, body
        )
        program.code = _code_of(main, program.source)


def _top_level(compiler: Statements, script: Block) -> list[ast.stmt]:
    unit = compiler.unit
    first: dict[str, Node] = {}  # the definitions that may be called from above
    for node in script:
        if isinstance(node, nodes.Define):
            first.setdefault(next(roots(node.target)).name, node)
    unit.scope.assigned.update(first)
    hoisted, body = [], []
    for node in script:
        is_result = node is script[-1] and unit.setting.gives_value
        compiled = compiler.statement(
            node, "echo(X)" if unit.setting.interactive else "return X" if is_result else None
        )
        if isinstance(node, nodes.Define) and first[next(roots(node.target)).name] is node:
            hoisted += compiled
            compiled = compiled[-1:]  # the name may have been given another value since
        body += compiled
    return hoisted + body


def _private_names(unit: Unit, script: Block) -> set[str]:
    """The names in top-level loops that no other code can reach while the script runs."""
    if unit.setting.watched:
        return set()
    in_loops = set(names_in(script, nodes.For, nodes.While))
    return in_loops.difference(unit.setting.function_names, *unit.imported_names.values())


def _with_locals(unit: Unit, names: set[str], body: list[ast.stmt]) -> list[ast.stmt]:
    """Keep variables in Python locals for the run, which makes a loop nearly twice as fast."""
    if not names:
        return body
    start = unit.standard_start(_START, names)
    for name in sorted(names):
        if name in unit.setting.variables:
            start += unit.statements(
                _START, "N = globals()[KEY]", N=name, KEY=unit.constant(_START, name)
            )
    template = "try: BODY\nfinally: publish(locals(), globals())"
    return start + unit.statements(_START, template, BODY=body)


def _note_fields(unit: Unit, node: Node) -> None:
    if isinstance(node, nodes.RecordLiteral):
        unit.own_fields.update(name for name, _ in node.entries)
    elif isinstance(node, nodes.Assign):
        for part in nodes.walk(node.target):
            if isinstance(part, nodes.Field):
                unit.own_fields.add(part.name)
        match node.target:
            case nodes.Index(indices=[nodes.Constant(value=str(name))]):
                unit.own_fields.add(name)
            case nodes.Index(indices=[_]) if not isinstance(
                node.value, nodes.Constant | nodes.Binary
            ):
                unit.computes_fields = True


def _function_fields(values: list[Value]) -> Iterator[str]:
    """The fields that hold functions, in the Records and Modules that earlier code left."""
    seen = set()
    while values:
        value = values.pop()
        if isinstance(value, Record | Module) and id(value) not in seen:
            seen.add(id(value))
            fields = value.variables if isinstance(value, Module) else value
            yield from (name for name, item in fields.items() if callable(item))
            values += fields.values()
        elif isinstance(value, List):
            values += value[:1]  # a sample, so that compiling takes no longer for a long List


def _code_of(main: ast.stmt, source: Source) -> CodeType:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SyntaxWarning)  # such as for calling a Number
            module = compile(
                ast.Module([main], []), source.name.replace("\0", ""), "exec", dont_inherit=True
            )
    except (SyntaxError, RecursionError) as error:
        line = getattr(error, "lineno", None) or 1
        place = Place(
            source, source.offset(line, 0), source.offset(line, len(source.line_text(line)))
        )
        if isinstance(error, SyntaxError) and "nested" not in error.msg:
            raise DaError(error.msg, None, place) from None
        hint = (
            f"loops and `try` blocks nest {DEEPEST_LOOPS} deep; move the inner ones into a function"
        )
        raise DaError("this is nested too deeply", hint, place) from None
    return next(_marked(c, source) for c in module.co_consts if isinstance(c, CodeType))


def _marked(code: CodeType, source: Source) -> CodeType:
    """Have the code carry its source, so that errors can show it while the code lives."""
    if code.co_name == "<lambda>":
        return code
    constants = [_marked(c, source) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.replace(co_consts=(*constants, source), co_qualname=code.co_name)
