import io
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import dalang

NUMPY_DATA = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)
SETUP = 't = table({name = ("a", none, "c"), x = [1, 2, nan], y = [10, 20, 30]})\n'


def printed(code):
    output = io.StringIO()
    dalang.Engine(stdout=output).run(SETUP + code)
    return output.getvalue().strip()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("print(type(t), shape(t), length(t), rows(t), cols(t))", "Table [3, 3] 3 3 3"),
        ('print(t.x, t["name"], t[:, 2])', '[1, 2, NaN] ("a", none, "c") [10, 20, 30]'),
        ('print(t[1], t[end, "name"], t[0, end])', "{name = none, x = 2, y = 20} c 10"),
        ("print(t[t.y > 10, :].y, t[0:1, :].y, t[[2, 0], :].y)", "[20, 30] [10, 20] [30, 10]"),
        ('print(t[t.name == "c", ("y", "x")].to_matrix())', "[30, NaN]"),
        ("print(parse_dates([19700102, nan]))", "[86400, NaN]"),
        ("t.big = t.y > 10; print(t[t.big, :].y)", "[20, 30]"),
        ("print(t[isnan(t.name), :].y, t[argsort(t.name, true), :].y)", "[20] [30, 10, 20]"),
        ("print(sort(t.name))", '("a", "c", none)'),
        ("for row in t; print(row.y); end", "10\n20\n30"),
        (
            't["a b"] = "k"; t.x = [4; 5; 6]; print(t[0])',
            '{name = "a", x = 4, y = 10, "a b" = "k"}',
        ),
        ("u = t; u.y[0] = 5; u[1, 2] = 6; print(t.y, u.y)", "[10, 20, 30] [5, 6, 30]"),
        ('u = t; u.name[1] = "b"; print(t.name[1], u.name[1])', "none b"),
        ('v = t.y; v[0] = 0; n = t.name; n[0] = "z"; print(t.y[0], t.name[0])', "10 a"),
        ("v = [1, 2]; u = table({v = v}); v[0] = 9; print(u.v)", "[1, 2]"),
        (
            't[isnan(t.x), "x"] = 0; t[0, "name"] = none; print(t.x, t.name)',
            '[1, 2, 0] (none, none, "c")',
        ),
        ('t.note = none; t[1, "note"] = "odd"; print(t.note)', '(none, "odd", none)'),
        ("t[0:1, 0] = none; t[1:2, 0] = none; t[0:1, 0] = nan; print(t.name[0])", "none"),
        ("t[0:1, :] = t[1:2, :]; print(t.y, t.name)", '[20, 30, 30] (none, "c", "c")'),
        ('t[1, :] = {y = 0, x = 1, name = "b"}; print(t[1])', '{name = "b", x = 1, y = 0}'),
        ('t[1] = ("b", 7, 8); print(t[1])', '{name = "b", x = 7, y = 8}'),
        ('t[0:1, ("x", "y")] = [1, 2; 3, 4]; print(t.x, t.y)', "[1, 3, NaN] [2, 4, 30]"),
        ("u = t; u.y += 0.1; print(t == t, equal(t, u), equal(t, u, 0.2))", "true false true"),
        (
            'print(t.select(("y", "x")).columns(), t.drop("x", "y").columns())',
            '("y", "x") ("name",)',
        ),
        ('print(t.drop_missing().y, t.drop_missing("x").y, rows(t.head(9)))', "[10] [10, 20] 3"),
        ('print(table(({a = 1}, {a = 2, b = "x"})).b, shape(table({})))', '(none, "x") [0, 0]'),
        (
            "print(t.head(2))",
            "Table of 2 rows and 3 columns\nname  x   y\na     1  10\nnone  2  20",
        ),
    ],
)
def test_tables_in_the_language(code, expected):
    assert printed(code) == expected


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('t["nme"]', "no column `nme`"),
        ('u = t.drop("z")', "no column `z`"),
        ("t[3, :]", "row 3 is out of range"),
        ("t.z = [1, 2]", "`z` has 2 rows, but the Table has 3"),
        ('t[0, "x"] = "a"', "`x` holds numbers"),
        ('t[0:1, "x"] = [1, 2, 3]', "into 2 rows"),
        ("t[0] = {x = 1}", "other columns"),
        ("table({a = [1, 2], b = [1, 2, 3]})", "`b` has 3 rows, but `a` has 2"),
        ('table({a = (1, "x")})', "only Numbers or only Strings"),
        ("table({a = eye(2)})", "must be a Vector or a List"),
        ("parse_dates([45296])", "45296 is not a date"),
        ('parse_dates("15/06/55", last_year = 24)', "a year of four digits"),
        ("parse_dates({})", r"a Vector, a List \(each item a String\) or a String, but"),
        ("isnan({})", r"a Number or an array; or a List \(each item a String\), but"),
        ("t.to_matrix()", "`name` holds text"),
        ("train_test_split(t, [1, 2])", "X has 3 rows, but y has 2"),
        ("train_test_split(t, t.y, test_size = 25)", "a share above 0"),
    ],
)
def test_mistakes_are_named(code, message):
    with pytest.raises(dalang.DaError, match=message):
        printed(code)


def test_a_large_table_prints_small_and_its_text_is_harmless(evaluate):
    frame = pl.DataFrame({"s": ["\x1b[31m\nred"] * 500} | {f"p{n}": range(500) for n in range(99)})
    lines = evaluate("string(t)", t=frame).split("\n")
    assert len(lines) == 13
    assert max(map(len, lines)) <= 103
    assert lines[1].endswith("p98")
    assert lines[2].startswith(r"\x1b[31m\nred")


def test_describe_agrees_with_pandas(evaluate):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3))).mask(lambda x: x > 1)
    ours = evaluate('t.describe().drop("column", "type").to_matrix()', t=frame)
    theirs = frame.agg(["nunique", "mean", "std", "min", "median", "max"]).T
    np.testing.assert_allclose(ours, np.column_stack([frame.isna().sum(), theirs]))


def test_a_description_prints_whole_and_tells_long_names_apart(evaluate):
    frame = pl.DataFrame({f"{'Prize winners, ' * 3}{year}": [1e6, 1 / 3] for year in (2003, 2014)})
    _, names, *rows = evaluate("string(describe(t))", t=frame).split("\n")
    assert names.split()[4:] == ["mean", "std", "min", "median", "max"]
    assert [row.split("  ")[0][-4:] for row in rows] == ["2003", "2014"]


def test_a_split_keeps_each_sample_with_its_target(evaluate):
    ids = np.arange(20.0)
    X = {"image": ids.reshape(20, 1, 1), "table": pd.DataFrame({"id": ids})}
    parts = evaluate("train_test_split(X, y, seed = 1)", X=X, y=[str(n) for n in range(20)])
    assert sorted(map(int, parts["y_train"] + parts["y_test"])) == list(range(20))
    assert len(parts["y_test"]) == 5
    for part in ("train", "test"):
        expected = list(map(float, parts[f"y_{part}"]))
        assert parts[f"X_{part}"]["image"].ravel().tolist() == expected
        assert parts[f"X_{part}"]["table"].column("id").tolist() == expected


def test_a_seed_repeats_a_split(evaluate):
    tests = [evaluate(f"train_test_split(1 to 99, 1 to 99, seed = {n}).y_test") for n in (1, 1, 2)]
    assert tests[0].tolist() == tests[1].tolist() != tests[2].tolist()


@pytest.mark.parametrize("labels", ["y", "y'", "one_hot(y, 2)", "map(y, string)"])
def test_stratify_takes_labels_in_any_form(evaluate, labels):
    y = np.repeat([0, 1], [80, 20])
    assert evaluate(f"train_test_split(y, {labels}, stratify = true).X_test", y=y).sum() == 5


@pytest.mark.parametrize("X", ["w.X", "{a = w.X}", "table({a = w.X[:, 0, 0], b = w.X[:, 2, 0]})"])
def test_overlapping_windows_are_tested_on_the_future(evaluate, X):
    code = f"w = windows(1 to 43, 3, stride = 2); train_test_split({X}, w.y).y_test"
    assert evaluate(code).ravel().tolist() == [34, 36, 38, 40, 42]


def test_a_split_does_not_sort_data_drawn_from_the_same_seed(evaluate):
    held = evaluate("x = rand(400, seed = 1); train_test_split(x, x, seed = 1).y_test")
    assert held.mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("code", ["head(t, 3).x", "t[0:2, :].x", 't[0:2, "x"]'])
def test_a_few_rows_do_not_keep_the_others_alive(code):
    engine = dalang.Engine()
    engine.run("t = table({x = linspace(0, 99999, 100000)})")
    tracemalloc.start()
    try:
        engine.run(f"t.x = t.x + 1; few = {code}; t = none")
        held = tracemalloc.take_snapshot().filter_traces([NUMPY_DATA]).traces
    finally:
        tracemalloc.stop()
    assert sum(block.size for block in held) < 10_000
    assert engine["few"].tolist() == [1, 2, 3]


def test_emptying_a_cell_does_not_copy_its_column():
    engine = dalang.Engine()
    engine.run('t = table({x = ones(100000)}); t[0, "x"] = 2')
    tracemalloc.start()
    try:
        engine.run('t[1, "x"] = none; t[2, "x"] = false')
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 400_000
    np.testing.assert_array_equal(engine.run("t.x[0:3]"), [2, np.nan, 0, 1])
