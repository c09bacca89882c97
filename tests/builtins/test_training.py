"""`fit` and its kin from scripts, on the data that trips up other tools."""

import io

import numpy as np
import pytest
import torch
from sklearn import metrics

from dalang import DaError

pytestmark = pytest.mark.usefixtures("quick_compilation")

LINE = "X = randn(40, 2, seed = 1); y = X * [2, -1] + randn(40); net = mlp_regressor(2, [8])\n"
BLOBS = "k = (0 to 59) mod 3; X = 5 * one_hot(k, 3) + randn(60, 3, seed = 1) / 2\n"


def test_targets_never_broadcast_and_one_sample_is_one_row(evaluate):
    same, one, y, out, history = evaluate(f"""{LINE}
        a = net.fit(X, y, epochs = 3); still = a.fit(X, y, epochs = 1, lr = 1e-20)
        same = equal(a, net.fit(X, y', epochs = 3))
        (same, a.predict(X[0, :]), y, a.predict(X), still.loss_history)""")
    assert same
    assert one == pytest.approx(out[:1], abs=1e-5)
    assert history[-1] == pytest.approx(metrics.mean_squared_error(y, out) / y.var(), 1e-5)


@pytest.mark.parametrize(
    "labels", ["k + 1", "2 * k - 1", 'map(k, i => ("b", "c", "a")[i])', "k == 1", "2 * (k > 0) - 1"]
)
def test_labels_of_any_kind_come_back(evaluate, labels):
    y, predicted, one = evaluate(f"""{BLOBS}
        y = {labels}
        net = mlp_classifier(3, [8], 3).fit(X, y, lr = 0.02)
        (y, net.predict_class(X), net.predict_one(X[1, :]))""")
    assert np.asarray(predicted).dtype == np.asarray(y).dtype
    assert list(predicted) == list(y)
    assert one == y[1]


@pytest.mark.parametrize(
    ("width", "squash", "loss"),
    [(3, "softmax", "cross_entropy"), (1, "sigmoid", "binary_cross_entropy")],
)
def test_a_last_squash_is_applied_once(evaluate, width, squash, loss):
    (plain, plain_chances, _), (history, chances, outputs) = evaluate(f"""{BLOBS}
        function run(activation)
            net = sequential(dense_layer(3, {width}, activation = activation), seed = 1)
            net = net.fit(X, k == 1, epochs = 5, loss = "{loss}")
            return (net.loss_history, net.predict_proba(X), net.predict(X))
        end
        (run("none"), run("{squash}"))""")
    np.testing.assert_array_equal(history, plain)
    np.testing.assert_array_equal(chances, plain_chances)
    assert ((outputs > 0) & (outputs < 1)).all()


def test_each_step_of_a_sequence_can_have_a_label(evaluate):
    y, predicted = evaluate(f"""{BLOBS}
        X = reshape(X, 12, 5, 3); y = reshape(k, 12, 5)
        (y, mlp_classifier(3, [], 3).fit(X, y, lr = 0.1).predict_class(X))""")
    np.testing.assert_array_equal(predicted, y)


def test_evaluate_agrees_with_scikit_learn(evaluate):
    y, out, scores = evaluate(
        f"{LINE}net = net.fit(X, y, epochs = 3)\n(y, net.predict(X), net.evaluate(X, y))"
    )
    assert scores == pytest.approx(
        {
            "loss": metrics.mean_squared_error(y, out) / y.var(),
            "mae": metrics.mean_absolute_error(y, out),
            "rmse": metrics.root_mean_squared_error(y, out),
            "r2": metrics.r2_score(y, out),
        }
    )
    y, chances, scores = evaluate(f"""{BLOBS}
        net = mlp_classifier(3, [8], 3).fit(X, k, epochs = 9)
        (k, net.predict_proba(X), net.evaluate(X, k))""")
    assert scores == pytest.approx(
        {
            "loss": metrics.log_loss(y, chances),
            "accuracy": metrics.accuracy_score(y, chances.argmax(1)),
            "f1": metrics.f1_score(y, chances.argmax(1), average="macro"),
        }
    )


def test_a_validation_loss_over_many_blocks_weighs_each_row_by_its_class(evaluate):
    y, chances, history = evaluate(f"""{BLOBS}
        V = randn(25000, 3); v = 1 * (rand(25000) .* (1 to 25000) > 9000)
        net = mlp_classifier(3, [8], 3)
        net = net.fit(X, k, epochs = 1, class_weight = [1, 7, 2], validation = (V, v))
        (v, net.predict_proba(V), net.val_history)""")
    losses = -np.where(y, 7 * np.log(chances[:, 1]), np.log(chances[:, 0]))
    assert history == pytest.approx([losses.mean()])


@pytest.mark.parametrize("outputs", [2, 3])
def test_a_label_that_was_never_trained_on_is_a_miss(evaluate, capsys, outputs):
    y, predicted, scores, known = evaluate(f"""{BLOBS}
        net = mlp_classifier(3, [8], {outputs}).fit(X[k < 2], k[k < 2], lr = 0.02)
        (k, net.predict_class(X), net.evaluate(X, k), net.evaluate(X[k < 2], k[k < 2]))""")
    f1 = metrics.f1_score(y, predicted, average="macro")
    assert scores == pytest.approx({"loss": known["loss"], "accuracy": 2 / 3, "f1": f1}, rel=1e-4)
    assert capsys.readouterr().err.endswith("not trained on 2, so it misses 20 rows\n")


def test_a_constant_feature_has_no_effect_and_a_rare_one_is_not_blown_up(evaluate):
    usual, unusual = evaluate("""
        x = randn(1000, seed = 1); pixel = zeros(1000); pixel[7] = 1
        net = mlp_regressor(3, [32]).fit([x', ones(1000, 1), pixel'], x, epochs = 30)
        (net.predict([1, 1, 0]), net.predict([1, 255, 0; 1, 1, 1]))""")
    assert usual == pytest.approx(1, abs=0.05)
    assert unusual[0] == pytest.approx(usual[0], abs=1e-6) and abs(unusual[1] - usual) < 1.5


@pytest.mark.parametrize(
    ("last", "y"),
    [
        ('dense_layer(1, 1, "softplus")', "softplus(3 * x)"),
        ("dense_layer(1, 1), activation_layer(tanh)", "tanh(x / 3)"),
    ],
)
def test_scaling_never_puts_a_target_out_of_the_last_activations_reach(evaluate, last, y):
    code = f"""
        x = randn(32, seed = 1); y = {y}
        net = sequential(({last},), scale = true, seed = 1)
        net.fit(x, y, 500, optimizer = adam(0.1)).evaluate(x, y).r2"""
    assert evaluate(code) > 0.99


def test_timestamps_a_second_apart_stay_distinct(evaluate):
    t, fitted, one = evaluate("""
        t = 1.7e9 + (0 to 19)
        net = mlp_regressor(1, [], seed = 1).fit(t, t + 5, epochs = 400, lr = 0.05)
        (t, net.predict(t)[:, 0], net.predict_one([t[3]]))""")
    np.testing.assert_allclose([*fitted, one], [*t + 5, t[3] + 5], rtol=0, atol=0.01)


def test_validation_holds_out_every_class_and_scaling_never_sees_it(evaluate):
    # Each row's value is a power of two, so the mean of the training rows tells which they were.
    y = np.repeat(np.arange(7.0), [5, 10, 5, 5, 5, 5, 5])
    code = "mlp_classifier(1, [], 7).fit(x, y, epochs = 1, validation = 0.2)"
    origins = [evaluate(code, x=2.0 ** np.arange(40), y=y).inputs[0].origin for _ in range(2)]
    held = [not round(origins[0].item() * 32) >> row & 1 for row in range(40)]
    assert y[held].tolist() == [0, 1, 1, 2, 3, 4, 5, 6]
    assert origins[0] == origins[1]


@pytest.mark.parametrize("data", ["w.X[:, :, 0], w.y", "w.X[:, 0, :], w.y, shuffle = false"])
def test_ordered_rows_hold_out_the_last_ones(evaluate, data):
    width = 1 if "shuffle" in data else 4
    model = evaluate(f"""
        w = windows(0 to 103, 4)
        mlp_regressor({width}, []).fit({data}, epochs = 1, validation = 0.2)""")
    assert model.inputs[0].origin[0] == pytest.approx(np.mean(range(80)))


@pytest.mark.parametrize("patience", [5, 1000])
def test_early_stopping_returns_the_best_epoch(evaluate, patience):
    history, loss, steps = evaluate(f"""{LINE}
        V = randn(30, 2); v = V * [2, -1]
        net = mlp_regressor(2, [64, 64])
        net = net.fit(X, y, epochs = 150, lr = 0.01, validation = (V, v), patience = {patience})
        (net.val_history, net.evaluate(V, v).loss, net.steps)""")
    best = history.argmin() + 1
    assert best < len(history) == min(150, best + patience)
    assert loss == pytest.approx(history.min())
    assert steps == 2 * best


def test_resuming_never_loses_the_best_epoch(evaluate):
    same, steps, epochs = evaluate(f"""{LINE}
        V = randn(30, 2)
        go(net) := net.fit(X, y, 150, lr = 0.01, validation = (V, V * [2, -1]), patience = 5)
        a = go(mlp_regressor(2, [64, 64])); b = go(a)
        more = length(b.val_history) - length(a.val_history)
        (equal(a.params, b.params), b.steps - a.steps, more)
    """)
    assert (same, steps, epochs) == (True, 0, 5)


@pytest.mark.parametrize("change", ["X[:, 0] + 3 * X[:, 1]", 'X[:, 0], loss = "mae"'])
def test_a_plateau_is_not_judged_by_another_loss(evaluate, tmp_path, change):
    code = f"""{LINE}
        net.fit(X, X[:, 0], lr = reduce_on_plateau(0.003, 0.5, 3)).save_model(path)
        net = load_model(path).fit(X, {change}, epochs = 8)
        (net.loss_history[99:], net.lr_history[100:])"""
    losses, rates = evaluate(code, path=str(tmp_path / "net"))
    assert losses[0] < losses[-1] < losses[1]
    assert (rates == rates[0]).all()


@pytest.mark.parametrize(
    ("rate", "share"),
    [
        ("0.01", 0),  # with nothing to decide between epochs, one call runs many
        ("step_decay(0.01, 3, 0.5)", 0.1),
        ("cosine_decay(0.01, 15)", 0.1),
        ("reduce_on_plateau(0.3, 0.5, 2)", 0.1),
    ],
)
def test_two_fits_equal_one_of_twice_the_length(evaluate, rate, share):
    assert evaluate(f"""{LINE}
        net = mlp_regressor(2, [8], dropout = 0.2)
        go(net, n) := net.fit(X, y, epochs = n, optimizer = adam({rate}), validation = {share})
        a = go(go(net, 5), 5); b = go(net, 10)
        histories(n) := (n.loss_history, n.val_history, n.lr_history, n.steps)
        (equal(a, b), equal(histories(a), histories(b)), equal(a.params, net.params))
    """) == [True, True, False]


def test_settings_stay_with_the_model(evaluate):
    assert evaluate(f"""{LINE}
        plain = sequential(dense_layer(2, 1))
        a = net.fit(X, y, epochs = 2, loss = "mae", l2 = 0.1, lr = 0.02)
        b = net.fit(X, y, epochs = 4, loss = "mae", l2 = 0.1, lr = 0.02)
        switched = a.compile(optimizer = sgd()).learn_one(X[0], 1)
        (plain.fit(X, y, lr = 0.1).optimizer.kind, plain.fit(X, y).optimizer.kind,
         equal(a.fit(X, y, epochs = 2), b),
         switched.compile(optimizer = sgd(momentum = 0.5)).learn_one(X[0], 1).steps)
    """) == ["sgd", "adam", True, 6]


def test_a_seed_decides_the_shuffle(evaluate):
    assert evaluate(f"""{LINE}
        go(n) := net.fit(X, y, epochs = 2, seed = n)
        (equal(go(1), go(1)), equal(go(1), go(2)))""") == [True, False]


def test_prediction_ignores_dropout_and_the_rest_of_the_batch(evaluate):
    assert evaluate(f"""{LINE}
        net = mlp_regressor(2, [8], dropout = 0.2).fit(X, y, epochs = 2, validation = 0.1)
        (equal(net.predict(X), net.predict(X)), equal(net.predict(X)[3:3], net.predict(X[3]), 1e-5))
    """) == [True, True]


@pytest.mark.parametrize(
    ("schedule", "theirs"),
    [
        ("step_decay(0.1, 3, 0.5)", lambda o: torch.optim.lr_scheduler.StepLR(o, 3, 0.5)),
        (
            "step_decay(0.1, 2, 0.25, true)",
            lambda o: torch.optim.lr_scheduler.ExponentialLR(o, 0.5),
        ),
        ("cosine_decay(0.1)", lambda o: torch.optim.lr_scheduler.CosineAnnealingLR(o, 10, 0.001)),
    ],
)
def test_schedules_follow_pytorch(evaluate, schedule, theirs):
    scheduler, expected = theirs(torch.optim.SGD([torch.zeros(1)], 0.1)), []
    for _ in range(10):
        expected += scheduler.get_last_lr()
        scheduler.optimizer.step()
        scheduler.step()
    # The gradient of this bias is always -1, so it ends as the sum of the rates that were used.
    rates, bias = evaluate(f"""
        net = sequential(dense_layer(1, 1)).compile(loss = "mae")
        net = net.fit([0], [99], epochs = 10, lr = {schedule})
        (net.lr_history, net.params[0].b[0])""")
    np.testing.assert_allclose([*rates, bias], [*expected, sum(expected)], rtol=1e-5)


def test_a_cosine_rests_at_its_floor_and_a_plateau_cuts_the_rate(evaluate):
    moved, rates = evaluate("""
        start = sequential(dense_layer(1, 1, init = "zeros")).compile(loss = "mae")
        net = start.fit([0], [99], epochs = 4, lr = cosine_decay(1, floor = 0.25))
        (net.learn_one([0], 99).params[0].b[0] - net.params[0].b[0],
         start.fit([0], [0], epochs = 7, lr = reduce_on_plateau(1, 0.5, 2)).lr_history)""")
    assert moved == pytest.approx(0.25)
    assert rates.tolist() == [1, 1, 1, 0.5, 0.5, 0.25, 0.25]


@pytest.mark.parametrize("weights", ['"balanced"', "{yes = 9}", "[1, 9]"])
def test_class_weights_even_out_a_rare_class(evaluate, weights):
    chances = evaluate(f"""
        y = map(0 to 29, i => ("no", "yes")[number(i < 3)])
        net = mlp_classifier(1, [], 2)
        net = net.fit(ones(30), y, epochs = 200, lr = 0.05, class_weight = {weights})
        net.predict_proba([1])""")
    np.testing.assert_allclose(chances, 0.5, atol=0.01)


def test_a_loss_function_sees_the_targets_own_units(evaluate):
    y, out, history, loss = evaluate(f"""{LINE}
        y = 100 * y + 5000
        relative(y, out) := abs(y - out) ./ y
        net = net.fit(X, y, epochs = 2, batch_size = 16, lr = 1e-20, loss = relative)
        (y, net.predict(X)[:, 0], net.loss_history, net.evaluate(X, y).loss)""")
    np.testing.assert_allclose([*history, loss], np.mean(abs(y - out) / y), rtol=1e-4)


def test_a_checkpoint_ends_as_the_returned_model(evaluate, tmp_path):
    code = f"""{LINE}
        net = net.fit(X, y, epochs = 50, lr = 0.05, patience = 2, checkpoint = path)
        equal(net, load_model(path))"""
    assert evaluate(code, path=str(tmp_path / "net.safetensors"))


def test_cross_validation_never_tests_on_rows_that_were_learned(evaluate):
    learned, held_out, folds = evaluate("""
        X = randn(60, 30, seed = 1); y = randi(0, 1, 60)
        net = mlp_classifier(30, [64], 2).fit(X, y, lr = 0.01)
        scores = net.cross_validate(X, y, folds = 3, epochs = 5, lr = 0.001)
        (net.evaluate(X, y).accuracy, mean(scores.accuracy), rows(scores))""")
    assert (learned, folds) == (1, 3)
    assert held_out < 0.7


def test_folds_are_random_even_for_data_drawn_with_the_same_seed(evaluate):
    assert evaluate("""
        x = rand(100, seed = 1)
        min(mlp_regressor(1, [16]).cross_validate(x, sin(6 * x), lr = 0.02, seed = 1).r2) > 0.9""")


def test_a_stream_can_bring_new_classes(evaluate):
    before, classes, chances, only = evaluate("""
        net = mlp_classifier(2, [4], 4, seed = 1)
        late = net.learn_one([1, 2], 2).learn_one([2, 1], 9).learn_one([0, 1], 0)
        (net.predict_one([1, 2]), late.classes, late.predict_one([1, 2], proba = true),
         unique(net.learn_one([1, 2], 3).predict_class(randn(50, 2))))""")
    assert (before, classes, only.tolist()) == (None, [9, 0, 2, None], [3])
    assert (chances[3], chances.sum()) == (0, pytest.approx(1))


def test_one_sample_after_a_fit_disturbs_little(evaluate):
    before, after = evaluate(f"""{LINE}
        net = net.fit(X, y)
        (net.predict(X), net.learn_one([500, -500], 1e4).predict(X))""")
    assert 0 < abs(after - before).max() < 0.1 * before.std()


@pytest.mark.parametrize(
    ("code", "message", "hint"),
    [
        ("net.fit(X, y[0:9])", "X has 40 rows, but Y has 10", None),
        ("net.fit(X[0:0], y)", "X has 1 row, but Y has 40", None),
        ("net.fit(zeros(0, 2), [])", "X is empty: it has size 0 x 2", None),
        ("net.predict(ones(4, 5))", "takes 2 inputs, but each sample has 5", None),
        ("net.fit(X, X)", "gives one value for each sample, but Y has 2 values", None),
        ("X[3, 1] = nan; net.fit(X, y)", "X has NaN at row 3, column 1", "isnan"),
        ("X[3, 1] = -inf; net.predict(X)", "X has -Inf at row 3, column 1", None),
        ("y[5] = inf; net.fit(X, y)", "Y has Inf at row 5", None),
        ("net.fit(X, y, validation = (X, y[1:]))", "in `validation`, X has 40 rows", None),
        ("net.fit(X, y, validation = 0, patience = 3)", "`validation` is 0", "a tenth"),
        ("net.fit(X[0], y[0], patience = 3)", "leaves one of the parts empty", "validation = 0"),
        ("net.fit(X, y, loss = rmse)", "a metric has no gradient", "mse"),
        ("mlp_classifier(2, [], [4, 5]).evaluate(X[0:1], [6, 7])", "not trained on: 6 and 7", None),
        ('mlp_classifier(2, [], [4, 5]).evaluate(X[0], "a")', "of another kind", None),
        (  # each update multiplies the error by 2e5, and the fifth loss is its square, 2.6e42
            "sequential(dense_layer(1, 1)).fit([0], [1], optimizer = sgd(1e5))",
            "the loss stopped being finite in epoch 5",
            "learning rate",
        ),
        ("net.fit(X, y, loss = (y, out) => sqrt(0 * out))", "stopped being finite", None),
        ("net.compile(loss = (y, out) => sqrt(0 * out)).learn_one(X[0], 1)", "not finite", None),
        ("net.fit(X, y, loss = (y, out) => 1)", "a Number or one value a sample", None),
        ('net.fit(X, y > 0, loss = "cross_entropy")', "single output", "binary_cross_entropy"),
        ("sequential(dense_layer(2, 3)).fit(X, y > 0)", "gives 3 values", "cross_entropy"),
        ('net.fit(X[0:1], ["a", "b"])', "holds text", "mlp_classifier"),
        ("mlp_classifier(2, [], 2).fit(X[0:2], [4, 5, 6])", "3 labels: 4, 5 and 6", "3 outputs"),
        ("mlp_classifier(2, [], 2).fit(X[0:1], [0, 0.5])", "include 0.5", "mlp_regressor"),
        ("mlp_classifier(2, [], 2).fit(X, one_hot(y > 0, 2))", "needs one label", "argmax"),
        ("mlp_classifier(2, [], 2).predict_class(X)", "not seen any label", None),
        ("mlp_classifier(2, [], 2).fit(X, y > 0, class_weight = {a = 2})", "false and true", None),
        (
            'mlp_classifier(2, [], 2).fit(X, y > 0, class_weight = {"false" = 0, "true" = 0})',
            "gives every label 0",
            None,
        ),
        ('net.fit(X, y, class_weight = "balanced")', "needs a classifier", None),
        ("net.predict_class(X)", "predicts numbers", "predict"),
        ("net.learn_one(X, y)", "one sample, but it holds 40", "X[i, :]"),
        ("sequential(dropout_layer(0.1)).fit(X, X)", "no parameters", None),
    ],
)
def test_errors(evaluate, code, message, hint):
    with pytest.raises(DaError) as caught:
        evaluate(LINE + code)
    assert message in caught.value.message
    assert hint is None or hint in caught.value.hint


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal_and_is_wiped(evaluate, monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr("dalang.builtins.training.progress._QUIET_SECONDS", 0)
    evaluate(f"{LINE}net.fit(X, y, epochs = 3)")
    drawn = screen.getvalue()
    assert ("epoch 0/3" in drawn and drawn.endswith(" \r")) if terminal else not drawn
