"""Compiles `v[i]` and `M[i, j]` in a loop that fills the array, to run without a call.

Such a loop names the array only before brackets, and no other code can name it, so nothing can
come to share it. `ownership` therefore proves it unshared just once, after a change made the
general way, and leaves its sizes in hidden variables. While those are 0, no index passes.
"""

import ast
import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence

from dalang.interp.compiler.scopes import assigned_names
from dalang.interp.compiler.unit import Unit
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Name, Node
from dalang.interp.values.ownership import BOXED

_FITS = "0.0 <= {0} < {1} and is_integer({0})"
_TESTS = {
    1: f"type(I := FIRST) is float and {_FITS.format('I', 'LENGTH')}",
    2: "type(I := FIRST) is type(J := SECOND) is float and "
    f"{_FITS.format('I', 'ROWS')} and {_FITS.format('J', 'COLUMNS')}",
}
_KEYS = {1: "trunc(I)", 2: "trunc(I), trunc(J)"}


@contextlib.contextmanager
def filling(unit: Unit, loop: Node) -> Iterator[list[ast.stmt]]:
    """Around the compiling of a loop. Gives the statements that must come before it."""
    scope, bare = unit.scope, Counter[str]()
    for node in nodes.walk(loop):
        if isinstance(node, Name):
            bare[node.name] += 1
        elif isinstance(node, nodes.Index) and isinstance(node.left, Name):
            bare[node.left.name] -= 1
    changed = scope.private.intersection(assigned_names([loop], {})) - scope.filled
    names = sorted(name for name in changed if not bare[name])
    scope.filled.update(names)
    template = "LENGTH = ROWS = 0.0"
    yield [x for name in names for x in unit.statements(loop, template, **_blanks(name))]
    scope.filled.difference_update(names)


def filled_name(unit: Unit, node: Node) -> str | None:
    """The variable that this indexes, if an open loop is filling it."""
    match node:
        case nodes.Index(left=Name(name=name)) if name in unit.scope.filled:
            return name
    return None


def read(unit: Unit, node: nodes.Index, name: str, indices: Sequence[ast.expr]) -> ast.expr:
    if not _is_element(node):
        return shared(
            unit, node, name, unit.expression(node, "get_index(X, AT)", X=name, AT=indices)
        )
    blanks, count = _blanks(name) | _held(unit, indices), len(indices)
    general = unit.expression(node, f"get_index(X, {', '.join('IJ'[:count])})", **blanks)
    # X comes first, so that a variable with no value fails before its index does.
    template = (
        f"element(data_of(X), {_KEYS[count]}) if X is not unset and {_TESTS[count]} else GENERAL"
    )
    return unit.expression(node, template, **blanks, GENERAL=shared(unit, node, name, general))


def shared(unit: Unit, node: Node, name: str, general: ast.expr) -> ast.expr:
    """A read the general way, which ends the proof: for a traced index, JAX keeps the array."""
    return unit.expression(node, "(LENGTH := (ROWS := 0.0), V)[1]", **_blanks(name), V=general)


def write(
    unit: Unit, node: Node, indices: Sequence[ast.expr], item: str, general: list[ast.stmt]
) -> list[ast.stmt]:
    """`general`, unless it would only put the Number in the temporary `item` into an element."""
    if not (name := filled_name(unit, node)) or not _is_element(node):
        return general
    test, key = _TESTS[len(indices)], _KEYS[len(indices)]
    template = f"if type(V) is float and {test}: data_of(X)[{key}] = V\nelse: GENERAL"
    blanks = _blanks(name) | _held(unit, indices)
    return unit.statements(node, template, **blanks, V=item, GENERAL=general)


def proof(unit: Unit, node: Node, name: str) -> list[ast.stmt]:
    """What follows each change to this variable that is made the general way."""
    template = f"LENGTH, ROWS, COLUMNS = owned_sizes({BOXED})"
    return unit.statements(node, template, **_blanks(name)) if name in unit.scope.filled else []


def _is_element(node: Node) -> bool:
    assert isinstance(node, nodes.Index)
    return len(node.indices) in _TESTS and not any(type(x) is nodes.Slice for x in node.indices)


def _blanks(name: str) -> dict[str, object]:
    return {"X": name, **{size: f".{name}.{size}" for size in ("LENGTH", "ROWS", "COLUMNS")}}


def _held(unit: Unit, indices: Sequence[ast.expr]) -> dict[str, object]:
    return {
        "FIRST": indices[0],
        "SECOND": indices[-1],
        "I": unit.temporary(),
        "J": unit.temporary(),
    }
