"""What `train_test_split`, `validation` and `cross_validate` hold out."""

import numpy as np
import pytest

from dalang import DaError
from dalang.builtins.tables.row_keys import row_keys
from dalang.data.table.table import Table
from dalang.nn.train import training

pytestmark = pytest.mark.usefixtures("quick_compilation")

VISITS = """
    i = 0 to 59
    t = table({day = (7 * i) mod 20, who = map(i mod 6, n => "p{n}"), y = i + 0.5})
    X = t.select("day").to_matrix(); net = mlp_regressor(1, [])
    t.y[3] = nan; tabular = fit_table(t, "y", [], epochs = 1, validation = 0)
"""
KEYS = np.c_[7 * np.arange(60) % 20, np.arange(60) % 6]


@pytest.fixture
def parts(monkeypatch):
    """The targets that each fit trains and validates on. Its epochs are skipped."""
    seen, begin = [], training.Run.__init__

    def watched(run, start, rows, held, *others):
        if held:
            seen.append((start.samples.targets[0][rows], held[0].targets[0][held[1]]))
        begin(run, start, rows, held, *others)

    monkeypatch.setattr(training.Run, "__init__", watched)
    monkeypatch.setattr(training.Run, "finished", True)
    return seen


@pytest.mark.parametrize(
    "call",
    [
        "net.fit(X, i, validation = 0.3, {key} = t.{column})",
        "net.fit(X, i, patience = 2, {key} = t.{column})",
        'tabular.fit(t, validation = 0.3, {key} = "{column}")',
        'fit_table(t, "y", [], {key} = "{column}")',
        "net.cross_validate(X, i, 2, validation = 0.3, {key} = t.{column})",
        'tabular.cross_validate(t, folds = 2, patience = 2, {key} = "{column}")',
    ],
)
def test_validation_follows_time_and_group(evaluate, parts, call):
    evaluate(VISITS + call.format(key="time", column="day"))
    count = len(parts)
    evaluate(VISITS + call.format(key="group", column="who"))
    assert 0 < count < len(parts)
    for index, pair in enumerate(parts):
        train, held = (KEYS[y.ravel().astype(int)] for y in pair)
        if index < count:
            assert train[:, 0].max() < held[:, 0].min()
        else:
            assert not set(train[:, 1]) & set(held[:, 1])


def test_validation_shares_no_target_with_training(evaluate, parts):
    evaluate("""
        (a, b) = (windows(0 to 99, 3, horizon = 5), windows(200 to 299, 3, horizon = 5))
        mlp_regressor(3, [], 5).fit(vstack(a.X, b.X)[:, :, 0], vstack(a.y, b.y), patience = 2)""")
    ((train, held),) = parts
    assert sorted([*set(train.ravel()), *set(held.ravel())]) == [*range(3, 100), *range(203, 300)]
    assert {99, 299} <= set(held.ravel())


def test_folds_by_group_cannot_learn_a_group_by_heart(evaluate):
    mixed, apart = evaluate("""
        who = randi(0, 7, 80, seed = 1); X = one_hot(who, 8); y = who mod 2
        net = mlp_classifier(8, [], 2, seed = 1)
        score(group) := mean(net.cross_validate(X, y, 2, 30, lr = 0.1, group = group).accuracy)
        (score(none), score(who))""")
    assert mixed == 1
    assert apart < 0.8


def test_all_folds_score_one_class_and_say_what_they_lack(evaluate, capsys):
    found, asked = evaluate("""
        y = map(0 to 29, i => ("usual", "late")[number(i >= 20)])
        score(p) := mlp_classifier(1, [], 2).cross_validate(0 to 29, y, 2, 1, time = 0 to 29,
            positive = p).positive
        (score(none), score("usual"))""")
    assert (found, asked) == (["late"] * 2, ["usual"] * 2)
    assert 'no training row has the class "late"' in capsys.readouterr().err


@pytest.mark.parametrize(
    ("code", "noted"),
    [
        ("train_test_split(y, y, shuffle = false)", "class 2"),
        ("train_test_split(y, map(y, string), group = y, shuffle = false)", 'class "2"'),
        ("mlp_classifier(1, [], 3).fit(y, y, validation = 0.4, shuffle = false)", "class 2"),
        ('fit_table(table({x = y, y = map(y, string)}), "y", validation = 0.4, time = y)', '"2"'),
        ("train_test_split(y, y, stratify = true)", None),
        ("train_test_split(y, 1 to 30, shuffle = false)", None),
    ],
)
def test_a_class_with_no_training_rows_is_reported(evaluate, parts, capsys, code, noted):
    evaluate(code, y=np.repeat([0.0, 1, 2], [12, 12, 6]))
    err = capsys.readouterr().err
    assert "no training row" in err and noted in err if noted else not err


def test_what_is_asked_for_goes_before_overlap(evaluate):
    dealt, shuffled, last = evaluate("""
        X = vstack(windows(0 to 52, 3).X, windows(100 to 152, 3).X); i = 0 to 99
        (train_test_split(X, i >= 80, stratify = true).y_test,
         train_test_split(X, i, shuffle = true, seed = 1).y_test,
         train_test_split(X, i, shuffle = false).y_test)""")
    assert dealt.sum() == 5
    assert (
        shuffled.tolist()
        == evaluate("train_test_split(0 to 99, 0 to 99, seed = 1).y_test").tolist()
    )
    assert last.tolist() == list(range(75, 100))


def test_one_long_name_of_a_group_takes_only_its_own_room():
    names = np.array(["a" * 10_000, *"bcb"], object)
    group = row_keys(Table({"who": names}), None, "who").group
    assert group.nbytes < 100
    assert np.array_equal(group == group[:, None], names == names[:, None])


def test_dates_as_text_are_times(evaluate):
    code = 'train_test_split(0 to 2, 0 to 2, time = ("2024-10-01", "2024-11-01T08:00", "2023-12"))'
    assert evaluate(code)["y_test"].tolist() == [1]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("train_test_split(x, x, time = [1, 2])", "X has 4 rows, but `time` has 2"),
        ("train_test_split(x, x, group = [1, 2, nan, 4])", "`group` is missing at row 2"),
        ('train_test_split(x, x, time = "day")', "not a Table"),
        ("train_test_split(x, x, time = 3)", "must be a Vector"),
        ('train_test_split(x, x, time = map(x, d => "{d}/1/2020"))', "not all dates"),
        ("train_test_split(x, x, time = map(1.7e9 + 4e5 * x, string))", "not all dates"),
        ("train_test_split([], [], stratify = true)", "of 0 rows"),
        ("train_test_split(x, x, time = ones(4))", "no row is later"),
        ("train_test_split(x, x, group = ones(4))", "one group"),
        ("train_test_split(x, x, time = x, shuffle = true)", "cannot be chosen at random"),
        ("train_test_split(x, x, time = x, stratify = true)", "cannot be chosen by class"),
        ("w = windows(1 to 20, 2, horizon = 14); train_test_split(w.X, w.y)", "no row is left"),
        ("mlp_regressor(1, []).fit(x, x, time = x)", "no share of them is"),
        ("mlp_regressor(1, []).cross_validate(x, x, group = x > 2)", "at least 5 groups"),
    ],
)
def test_bad_requests_are_errors(evaluate, code, message):
    with pytest.raises(DaError, match=message):
        evaluate(f"x = 1 to 4; {code}")
