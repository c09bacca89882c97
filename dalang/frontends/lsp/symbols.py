"""The names that a script defines, found from its text."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.base.files import real_path
from dalang.frontends.lsp.mending import parse_mended
from dalang.interp.binding.signatures import Signature
from dalang.interp.compiler.scopes import bindings, given_value, global_names, written_signature
from dalang.interp.diagnostics.source import Place, Source
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Block, Name, Node
from dalang.interp.values.types import Module, Record, Value

_COMMENT = re.compile(r"\s*#")


@dataclass(frozen=True)
class Symbol:
    """A variable, where it first gets a value."""

    script: "Script"
    name: Name
    statement: Node
    """For a parameter, its function."""

    @property
    def place(self) -> Place:
        return Place(self.script.source, self.name.start, self.name.end)

    @property
    def function(self) -> nodes.Function | None:
        value = given_value(self.statement)
        return value if isinstance(value, nodes.Function) else None

    @property
    def module(self) -> "Script | None":
        is_import = isinstance(self.statement, nodes.Import)
        return self.script.imported(self.statement) if is_import else None

    @property
    def is_parameter(self) -> bool:
        return isinstance(self.statement, nodes.Function)

    @property
    def headline(self) -> str:
        """A function's signature, or the line that assigns any other value."""
        if function := self.function:
            parameters = written_signature(function, self.script.source).parameters
            return str(Signature(self.name.name, parameters))
        return self.script.source.line_text(self.place.line).strip()

    @property
    def comments(self) -> list[str]:
        """The lines of comment just above it."""
        above = map(self.script.source.line_text, range(self.place.line - 1, 0, -1))
        return [line.strip() for line in itertools.takewhile(_COMMENT.match, above)][::-1]


class Script:
    """One text. `others` holds the scripts that imports have reached, by their real paths."""

    def __init__(self, source: Source, others: "dict[Path, Script] | None" = None) -> None:
        self.source = source
        self._others = {} if others is None else others
        self._top: dict[str, Symbol] | None = None

    @cached_property
    def tree(self) -> Block:
        return parse_mended(self.source)

    @property
    def top(self) -> dict[str, Symbol]:
        """The variables of the top level, with those that it imports."""
        if self._top is None:
            self._top = {}  # what a cycle of imports finds
            found = self._assigned(self.tree)
            for node in sorted(nodes.walk(self.tree), key=lambda node: node.start):
                for name in node.names if isinstance(node, nodes.Global) else ():
                    found.setdefault(name.name, Symbol(self, name, node))
            self._top = found
        return self._top

    def inside(self, function: nodes.Function) -> dict[str, Symbol]:
        """A function's parameters and its own variables."""
        declared = global_names(function.body, into_functions=False)
        own = {name: x for name, x in self._assigned(function.body).items() if name not in declared}
        return own | {name.name: Symbol(self, name, function) for name, _ in function.parameters}

    def visible(self, offset: int) -> dict[str, Symbol]:
        """What each name means at this place."""
        functions = (node for node in nodes.walk(self.tree) if isinstance(node, nodes.Function))
        found = dict(self.top)
        for function in functions:  # the outer ones come first
            if function.start <= offset <= function.end:
                named = found.get(function.name)
                if not (named and named.function is function and offset <= named.name.end):
                    found |= self.inside(function)
        return found

    def imported(self, statement: Node) -> "Script | None":
        """None if its file cannot be read, which the check reports."""
        assert isinstance(statement, nodes.Import)
        path = self.folder / statement.path
        try:
            if (key := real_path(path)) not in self._others:
                self._others[key] = Script(Source.imported(path), self._others)
        except (OSError, DalangError):
            return None
        return self._others[key]

    @property
    def folder(self) -> Path:
        return self.source.path.parent if self.source.path else Path()

    def _assigned(self, block: Block) -> dict[str, Symbol]:
        own: dict[str, Symbol] = {}
        merged: dict[str, Symbol] = {}
        for statement, name in sorted(bindings(block), key=lambda pair: pair[0].start):
            if name:
                own.setdefault(name.name, Symbol(self, name, statement))
            elif other := self.imported(statement):
                merged |= other.top
        return merged | own


def stand_ins(symbols: dict[str, Symbol]) -> dict[str, Value]:
    """Values with the fields and signatures that the text shows, for the REPL's completion."""
    modules: dict[Script, Module] = {}

    def stand_in(symbol: Symbol) -> Value:
        if not (script := symbol.module):
            return _stand_in(given_value(symbol.statement), symbol.script.source)
        if script not in modules:
            variables: dict[str, Value] = {}
            modules[script] = Module(script.source.name, variables)
            variables |= {name: stand_in(inner) for name, inner in script.top.items()}
        return modules[script]

    return {name: stand_in(symbol) for name, symbol in symbols.items()}


def _stand_in(value: Node | None, source: Source) -> Value:
    """None stands for a value that only a run would tell."""
    match value:
        case nodes.Function():

            def function() -> None: ...

            function.__dict__["signature"] = lambda: written_signature(value, source)
            return function
        case nodes.RecordLiteral():
            return Record({name: _stand_in(item, source) for name, item in value.entries})
    return None
