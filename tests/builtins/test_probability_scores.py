"""`log_loss`, `average_precision`, and the curves that judge probabilities."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from dalang import DaError

LABELS = [[0, 1], [-1, 1], [False, True], ["no", "yes"], [1, 3, 7, 10], ["B", "a", "é"]]


def samples(labels, seed):
    """With many ties, and some probabilities of 0."""
    random = np.random.default_rng(seed)
    y = np.array([*labels, *random.choice(labels, 40).tolist()])
    votes = random.integers(0, 17, size=(len(y), len(labels) - 1))
    return y, np.diff(np.sort(votes), prepend=0, append=16) / 16


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.sampled_from(LABELS), st.integers(0, 10_000))
def test_scores_agree_with_scikit_learn(evaluate, labels, seed):
    y, P = samples(labels, seed)
    each = [sk.average_precision_score(y == x, P[:, at]) for at, x in enumerate(labels)]
    expected = {
        "log_loss(y, P)": sk.log_loss(y, P),
        "log_loss(y, turned, reverse(c))": sk.log_loss(y, P),
        "log_loss(y[:0], P[:0, :], c)": sk.log_loss(y[:1], P[:1], labels=labels),
        "average_precision(y, P, positive = c[0])": each[0],
    }
    if len(labels) == 2:
        rarer = int(labels[1] != "yes" or (y == "yes").mean() <= 0.5)
        expected["average_precision(y, P)"] = each[rarer]
        expected["log_loss(y, P[:, 1])"] = sk.log_loss(y, P)
        expected["average_precision(y, 9 * P[:, 1] - 4, c, positive = c[0])"] = each[0]
    else:
        expected["average_precision(y, P)"] = np.mean(each)
    found = evaluate(f"[{', '.join(expected)}]", y=y, P=P, turned=P[:, ::-1], c=labels)
    assert found == pytest.approx([*expected.values()])


def drawn(figure):
    figure.paint(axes := Figure().add_subplot())
    return axes


def test_curves_agree_with_scikit_learn(evaluate):
    y, P = samples(["a", "b", "c"], 0)
    code = "(plot_roc(y, P), plot_precision_recall(y, {net = P}), plot_calibration(y, P, bins = 4))"
    roc, precise, calibrated = map(drawn, evaluate(code, y=y, P=P))
    pair = y == "c", P[:, 2]
    rates = sk.roc_curve(*pair, drop_intermediate=False)[:2]
    assert roc.lines[2].get_xydata() == pytest.approx(np.transpose(rates))
    precisions, recalls, _ = sk.precision_recall_curve(*pair)
    assert precise.lines[4].get_xydata()[1:] == pytest.approx(np.c_[recalls, precisions][-2::-1])
    label = f"net: c, AP {sk.average_precision_score(*pair):.3f}"
    assert precise.get_legend().get_texts()[2].get_text() == label
    shares = calibration_curve(*pair, n_bins=4, strategy="quantile")[::-1]
    assert calibrated.lines[2].get_xydata() == pytest.approx(np.transpose(shares))


def test_explanations_are_drawn_as_given(evaluate):
    bars, dots = evaluate("""
        t = table({column = ["$a$", "b", "c"], importance = [3, -1, -2], std = [1, 1, 1]})
        (plot_importance(t, top = 2), plot_dependence(t.drop("std")))""")
    assert [bar.get_width() for bar in drawn(bars).patches] == [3, -1]
    assert [text.get_text() for text in drawn(bars).get_yticklabels()] == ["$a$", "b"]
    assert (drawn(dots).lines[0].get_ydata().tolist(), dots.xlabel) == ([3, -1, -2], "column")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("log_loss([0, 1], [-2, 3])", "from 0 to 1"),
        ("plot_calibration([0, 1], [-2, 3])", "from 0 to 1"),
        ("log_loss([1, 2], [0.8, 0.1, 0.1; 0.1, 0.8, 0.1])", "cannot be matched"),
        ('average_precision(["fraud", "ok", "ok"], [0.9, 0.1, 0.2])', 'for "fraud" or for "ok"'),
        ("average_precision([0, 0], [0.1, 0.2])", "at least two labels"),
        ("plot_roc([0, 1], {})", "is empty"),
        ("plot_importance(table({a = [1]}))", "no column `importance`"),
        ("plot_dependence(table({a = [1]}))", "one of predictions"),
    ],
)
def test_slips_are_errors(evaluate, code, message):
    with pytest.raises(DaError, match=message):
        evaluate(code)
