"""Makes a node of each rule in the grammar, and checks what the grammar lets through."""

from collections.abc import Iterable
from typing import Any

from lark import Token, Transformer, v_args

from dalang.base.errors import DalangError
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Block, Name, Node

Arguments = tuple[list[Node], list[tuple[Name, Node]]]


class Malformed(DalangError):
    """A syntax error whose source only the parser knows."""

    def __init__(self, where: Node | Token, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.span = _span(where, where)


def _span(first: Any, last: Any) -> tuple[int, int]:
    start = first.start if isinstance(first, Node) else first.start_pos
    return start, last.end if isinstance(last, Node) else last.end_pos


def _check_distinct(named: Iterable[tuple[str, Node | Token]]) -> None:
    seen = set()
    for name, where in named:
        if name in seen:
            raise Malformed(where, f"`{name}` is given twice")
        seen.add(name)


def _check_target(target: Node) -> None:
    for part in _unpacked(target):
        root = part
        while isinstance(root, nodes.Field | nodes.Index):
            root = root.left
        if isinstance(root, nodes.Call):
            hint = "index with square brackets, x[i] = …; define a function with f(x) := …"
            raise Malformed(part, "cannot assign to a call", hint)
        if not isinstance(root, Name):
            hint = (
                "unpack with round brackets: (a, b) = …"
                if isinstance(root, nodes.Brackets)
                else "compare with `==`"
            )
            raise Malformed(part, "only a name, an element or a field can be assigned to", hint)


def _unpacked(target: Node) -> list[Node]:
    parts = [target]
    while any(isinstance(part, nodes.ListLiteral) for part in parts):
        parts = [x for p in parts for x in (p.items if isinstance(p, nodes.ListLiteral) else [p])]
    return parts


def _function(span: tuple[int, int], name: str, arguments: Arguments, body: Block) -> Node:
    parameters: list[tuple[Name, Node | None]] = []
    for argument in arguments[0]:
        if not isinstance(argument, Name):
            raise Malformed(argument, "a function's parameter must be a name")
        parameters.append((argument, None))
    parameters += arguments[1]
    _check_distinct((parameter.name, parameter) for parameter, _ in parameters)
    return nodes.Function(*span, name, parameters, body)


def _returning(value: Node) -> Block:
    return [nodes.Return(value.start, value.end, value)]


def _check_end(opener: Token, end: Token) -> None:
    if end.split()[1:] not in ([], [opener]):
        raise Malformed(end, f"`{end}` does not match the open `{opener}`", f"write `end {opener}`")


@v_args(inline=True)
class Builder(Transformer[Token, Any]):
    def block(self, *statements: Node) -> Block:
        return list(statements)

    def evaluate(self, value: Node) -> Node:
        return nodes.Evaluate(value.start, value.end, value)

    def assign(self, target: Node, operator: Token, value: Node) -> Node:
        _check_target(target)
        if operator == "=":
            return nodes.Assign(*_span(target, value), target, value)
        if isinstance(target, nodes.ListLiteral):
            raise Malformed(target, f"`{operator}` cannot unpack")
        return nodes.Update(*_span(target, value), target, value, operator[0])

    def define(self, head: Node, value: Node) -> Node:
        if type(head) is not nodes.Call or not isinstance(head.left, Name):
            raise Malformed(head, "`:=` defines a function, as in f(x) := x + 1", "assign with `=`")
        span = _span(head, value)
        function = _function(span, head.left.name, (head.arguments, head.named), _returning(value))
        return nodes.Define(*span, head.left, function)

    def function(
        self,
        keyword: Token,
        name: Name,
        _: Token,
        arguments: Arguments,
        closer: Token,
        body: Block,
        end: Token,
    ) -> Node:
        _check_end(keyword, end)
        function = _function(_span(keyword, end), name.name, arguments, body)
        return nodes.Define(*_span(keyword, closer), name, function)

    def lambda_(self, head: Node, value: Node) -> Node:
        head_items = head.items if isinstance(head, nodes.ListLiteral) else [head]
        parameters = [x.inner if isinstance(x, nodes.Group) else x for x in head_items]
        return _function(_span(head, value), "", (parameters, []), _returning(value))

    def branch(self, condition: Node, body: Block) -> tuple[Node, Block]:
        return condition, body

    def if_(self, keyword: Token, *rest: Any) -> Node:
        *branches, otherwise, end = rest
        _check_end(keyword, end)
        return nodes.If(*_span(keyword, keyword), branches, otherwise or [])

    def for_(
        self, keyword: Token, target: Node, _: Token, items: Node, body: Block, end: Token
    ) -> Node:
        _check_target(target)
        _check_end(keyword, end)
        return nodes.For(*_span(keyword, items), target, items, body)

    def while_(self, keyword: Token, branch: tuple[Node, Block], end: Token) -> Node:
        _check_end(keyword, end)
        return nodes.While(*_span(keyword, branch[0]), *branch)

    def catch(self, error: Name | None, handler: Block) -> tuple[Name | None, Block]:
        return error, handler

    def try_(
        self,
        keyword: Token,
        body: Block,
        catch: tuple[Name | None, Block] | None,
        cleanup: Block | None,
        end: Token,
    ) -> Node:
        _check_end(keyword, end)
        if catch is None and cleanup is None:
            raise Malformed(keyword, "this `try` has no `catch` or `finally`")
        error, handler = catch or (None, None)
        return nodes.Try(*_span(keyword, keyword), body, error, handler, cleanup)

    def return_(self, keyword: Token, value: Node | None) -> Node:
        return nodes.Return(*_span(keyword, value or keyword), value)

    def jump(self, keyword: Token) -> Node:
        return nodes.Jump(*_span(keyword, keyword), str(keyword))

    def global_(self, keyword: Token, *names: Name) -> Node:
        return nodes.Global(*_span(keyword, names[-1]), list(names))

    def import_(self, keyword: Token, path: Node, alias: Name | None) -> Node:
        if not isinstance(path, nodes.Constant):
            raise Malformed(path, "an import's path must be plain text, known before the run")
        if not path.value or "\0" in str(path.value):
            raise Malformed(path, "this is not the path of a file")
        return nodes.Import(*_span(keyword, alias or path), str(path.value), alias)

    def pipe(self, left: Node, right: Node) -> Node:
        if isinstance(right, Name | nodes.Group | nodes.Field):
            right = nodes.Call(right.start, right.end, right, [], [])
        if not isinstance(right, nodes.Call):
            message = "the right side of `|>` must be a name, a call or a function in brackets"
            raise Malformed(right, message, "bracket the pipe to go on with it: (x |> f) + 1")
        return nodes.Pipe(*_span(left, right), left, right)

    def binary(self, left: Node, operator: Token, right: Node) -> Node:
        return nodes.Binary(*_span(left, right), left, str(operator), right)

    def compare(self, left: Node, operator: Token, right: Node) -> Node:
        if isinstance(left, nodes.Binary) and left.operator[0] in "=!<>":
            raise Malformed(operator, "comparisons do not chain", "write `a < b and b < c`")
        return nodes.Binary(*_span(left, right), left, str(operator), right)

    def unary(self, operator: Token, operand: Node) -> Node:
        if operator == "-" and isinstance(operand, nodes.Constant) and type(operand.value) is float:
            return nodes.Constant(*_span(operator, operand), -operand.value)
        return nodes.Unary(*_span(operator, operand), str(operator), operand)

    def as_matrix(self, left: Node, shape: Node) -> Node:
        match shape:
            case nodes.Call(left=Name(name="matrix"), arguments=[rows, columns], named=[]) if (
                type(shape) is nodes.Call
            ):
                return nodes.AsMatrix(*_span(left, shape), left, rows, columns)
        raise Malformed(shape, "`as` must be followed by matrix(rows, columns)")

    def range_(self, first: Node, last: Node, step: Node | None) -> Node:
        return nodes.Range(*_span(first, step or last), first, last, step)

    def named(self, name: Token, _: Token, value: Node) -> tuple[Name, Node]:
        return Name(*_span(name, name), name.value), value

    def arguments(self, *given: Any) -> Arguments:
        positional = [argument for argument in given if isinstance(argument, Node)]
        named = list(given[len(positional) :])
        for argument in named:
            if isinstance(argument, Node):
                raise Malformed(argument, "this must come before the arguments that have `=`")
        _check_distinct((name.name, name) for name, _ in named)
        return positional, named

    def call(self, left: Node, _: Token, arguments: Arguments, closer: Token) -> Node:
        if isinstance(left, nodes.Field):
            name = Name(left.end - len(left.name), left.end, left.name)
            return nodes.MethodCall(*_span(left, closer), left.left, *arguments, name)
        return nodes.Call(*_span(left, closer), left, *arguments)

    def index(self, left: Node, _: Token, *rest: Any) -> Node:
        return nodes.Index(*_span(left, rest[-1]), left, list(rest[:-1]))

    def slice(self, first: Node | None, colon: Token, last: Node | None) -> Node:
        return nodes.Slice(*_span(first or colon, last or colon), first, last)

    def field(self, left: Node, name: Token) -> Node:
        return nodes.Field(*_span(left, name), left, name.value)

    def transpose(self, left: Node, quote: Token) -> Node:
        return nodes.Transpose(*_span(left, quote), left)

    def name(self, name: Token) -> Node:
        return Name(*_span(name, name), name.value)

    def constant(self, token: Token) -> Node:
        return nodes.Constant(*_span(token, token), token.value)

    def last(self, token: Token) -> Node:
        return nodes.Last(*_span(token, token))

    def group(self, opener: Token, inner: Node, closer: Token) -> Node:
        return nodes.Group(*_span(opener, closer), inner)

    def list_(self, *parts: Any) -> Node:
        return nodes.ListLiteral(*_span(parts[0], parts[-1]), list(parts[1:-1]))

    def row(self, *items: Node) -> list[Node]:
        return list(items)

    def brackets(self, *parts: Any) -> Node:
        rows = [part for part in parts if isinstance(part, list)]
        return nodes.Brackets(*_span(parts[0], parts[-1]), rows, len(parts) > 3)

    def entry(self, key: Token | Node, _: Token, value: Node) -> tuple[str, Token | Node, Node]:
        if not isinstance(key, Token | nodes.Constant):
            raise Malformed(key, "a field's name must be plain text", "assign it with r[name] = …")
        return str(key.value), key, value

    def record(self, *parts: Any) -> Node:
        _check_distinct((name, key) for name, key, _ in parts[1:-1])
        entries = [(name, value) for name, _, value in parts[1:-1]]
        return nodes.RecordLiteral(*_span(parts[0], parts[-1]), entries)

    def insert(self, value: Node, spec: Token | None) -> tuple[Node, str]:
        return value, spec.value if spec else ""

    def string(self, *parts: Any) -> Node:
        span = _span(parts[0], parts[-1])
        pieces = [part.value if isinstance(part, Token) else part for part in parts[1:-1]]
        if all(isinstance(piece, str) for piece in pieces):
            return nodes.Constant(*span, "".join(pieces))
        return nodes.Text(*span, pieces)
