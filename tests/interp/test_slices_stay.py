"""Slices, appends and writes in place act as copies would."""

import random

import numpy as np
import pytest

import dalang

PLACES = ["a", "b", "c", "r.x", "r.inner.x", "xs[0]", "xs[1]"]
START = """
a = (1 to 20_000) + 0
b = append(a, 7)
c = a + 1
r = {x = a + 2, inner = {x = b}}
xs = (a + 3, a[1:end])
sums = []
"""
HELPERS = """
function marked(v, n)
    v[0] = n
    return v
end
function through_table(v, n)
    t = table({x = v})
    before = t.x[1:end]
    t.x[1] = n
    return (before, t.x[1:end])
end
"""


def written(v, key, n):
    v = v.copy()
    v[key] = n
    return v


def random_step(draw, held, places, n):
    """A statement, once its effect has been worked out in `held` with copies alone."""
    to, source, third = draw.sample(places, 3)
    old, v, cut = held[to], held[source], draw.choice([1, 2, 6000, 12_000])
    if min(len(v), len(old)) < cut + 3:
        held[to] = np.arange(1.0, 20_001) + n
        return f"{to} = (1 to 20_000) + {n}"
    steps = {
        f"{to} = {source}": {to: v},
        f"{to} = {source}[{cut}:end]": {to: v[cut:]},
        f"{to} = {source}[0:end - {cut}]": {to: v[:-cut]},
        f"{to} = {source}[1 to end]": {to: v[1:]},
        f"{to} = {source}'[{cut}:, :][:, 0]": {to: v[cut:]},
        f"{to} = take({source}, {len(v) - cut})": {to: v[:-cut]},
        f"{to} = {source}[1:end] + 1": {to: v[1:] + 1},
        f"{to} = {to}[{cut}:end]": {to: old[cut:]},
        f"{to} = {to}[:end - 1]": {to: old[:-1]},
        f"{to}[{cut}] = {n}": {to: written(old, cut, n)},
        f"{to}[2] = {to}[1] + {n}": {to: written(old, 2, old[1] + n)},
        f"{to}[1:{cut}] = {n}": {to: written(old, slice(1, cut + 1), n)},
        f"{to}[1:end] = {to}[0:end - 1]": {to: written(old, slice(1, None), old[:-1])},
        f"{to} += {n}": {to: old + n},
        f"{to} = append({to}, {n})": {to: np.append(old, n)},
        f"{to} = marked({source}[1:end], {n})": {to: written(v[1:], 0, n)},
        f"({to}, {third}) = through_table({source}[1:], {n})": {
            to: v[2:],
            third: written(v[2:], 0, n),
        },
        f"{to} = from_python({source}[1:end])[1:end]": {to: v[2:]},
    }
    statement = draw.choice(list(steps))
    held.update(steps[statement])
    return statement


def bytes_held(data):
    while isinstance(data, np.ndarray) and data.base is not None:
        data = data.base
    return memoryview(data).nbytes


def check_program(seed, in_function, length=40):
    engine, draw, seen = dalang.Engine(), random.Random(seed), []

    @engine.builtin
    def from_python(v: np.ndarray):
        seen.append((v, v.copy()))
        return v

    engine.run(HELPERS + START)
    held = {place: engine.run(place) for place in PLACES}
    steps, sums = [], []
    for n in range(0, length, 4):
        # A slice, and then steps among so few places that most touch one side of it.
        to, source, _ = places = draw.sample(PLACES, 3)
        held[source] = np.arange(1.0, 20_001) + n
        held[to] = held[source][1:]
        steps.append(f"{source} = (1 to 20_000) + {n}; {to} = {source}[1:end]")
        steps += [random_step(draw, held, places, n + more) for more in (1, 2, 3)]
        steps.append(f"sums = append(sums, sum({to}) + 3 * sum({source}))")
        sums.append(held[to].sum() + 3 * held[source].sum())
    everything = f"({', '.join(PLACES)}, sums)"
    if in_function:
        body = "\n".join([START, *steps, f"return {everything}"])
        engine.run(f"function work()\n{body}\nend\nkept = work()")
    else:
        for step in steps:
            engine.run(step)
            engine.run(f"{draw.choice(PLACES)}[0:end]")[:] = np.nan
        engine.run(f"kept = {everything}")
    *values, found_sums = engine.interpreter.variables["kept"]
    assert found_sums.data.tolist() == sums, steps
    for place, value in zip(PLACES, values, strict=True):
        assert np.array_equal(value.data, held[place]), (place, steps)
        assert bytes_held(value.data) <= 2 * value.data.nbytes, (place, steps)
    assert all(np.array_equal(*pair) for pair in seen)


@pytest.mark.parametrize("in_function", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_slices_and_writes_in_any_order_act_as_copies_would(seed, in_function):
    check_program(seed, in_function)
