"""Grouping, joining, stacking and reshaping, beside pandas."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dalang

STATISTICS = ["count", "distinct", "sum", "mean", "median", "std", "var", "min", "max"]
STATISTICS += ["first", "last"]
KEYS = [["k"], ["id"], ["flag"], ["s"], ["s", "flag", "k"]]
ROWS = [0, 1, 300]


def frame(rows, seed=0, gaps=0.15):
    random = np.random.default_rng(seed)
    made = pd.DataFrame(
        {
            "k": random.integers(seed, 8 + seed, rows) / 2 - 1,
            "s": pd.array(random.choice(["a", "B", "é", "", "*", f"n{seed}"], rows), "str"),
            "x": random.normal(size=rows),
            "name": pd.array(random.integers(50, size=rows).astype(str), "str"),
        }
    )
    whole = {"id": random.integers(-9, 9 + seed, rows) * 2, "flag": random.random(rows) < 0.5}
    return made.mask(random.random(made.shape) < gaps).assign(**whole)


def assert_same(table, expected):
    assert list(table.columns) == list(expected.columns)
    assert table.height == len(expected)
    for name, column in table.columns.items():
        if column.dtype == object:
            assert column.tolist() == [None if pd.isna(x) else x for x in expected[name]], name
        else:
            assert_allclose(column, expected[name].astype(float), 1e-9, 1e-12, err_msg=name)


def error_of(evaluate, code):
    given = 't = table({k = [1, 1, 2], s = ("a", "b", none), x = [1, nan, 3]})\n'
    with pytest.raises(dalang.DaError) as caught:
        evaluate(given + code)
    return f"{caught.value.message}; {caught.value.hint}"


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("keys", KEYS)
def test_group_by(evaluate, rows, keys):
    t = frame(rows)
    wanted = {f"x_{name}": ("x", name) for name in STATISTICS}
    wanted |= {f"name_{name}": ("name", name) for name in ("count", "distinct", "first", "last")}
    wanted |= {
        f"flag_{name}": ("flag", name) for name in ("sum", "mean", "max", "median", "std", "first")
    }
    wanted |= {"least": ("name", "min")}
    theirs = {n: (x, how.replace("distinct", "nunique")) for n, (x, how) in wanted.items()}
    expected = t.groupby(keys, dropna=False).agg(**theirs, n=("x", "size")).reset_index()
    given = {"t": t, "names": keys, "wanted": wanted | {"n": "count"}}
    assert_same(evaluate("group_by(t, names, wanted)", **given), expected)


@pytest.mark.parametrize("rows", ROWS)
def test_a_function_gets_its_groups_rows_in_order(evaluate, rows):
    t = frame(rows)
    found = evaluate(
        """t.group_by("s", {
            spread = ("x", x => max(x, skip_missing = true) - min(x, skip_missing = true)),
            names = ("name", names => join(fill_missing(names, "?"), " ")),
            last = group => group.k[end]
        })""",
        t=t,
    )
    expected = t.groupby("s", dropna=False).agg(
        spread=("x", lambda x: x.max() - x.min()),
        names=("name", lambda names: " ".join(names.fillna("?"))),
        last=("k", lambda k: k.iloc[-1]),
    )
    assert_same(found, expected.reset_index())


def test_group_sums_are_the_same_each_time(evaluate):
    random = np.random.default_rng(0)
    t = pd.DataFrame({"k": random.integers(50, size=400_000), "x": random.normal(size=400_000)})
    sums = evaluate('stack(map(1 to 5, i => t.group_by("k", {x = ("x", "sum")}).x))', t=t)
    assert (sums == sums[0]).all()


def test_names_are_never_patterns_and_zero_has_one_sign(evaluate):
    t = pd.DataFrame({"*": [0.0, -0.0, np.inf], "^.*$": [1, 2, 4], "": [1, 1, 1], "index": 3})
    found = evaluate('t.group_by(("*", "index"), {"0" = ("^.*$", "sum"), row = ("", "sum")})', t=t)
    assert_same(found, pd.DataFrame({"*": [0, np.inf], "index": 3, "0": [3, 4], "row": [2, 1]}))
    assert evaluate('rows(merge(t, t, ("*", ""), suffix = "2"))', t=t) == 5
    assert evaluate('rows(t.unique("*"))', t=t) == 2


def pandas_merge(a, b, keys, how):
    """But with missing keys that match nothing, and in the order of `a`."""
    a, b = (x.assign(**{at: range(len(x))}) for x, at in ((a, "left"), (b, "right")))
    a["lone"], b["lone"] = a[keys].isna().any(axis=1) * 1, b[keys].isna().any(axis=1) * 2
    joined = a.merge(b, how, [*keys, "lone"], suffixes=("", "_b"))
    return joined.sort_values(["left", "right"]).drop(columns=["left", "right", "lone"])


@pytest.mark.parametrize("how", ["inner", "left", "right", "outer"])
@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize(("left", "right"), [(60, 40), (0, 5), (5, 0), (0, 0), (60, "unique")])
def test_merge(evaluate, how, keys, left, right):
    a = frame(left)
    b = frame(40, seed=2).drop_duplicates(keys) if right == "unique" else frame(right, seed=2)
    found = evaluate('merge(a, b, on, how, suffix = "_b")', a=a, b=b, on=keys, how=how)
    assert_same(found, pandas_merge(a, b, keys, how))


@pytest.mark.parametrize("odd", [0.5, 1e9, 2.0**53, 1e300, np.inf, -np.inf, np.nan])
def test_one_odd_key_among_whole_numbers_is_a_key_of_its_own(evaluate, odd):
    a, b = pd.DataFrame({"k": [1, odd, 0, 1]}), pd.DataFrame({"k": [1.0, 0], "y": [5, 6]})
    for sides in ((a, b), (b, a[:3])):
        found = evaluate('merge(a, b, "k", "outer")', a=sides[0], b=sides[1])
        assert_same(found, pandas_merge(*sides, ["k"], "outer"))
    expected = a.groupby("k", dropna=False).size().reset_index(name="n")
    assert_same(evaluate('a.group_by("k", {n = "count"})', a=a), expected)


def test_many_scattered_numbers_stay_apart_as_keys(evaluate):
    random = np.random.default_rng(0)
    keys = np.r_[random.normal(size=90_000), random.choice(10**12, 9000), 0, np.inf, -np.inf]
    a = pd.DataFrame({"k": np.r_[random.choice(keys, 200_000), -0.0, 0, np.inf, -np.inf, 7.5]})
    b = pd.DataFrame({"k": keys, "place": np.arange(len(keys))})
    assert_same(evaluate('merge(a, b, "k")', a=a, b=b), a.merge(b, on="k"))
    expected = a.groupby("k").size().reset_index(name="n")
    assert_same(evaluate('group_by(a, "k", {n = "count"})', a=a), expected)


def test_as_many_matches_as_rows_need_not_be_one_for_each(evaluate):
    found = evaluate('merge(table({k = [1, 2]}), table({id = [1, 1], y = [5, 6]}), {k = "id"})')
    assert_same(found, pd.DataFrame({"k": [1, 1], "y": [5, 6]}))


@pytest.mark.parametrize("key", ["k", "s"])
def test_semi_and_anti_part_the_rows(evaluate, key):
    a, b = frame(80), frame(6, seed=3)
    matched = a[key].isin(b[key].dropna())
    assert_same(evaluate('merge(a, b, on, "semi")', a=a, b=b, on=key), a[matched])
    assert_same(evaluate('merge(a, b, on, "anti")', a=a, b=b, on=key), a[~matched])


@pytest.mark.parametrize("by", [[], ["s"], ["s", "flag"]])
@pytest.mark.parametrize("within", [None, 0.0, 3.0])
@pytest.mark.parametrize(("left", "right"), [(200, 150), (0, 5), (5, 0)])
def test_merge_by_the_nearest_earlier_time(evaluate, by, within, left, right):
    random = np.random.default_rng(1)
    a, b = frame(left)[["s", "flag"]], frame(right, seed=1)[[*by, "x"]]
    for side in (a, b):
        side["t"] = np.where(
            random.random(len(side)) < 0.1, np.nan, random.integers(90, size=len(side))
        )
    ready = [x.dropna(subset=[*by, "t"]).sort_values("t", kind="stable") for x in (a, b)]
    joined = pd.merge_asof(*ready, on="t", by=by or None, tolerance=within)
    expected = a.assign(x=joined.x.set_axis(ready[0].index))
    code = 'merge(a, b, on, "earlier", within = within)'
    assert_same(evaluate(code, a=a, b=b, on=[*by, "t"], within=within), expected)


def test_a_column_with_no_values_takes_any_type(evaluate):
    found = evaluate("""
        (empty, text) = (table({s = [nan], n = 1}), table({s = "a", n = true}))
        ([empty; text], merge(empty.drop("n"), text, "s", "outer"), empty.fill_missing("?"))
    """)
    assert_same(found[0], pd.DataFrame({"s": [None, "a"], "n": [1, 1]}))
    assert_same(found[1], pd.DataFrame({"s": [None, "a"], "n": [np.nan, 1]}))
    assert_same(found[2], pd.DataFrame({"s": ["?"], "n": [1]}))


@pytest.mark.parametrize(
    "code",
    [
        "vstack(a, b, c)",
        "vstack((a, b, c))",
        "[a; b; c]",
        "t = []\nfor p in (a, b, c)\nt = [t; p]\nend\nt",
    ],
)
def test_tables_stack_by_name(evaluate, code):
    a, b, c = frame(5), frame(0), frame(7, seed=1).iloc[:, ::-1]
    found = evaluate(code, a=a, b=b, c=c)
    assert_same(found, pd.concat([a, b, c]))
    assert found.columns["flag"].dtype == bool


def test_a_record_stacks_as_a_row_and_commas_still_make_a_list(evaluate):
    t = frame(3)
    assert_same(evaluate("[t; t[1]]", t=t), t.iloc[[0, 1, 2, 1]])
    assert evaluate("type([t, t])", t=t) == "List"


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("keys", KEYS)
def test_sorting_counting_and_unique_rows(evaluate, rows, keys):
    t, down = frame(rows), [place != 1 for place in range(len(keys))]
    found = evaluate(
        "(t.sort_by(by), t.sort_by(by, descending = down), t.unique(by), t.select(by).unique(),"
        " t.counts(by), counts(t[by[0]]))",
        t=t,
        by=keys,
        down=down,
    )
    assert_same(found[0], t.sort_values(keys, kind="stable"))
    assert_same(found[1], t.sort_values(keys, ascending=[not x for x in down], kind="stable"))
    assert_same(found[2], t.drop_duplicates(keys))
    assert_same(found[3], t[keys].drop_duplicates())
    for table, keyed in ((found[4], t[keys]), (found[5], t[keys[0]].to_frame("value"))):
        sizes = keyed.groupby([*keyed], dropna=False).size().reset_index(name="count")
        assert_same(table, sizes.sort_values("count", ascending=False, kind="stable"))


def test_rename_keeps_the_order_and_can_swap(evaluate):
    t = frame(4)
    swapped = {"k": "x", "x": "k"}
    assert_same(evaluate("rename(t, names)", t=t, names=swapped), t.rename(columns=swapped))
    assert_same(evaluate("rename(t, upper)", t=t), t.rename(columns=str.upper))


@pytest.mark.parametrize("rows", ROWS)
def test_fill_missing_with_values(evaluate, rows):
    t = frame(rows, gaps=0.15 * (rows > 1))
    assert_same(evaluate("fill_missing(t, 9)", t=t), t.fillna({"k": 9, "x": 9}))
    assert_same(evaluate('fill_missing(t, "?")', t=t), t.fillna({"s": "?", "name": "?"}))
    assert_same(evaluate('fill_missing(t, {x = 0, s = "?"})', t=t), t.fillna({"x": 0, "s": "?"}))
    M = t[["k", "x"]]
    assert_array_equal(evaluate('fill_missing(M, method = "next")', M=M.to_numpy()), M.bfill())


@pytest.mark.parametrize("group", ["none", '"s"', "t.s", 't.select("s")'])
@pytest.mark.parametrize(
    ("method", "fill"),
    [
        ("previous", lambda x: x.ffill()),
        ("next", lambda x: x.bfill()),
        ("linear", lambda x: x.interpolate(limit_area="inside")),
        ("mean", lambda x: x.fillna(x.mean())),
        ("median", lambda x: x.fillna(x.median())),
    ],
)
def test_fill_missing_by_a_method(evaluate, group, method, fill):
    t = frame(120, gaps=0.4)
    names = ["k", "x", *(["s", "name"] if method in ("previous", "next") else [])]
    groups = t.groupby(np.zeros(len(t)) if group == "none" else t.s.copy(), dropna=False)
    expected = t.assign(**{name: groups[name].transform(fill) for name in names})
    assert_same(evaluate(f'fill_missing(t, method = "{method}", group = {group})', t=t), expected)


@pytest.mark.parametrize("statistic", ["mean", "count", "last"])
def test_pivot(evaluate, statistic):
    t = frame(60).dropna(subset="s")
    cells = t.groupby(["k", "flag", "s"], dropna=False).x.agg(statistic)
    expected = (
        cells.unstack(fill_value=0 if statistic == "count" else None)
        .reset_index()
        .sort_values(["k", "flag"])
    )
    assert_same(evaluate(f'pivot(t, ("k", "flag"), "s", "x", "{statistic}")', t=t), expected)


def test_unpivot_and_pivot_undo_one_another(evaluate):
    wide = frame(20)[["name", "s"]].assign(id=range(20))[["id", "name", "s"]]
    long = evaluate('unpivot(wide, "id", "field", "text")', wide=wide)
    assert_same(long, wide.melt("id", var_name="field", value_name="text"))
    assert_same(evaluate('wide.unpivot("id").pivot("id", "name", "value")', wide=wide), wide)
    assert evaluate('wide.head(0).unpivot("id").pivot("id", "name", "value")', wide=wide).shape == (
        0,
        1,
    )


def test_pivot_names_columns_with_every_digit(evaluate):
    code = 'columns(table({r = 1, c = [1, 1 + 1e-9, nan], v = 1}).pivot("r", "c", "v"))'
    assert evaluate(code) == ["r", "1", "1.000000001", "NaN"]


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("t.head(2)", {"zip"}),
        ('t.rename({zip = "k", k = "zip"})', {"k"}),
        ("[t[0]; t]", {"zip"}),
        ('merge(t, t, "k", suffix = "2")', {"zip", "zip2"}),
        ('merge(table({code = 10}), t, {code = "zip"})', {"code"}),
        ('t.group_by(("zip", "k"), {})', {"zip"}),
        ('t.group_by("k", {zip = "count"})', set()),
        ('t.resample("k", 1, {}, group = "zip")', {"zip"}),
        ('t.pivot("zip", "k", "x")', {"zip"}),
        ('t.unpivot("zip")', {"zip"}),
    ],
)
def test_numbers_that_came_as_categories_stay_categories(evaluate, code, names):
    t = pd.DataFrame({"zip": pd.Categorical([10, 20, 10]), "k": [1, 2, 3], "x": 0.5})
    assert evaluate(code, t=t).categorical == names


def test_a_change_to_a_result_leaves_its_sources_alone(evaluate):
    found = evaluate("""
        (a, b) = (table({k = [1, 2], x = [3, 4]}), table({k = [1, 2], y = [5, 6]}))
        for made in (merge(a, b, "k"), [a; []], a.fill_missing(0), a.rename({}), a.head(),
                a.group_by("k", {x = ("x", "sum")}), a.rename({x = "v"}).unpivot("k", "n", "x"))
            made.x[0] = 9
            made.k[1] = 9
            assert(made.x[0] == 9 and made.k[1] == 9)
        end
        [a.k, a.x, b.k]
    """)
    assert found.tolist() == [1, 2, 3, 4, 1, 2]


@pytest.mark.parametrize(
    ("code", "lines"),
    [("t.head(30)", 32), ("describe(t)", 42), ("t", 13), ('t.head(30).drop("c0")', 13)],
)
def test_head_and_describe_print_every_row(code, lines):
    engine = dalang.Engine(stdout=(output := io.StringIO()))
    engine["t"] = pd.DataFrame(np.zeros((50, 40))).add_prefix("c")
    engine.run(f"print({code})")
    assert len(output.getvalue().splitlines()) == lines


BIG = "big = table({k = zeros(1e6), n = 1 to 1e6})\n"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ('t.group_by("kk", {})', "no column `kk`; did you mean `k`"),
        ("t.group_by((), {})", "at least one column"),
        ('t.group_by("k", {m = ("y", "mean")})', "no column `y`"),
        ('t.group_by("k", {m = ("x", "maen")})', "did you mean `mean`"),
        ('t.group_by("k", {m = ("x", "avg")})', 'a statistic is "count"'),
        ('t.group_by("k", {m = mean(t.x)})', 'write {name = ("column", "mean")}'),
        ('t.group_by("k", {m = ("s", "mean")})', "`s` holds text, not numbers"),
        ('t.group_by("k", {k = "count"})', "two columns named `k`"),
        ('t.group_by("k", {m = ("x", x => x)})', "one Number, Bool or String, not a Vector"),
        ('merge(t, t.drop("k"), "k")', "the second Table has no column `k`"),
        ('merge(t, t, "k")', "two columns named `s` and `x`; drop or rename"),
        ('merge(t, t.select("s"), {k = "s"})', 'the key `k` holds text, such as "a"'),
        ('merge(t, t.select("s"), "s", "earlier")', "`s` holds text, not times; parse_dates"),
        ('merge(t, t, "k", within = 1)', "only for"),
        (BIG + 'merge(big, big, "k", suffix = "2")', "a join of 1,000,000,000,000 rows needs"),
        (BIG + 'big.m = big.n\nbig.pivot("n", "m", "k")', "1,000,000 x 1,000,000 needs"),
        ('[t; t.drop("x")]', "only some of these Tables have the column `x`"),
        ('[t; t.rename({s = "x", x = "s"})]', "the column `s` holds text"),
        ("[t; [1, 2, 3]]", "cannot stack a Table with a Vector of 3"),
        ('t.sort_by("k", descending = [true, false])', "2 Bools for 1 key"),
        ('t.rename({k = "x"})', "two columns named `x`"),
        ('t.rename({z = "y"})', "no column `z`"),
        ('t.rename({k = "count"}).counts("count")', "two columns named `count`"),
        ("t.fill_missing({s = 0})", "the column `s` holds text, so it cannot take 0"),
        ('fill_missing(t.s, method = "mean")', "text cannot be filled"),
        ('fill_missing(t.x, method = "next", group = [1, 2])', "`group` has 2 rows"),
        ('t.pivot("k", "k", "x")', "several rows have k = 1"),
        ('t.unpivot("k")', "the new column `value` holds text"),
        ('t.groupby("k")', "write group_by("),
        ("concat(t, t)", "write vstack("),
        ("t.x.fillna(0)", "write fill_missing("),
    ],
)
def test_errors_name_the_cause(evaluate, code, words):
    assert words in error_of(evaluate, code)


@pytest.mark.parametrize("call", ['t.join(t, "k")', 't.join(t, on = "k")', "join(t, t)"])
def test_join_points_to_merge(call):
    with pytest.raises(dalang.DaError, match="write merge"):
        dalang.Engine().run(f"t = table({{k = [1, 2]}})\n{call}")
