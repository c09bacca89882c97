"""The fast paths give the plain results, and those for loops make no copies."""

import itertools
import math
import random
import tracemalloc

import numpy as np
import pytest

import dalang

OPERATORS = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    ".*": np.multiply,
    "/": np.divide,
    "./": np.divide,
    "mod": np.remainder,
    "^": np.power,
    ".^": np.power,
}
OPERANDS = {
    "0": 0,
    "2": 2,
    "0.5": 0.5,
    "(-3)": -3,
    "1e300": 1e300,
    "inf": math.inf,
    "nan": math.nan,
    "true": 1,
    "false": 0,
}


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize(
    "form", ["{a} {op} {b}", "x {op} y", "x {op} {b}", "same(x) {op} same(y)", "([x] {op} y)[0]"]
)
def test_operators_agree_with_numpy_however_the_operands_are_written(operator, form):
    engine = dalang.Engine()
    engine.run("same(x) := x")
    for a, b in itertools.product(OPERANDS, repeat=2):
        found = engine.run(f"x = {a}; y = {b}; " + form.format(a=a, b=b, op=operator))
        with np.errstate(all="ignore"):
            expected = OPERATORS[operator](float(OPERANDS[a]), float(OPERANDS[b]))
        assert type(found) is float, (a, b)
        np.testing.assert_allclose(found, expected, rtol=1e-15, err_msg=f"{a}, {b}")


@pytest.mark.parametrize(
    "code",
    [
        "a + b + a",
        "(a + b) * a - a / b",
        "a - (b + 1)",
        "2 / (a .* b) ./ a",
        "(a + b) + [a; b]",
        "r.a + r.a",
        "same(a) + 1",
        "-a + b",
    ],
)
@pytest.mark.parametrize("size", [5, 40_000])
def test_shortcuts_for_arrays_change_neither_the_result_nor_a_variable(code, size):
    engine = dalang.Engine()
    a, b = np.random.default_rng(0).random((2, size))
    engine["a"], engine["b"], engine["r"] = a, b, {"a": a}
    found = engine.run(f"same(x) := x\n{code}")
    plain = code.replace(".*", "*").replace("./", "/").replace("r.a", "a").replace("same", "")
    np.testing.assert_array_equal(found, eval(plain.replace("[a; b]", "np.stack([a, b])")))
    np.testing.assert_array_equal([engine["a"], engine["b"], engine["r"]["a"]], [a, b, a])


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
        "grown = append(grown, i); grown = grown[0:end - 1]",
        "items = items[0:end - 1]",
        't.x[i] = t.x[i + 1] + 1; t[i, "x"] += 1',
        't.name[i] = t.name[i + 1] + "y"',
        'items[i] = "a"',
        "r.grown = append(r.grown, sqrt(i))",
        't[i, :] = {name = "a", x = i}',
        'r.t.x[i] = r.t.x[i + 1] + 1; r.t[i, "x"] += 1',
        'r.tables[0].name[i] = "y"',
        "v += i; v -= 1; v = v * 2; v /= 2",
        "v = v[1:end]",
        "flags = append(flags, i > 3)",
    ],
)
def test_filling_in_a_loop_does_not_copy(step):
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
        engine.run(f"for i = 0 to 9; {step}; measure(); end")
    finally:
        tracemalloc.stop()
    assert max(peaks[2:]) < 100_000  # the first turns may make room; a copy takes 1.6 MB


@pytest.mark.parametrize("step", ["r.log += line", 'r.logs[0] += "{i}"', "r.log += upper(line)"])
def test_text_inside_a_record_grows_without_a_copy(step):
    engine = dalang.Engine()
    start = 'line = "x"; r = {log = "{1:1000000}", logs = ("{2:1000000}",)}'
    engine["reset_peak"] = lambda: tracemalloc.reset_peak()
    tracemalloc.start()
    try:
        # The first turns may copy, until CPython has adapted to the code.
        engine.run(f"{start}; for i = 0 to 109; {step}; if i == 99; reset_peak(); end; end")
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


def test_a_compiled_call_follows_a_builtin_that_is_replaced_later():
    engine = dalang.Engine()
    engine.run("root(x) := sqrt(x)")

    @engine.builtin
    def sqrt(x: float, type: float = 0, body: float = 0):
        return x + type - body

    assert engine.run("[root(4), sqrt(4, body = 1, type = 3)]").tolist() == [4, 6]
    assert engine.run("sqrt(x) := -x; root(4)") == -4


def test_a_loop_over_zip_follows_a_function_that_hides_it_later():
    engine = dalang.Engine()
    engine.run("function first(); for (a, b) in zip([1], [2]); return a + b; end; end")
    assert engine.run("first()") == 3
    assert engine.run("zip(a, b) := ((10, 20),); first()") == 30


def test_a_field_called_contains_comes_before_the_builtin():
    script = 'r = {}; name = "contains"; r[name] = x => 5; (r.contains(name), contains(r, name))'
    assert dalang.Engine().run(script) == [5, True]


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


def random_formula(rng, depth):
    """The same formula twice: as written, and with calls that keep it from being fused."""
    if depth == 0:
        leaf = rng.choice(["x", "y", "r.z", "2", "0", "1e999"])
        return leaf, f"same({leaf})"
    shape = rng.choice(
        [
            "-({})",
            "({}) .^ 2",
            *(f"({{}}) {op} ({{}})" for op in ["+", "-", "*", ".*", "/", "./"] * 2),
        ]
    )
    parts = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))
    return tuple(shape.format(*pair) for pair in zip(*parts, strict=True))


@pytest.mark.parametrize("seed", range(6))
def test_a_fused_formula_equals_its_operators_one_at_a_time(seed):
    rng, engine = random.Random(seed), dalang.Engine()
    engine.run("same(x) := x")
    values = [
        "0",
        "3",
        "true",
        "[1, -2]",
        "[true, false]",
        "[1, 2; 3, 4]",
        "[1; 2]",
        "[0, 5; 1, 2]'",
    ]

    def outcome(code):
        try:
            return repr(engine.run(code))
        except dalang.DaError as error:
            return error.message

    for _ in range(100):
        fused, stepwise = random_formula(rng, 3)
        chosen = rng.choices(rng.sample(values, 2), k=3)
        engine.run("x = {}; y = {}; r = {{z = {}}}".format(*chosen))
        assert outcome(fused) == outcome(stepwise), (fused, chosen)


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


@pytest.mark.parametrize("shape", [(3, 3), (600, 3), (9, 300), (9, 2, 2), (9, 0)])
@pytest.mark.parametrize("keep", ["row", "reshape(row, -1)"])
@pytest.mark.parametrize("source", ["x", "x > 0"])
def test_a_row_that_is_kept_is_not_filled_again(shape, keep, source):
    engine = dalang.Engine()
    engine["x"] = x = np.asfortranarray(np.random.default_rng(0).standard_normal(shape))
    kept, sums = engine.run(f"""
        kept = (); sums = (); i = 0
        for row in {source}
            sums = append(sums, sum(row))
            if i mod 3 == 2 and i < 20; kept = append(kept, {keep}); end
            i += 1
        end
        (kept, sums)""")
    rows = x if source == "x" else x > 0
    np.testing.assert_allclose(sums, [row.sum() for row in rows])
    for found, row in zip(kept, rows[2:20:3], strict=True):
        np.testing.assert_array_equal(found.ravel(), row.ravel())


@pytest.mark.parametrize(
    "value", ["1 to 6", "reshape(1 to 18, 6, 3)", '"abcdef"', 'split("a b c")']
)
@pytest.mark.parametrize("rest", ["", ", :", ", 1", ", 2 to 0 step -2", ", [0, 2]", ", 3"])
def test_a_range_in_an_index_selects_what_its_vector_does(value, rest):
    engine = dalang.Engine()
    engine.run(f"x = {value}")

    def outcome(index):
        try:
            return engine.run(f"x[{index}{rest}]")
        except dalang.DaError as error:
            return error.message

    fractional = ("0 to 1 step 0.5", "0 to 1.5", "2 to 1e-17 step -1")
    for span in ("0 to end step 2", "end to 0 step -3", "2 to 1", "1 to 6", *fractional):
        np.testing.assert_equal(outcome(span), outcome(f"({span}) + 0"))


def test_a_count_in_a_record_is_seen_through_its_own_variable_alone():
    found = dalang.Engine().run("""
        r = {n = 1, yes = true, v = [1, 2]}; step_size = 2; before = r
        for name in keys(r)
            if contains(r, name); r[name] += 1; end
            r.n -= step_size
        end
        (r.n, r.yes, sum(r.v), before.n)""")
    assert found == [-4, 2, 5, 1]


def test_a_quantile_that_is_nan_has_no_slope():
    assert dalang.Engine().run("grad(v => quantile(v, 0.3), [4, nan, 2])").tolist() == [0, 0, 0]
