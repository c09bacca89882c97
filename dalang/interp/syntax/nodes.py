"""The tree that the parser gives the compiler."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, dataclass_transform


@dataclass_transform()
class _Fields:
    """Takes its fields from annotations: dataclasses would add 15 ms to every start."""

    fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls.fields = (*cls.fields, *cls.__annotations__)

    def __init__(self, *values: Any) -> None:
        self.__dict__.update(zip(self.fields, values, strict=True))


class Node(_Fields):
    start: int
    end: int


Block = Sequence[Node]


def walk(root: Node | Block, into_functions: bool = True) -> Iterator[Node]:
    """Every node at or under `root`. It does not recurse, since a long sum is a deep tree."""
    pending: list[Any] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, list | tuple):
            pending.extend(item)
        elif isinstance(item, Node):
            yield item
            if into_functions or not isinstance(item, Function):
                pending.extend(vars(item).values())


def same(a: Any, b: Any) -> bool:
    """Whether two trees say the same, wherever they stand."""
    pending = [(a, b)]
    while pending:
        a, b = pending.pop()
        if type(a) is not type(b):
            return False
        if isinstance(a, Node):
            pending += [(vars(a)[name], vars(b)[name]) for name in a.fields[len(Node.fields) :]]
        elif isinstance(a, list | tuple) and len(a) == len(b):
            pending += zip(a, b, strict=True)
        elif a != b:
            return False
    return True


class Constant(Node):
    value: float | bool | str | None


class Name(Node):
    name: str


class Last(Node):
    """`end` inside an index."""


class Text(Node):
    """A string with expressions in it: each part is plain text, or an expression and its format."""

    parts: list[str | tuple[Node, str]]


class Group(Node):
    inner: Node


class ListLiteral(Node):
    items: list[Node]


class Brackets(Node):
    rows: list[list[Node]]
    has_rows: bool


class RecordLiteral(Node):
    entries: list[tuple[str, Node]]


class Unary(Node):
    operator: str
    operand: Node


class Range(Node):
    first: Node
    last: Node
    step: Node | None


class Slice(Node):
    first: Node | None
    last: Node | None


class Function(Node):
    name: str
    parameters: list[tuple[Name, Node | None]]
    body: Block


class Link(Node):
    """An operation on what stands to its left. A run of these may be of any length."""

    left: Node


class Binary(Link):
    operator: str
    right: Node


class AsMatrix(Link):
    rows: Node
    columns: Node


class Transpose(Link):
    pass


class Field(Link):
    name: str


class Index(Link):
    indices: list[Node]


class Call(Link):
    arguments: list[Node]
    named: list[tuple[Name, Node]]


class MethodCall(Call):
    name: Name


class Pipe(Link):
    call: Call


class Evaluate(Node):
    value: Node


class Assign(Node):
    target: Node
    value: Node


class Update(Assign):
    """`+=` and its like."""

    operator: str


class Define(Assign):
    """A named function, which at the top level may be called above its definition."""


class If(Node):
    branches: list[tuple[Node, Block]]
    otherwise: Block


class For(Node):
    target: Node
    items: Node
    body: Block


class While(Node):
    condition: Node
    body: Block


class Try(Node):
    body: Block
    error: Name | None
    handler: Block | None
    cleanup: Block | None


class Return(Node):
    value: Node | None


class Jump(Node):
    keyword: str


class Global(Node):
    names: list[Name]


class Import(Node):
    path: str
    alias: Name | None
