"""Cross-validation's settings, scores and predictions; importance and partial dependence."""

import numpy as np
import pytest
from sklearn import inspection
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression

from dalang import DaError
from dalang.nn.train import training

pytestmark = pytest.mark.usefixtures("quick_compilation")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(120, 3))
QUANTITY = X @ [1, 0, -3] + 0.3 * RANDOM.normal(size=120)
LABELS = np.where(QUANTITY + 2 * RANDOM.normal(size=120) > 2, "fault", "ok")
TABLE = """
    t = table({a = X[:, 0], who = map((0 to 119) mod 6, n => "p{n}"), y = y})
    t.side = map(X[:, 2], x => ("low", "high")[number(x > 0)])
"""


@pytest.fixture
def plans(monkeypatch):
    """Each fit's plan. Its epochs are skipped."""
    seen, start = [], training.started
    monkeypatch.setattr(training, "started", lambda *all: seen.append(all[-1]) or start(*all))
    monkeypatch.setattr(training.Run, "finished", True)
    return seen


@pytest.mark.parametrize("weights", ['"balanced"', "{fault = 3}", "[2, 1]"])
def test_folds_train_as_the_model_did_also_after_saving(evaluate, plans, tmp_path, weights):
    code = f"""
        net = mlp_classifier(3, [], 2).fit(X, y, epochs = 7, batch_size = 8, shuffle = false,
            validation = 0.3, patience = 4, class_weight = {weights})
        save_model(net, path)
        load_model(path).cross_validate(X, y, 2)
        net.cross_validate(X, y, 2, batch_size = 16, validation = 0)"""
    evaluate(code, X=X, y=LABELS, path=tmp_path / "net")
    names = "epochs", "batch_size", "shuffle", "validation", "patience", "class_weight"
    own, *folds = ([getattr(plan, name) for name in names] for plan in plans)
    assert folds == [own] * 2 + [[7, 16, False, 0, None, own[-1]]] * 2


def test_a_table_model_keeps_its_weights_and_groups(evaluate, plans):
    code = """
        net = fit_table(t, "y", [], epochs = 3, batch_size = 8, class_weight = {fault = 3},
            patience = none, group = "who")
        net.cross_validate(t, folds = 2, predictions = true).fold"""
    fold = evaluate(TABLE + code, X=X, y=LABELS)
    assert {(x.epochs, x.batch_size, x.patience, x.class_weight["fault"]) for x in plans} == {
        (3, 8, None, 3)
    }
    assert (fold.reshape(-1, 6) == fold[:6]).all()


def test_epochs_add_up(evaluate):
    code = "mlp_classifier(3, [], 2).fit(X, y, epochs = 2).fit(X, y, epochs = 3)"
    assert evaluate(code, X=X, y=LABELS).fitted_with["epochs"] == 5


def test_each_folds_scores_are_those_of_its_predictions(evaluate):
    code = """
        names = ("accuracy", "precision", "recall", "f1", "log_loss", roc_auc, "average_precision")
        mlp_classifier(3, [], 2, seed = 1).cross_validate(X, y, 3, 5, lr = 0.1, scoring = names,
            predictions = true)"""
    found = evaluate(code, X=X, y=LABELS)
    assert (found["rows"].tolist(), found["y"]) == ([*range(120)], LABELS.tolist())
    for fold in range(3):
        rows = found["fold"] == fold
        y, chosen = LABELS[rows] == "fault", np.array(found["predicted"])[rows] == "fault"
        chance = found["probabilities"][rows, 0]
        assert found["scores"].row(fold) == pytest.approx(
            {
                "accuracy": sk.accuracy_score(y, chosen),
                "precision": sk.precision_score(y, chosen),
                "recall": sk.recall_score(y, chosen),
                "f1": sk.f1_score(y, chosen),
                "log_loss": sk.log_loss(y, chance),
                "roc_auc": sk.roc_auc_score(y, chance),
                "average_precision": sk.average_precision_score(y, chance),
                "positive": "fault",
            }
        )


def test_predictions_name_the_rows_of_the_table_that_was_given(evaluate):
    code = """
        t.y[100] = nan; t.day = 0 to 119
        net = fit_table(t.drop("day"), "y", [], epochs = 2, validation = 0)
        own(model, rows, y) := rmse(y, model.predict(rows)) + 0 * sum(rows.day)
        net.cross_validate(t, folds = 2, time = "day", predictions = true,
            scoring = {error = "rmse", own = own, fit = r2})"""
    found = evaluate(TABLE + code, X=X, y=QUANTITY)
    rows = found["rows"].astype(int)
    assert rows.tolist() == [*range(41, 100), *range(101, 120)]
    assert found["y"] == pytest.approx(QUANTITY[rows])
    pair = [found[name][found["fold"] == 1] for name in ("y", "predicted")]
    error = sk.root_mean_squared_error(*pair)
    expected = {"error": error, "own": error, "fit": sk.r2_score(*pair)}
    assert found["scores"].row(1) == pytest.approx(expected)


def test_a_function_scores_labels_as_the_model_spells_them(evaluate, plans):
    code = """
        own(model, X, y) := mean(model.predict_class(X) == y)
        fit_table(t, "y", [], members = 1).cross_validate(t, folds = 2,
            scoring = {named = accuracy, own = own})"""
    found = evaluate(TABLE + code, X=X, y=[*np.char.upper(LABELS[:30]), *LABELS[30:]]).columns
    assert found["own"] == pytest.approx(found["named"])


def test_an_output_with_no_target_in_a_fold_spoils_no_other_score(evaluate, plans):
    code = """
        x = input_node("x"); output(n) := x |> connect(dense_layer(3, n))
        net = graph({a = output(1), b = output(1), c = output(2)}, seed = 1)
        net = net.compile(loss = {a = "mse", b = "mse", c = "cross_entropy"})
        early(v) := map(0 to 119, i => (v[i], none)[number(i >= 80)])
        Y = {a = y, b = early(y), c = early(labels)}
        scores = net.cross_validate(X, Y, 2, time = 0 to 119)
        best = tune(s => net, {unused = 1}, X, Y, scoring = mae, folds = 2, time = 0 to 119)
        (scores, best.score)"""
    scores, best = evaluate(code, X=X, y=QUANTITY, labels=LABELS)
    assert scores.columns["c_positive"].tolist() == ["fault", None]
    errors = scores.select(["a_mae", "b_mae"]).to_matrix()
    assert np.isnan(errors[1, 1]) and best == pytest.approx(np.nanmean(errors, axis=1).mean())


def test_importance_agrees_with_scikit_learn(evaluate):
    peer = LinearRegression().fit(X, QUANTITY)
    code = """net = sequential(dense_layer(3, 1)); net.params[0] = {w = w, b = [b]}
        net.importance(X, y, repeats = 100, seed = 1)"""
    found = evaluate(code, X=X, y=QUANTITY, w=peer.coef_[:, None], b=peer.intercept_).columns
    expected = inspection.permutation_importance(
        peer, X, QUANTITY, scoring="neg_root_mean_squared_error", n_repeats=100, random_state=0
    )
    assert found["column"].tolist() == [2, 0, 1]
    assert found["importance"] == pytest.approx(expected.importances_mean[[2, 0, 1]], 0.03, 1e-3)
    assert found["std"] == pytest.approx(expected.importances_std[[2, 0, 1]], 0.3, 1e-3)


def test_a_tables_columns_are_shuffled_and_set_whole(evaluate):
    code = """
        net = fit_table(t, "y", [], epochs = 20, lr = 0.05, validation = 0, seed = 1)
        own(model, X, y) := r2(y, model.predict(X))
        (net.importance(t, scoring = "r2", seed = 1),
         net.importance(t, scoring = own, goal = "max", seed = 1),
         net.partial_dependence(t, "side"), mean(net.predict(low)))"""
    named, own, curve, low = evaluate(TABLE + 'low = t; low.side = "low"' + code, X=X, y=QUANTITY)
    assert named.columns["column"].tolist() == ["side", "a", "who"]
    assert named.equals(own, 1e-9)
    assert curve.row(1) == pytest.approx({"side": "low", "prediction": low})


def test_a_stream_model_is_explained(evaluate):
    code = """
        t.y[0] = nan; net = stream_regressor("y", seed = 1).fit(t); low = t; low.side = "low"
        (net.importance(t, seed = 1).column[0], net.partial_dependence(t, "side").prediction[1],
         mean(net.predict(low)))"""
    first, found, expected = evaluate(TABLE + code, X=X, y=QUANTITY)
    assert (first, found) == ("side", pytest.approx(expected))


def test_padding_is_not_scored(evaluate):
    mask = np.arange(3) < RANDOM.integers(1, 4, (120, 1))
    code = """
        steps = (input_node("x"), input_node("real")) |> connect(transformer_layer(2, 1))
        net = graph(steps, seed = 1).compile(loss = "cross_entropy")
        net.cross_validate({x = x, real = mask}, y, 2, 1, scoring = log_loss, predictions = true)"""
    found = evaluate(code, x=np.stack([X, X**2], -1), y=X > 0, mask=mask)
    real = mask & (found["fold"] == 0)[:, None]
    expected = sk.log_loss((X > 0)[real], found["probabilities"][real])
    assert found["scores"].row(0) == pytest.approx({"log_loss": expected})


def test_partial_dependence_agrees_with_scikit_learn(evaluate):
    labels = np.digitize(QUANTITY, [-1, 1]) + 1
    peer = LogisticRegression().fit(X, labels)
    code = """net = mlp_classifier(3, [], [1, 2, 3], scale = false); net.params[0] = {w = w, b = b}
        net.partial_dependence(X, 2)"""
    found = evaluate(code, X=X, w=peer.coef_.T, b=peer.intercept_)
    assert [*found.columns] == ["c2", "p_1", "p_2", "p_3"]
    grid = found.columns["c2"]
    assert np.isin(grid, X[:, 2]).all() and len(grid) >= 19
    expected = inspection.partial_dependence(peer, X, [2], custom_values={2: grid})["average"]
    assert found.to_matrix()[:, 1:] == pytest.approx(expected.T, abs=1e-5)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('net.cross_validate(X, y, scoring = "accuracy")', "predicts numbers"),
        ('net.cross_validate(X, y, scoring = "rsme")', "`scoring`"),
        ('net.cross_validate(X, y, scoring = (m, X, y) => "good")', "finite Number"),
        ("net.fit(X, y, patience = 1, group = y > 0).cross_validate(X, y)", "with a `group`"),
        ("mlp_classifier(3, [], 2).cross_validate(X, y == y[0], scoring = roc_auc)", "hold only"),
        (
            "mlp_classifier(3, [], 2).cross_validate(X, y > 0, scoring = {positive = f1})",
            "two columns named `positive`",
        ),
        ("net.importance(X, y, scoring = (m, X, y) => 1)", "higher or a lower"),
        ('net.importance(X, y, goal = "max")', 'goal of "rmse" is "min"'),
        ("net.importance(X[0], y[0])", "single row"),
        ("mlp_classifier(3, [], 2).partial_dependence(X, 0)", "not seen any label"),
        ("stream_regressor().cross_validate(X, y)", "not scored in folds"),
        ("net.partial_dependence(X, 3)", "X has 3 columns"),
        ('net.partial_dependence(X, 0, ["a"])', "takes numbers"),
        ('fit_table(t, "y", [], epochs = 1).partial_dependence(t, "y")', "reads no column `y`"),
    ],
)
def test_bad_requests_are_errors(evaluate, plans, code, message):
    with pytest.raises(DaError, match=message):
        evaluate(f"{TABLE} net = mlp_regressor(3, []); {code}", X=X, y=QUANTITY)
