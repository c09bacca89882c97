"""A script's function as JAX differentiates it: arrays in, one number out."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.random import drawing_from
from dalang.interp.tracing.checks import Complaint, collecting
from dalang.interp.tracing.traced import Snapshot, tracing
from dalang.interp.values.arrays import Array, as_numbers, namespace, unwrap, wrap
from dalang.interp.values.printing import describe, show
from dalang.interp.values.types import List, Record, Value, to_value, type_name
from dalang.nn.backend.arrays import Tensor


def map_numbers(change: Callable[[Any], Value], value: Value) -> Value:
    """The same nesting of Lists and Records, with `change` applied to all else in it."""
    if type(value) is List:
        return List([map_numbers(change, item) for item in value])
    if type(value) is Record:
        return Record({name: map_numbers(change, item) for name, item in value.items()})
    return change(value)


def numbers_in(value: Value, title: str) -> list[Tensor]:
    """The Numbers and arrays in a value, in the order of `map_numbers`."""
    found: list[Tensor] = []

    def note(part: Value) -> None:
        if (data := unwrap(part)) is None:
            model = type_name(part) == "Model"
            raise DalangError(
                f"{title} may hold only Numbers and arrays, not {describe(part)}",
                "backward(model, X, Y) gives a Model's gradients" if model else None,
            )
        found.append(as_numbers(data))

    map_numbers(note, value)
    return found


def shaped_like(value: Value, vector: Tensor) -> Value:
    """The elements of a vector, laid out as the numbers in `value` are."""
    stop = 0

    def cut(part: Value) -> Value:
        nonlocal stop
        shape = part.data.shape if isinstance(part, Array) else ()
        start, stop = stop, stop + math.prod(shape)
        return wrap(vector[start:stop].reshape(shape))

    return map_numbers(cut, value)


def paired(value: Value, other: Value, titles: tuple[str, str]) -> list[tuple[Tensor, Tensor]]:
    """Each array of `value` with its match in `other`, which must have the same shape."""
    if isinstance(value, Record) and isinstance(other, Record) and value.keys() == other.keys():
        return [pair for name in value for pair in paired(value[name], other[name], titles)]
    if isinstance(value, List) and isinstance(other, List) and len(value) == len(other):
        return [pair for parts in zip(value, other, strict=True) for pair in paired(*parts, titles)]
    a, b = unwrap(value), unwrap(other)
    if a is None or b is None or np.shape(a) != np.shape(b):
        wanted, found = (show(x) if isinstance(x, Record) else describe(x) for x in (value, other))
        raise DalangError(
            f"{titles[1]} must have the shape of {titles[0]}, but {found} does not match {wanted}"
        )
    return [(as_numbers(a), as_numbers(b))]


def result_at(f: Any, x: Value, inputs: Sequence[Tensor]) -> Value:
    """What `f` gives for these arrays in the places of the numbers in `x`."""
    f.signature().check_call(1)
    given = iter(inputs)
    with tracing(), drawing_from(None):  # its program is kept, and a layer's key cannot be
        return f(map_numbers(lambda _: to_value(next(given)), x))


def one_number(result: Value, upstream: Value) -> Tensor:
    """A function's result; or, with `upstream`, the sum that has its backward pass as gradient."""
    if upstream is not None:
        pairs = paired(result, upstream, ("the function's result", "`upstream`"))
        return sum((namespace(a, b).sum(a * b) for a, b in pairs), np.zeros(()))
    data = unwrap(result)
    if data is None or np.size(data) != 1:
        raise DalangError(
            f"a gradient needs a function that gives one Number, not {describe(result)}",
            "did the function forget to `return`?"
            if result is None
            else "take the sum(…) or mean(…) of its result, or give `grad` an `upstream`",
        )
    number: Tensor = namespace(data).asarray(as_numbers(data))
    return number.reshape(())


class Objective:
    """`call` is `(f, upstream)`. The other arrays stand in for its leaves at these places."""

    def __init__(self, call: Value, x: Value, places: Sequence[int] = ()) -> None:
        self._call, self._x, self._places = call, x, places
        self.complaints: list[Complaint] = []
        """Once it has been traced, one for each of the findings that it gave."""

    def __call__(
        self, inputs: Sequence[Tensor], others: Sequence[Tensor] = ()
    ) -> tuple[Tensor, list[Tensor]]:
        substitutes = dict(zip(self._places, map(Array, others), strict=True))
        f, upstream = Snapshot(self._call, substitutes).value
        with collecting() as checks:
            self.complaints = checks.complaints
            return one_number(result_at(f, self._x, inputs), upstream), checks.findings
