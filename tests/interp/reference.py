"""A slow, plain evaluator of scripts, in which every change makes a copy.

It shares only the parser with Dalang, and knows only what `programs.py` writes. A Vector or Matrix
is a NumPy array, a List a tuple and a Record a dict.
"""

import math
from collections import ChainMap
from dataclasses import dataclass

import numpy as np

from dalang.interp.syntax import nodes

ARITHMETIC = {"+": np.add, "-": np.subtract, "mod": np.remainder}
ARITHMETIC |= dict.fromkeys(("*", ".*"), np.multiply) | dict.fromkeys(("/", "./"), np.divide)
COMPARISONS = {"<": np.less, ">": np.greater, "==": np.equal, "!=": np.not_equal}
MOST_STEPS = 5_000


class Failure(Exception):
    """The script's error, which `catch` takes."""


class TooLong(Exception):
    """The program has grown too much to be worth running."""


class Jump(Exception):
    def __init__(self, keyword, value=None):
        self.keyword, self.value = keyword, value


@dataclass(frozen=True)
class Table:
    columns: dict


def require(condition):
    if not condition:
        raise Failure


def is_array(value):
    return isinstance(value, np.ndarray)


def plain(result):
    return np.array(result) if np.ndim(result) else result.item()


def binary(operator, a, b):
    if isinstance(a, str) and isinstance(b, str):
        return a + b if operator == "+" else a == b
    require(all(isinstance(x, float | bool | np.ndarray) for x in (a, b)))
    a, b = np.array(a, float), np.array(b, float)
    if operator in ("^", ".^"):
        assert b == 2  # the last digit of other powers depends on how they are worked out
        return plain(a * a)
    if operator == "*" and a.ndim and b.ndim and 2 in (a.ndim, b.ndim):
        require(a.shape[-1] == b.shape[0])
        return a @ b
    require(not any(x.shape == (len(y), 1) for x, y in ((a, b), (b, a)) if y.ndim == 1 < len(y)))
    pairs = zip(a.shape[::-1], b.shape[::-1], strict=False)
    require(all(m == n or 1 in (m, n) for m, n in pairs))
    return plain((ARITHMETIC | COMPARISONS)[operator](a, b))


def shape(value):
    if isinstance(value, Table):
        return len(value.columns["x"]), len(value.columns)
    return value.shape if is_array(value) else (len(value),)


def places(index, length):
    """One index as an int, or as a list of ints if it keeps its axis."""
    if isinstance(index, slice):
        first = 0.0 if index.start is None else index.start
        last = length - 1.0 if index.stop is None else index.stop
        if first.is_integer() and last.is_integer() and -1 <= last < first <= length:
            return []
        return list(range(places(first, length), places(last, length) + 1))
    if is_array(index) and index.dtype == bool:
        require(len(index) == length)
        return [at for at, chosen in enumerate(index) if chosen]
    if is_array(index):
        return [places(at, length) for at in index.tolist()]
    require(type(index) is float and 0 <= index < length and index.is_integer())
    return int(index)


def cells(array, indices):
    """The positions in the flattened array that the indices choose, in the shape of the part."""
    chosen = np.arange(array.size).reshape(array.shape)
    if is_array(indices[0]) and indices[0].ndim == 2:
        require(indices[0].shape == array.shape)
        return chosen[indices[0]]
    for axis in reversed(range(len(indices))):
        chosen = chosen[(slice(None),) * axis + (places(indices[axis], array.shape[axis]),)]
    return chosen


def read(value, indices):
    first, *rest = indices
    if is_array(value):
        return plain(value.flatten()[cells(value, indices)])
    if isinstance(value, dict):
        require(first in value)
        return value[first]
    if isinstance(value, Table):
        if isinstance(first, str):
            return read(value.columns, indices)
        part = {name: read(column, [first]) for name, column in value.columns.items()}
        if rest and isinstance(rest[0], str):
            return read(part, rest)
        return part if type(first) is float else Table(part)
    at = places(first, len(value))
    if isinstance(at, int):
        return value[at]
    return ("".join if isinstance(value, str) else tuple)([value[i] for i in at])


def written(value, indices, item):
    first, *rest = indices
    if is_array(value):
        chosen = cells(value, indices)
        require(isinstance(item, float | bool | np.ndarray) and np.ndim(item) <= chosen.ndim + 1)
        if np.squeeze(item).shape == chosen.squeeze().shape:
            item = np.reshape(item, chosen.shape)
        require(np.ndim(item) <= chosen.ndim)
        sizes = zip(np.shape(item)[::-1], chosen.shape[::-1], strict=False)
        require(all(given in (1, room) for given, room in sizes))
        flat = value.flatten().astype(np.result_type(value, np.array(item)))
        flat[chosen] = item
        return flat.reshape(value.shape)
    if isinstance(value, dict):
        return {**value, first: item}
    if isinstance(value, Table):
        if isinstance(first, str):
            require(len(item) == shape(value)[0])
            return Table({**value.columns, first: item})
        row = {rest[0]: item} if rest and isinstance(rest[0], str) else item
        require(all(isinstance(cell, str) == (name == "name") for name, cell in row.items()))
        changed = {name: written(value.columns[name], [first], row[name]) for name in row}
        return Table(value.columns | changed)
    at = places(first, len(value))
    return value[:at] + (item if isinstance(value, str) else (item,)) + value[at + 1 :]


def items(value):
    return [read(value, [float(at)]) for at in range(shape(value)[0])]


def append(xs, x):
    if isinstance(xs, tuple):
        return (*xs, x)
    require(np.shape(x) == xs.shape[1:])
    return np.array([*xs, x])


def brackets(rows, has_rows):
    lines = [[x for part in row for x in np.ravel(part)] for row in rows]
    return np.array(lines if has_rows else lines[0] if lines else [])


BUILTINS = {
    "append": append,
    "collect": lambda xs: tuple(items(xs)),
    "error": lambda message: require(False),
    "flatten": lambda x: x.flatten(),
    "floor": lambda x: plain(np.floor(np.array(x, float))),
    "length": lambda x: float(shape(x)[0]),
    "map": lambda xs, f: (np.array if is_array(xs) else tuple)([f(x) for x in items(xs)]),
    "table": Table,
}


class Evaluator:
    def __init__(self, **given):
        self.globals = BUILTINS | given
        self.steps = 0

    def run(self, script):
        with np.errstate(all="ignore"):
            self.block(script, ChainMap(self.globals))

    def block(self, block, scope):
        for node in block:
            self.steps += 1
            if self.steps > MOST_STEPS:
                raise TooLong
            self.statement(node, scope)

    def statement(self, node, scope):
        match node:
            case nodes.Evaluate():
                self.value(node.value, scope)
            case nodes.Update():
                root, path = self.place(node.target, scope)
                old = self.part(root, path, scope)
                new = binary(node.operator, old, self.value(node.value, scope))
                self.store(root, path, new, scope)
            case nodes.Assign():
                self.assign(node.target, self.value(node.value, scope), scope)
            case nodes.If():
                chosen = (body for test, body in node.branches if self.value(test, scope))
                self.block(next(chosen, node.otherwise), scope)
            case nodes.For():
                for item in items(self.value(node.items, scope)):
                    self.assign(node.target, item, scope)
                    if self.breaks(node.body, scope):
                        break
            case nodes.While():
                while self.value(node.condition, scope) and not self.breaks(node.body, scope):
                    pass
            case nodes.Try():
                try:
                    self.block(node.body, scope)
                except Failure:
                    if node.handler is None:
                        raise
                    self.block(node.handler, scope)
                finally:
                    self.block(node.cleanup or [], scope)
            case nodes.Return():
                raise Jump("return", self.value(node.value, scope))
            case nodes.Jump():
                raise Jump(node.keyword)
            case nodes.Global():
                scope.maps[0].update((name.name, self.globals) for name in node.names)

    def breaks(self, body, scope):
        try:
            self.block(body, scope)
        except Jump as jump:
            if jump.keyword == "return":
                raise
            return jump.keyword == "break"
        return False

    def assign(self, target, value, scope):
        if not isinstance(target, nodes.ListLiteral):
            self.store(*self.place(target, scope), value, scope)
            return
        require(len(value) == len(target.items))
        for part, item in zip(target.items, items(value), strict=True):
            self.assign(part, item, scope)

    def place(self, target, scope):
        """A target's variable, and the indices of each step into it."""
        if isinstance(target, nodes.Name):
            return target.name, []
        root, path = self.place(target.left, scope)
        return root, [*path, self.indices(target, scope, lambda: self.part(root, path, scope))]

    def part(self, root, path, scope):
        value = self.globals[root] if scope[root] is self.globals else scope[root]
        for indices in path:
            value = read(value, indices)
        return value

    def store(self, root, path, item, scope):
        while path:
            *path, indices = path
            item = written(self.part(root, path, scope), indices, item)
        if isinstance(item, str | tuple | np.ndarray) and len(item) > 60:
            raise TooLong
        (self.globals if scope.maps[0].get(root) is self.globals else scope)[root] = item

    def indices(self, node, scope, container):
        if isinstance(node, nodes.Field):
            return [node.name]
        return [
            self.value(index, scope.new_child({"end": lambda axis=axis: shape(container())[axis]}))
            for axis, index in enumerate(node.indices)
        ]

    def value(self, node, scope):
        def of(part):
            return part and self.value(part, scope)

        match node:
            case nodes.Constant():
                return node.value
            case nodes.Name():
                return self.part(node.name, [], scope)
            case nodes.Last():
                return scope["end"]() - 1.0
            case nodes.Group():
                return of(node.inner)
            case nodes.Slice():
                return slice(of(node.first), of(node.last))
            case nodes.ListLiteral():
                return tuple(map(of, node.items))
            case nodes.RecordLiteral():
                return {name: of(item) for name, item in node.entries}
            case nodes.Brackets():
                return brackets([list(map(of, row)) for row in node.rows], node.has_rows)
            case nodes.Range():
                first, last, step = of(node.first), of(node.last), of(node.step) or 1.0
                require(type(first) is type(last) is float and math.isfinite(first))
                require(not math.isnan(last))
                if abs(last - first) > 60 or (first * 4) % 1:  # other starts would round
                    raise TooLong
                return first + step * np.arange(math.floor((last - first) / step) + 1)
            case nodes.Function():
                return self.function(node, scope)
            case nodes.Unary(operator="not"):
                return plain(np.logical_not(of(node.operand)))
            case nodes.Unary():
                return binary(".*", -1.0 if node.operator == "-" else 1.0, of(node.operand))
            case nodes.Binary(operator="and" | "or"):
                left = of(node.left)
                return left if left is (node.operator == "or") else of(node.right)
            case nodes.Binary():
                return binary(node.operator, of(node.left), of(node.right))
            case nodes.Transpose():
                return np.atleast_2d(of(node.left)).T.copy()
            case nodes.Field() | nodes.Index():
                container = of(node.left)
                return read(container, self.indices(node, scope, lambda: container))
            case nodes.Pipe():
                first = of(node.left)
                return of(node.call.left)(first, *map(of, node.call.arguments))
            case nodes.MethodCall():
                return of(node.name)(of(node.left), *map(of, node.arguments))
        callee, given = of(node.left), list(map(of, node.arguments))
        return callee(*given, **{name.name: of(item) for name, item in node.named})

    def function(self, node, outer):
        def call(*given, **named):
            names = [name.name for name, _ in node.parameters]
            arguments, scope = dict(zip(names, given, strict=False)) | named, outer.new_child()
            for name, default in node.parameters:
                is_given = name.name in arguments
                scope[name.name] = arguments[name.name] if is_given else self.value(default, scope)
            try:
                self.block(node.body, scope)
            except Jump as jump:
                return jump.value
            return None

        return call
