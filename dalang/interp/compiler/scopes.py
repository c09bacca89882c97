"""Which variable each name means, worked out before the run."""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

from dalang.base.wording import did_you_mean
from dalang.interp.binding.signatures import Parameter, Signature
from dalang.interp.diagnostics import hints
from dalang.interp.diagnostics.source import Source
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Block, Name, Node
from dalang.interp.syntax.words import RESERVED

Report = Callable[[Node, str, str | None], None]


def bindings(block: Block) -> Iterator[tuple[Node, Name | None]]:
    """Each statement that assigns, with a name that it assigns; None for all of an import's.

    The functions inside the block are left out.
    """
    for node in nodes.walk(block, into_functions=False):
        if isinstance(node, nodes.Assign | nodes.For):
            yield from ((node, root) for root in roots(node.target))
        elif isinstance(node, nodes.Try) and node.error:
            yield node, node.error
        elif isinstance(node, nodes.Import):
            yield node, node.alias


def assigned_names(block: Block, imported: Mapping[Node, Collection[str]]) -> Iterator[str]:
    for node, name in bindings(block):
        yield from [name.name] if name else imported.get(node, ())


def given_value(statement: Node) -> Node | None:
    """What `name = …`, or a function's definition, gives to the whole of a variable."""
    if isinstance(statement, nodes.Update) or not isinstance(statement, nodes.Assign):
        return None
    return statement.value if isinstance(statement.target, Name) else None


def written_signature(function: nodes.Function, source: Source) -> Signature:
    parameters = (
        Parameter(name.name, source.text[default.start : default.end] if default else None)
        for name, default in function.parameters
    )
    return Signature(function.name, tuple(parameters))


def names_in(block: Block, *kinds: type[Node]) -> Iterator[str]:
    """The names that are mentioned inside nodes of these kinds."""
    for node in nodes.walk(block, into_functions=False):
        if isinstance(node, kinds):
            yield from (part.name for part in nodes.walk(node) if isinstance(part, Name))


def roots(target: Node) -> Iterator[Name]:
    """The variables that an assignment's left side changes."""
    while isinstance(target, nodes.Link):
        target = target.left
    if isinstance(target, Name):
        yield target
    elif isinstance(target, nodes.ListLiteral):
        for item in target.items:
            yield from roots(item)


def global_names(block: Block, into_functions: bool) -> set[str]:
    declarations = (n for n in nodes.walk(block, into_functions) if isinstance(n, nodes.Global))
    return {name.name for declaration in declarations for name in declaration.names}


@dataclass
class Scope:
    """The variables of the top level, or of one function, as the compiler goes through it."""

    own: set[str]
    parent: "Scope | None" = None
    globals: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)
    """Those of `own` that have an assignment earlier in the text."""
    outer_values: dict[str, ast.expr] = field(default_factory=dict)
    """While the default of `f(lr = lr)` is compiled, how to reach the outer `lr`."""
    loops: int = 0
    can_jump: bool = False
    cleanups: int = 0
    """How many `finally` blocks are open."""
    tidies_up: bool = True
    """Whether Ctrl-C leaves it work to do: a `finally`, or handing back its variables."""
    counters: set[str] = field(default_factory=set)
    """The variables of the open range loops, which surely hold Numbers."""
    private: set[str] = field(default_factory=set)
    """Those of `own` that no other code can reach while this runs."""
    filled: set[str] = field(default_factory=set)
    """Those of `private` that the open loops change, and name only before brackets."""

    functions: dict[str, Signature] = field(default_factory=dict)
    """Those of `own` that only ever hold one function. A module's are named as in "h.f"."""

    def holder(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope and name not in scope.own:
            scope = scope.parent
        return scope

    def is_local(self, name: str) -> bool:
        """Whether the name is this function's own, and not the script's or another function's."""
        return self.parent is not None and name in self.own

    def visible(self) -> set[str]:
        return self.own | (self.parent.visible() if self.parent else set())

    def write(self, node: Name, report: Report) -> None:
        if node.name in RESERVED:
            report(node, f"`{node.name}` cannot name a variable", hints.NAMES.get(node.name))
        self.assigned.add(node.name)

    def read(self, node: Name, builtins: Collection[str], report: Report, open_ended: bool) -> None:
        """Check a use of a name. With `open_ended`, a function may use one defined later."""
        name, holder = node.name, self.holder(node.name)
        if holder is None:
            if name not in builtins and (name in RESERVED or not (open_ended and self.parent)):
                hint = hints.NAMES.get(name) or did_you_mean(
                    name, [*builtins, *sorted(self.visible())]
                )
                report(node, f"unknown name `{name}`", hint)
        elif name in holder.assigned:
            pass
        elif holder is self and self.parent and self.parent.holder(name):
            outer = self.parent.holder(name)
            fix = (
                f"write `global {name}` to change the outer one, or "
                if outer and not outer.parent
                else ""
            )
            message = f"this function reads the outer `{name}`, and also assigns to `{name}`"
            report(node, message, f"{fix}give the function's own another name")
        elif holder is self and not self.loops and name not in builtins:
            report(node, f"`{name}` is used before it has a value", None)
