"""Random scripts do the same compiled as under an evaluator that copies everything.

For a longer search, set PROGRAMS to a range of seeds, such as 1000:20000.
"""

import os

import numpy as np

import dalang
from dalang.data.table.table import Table
from dalang.interp.diagnostics.source import Source
from dalang.interp.syntax.parser import parse
from dalang.interp.values import arrays
from tests.interp import reference
from tests.interp.programs import Writer

SEEDS = range(*map(int, os.environ.get("PROGRAMS", "0:60").split(":")))


def snapshot(value):
    """Either evaluator's value as text, which holds no reference that could change a count."""
    if isinstance(value, arrays.Array):
        value = value.data
    if isinstance(value, Table | reference.Table):
        return f"table {snapshot(dict(value.columns))}"
    if isinstance(value, dict):
        return str({name: snapshot(item) for name, item in value.items()})
    if isinstance(value, np.ndarray) and value.dtype != object:
        return f"{value.shape} {value.tolist()}"
    if isinstance(value, list | tuple | np.ndarray):
        return f"({', '.join(map(snapshot, value))})"
    return repr(value)


def watcher(log):
    return lambda *values: log.extend(map(snapshot, values))


def outcomes(code):
    """What the script shows to `seen`, compiled and in the reference."""
    source, found, expected = Source(code, "random.da"), [], []
    reference.Evaluator(seen=watcher(expected)).run(parse(source))
    interpreter = dalang.Engine().interpreter
    interpreter.variables["seen"] = watcher(found)
    interpreter.run(source)
    return found, expected


def test_no_change_in_place_changes_a_result():
    compared = 0
    for seed in SEEDS:
        code = Writer(seed).script()
        try:
            found, expected = outcomes(code)
        except (reference.TooLong, RecursionError):  # closures may come to call one another
            continue
        assert found == expected, f"seed {seed}:\n{code}"
        compared += 1
    assert compared > 0.8 * len(SEEDS)
