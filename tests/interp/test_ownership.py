"""Changes in a loop make no copies, and no other holder of the value sees them."""

import threading
import tracemalloc

import pytest

import dalang
from dalang.interp.values import ownership


@pytest.mark.parametrize(
    "step",
    [
        "v[i] = v[i + 1] / 2",
        "r.w[i] += r.w[end]",
        "r.xs[0][i] = length(r.xs[0])",
        "M[i, :] = M[i + 1, :] + 1",
        "grown = append(grown, grown[end]); grown[0] = i",
        "r.grown = append(r.grown, r.grown[end])",
        "r.rows = append(r.rows, [i, i])",
        "flags[i] = i > 3",
        "r.xs[floor(i / 99)] = append(r.xs[floor(i/99)], i)",
        't.x[i] = t.x[i + 1] + 1; t[i, "x"] += 1',
        't.name[i] = t.name[i + 1] + "y"',
        'items[i] = "a"',
        "r.grown = append(r.grown, sqrt(i))",
        't[i, :] = {name = "a", x = i}',
        'r.t.x[i] = r.t.x[i + 1] + 1; r.t[i, "x"] += 1',
        'r.tables[0].name[i] = "y"',
        "M[i][1] = i",
        "flags = append(flags, i > 3)",
    ],
)
@pytest.mark.parametrize("loop", ["{}", "function fill(v, M, r, t, grown, flags, items); {}; end"])
def test_filling_in_a_loop_does_not_copy(step, loop):
    engine = dalang.Engine()
    engine.run("""
        n = 200_000
        v = zeros(n); M = zeros(n, 2); grown = zeros(n); flags = zeros(8 * n) > 0
        items = split(join(map(1 to n, x => "x"), ""), "")
        t = table({x = zeros(n), name = items})
        r = {w = zeros(n), xs = (zeros(n),), grown = zeros(n), rows = zeros(n, 2)}
        r.t = table({x = zeros(n)}); r.tables = (table({name = items}),)
    """)
    peaks = []

    @engine.builtin
    def measure():
        peaks.append(tracemalloc.get_traced_memory()[1] - tracemalloc.get_traced_memory()[0])
        tracemalloc.reset_peak()

    tracemalloc.start()
    try:
        engine.run(loop.format(f"for i = 0 to 9; {step}; measure(); end"))
        if not peaks:
            engine.run("fill(v, M, r, t, grown, flags, items)")
    finally:
        tracemalloc.stop()
    assert max(peaks[2:]) < 100_000  # the first turns may make room; a copy takes 1.6 MB


@pytest.mark.parametrize(
    "step", ["log += line", "r.log += line", 'r.logs[0] += "{i}"', "r.log += upper(line)"]
)
def test_text_grows_without_a_copy(step):
    engine = dalang.Engine()
    start = 'line = "x"; log = "{1:1000000}"; r = {log = "{1:1000000}", logs = ("{2:1000000}",)}'
    engine["reset_peak"] = lambda: tracemalloc.reset_peak()
    tracemalloc.start()
    try:
        # The first turns may copy, until CPython has adapted to the code.
        loop = f"for i = 0 to 109; {step}; if i == 99; reset_peak(); end; end"
        engine.run(f"function grow(); {start}; {loop}; return (log, r); end; kept = grow(); 0")
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak - held < 500_000


@pytest.mark.parametrize("change", ["x[5] = 9", "x[1:9] = 9", "x += 9", "x = append(x, 9)"])
@pytest.mark.parametrize("start", ["zeros(90_000)", "append(whole, 0)"])
def test_a_large_slice_and_its_array_do_not_see_each_others_changes(change, start):
    first, second = change.replace("x", "whole"), change.replace("x", "other").replace("9", "99")
    found = dalang.Engine().run(f"""
        whole = zeros(90_000); whole = {start}; whole[0] = 0; part = whole[1:end]
        {first}
        kept = whole; total = sum(kept); other = whole[0:end]
        {second}
        [sum(part), sum(kept) - total, sum(other) > total, total > 0]
    """)
    assert found.tolist() == [0, 0, 1, 1]


def test_an_update_leaves_an_array_that_has_passed_to_another_variable():
    found = dalang.Engine().run("""
        function handed_over()
            global v, kept
            kept = v; v = 0
            return 1
        end
        v = zeros(40_000); v += handed_over()
        [sum(kept), sum(v)]
    """)
    assert found.tolist() == [0, 40_000]


def test_a_loop_over_zip_sees_the_values_as_they_were():
    found = dalang.Engine().run("""
        v = [1, 2]; xs = ("a", "b"); t = table({x = [3, 4]}); seen = ()
        for (n, s, row) in zip(v, xs, t)
            v[1] = 0; xs[1] = ""; t.x[1] = 0
            seen = append(seen, "{n}{s}{row.x}")
        end
        seen
    """)
    assert found == ["1a3", "2b4"]


@pytest.mark.parametrize(
    ("start", "loop", "slope"),
    [
        ("M = reshape(1 to 40, 20, 2)", "for c in M", 820),
        ("c = zeros(40_000)", "for i = 1 to 3; c += 1", 6 * 40_000),
        ("c = zeros(2)", "for i = 1 to 4; c[0] = i", 10),
        ("c = zeros(2)", "for i = 1 to 4; c[0:1] = i", 20),
    ],
)
def test_a_traced_function_sees_each_change_to_its_own_arrays(start, loop, slope):
    function = f"function f(x); {start}; s = 0; {loop}; s += sum(c * x); end; return s; end"
    assert dalang.Engine().run(f"{function}; grad(f, 2)") == slope


def test_an_array_that_a_failed_trace_has_seen_is_traced_as_it_is_now():
    engine = dalang.Engine()
    engine.run("v = zeros(2); v[0] = 1; v[0] = 2")
    engine.run("try; grad(x => sum(v * x) + none, 1); catch problem; end")
    assert engine.run("v[0] = 3; grad(x => sum(v * x), 1)") == 3


def test_a_cell_written_in_place_is_seen_through_its_own_table_alone():
    found = dalang.Engine().run("""
        t = table({x = [1, 2], name = ["a", "b"]})
        t.x[0] = 3; t.name[0] = "c"; t.x[0] = 4; t.name[0] = "d"
        x = t.x; names = t.name; t.x[1] = 5; t.name[1] = "e"
        part = t.select("x"); top = t[0:0, :]; t.x[0] = 6; t[0, "name"] = "f"
        string((x, names, part.x, top.x, top.name, t.x, t.name))
    """)
    assert found == '([4, 2], ("d", "b"), [4, 5], [4], ("d",), [6, 5], ("f", "e"))'


def test_a_cell_of_a_nested_table_is_seen_through_its_own_holder_alone():
    found = dalang.Engine().run("""
        r = {t = table({x = [1, 2]})}
        r.t.x[0] = 3; whole = r; r.t.x[0] = 4
        inner = r.t; r.t.x[0] = 5
        column = r.t.x; r.t.x[0] = 6
        r.twin = r.t; r.t[0, "x"] = 7; r.t.x[0] = 8
        [whole.t.x[0], inner.x[0], column[0], r.twin.x[0], r.t.x[0]]
    """)
    assert found.tolist() == [3, 4, 5, 6, 8]


def test_a_row_written_in_place_is_written_whole_or_not_at_all():
    found = dalang.Engine().run("""
        t = table({x = [1, 2], name = ["a", "b"]})
        t[0, :] = {x = 3, name = "c"}; t[0] = {x = 4, name = "d"}
        names = t.name; x = t.x; t[1, :] = {x = 5, name = "e"}; t[1, :] = {x = 6, name = "f"}
        try; t[0, :] = {x = 7, name = 8}; catch e; end
        string((x, names, t.x, t.name))
    """)
    assert found == '([4, 2], ("d", "b"), [4, 6], ("d", "f"))'


def test_a_count_in_a_record_is_seen_through_its_own_variable_alone():
    found = dalang.Engine().run("""
        r = {n = 1, yes = true, v = [1, 2]}; step_size = 2; before = r
        for name in keys(r)
            if contains(r, name); r[name] += 1; end
            r.n -= step_size
        end
        (r.n, r.yes, sum(r.v), before.n)""")
    assert found == [-4, 2, 5, 1]


@pytest.mark.parametrize(
    ("start", "change"),
    [
        ("[1, 2]", "x[0] = 9"),
        ("[1, 2]", "y = x; x = 0; y[0:1] = 9"),
        ("append([1], 2)", "x = append(x, 9)"),
        ("(1, 2)", "x[0] = 9"),
        ("(1, 2)", "x = append(x, 9)"),
        ('{a = [1], s = "a"}', 'x.a[0] = 9; x.s += "b"; x.b = 9'),
        ("table({a = [1]})", "x.a[0] = 9"),
    ],
)
def test_a_function_cannot_change_what_its_caller_lent_it(start, change):
    """From Python 3.14 on, a local that is passed to a function may not count as a reference."""
    changed = dalang.Engine().run(f"""
        function inner(x); {change}; end
        function between(x); inner(x); end
        function outer()
            mine = {start}; before = string(mine)
            inner(mine); between(mine); mine.inner()
            return string(mine) != before
        end
        map(1 to 200, turn => outer())""")
    assert not changed.any()


@pytest.mark.parametrize("doubt", ["inexact counts", "threads without the GIL"])
def test_nothing_counts_as_unshared_where_a_count_proves_nothing(doubt, monkeypatch):
    holder = [object()]
    assert ownership.is_sole(holder, 0)
    monkeypatch.setattr(ownership, "_EXACT", doubt != "inexact counts")
    monkeypatch.setattr(ownership, "_FREE_THREADED", doubt != "inexact counts")
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    assert not ownership.is_sole(holder, 0)
    script = 'r = {v = [1], s = "a"}; r.v[0] = 2; r.v = append(r.v, 3); r.s += "b"; string(r)'
    assert dalang.Engine().run(script) == '{v = [2, 3], s = "ab"}'
