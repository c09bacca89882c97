"""Every builtin, called as in its own examples but with one argument spoiled.

Each call must give a result that can be printed, or an error in the script's terms. With
`DALANG_THOROUGH=1` every spoiled call is made and runs to its end, which takes some minutes.
"""

import contextlib
import functools
import io
import itertools
import os
import random
import re
import warnings
from pathlib import Path

import jax.monitoring
import numpy as np
import pytest

import dalang.builtins
from dalang.base.errors import DalangError
from dalang.data.figures.figure import Figure
from dalang.data.table.table import Table
from dalang.interp.binding.registry import REGISTRY
from dalang.interp.failures import diagnose
from dalang.interp.values.arrays import Array
from dalang.interp.values.printing import describe, show
from dalang.interp.values.types import List, Record, Stream, to_value, type_name
from dalang.reference.docstrings import doc_of
from dalang.reference.examples import run_example, scratch_folder

pytestmark = pytest.mark.usefixtures("quick_compilation")

THOROUGH = bool(os.getenv("DALANG_THOROUGH"))
QUICK_CALLS = 250
DATA = Path(__file__).parents[2] / "examples" / "data"
WRAPPED_EXCEPTION = re.compile(r"\(\w*(Error|Exception|Warning|Iteration|Mismatch)\)")
DURATIONS = {"seconds", "epochs"}  # a huge one asks for a long wait

NUMBERS = [0.0, 1.0, -1.0, 0.5, 3.0, 1e-320, 1e13, 1e19, -1e19, 1e308, np.inf, -np.inf, np.nan]
TEXTS = ["", " ", "x", "é\n{", "%", "\0", "x" * 300]
OTHERS = """(
    true, false, none, [], [1], [0, 1], [-1, 2.5], [nan, 1], [1e13, 1e13], [true, false], [1; 2],
    [1, 2; 3, 4], zeros(0, 2), zeros(2, 0), ones(2, 1, 3), ones(1, 1, 1, 1, 1),
    (), ("a", "b"), ("a", none), (1, "a"), ((), ()), ([1, 2], [1]), {}, {a = 1}, {kind = "dense"},
    table({}), table({a = [1, nan], b = ("x", none)}), plot([1]), map(read_rows("iris.csv"), keys),
    () => 1, x => x, x => "a", x => [], (a, b) => a, (a, b) => none, (a, b) => nan * b, print,
    dense_layer(2, 2), input_node("a"), sgd(), step_decay(0.1, 1, 0.5),
    sequential(dropout_layer(0.5)), incremental_pca(1), rnn_classifier(1, 2, 2),
    graph({a = input_node("a") |> connect(dense_layer(2, 1))}),
)"""


class Enough(BaseException):
    """Ends a script or a call early."""


def damaged(value, depth=2):
    """Pairs of a description and a value that is nearly this one."""
    if isinstance(value, Array):
        x = value.data
        changes = {
            "no rows": x[:0],
            "one row": x[:1],
            "a row short": x[1:],
            "no columns": x[..., :0],
            "a column short": x[..., 1:],
            "first row": x[0] if len(x) else x,
            "an axis more": x[..., None],
            "transposed": x.T,
            "Bools": x > 0,
            "zeros": x * 0.0,
            "negative": -1.5 - x,
            "tiny": x * 1e-310,
            "large": x * 1e30,
            "huge": np.where(x > x.mean(), 1.7e308, -1.7e308) if x.size else x,
            "all NaN": x * np.nan,
        }
        for odd in (np.nan, np.inf):
            changes[f"one {odd}"] = np.where(np.arange(x.size).reshape(x.shape) == 0, odd, x)
        yield from ((words, to_value(np.array(changed))) for words, changed in changes.items())
    elif isinstance(value, Table):
        yield from ((f"{rows} rows", value.take(slice(rows))) for rows in (0, 1))
        for name in [*value.columns][:: max(len(value.columns) - 1, 1)]:
            yield f"no {name}", value.drop([name])
            for odd in (np.nan, np.inf, 1e308, True, None, "a"):
                column = np.full(value.height, odd, object if odd in (None, "a") else None)
                yield f"{name} = {odd}", value.with_column(name, column)
    elif isinstance(value, List | Record) and value and depth:
        is_list = isinstance(value, List)
        for key in {0, len(value) - 1} if is_list else list(value)[:8]:
            shorter = type(value)(value)
            del shorter[key]
            yield f"no [{key}]", shorter
            odd = [-1.0, 1e19, np.nan, None, "x", List(), Array(np.zeros(0))]
            for words, item in [*((describe(x), x) for x in odd), *damaged(value[key], depth - 1)]:
                changed = type(value)(value)
                changed[key] = item
                yield f"[{key}]: {words}", changed
        if is_list:
            yield "twice over", List([*value, *value])


def valid_calls(builtin, interpreter, most):
    """The arguments of its first calls in its own examples, each of another form."""
    calls, function = {}, builtin.function

    @functools.wraps(function)
    def recording(*given, **named):
        if not interpreter.context.tracing:
            calls.setdefault((*map(type_name, given), *named), (given, named))
        if len(calls) == most:
            raise Enough
        return function(*given, **named)

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Enough):
        patch.setattr(builtin, "function", recording)
        for example in doc_of(builtin).examples:
            run_example(example, "example", interpreter)
    return list(calls.values())


def spoiled_calls(builtin, given, named, others):
    """Triples of a description, arguments by position and arguments by name."""
    positional = builtin.positional_names(len(given))
    unused = [p.name for p in builtin.signature.parameters if not p.repeated]
    places = [*enumerate(positional), *((name, name) for name in unused if name not in positional)]
    for place, name in places:
        valid = given[place] if isinstance(place, int) else named.get(name)
        numbers = [x for x in NUMBERS if name not in DURATIONS or not 0.5 < x < np.inf]
        awkward = ((describe(x), x) for x in [*numbers, *TEXTS, *others])
        for words, value in itertools.chain(damaged(valid), awkward):
            if isinstance(place, int):
                yield f"{name}: {words}", (*given[:place], value, *given[place + 1 :]), named
            else:
                yield f"{name}: {words}", given, {**named, name: value}


def use(result):
    """Do what a script would do next, since some values put their work off."""
    show(result)
    if isinstance(result, Stream):
        list(itertools.islice(result.items, 3))
    elif isinstance(result, Figure) and THOROUGH:
        result.render("svg")
    elif type_name(result) == "Learner":
        REGISTRY["stop"].function(result)


def fault_of(builtin, given, named):
    """What is wrong with the way that this call ends, if anything."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            use(builtin.function(*given, **named))
        except (SystemExit, Enough):
            pass
        except Exception as error:
            message = (error if isinstance(error, DalangError) else diagnose(error)).message
            if WRAPPED_EXCEPTION.search(message):
                return message
    shown = (warning for warning in caught if warning.category is not ResourceWarning)
    return next((f"warns: {warning.message}" for warning in shown), None)


@contextlib.contextmanager
def ending_at_jax():
    """End each call once its arguments have passed their checks, to spare the compiling."""

    def listener(event, _seconds, **_details):
        if event.endswith("jaxpr_trace_duration"):
            raise Enough

    jax.monitoring.register_event_duration_secs_listener(listener)
    try:
        yield
    finally:
        jax.monitoring.unregister_event_duration_listener(listener)


@pytest.mark.parametrize("name", REGISTRY)
def test_a_spoiled_call_gives_a_result_or_a_diagnostic(name):
    builtin, engine = REGISTRY[name], dalang.Engine(stdout=io.StringIO())
    with scratch_folder(DATA):
        valid = valid_calls(builtin, engine.interpreter, 3 if THOROUGH else 1)
        assert valid, "no example calls it"
        engine.run(f"others = {OTHERS}")
        others = engine.interpreter.variables["others"]
        calls = [call for each in valid for call in spoiled_calls(builtin, *each, others)]
        if not THOROUGH:
            calls = random.Random(name).sample(calls, min(len(calls), QUICK_CALLS))
        ending = contextlib.nullcontext() if THOROUGH else ending_at_jax()
        with engine.interpreter.running(), ending:
            faults = [(words, fault_of(builtin, *arguments)) for words, *arguments in calls]
    assert [(words, fault) for words, fault in faults if fault] == []
