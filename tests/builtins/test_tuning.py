import itertools
import math

import numpy as np
import pytest

from dalang import DaError
from dalang.tasks import tuning
from dalang.tasks.tuning import Range, search

pytestmark = pytest.mark.usefixtures("quick_compilation")

LINE = "X = randn(64, 1, seed = 1); y = 3 * X\n"


def tried(space, cost=lambda settings: 0.0, trials=None, seconds=None, seed=0):
    seen = []
    list(search(space, lambda x: seen.append(x) or cost(x), trials, seconds, seed))
    return seen


def test_a_search_closes_in_and_is_repeatable(capsys):
    def cost(settings):
        return math.inf if settings["lr"] > 1 else abs(math.log10(settings["lr"]) + 3)

    space = {"lr": Range(1e-8, 100, log=True)}
    seen = tried(space, cost, 40)
    assert np.median([cost(x) for x in seen[20:]]) < 1  # at random, it is 2.5
    assert seen[:15] == tried(space, cost, 15) != tried(space, cost, 15, seed=1)
    assert capsys.readouterr().err == ""


def test_a_small_space_is_tried_once_through():
    seen = tried({"a": Range(1, 4, whole=True), "b": "xyz", "c": [0.1, 0.5]}, seconds=1e9)
    expected = itertools.product([1, 2, 3, 4], "xyz", [0.1, 0.5])
    assert sorted(tuple(x.values()) for x in seen) == list(expected)


def test_no_trial_starts_after_the_seconds(monkeypatch):
    monkeypatch.setattr(tuning.time, "monotonic", lambda: 4 * len(calls))
    calls = []
    assert len(tried({"a": Range(0, 1)}, lambda x: calls.append(x) or 0.0, seconds=10)) == 3


def test_the_best_trial_gives_the_model_and_one_that_diverges_is_last(evaluate, capsys):
    code = """
        build(s) := mlp_regressor(1, s.hidden).fit(X, y, epochs = 30, optimizer = sgd(s.lr))
        search() := tune(build, {lr = [1e-4, 0.1, 1e6], hidden = ([],)}, X, y, folds = 2, seed = 2)
        best = search()
        (best, best.model.predict([2]), equal(best.trials, search().trials))"""
    best, predicted, repeated = evaluate(LINE + code)
    trials = best["trials"].columns
    assert trials["lr"].tolist() == [0.1, 1e-4, 1e6] and trials["hidden"][0] == "[]"
    assert best["score"] == trials["rmse"][0] < 0.01 and np.isnan(trials["rmse"][2])
    assert (best["settings"]["lr"], best["model"].steps) == (0.1, 60)
    assert predicted == pytest.approx(6, abs=0.01) and repeated
    assert "has no score" in capsys.readouterr().err


def test_no_trial_is_scored_on_rows_that_build_trained_on(evaluate, capsys):
    learned, honest = evaluate("""
        t = table({id = 1 to 60, a = randn(60, seed = 1), b = randn(60), y = rand(60) > 0.5})
        build(s) := fit_table(t, "y", validation = 0, lr = s.lr, members = 1, epochs = 400)
        best = tune(build, {lr = [0.002, 0.003]}, t, scoring = accuracy, seed = 1)
        (best.model.evaluate(t).accuracy, best.trials.accuracy)""")
    assert learned > 0.9 and 0.7 > honest[0] >= honest[1]
    assert capsys.readouterr().err.count("`id`") == 1


@pytest.mark.parametrize(
    ("build", "settings", "message"),
    [
        ("s => 1", "{a = [1]}", "must give a Model"),
        ("s => mlp_regressor(1, s.hiden)", "{hidden = [1]}", "hiden"),
        ("s => mlp_regressor(1, [])", "{rmse = [1]}", "two columns named `rmse`"),
        ("s => mlp_regressor(1, []).compile(sgd(s.lr))", "{lr = [1e6]}", "in every trial"),
        ("print", "{a = []}", "no choice for `a`"),
        ("print", "{a = [1; 2]}", "a List or a Vector"),
        ("print", "{a = {low = 1}}", "below its `high`"),
        ("print", "{a = {low = 1, hihg = 2}}", "`hihg`"),
        ("print", "{a = {low = 0, high = 1, log = true}}", "above 0"),
        ("print", "{a = {low = 0, high = 1.5, whole = true}}", "must be whole"),
    ],
)
def test_bad_requests_are_errors(evaluate, build, settings, message):
    with pytest.raises(DaError, match=message):
        evaluate(f"{LINE} tune({build}, {settings}, X, y)")
