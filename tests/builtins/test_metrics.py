import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from dalang import DaError

quick = settings(max_examples=60, derandomize=True, deadline=None)
LABELS = [[0, 1], [-1, 1], [False, True], ["no", "yes"], [3, 1, 10, 7], ["b", "a", "é", "B", "ab"]]
PEERS = {"precision": sk.precision_score, "recall": sk.recall_score, "f1": sk.f1_score}


@st.composite
def label_pairs(draw):
    labels = st.sampled_from(draw(st.sampled_from(LABELS)))
    y, predicted = zip(
        *draw(st.lists(st.tuples(labels, labels), min_size=2, max_size=30)), strict=True
    )
    assume(len({*y, *predicted}) > 1)
    return np.array(y), np.array(predicted)


@quick
@given(label_pairs())
def test_label_metrics_agree_with_scikit_learn(evaluate, pair):
    y, p = pair
    labels = np.union1d(y, p).tolist()
    assert evaluate("accuracy(y, p)", y=y, p=p) == pytest.approx(sk.accuracy_score(y, p))
    counts = evaluate("confusion_matrix(y, p)", y=y, p=p)
    np.testing.assert_array_equal(counts, sk.confusion_matrix(y, p))
    how = {"pos_label": labels[1]} if len(labels) == 2 else {"average": "macro"}
    for name, peer in PEERS.items():
        ours = evaluate(f"({name}(y, p), {name}(y, p, c))", y=y, p=p, c=labels[0])
        each = peer(y, p, average=None, zero_division=0)
        assert ours == pytest.approx([peer(y, p, zero_division=0, **how), each[0]])


@quick
@given(st.sampled_from(LABELS), st.integers(0, 10_000))
def test_roc_auc_agrees_with_scikit_learn(evaluate, labels, seed):
    random = np.random.default_rng(seed)
    y = np.array([*labels, *random.choice(labels, 25).tolist()])
    votes = random.integers(0, 17, size=(len(y), len(labels) - 1))
    chances = np.diff(np.sort(votes), prepend=0, append=16) / 16  # with many ties
    if len(labels) == 2:
        expected = sk.roc_auc_score(y, chances[:, 1])
        assert evaluate("roc_auc(y, s)", y=y, s=100 * chances[:, 1] - 7) == pytest.approx(expected)
        assert evaluate("roc_auc(y, s)", y=y, s=chances[:, 1:]) == pytest.approx(expected)
    else:
        expected = sk.roc_auc_score(y, chances, multi_class="ovr")
    assert evaluate("roc_auc(y, s)", y=y, s=chances) == pytest.approx(expected)
    turned = {"s": chances[:, ::-1], "c": sorted(labels)[::-1]}
    assert evaluate("roc_auc(y, s, classes = c)", y=y, **turned) == pytest.approx(expected)


@quick
@given(st.integers(0, 10_000), st.integers(2, 40), st.integers(1, 3), st.sampled_from([0, 1.7e9]))
def test_rmse_and_r2_agree_with_scikit_learn(evaluate, seed, rows, columns, level):
    y, p = level + np.random.default_rng(seed).normal(size=(2, rows, columns))
    ours = evaluate("(rmse(y, p), r2(y, p))", y=y.squeeze(), p=p)
    assert ours == pytest.approx([sk.mean_squared_error(y, p) ** 0.5, sk.r2_score(y, p)])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("f1([0, 0], [0, 0])", 0),
        ("f1([1, 1], [1, 1])", 1),
        ('recall(["ok"], ["ok"], positive = "fraud")', 0),
        ("accuracy([1, 0, 1], [1; 0; 0])", 2 / 3),
        ("accuracy([1, 0], [true, true])", 0.5),
        ("accuracy([0, 1; 2, 2], [0, 1; 2, 0])", 0.75),
        ("r2([0.1, 0.1, 0.1], [0.1, 0.1, 0.2])", 0),
        ("r2([0.1, 0.1, 0.1], [0.1, 0.1, 0.1])", 1),
        ("roc_auc([0, 2], [0.5, 0.2, 0.3; 0.1, 0.5, 0.4])", 1),
    ],
)
def test_edge_cases(evaluate, code, expected):
    assert evaluate(code) == pytest.approx(expected)


@pytest.mark.parametrize("labels", [["yes", "no"], [5, 3, 9, 1]])
def test_evaluate_agrees_with_scikit_learn_on_many_rows_and_unsorted_classes(evaluate, labels):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(40_001, len(labels))), random.choice(labels, 40_001)
    code = """
        net = mlp_classifier(cols(X), [], labels, scale = false)
        net.params[0].w = eye(cols(X))
        (net.classes, net.evaluate(X, y))"""
    classes, scores = evaluate(code, X=X, y=y, labels=labels)
    predicted, by_label = np.array(classes)[X.argmax(1)], np.exp(X[:, np.argsort(classes)])
    averaging = {"pos_label": "yes"} if len(labels) == 2 else {"average": "macro"}
    assert scores == pytest.approx(
        {
            "loss": sk.log_loss(y, by_label / by_label.sum(1, keepdims=True)),
            "accuracy": sk.accuracy_score(y, predicted),
            "f1": sk.f1_score(y, predicted, **averaging),
        }
    )


def test_evaluate_averages_f1_over_classes_even_if_the_rows_hold_only_two(evaluate):
    scores = evaluate("""
        net = mlp_classifier(3, [], [0, 1, 2], scale = false)
        net.params[0].w = eye(3)
        net.evaluate(eye(3)[[0, 0, 0, 1]], [0, 0, 1, 1])
    """)
    assert scores["f1"] == pytest.approx(sk.f1_score([0, 0, 1, 1], [0, 0, 0, 1], average="macro"))


@pytest.mark.parametrize(
    ("code", "message", "hint"),
    [
        ("accuracy([0, 1], [2, -1; 0, 3])", "2 values for each sample", "predict_class"),
        ("f1([0, 1], [0.2; 0.9])", "`predicted` must hold labels", "predict_class"),
        ("f1([0.2, 0.9], [0, 1])", "`y` must hold labels", "predict_class"),
        ('accuracy(["a", "b"], [0, 1])', "`y` holds text", "predict_class"),
        ("accuracy([0, 1, 1], [0, 1])", "size 3, but `predicted` has size 2", ""),
        ("rmse([1, 2], [1, 2; 3, 4])", "size 2, but `predicted` has size 2 x 2", ""),
        ("accuracy([], [])", "`y` is empty", ""),
        ("r2([1, nan], [1, 2])", "NaN or Inf at row 1", ""),
        ('accuracy(("a", none), ("a", "b"))', "none at row 1", "drop_missing"),
        ('rmse(["a"], [1])', "must hold numbers", ""),
        ('f1(["a", "b"], ["a", "a"], positive = "c")', 'the labels are "a" and "b"', ""),
        ("roc_auc([1, 1], [0.2, 0.3])", "at least two labels", ""),
        ("roc_auc([0, 1], [3, -1; 0, 2])", "sum to 1", "predict_proba"),
        ("roc_auc([0, 1, 2], [0.1, 0.2, 0.3])", "cannot be matched", "model.classes"),
        ("roc_auc([0, 1], [0.1, 0.2, 0.3])", "one row of scores", ""),
        ("confusion_matrix(1 to 1e6, 1 to 1e6)", "GB of memory", ""),
    ],
)
def test_slips_are_errors(evaluate, code, message, hint):
    with pytest.raises(DaError, match=message) as raised:
        evaluate(code)
    assert hint in (raised.value.hint or "")
