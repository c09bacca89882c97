import collections
import datetime
import decimal
import functools
import io
import itertools
import tracemalloc
from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.typing import NDArray

import dalang

NOON = datetime.datetime(2024, 3, 1, 12, 30)


def printed(plain):
    engine = dalang.Engine()
    engine["x"] = plain
    return engine.run('"{type(x)} {x}"')


@pytest.mark.parametrize(
    ("plain", "expected"),
    [
        (np.float32(0.5), "Number 0.5"),
        (np.array(3), "Number 3"),
        (decimal.Decimal("1.25"), "Number 1.25"),
        (np.True_, "Bool true"),
        (np.str_("a"), "String a"),
        ([1, 2.5, np.int8(3)], "Vector [1, 2.5, 3]"),
        ([True, False], "Vector [true, false]"),
        (range(3), "Vector [0, 1, 2]"),
        ([[1, 2], [3, 4]], "Matrix [1, 2; 3, 4]"),
        ([[1], [2, 3]], "List ([1], [2, 3])"),
        ([1, True], "List (1, true)"),
        ([1, None], "List (1, none)"),
        ([], "List ()"),
        ((1, 2), "List (1, 2)"),
        (np.array(["a", "b"]), 'List ("a", "b")'),
        (np.array([1, 2], object), "Vector [1, 2]"),
        (np.arange(6).reshape(2, 3).T[::-1], "Matrix [2, 5; 1, 4; 0, 3]"),
        (np.array([1.5], ">f8"), "Vector [1.5]"),
        (collections.namedtuple("Point", "x y")(1, 2), "Record {x = 1, y = 2}"),
        ({"gap": pd.NA, "never": pd.NaT}, "Record {gap = none, never = none}"),
        ({2: 0, 1.0: 0, False: 0}, 'Record {"2" = 0, "1" = 0, false = 0}'),
        (NOON, "String 2024-03-01 12:30:00"),
        (pd.Timestamp(NOON), "String 2024-03-01 12:30:00"),
        (np.datetime64(NOON, "ns"), "String 2024-03-01 12:30:00"),
        (np.array([NOON, "NaT"], "M8[ns]"), 'List ("2024-03-01 12:30:00", none)'),
        (np.array([NOON], "M8[D]"), 'List ("2024-03-01",)'),
        (datetime.timedelta(minutes=2), "Number 120"),
        (np.array([1500, "NaT"], "m8[ms]"), "Vector [1.5, NaN]"),
        (pd.Series([1, None], dtype="Int64"), "Vector [1, NaN]"),
        (pd.Series([1, 2], index=pd.Index(["a", "b"], name="id")), "Vector [1, 2]"),
        (pd.Series(["a", None], dtype="category"), 'List ("a", none)'),
        (pd.Series([NOON, None]), 'List ("2024-03-01 12:30:00", none)'),
        (pd.Categorical(["a", None]), 'List ("a", none)'),
        (pd.array([1, None], "Int64"), "Vector [1, NaN]"),
        (pl.Series([1, None]), "Vector [1, NaN]"),
        (pl.Series([True, False]), "Vector [true, false]"),
        (pl.Series(["a", None], dtype=pl.Categorical), 'List ("a", none)'),
        (pl.Series([NOON.date(), None]), 'List ("2024-03-01", none)'),
    ],
    ids=str,
)
def test_what_a_python_value_becomes(plain, expected):
    assert printed(plain) == expected


@pytest.mark.parametrize(
    "plain", [b"a", {1}, 1j, np.array([1j]), object(), float, pl.LazyFrame({"a": [1]}), 10**400]
)
def test_a_value_that_scripts_do_not_have_is_refused(plain):
    engine = dalang.Engine()
    with pytest.raises(dalang.DaError):
        engine["x"] = [plain]
    assert list(engine) == []


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.floats(allow_nan=False) | st.text(),
        lambda inner: st.dictionaries(st.text(), inner) | st.lists(inner).map(lambda xs: ["", *xs]),
        max_leaves=8,
    )
)
def test_plain_data_comes_back_as_it_went(plain):
    engine = dalang.Engine()
    engine["x"] = plain
    assert engine["x"] == plain


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_goes_in_and_comes_out_with_its_gaps(library):
    engine = dalang.Engine()
    engine["t"] = library.DataFrame({"n": [1.5, None], "s": [None, "b"], "when": [NOON, None]})
    table = engine.run("t.when = parse_dates(t.when); t")
    seconds = NOON.replace(tzinfo=datetime.UTC).timestamp()
    assert table.to_polars().rows() == [(1.5, None, seconds), (None, "b", None)]
    assert table.to_pandas().isna().to_numpy().tolist() == [[0, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize(
    "around",
    [
        lambda v: v[:],
        lambda v: {"a": (v,)},
        lambda v: np.ma.array(v),
        lambda v: pd.Series(v, copy=False),
        lambda v: pd.Index(v, copy=False),
        lambda v: pd.DataFrame({"a": v}, copy=False),
        lambda v: pl.Series(v),
        lambda v: pl.DataFrame({"a": v}),
    ],
)
def test_the_host_cannot_change_what_it_has_handed_over(around):
    engine, v = dalang.Engine(), np.zeros(2)
    engine["x"] = around(v)
    before = engine.run("string(x)")
    v[0] = 7
    assert engine.run("string(x)") == before


@pytest.mark.parametrize(
    "code", ["v", "r.v", "r", "(v,)", "grown", "reshape(v, 1, 2)", "v'", "t.a", "(() => v)()"]
)
def test_the_host_cannot_change_a_variable_through_a_result(code):
    engine = dalang.Engine()
    engine.run("v = [1, 2]; r = {v = [1, 2]}; grown = append([1], 2); t = table({a = [1, 2]})")
    found = engine.run(code)
    (found["v"] if code == "r" else found[0] if code == "(v,)" else found)[...] = 9
    assert engine.run("sum([v, r.v, grown, t.a])") == 12


def test_a_table_and_its_frames_stay_as_they_were():
    engine = dalang.Engine()
    table = engine.run("t = table({a = [1, 2] * 1}); t")
    frame = engine["t"].to_polars()
    table["a"][0] = 5
    copied = table.to_pandas()
    copied.iloc[0, 0] = 5
    assert table["a"].tolist() == [1, 2]
    del table
    engine.run("t.a[0] = 6")
    assert frame["a"].to_list() == [1, 2]


def peak_in_arrays(work, array):
    tracemalloc.start()
    try:
        work()
        return round(tracemalloc.get_traced_memory()[1] / (8 * array.size))
    finally:
        tracemalloc.stop()


def test_a_large_array_is_copied_at_most_once():
    engine, big = dalang.Engine(), np.ones(1_000_000, np.float32)
    engine["total"] = lambda x: x.sum()
    engine.run("total([1]); ones(1)")
    assert peak_in_arrays(lambda: engine.__setitem__("x", big), big) == 1
    assert peak_in_arrays(lambda: engine.run("total(x)"), big) == 0
    assert peak_in_arrays(lambda: engine.run("ones(1000000)"), big) == 1


def test_a_host_builtin_can_keep_an_array_but_not_change_it():
    engine, kept = dalang.Engine(), []
    engine["keep"] = lambda x: kept.append(x)
    engine.run(
        "v = zeros(2); g = [0]; for i = 0 to 1; keep(v); v[i] = 1; keep(g); g = append(g, 1); end"
    )
    assert [x.tolist() for x in kept] == [[0, 0], [0], [1, 0], [0, 1]]
    engine["wipe"] = lambda x: x.fill(0)
    with pytest.raises(dalang.DaError, match="read-only"):
        engine.run("wipe(v)")


def test_a_host_builtin_may_reuse_the_buffer_that_it_returns():
    engine, buffer = dalang.Engine(), np.zeros(1)
    engine["read"] = lambda: np.add(buffer, 1, out=buffer)
    assert engine.run("[read(), read()]").tolist() == [1, 2]


def test_a_host_builtin_gets_what_it_is_annotated_with():
    engine = dalang.Engine()

    @engine.builtin
    def kinds(
        net: "dalang.Model",
        table: dalang.Table,
        a: pd.DataFrame,
        b: pl.DataFrame | None,
        v: NDArray[np.float64],
        nets: list[dalang.Model],
        rows: Iterator[int],
    ) -> list[bool]:
        found = [net, table, a, b, v, nets[0], rows]
        wanted = [dalang.Model, dalang.Table, pd.DataFrame, pl.DataFrame, np.ndarray, dalang.Model]
        return list(map(isinstance, found, [*wanted, Iterator]))

    engine["rows"] = iter([1])
    engine.run("net = mlp_regressor(1, [2]); t = table({a = [1]})")
    assert engine.run("kinds(net, t, t, t, [1], (net,), rows)").all()
    with pytest.raises(dalang.DaError, match="`net` of `kinds` must be a Model, but it is a Table"):
        engine.run("kinds(t, t, t, t, [1], (net,), rows)")


def test_a_function_that_scripts_could_not_call_is_refused_at_once():
    def takes_bytes(data: bytes): ...

    for body in (takes_bytes, lambda **options: 1, lambda: 1):
        with pytest.raises(TypeError):
            dalang.Engine().builtin(body)


def test_any_callable_can_be_a_function():
    class Gain:
        def __call__(self, x: float):
            return 2 * x

    engine = dalang.Engine()
    engine["f"], engine["g"] = Gain(), functools.partial(lambda a, b: a - b, 10)
    assert engine.run("f(g(3))") == 14


@pytest.mark.parametrize(
    "error", [TypeError("unsupported operand type(s) for +: 'a' and 'b'"), OSError(5, "no bus")]
)
def test_a_hosts_exception_keeps_its_words_and_stays_the_cause(error):
    engine = dalang.Engine()

    @engine.builtin
    def sensor():
        raise error

    message = f"`sensor` raised {type(error).__name__}: {error}"
    with pytest.raises(dalang.DaError) as caught:
        engine.run("f() := sensor()\nf()", "plant.da")
    found = caught.value
    assert (found.message, found.file, found.line, found.__cause__) == (
        message,
        "plant.da",
        1,
        error,
    )
    assert engine.run("try; sensor(); catch e; said = e.message; end; said") == message


def test_a_scripts_function_is_called_with_its_engines_output_and_errors():
    output = io.StringIO()
    engine = dalang.Engine(stdout=output)
    engine.run('function pick(v, at = 0)\nprint("picking")\nreturn v[at]\nend')
    assert (engine["pick"]([4, 5], at=1), output.getvalue()) == (5, "picking\n")
    with pytest.raises(dalang.DaError, match="`pick` needs `v`"):
        engine["pick"]()
    with pytest.raises(dalang.DaError, match="out of range") as caught:
        engine["pick"]([4], 1)
    assert caught.value.line == 3


def test_a_caught_error_does_not_end_a_stream():
    engine = dalang.Engine()
    engine["items"] = iter([1, "two", 3])
    code = "roots = map(items, sqrt); try; collect(roots); catch; end; collect(roots)"
    assert engine.run(code) == pytest.approx([3**0.5])


def test_streams_cross_both_ways_one_item_at_a_time():
    engine, counter = dalang.Engine(), itertools.count()
    engine["readings"] = ({"level": n} for n in counter)
    doubled = engine.run("map(readings, r => [2 * r.level])")
    assert [next(doubled).tolist(), next(doubled).tolist(), next(counter)] == [[0], [2], 2]
    engine["broken"] = (1 / n for n in (1, 0))
    with pytest.raises(dalang.DaError, match="an iterator from Python raised ZeroDivisionError"):
        engine.run("collect(broken)")


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("true", 1, "a keyword"), ("None", 1, "cannot name"), ("r", {1: 2, "1": 3}, "two keys")],
)
def test_what_a_script_could_not_reach_is_refused(name, value, words):
    with pytest.raises(dalang.DaError, match=words):
        dalang.Engine()[name] = value


def test_a_scripts_function_comes_back_with_what_a_decorator_has_added():
    engine = dalang.Engine()
    inner = engine.run("x => x + 1")
    engine["doubled"] = functools.wraps(inner)(lambda *given, **named: 2 * inner(*given, **named))
    assert engine.run("doubled(3)") == 8


def test_a_figure_is_saved_under_a_name_given_as_text(tmp_path):
    dalang.Engine().run("plot([1, 4, 9])").save(str(tmp_path / "squares.svg"))
    assert "<svg" in (tmp_path / "squares.svg").read_text()
