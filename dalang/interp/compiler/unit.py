"""What the parts of the compiler share while they work on one script."""

import ast
import enum
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dalang.interp.binding.registry import Builtin
from dalang.interp.binding.signatures import Signature
from dalang.interp.compiler.scopes import Scope
from dalang.interp.compiler.templates import Templates
from dalang.interp.diagnostics.errors import DaError
from dalang.interp.diagnostics.source import Place, Source
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Name, Node
from dalang.interp.syntax.scanner import DEEPEST_NESTING, too_deep
from dalang.interp.values.types import Value

CompileBlock = Callable[[Node, nodes.Block], list[ast.stmt]]
"""Compiles the statements that belong to a node."""

MOST_PROBLEMS = 50

# Builtins that indices are commonly made with. They change nothing, and call no script's function.
_INERT = {
    *("abs", "ceil", "floor", "round", "max", "min", "argmax", "argmin"),
    *("index_of", "length", "lower", "string"),
}


class Kind(enum.Flag):
    """What an expression may turn out to be. The less that is, the fewer guards it needs."""

    NUMBER = enum.auto()
    BOOL = enum.auto()
    ARRAY = enum.auto()
    OTHER = enum.auto()
    NUMERIC = NUMBER | ARRAY
    ANY = NUMBER | BOOL | ARRAY | OTHER


class Code(NamedTuple):
    python: ast.expr
    kind: Kind = Kind.ANY
    bare_sum: ast.expr | None = None
    """For `a + b` or `a - b`, the same without its guard against an int."""


class TooManyProblems(Exception):
    """Ends the search for more."""


class Held(Node):
    """Stands in for an expression whose value is already in a temporary."""

    temporary: str


@dataclass
class Setting:
    """What the compiler is told about where a script will run."""

    builtins: Mapping[str, Builtin]
    constants: Collection[str]
    variables: Mapping[str, Value] = field(default_factory=dict)
    """Those that earlier code left behind."""
    global_names: set[str] = field(default_factory=set)
    """Variables that some function, in this or earlier code, declares `global`."""
    function_names: set[str] = field(default_factory=set)
    """Every name that some function, in this or earlier code, mentions."""
    watched: bool = False
    """The host program may look at the variables while the script runs."""
    gives_value: bool = False
    """The last expression is the result."""
    interactive: bool = False
    """Each top-level expression is shown, and functions may use names that are still to come."""
    check_calls: bool = False
    """Wrong calls are problems too."""


class Unit(Templates):
    def __init__(self, source: Source, setting: Setting, scope: Scope) -> None:
        super().__init__(source)
        self.setting = setting
        self.scope = scope
        self.standard_names = {*setting.builtins, *setting.constants}
        self.problems: dict[tuple[int, str], DaError] = {}
        self.imported_names: dict[Node, Collection[str]] = {}
        self.imported_functions: dict[Node, Mapping[str, Signature]] = {}
        self.own_fields: set[str] = set()
        """The fields that this script, or one it imports, gives to Records."""
        self.defined: set[str] = {name for name, x in setting.variables.items() if callable(x)}
        """The names of the script's own functions."""
        self.computes_fields = False
        """Whether a Record may get a function under a name that the text does not show."""
        self.definitions: list[ast.stmt] = []
        """Functions inside the current statement, which are defined just before it."""
        self.indexed: list[tuple[Callable[[], ast.expr], int]] = []
        """For each open index, the value and the axis that `end` measures there."""
        self.depth = 0
        self.tries = 0

    def place(self, node: Node) -> Place:
        return Place(self.source, node.start, node.end)

    def text(self, node: Node) -> str:
        return self.source.text[node.start : node.end]

    def report(self, node: Node, message: str, hint: str | None = None) -> None:
        # A name that is compiled twice, as in `x += 1`, is reported once.
        self.problems.setdefault((node.start, message), DaError(message, hint, self.place(node)))
        if len(self.problems) >= MOST_PROBLEMS:  # each hint takes a search through all names
            raise TooManyProblems

    def descend(self, node: Node) -> None:
        self.depth += 1
        if self.depth > DEEPEST_NESTING:
            raise too_deep(self.place(node))

    def read(self, node: Name, called: bool = False) -> None:
        # In `rows = rows(X)`, the call means the builtin whatever an outer `rows` holds.
        if not (called and node.name in self.setting.builtins and node.name not in self.defined):
            self.scope.read(node, self.standard_names, self.report, self.setting.interactive)

    def standard_start(self, node: Node, names: set[str]) -> list[ast.stmt]:
        """Have each local that hides a builtin be that builtin until it is assigned."""
        hiding = sorted(names & self.standard_names)
        return [x for name in hiding for x in self.statements(node, "N = B", N=name, B=f"$.{name}")]

    def is_inert(self, node: Node) -> bool:
        """Whether working this out surely changes nothing, and gives the same each time."""
        calls = (part for part in nodes.walk(node) if isinstance(part, nodes.Call))
        return all((found := self.called_builtin(x)) and found[0].name in _INERT for x in calls)

    def is_steady(self, variable: str) -> bool:
        """Whether no call can change this variable in the middle of a statement."""
        return variable not in self.setting.global_names or self.scope.is_local(variable)

    def called_builtin(self, node: Node) -> tuple[Builtin, list[Node], nodes.Call] | None:
        """The builtin that this surely calls, its arguments by position, and the call itself."""
        match self._called_name(node):
            case name, given, call if name in self.setting.builtins and not self.scope.holder(name):
                return self.setting.builtins[name], given, call
        return None

    def called_function(self, node: Node) -> tuple[Signature, list[Node], nodes.Call] | None:
        """As `called_builtin`, for a function of this script's or of one that it imports."""
        if not (found := self._called_name(node)):
            return None
        signature = self._signature(found[0])
        return (signature, *found[1:]) if signature else None

    def _signature(self, name: str) -> Signature | None:
        variable = name.partition(".")[0]
        holder = None if variable in self.scope.outer_values else self.scope.holder(variable)
        return holder.functions.get(name) if holder else None

    def _called_name(self, node: Node) -> tuple[str, list[Node], nodes.Call] | None:
        call, piped = (node.call, [node.left]) if isinstance(node, nodes.Pipe) else (node, [])
        match call:
            case nodes.MethodCall(left=Name(name=module), name=Name(name=name)) if self._signature(
                f"{module}.{name}"
            ):
                return f"{module}.{name}", [*piped, *call.arguments], call
            case nodes.MethodCall() if call.name.name not in self.own_fields:
                return call.name.name, [call.left, *piped, *call.arguments], call
            case nodes.Call(left=Name(name=name)) if type(call) is nodes.Call:
                return name, [*piped, *call.arguments], call
        return None
