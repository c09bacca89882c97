import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from dalang import DaError, Engine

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
    rarer = labels[0] if np.sum(y == labels[0]) < np.sum(y == labels[1]) else labels[1]
    rarer = labels[1] if labels in ([0, 1], [-1, 1]) else rarer
    how = {"pos_label": rarer} if len(labels) == 2 else {"average": "macro"}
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
        ("roc_auc([0, 2], [0.5, 0.2, 0.3; 0.1, 0.5, 0.4], classes = (0, 1, 2))", 1),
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
    rarer = min(labels, key=y.tolist().count) if len(labels) == 2 else None
    averaging = {"pos_label": rarer} if rarer else {"average": "macro"}
    assert scores.pop("positive", None) == rarer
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
        ("roc_auc([0, 1], [0.1, 0.8, 0.1; 0.1, 0.1, 0.8])", "cannot be matched", "model.classes"),
        ("roc_auc([0, 1], [0.1, 0.2, 0.3])", "one row of scores", ""),
        ('mlp_classifier(1, [], ["a", "b"]).evaluate([1], ["a"], "c")', 'are "a" and "b"', ""),
        ("mlp_regressor(1, []).evaluate([1], [1], positive = 1)", "predicts numbers", ""),
        ("mlp_classifier(1, [], 2).evaluate([1], [1], {a = 1})", "no output", ""),
        ("confusion_matrix(1 to 1e6, 1 to 1e6)", "GB of memory", ""),
    ],
)
def test_slips_are_errors(evaluate, code, message, hint):
    with pytest.raises(DaError, match=message) as raised:
        evaluate(code)
    assert hint in (raised.value.hint or "")


@pytest.mark.parametrize(("rare", "usual"), [("alarm", "ok"), ("yes", "no"), (0, 1), (False, True)])
def test_two_class_scores_are_those_of_the_rarer_class(evaluate, rare, usual):
    x = np.linspace(-1, 4, 50)
    y, p = np.where(x < 0.45, rare, usual), np.where(x < 0, rare, usual)
    code = """
        net = mlp_classifier(1, [], (rare, usual), scale = false)
        net.params[0].w = [-1, 1] as matrix(1, 2)
        (net.evaluate(x, y), net.evaluate(x, y, positive = usual), f1(y, net.predict_class(x)))"""
    found, asked, alone = evaluate(code, x=x, y=y, rare=rare, usual=usual)
    assert (found["positive"], asked["positive"]) == (rare, usual)
    expected = [sk.f1_score(y, p, pos_label=label) for label in (rare, usual, rare or usual)]
    assert [found["f1"], asked["f1"], alone] == pytest.approx(expected)


def with_probabilities(classes, spare=0):
    """An engine with a model whose classes came in this order, and the AUC that is right."""
    engine, random = Engine(), np.random.default_rng(1)
    y = random.choice(classes, 40)
    engine["X"] = X = random.normal(size=(40, len(classes))) + (y[:, None] == classes)
    engine["y"], engine["classes"], engine["spare"] = y, tuple(classes), spare
    engine.run("""
        net = mlp_classifier(cols(X), [], cols(X) + spare, scale = false)
        for label in classes; net = net.learn_one(0 * X[0], label); end
        net.params[0] = {w = eye(cols(X) + spare)[:cols(X) - 1], b = zeros(cols(X) + spare)}
        P = net.predict_proba(X)""")
    P = np.exp(X) / np.exp(X).sum(axis=1, keepdims=True)
    return engine, np.mean([sk.roc_auc_score(y == x, P[:, at]) for at, x in enumerate(classes)])


@pytest.mark.parametrize(
    ("classes", "spare"), [(["up", "down"], 0), ([9, 7, 8], 0), (["b", "c", "a"], 2)]
)
def test_roc_auc_follows_the_order_in_which_the_classes_came(classes, spare):
    engine, expected = with_probabilities(classes, spare)
    routes = [
        "y, P",
        "reverse(y), P[reverse(0 to 39)]",
        "y, P[:, reverse(0 to cols(P) - 1)]",
        "y, vstack(P[:9, :], P[10:, :])",
        "y, stack(map(X, x => net.predict_one(x, proba = true)))",
        "y, P + 0, classes = net.classes",
    ]
    if len(classes) == 2:
        routes += ["y, P[:, 0]", "y, P[:, 1]", 'y == "down", P[:, 1]']
    for route in routes:
        assert engine.run(f"roc_auc({route})") == pytest.approx(expected), route


def test_roc_auc_never_guesses_the_order():
    engine, expected = with_probabilities(["up", "down"])
    assert engine.run("roc_auc(y, net.predict_proba(-X))") == pytest.approx(1 - expected)
    with pytest.raises(DaError, match='in the order "up" and "down"'):
        engine.run("roc_auc(y, (P + P) / 2)")


def test_roc_auc_knows_whose_probability_a_single_output_is():
    assert (
        Engine().run("""
        net = sequential(dense_layer(1, 1)).compile(loss = "binary_cross_entropy")
        net = net.learn_one([0], "up").learn_one([0], "down")
        net.params[0].w = [-1] as matrix(1, 1)
        roc_auc(["down", "down", "up"], net.predict_proba([-2, -1, 1]))""")
        == 1
    )
