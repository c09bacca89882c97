"""Normalisation, blocks and custom layers, from scripts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dalang

pytestmark = pytest.mark.usefixtures("quick_compilation")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(66, 3)) * [1, 10, 0.01] + [5, -20, 0]
Y = (X - X.mean(axis=0)) / X.std(axis=0) @ [1, -2, 1]
NORMED = "net = sequential((batch_norm_layer(3), dense_layer(3, 1)), seed = 1)\n"


@pytest.mark.parametrize("batch_size", [66, 32, 13, 5])
def test_running_statistics_weigh_every_row_alike_whatever_the_last_batch(evaluate, batch_size):
    code = NORMED + "net.fit(X, Y, epochs = 1, batch_size = size).stats[0]"
    stats = evaluate(code, X=X, Y=Y, size=batch_size)
    assert stats["count"] == 66
    assert stats["mean"] == pytest.approx(X.mean(axis=0), rel=1e-4)
    assert stats["var"] == pytest.approx(X.var(axis=0), rel=1e-4)


def test_a_short_last_batch_is_normalised_without_padding(evaluate):
    code = """whole = net.fit(X, Y, epochs = 1, batch_size = 61, shuffle = false, lr = 0.1)
    first = net.fit(X[0:60], Y[0:60], epochs = 1, batch_size = 61, lr = 0.1)
    equal(whole, first.backward(X[61:], Y[61:]).optimizer_step(), 1e-4)"""
    assert evaluate(NORMED + code, X=X, Y=Y)


def test_prediction_with_dropout_and_batch_norm_is_repeatable_and_changes_nothing(evaluate):
    code = """block = residual_layer((dropout_layer(0.5), batch_norm_layer(3)))
    net = sequential((block, dense_layer(3, 1)), seed = 1).fit(X, Y, epochs = 3)
    before = net.stats
    (net.predict(X), net.predict(X), net.predict([X[0]; 100 * X]), equal(before, net.stats))"""
    first, second, among_others, unchanged = evaluate(code, X=X, Y=Y)
    assert np.array_equal(first, second)
    assert among_others[0] == pytest.approx(first[0])
    assert unchanged


def test_batch_norm_learns_from_single_samples_and_follows_a_new_level(evaluate):
    code = """net = net.compile(optimizer = sgd(0.02))
    for level in (0, 4)
        for i = 0 to 3999; net = net.learn_one(X[i mod 66] + [level, 0, 0], Y[i mod 66]); end
    end
    (net.evaluate(X + [4, 0, 0], Y).r2, net.stats[0].mean[0])"""
    r2, mean = evaluate(NORMED + code, X=X, Y=Y)
    assert r2 > 0.99
    assert mean == pytest.approx(4 + X[:, 0].mean(), abs=0.1)


def test_single_samples_do_not_inflate_the_weights_before_batch_norm(evaluate):
    """The gain has far to grow. Weights that tried to help it would swell, to no effect."""
    code = """net = sequential((dense_layer(3, 1), batch_norm_layer(1)), seed = 1)
    net = net.compile(optimizer = adam(0.002))
    net.params[0].w = [0.1; -0.2; 0.1]
    net = net.fit(Z, 10 * Y, epochs = 15, batch_size = 1)
    (norm(net.params[0].w), net.params[1].gain[0], gradient_check(net, Z[0], Y[0]).ok)"""
    size, gain, checked = evaluate(code, Z=(X - X.mean(axis=0)) / X.std(axis=0), Y=Y)
    assert size < 0.5
    assert gain > 2
    assert checked


def test_one_sample_after_fit_moves_the_statistics_a_little(evaluate):
    code = "net = net.fit(X, Y, epochs = 9); (net.stats[0], net.learn_one([8, 0, 0], 0).stats[0])"
    before, after = evaluate(NORMED + code, X=X, Y=Y)
    assert after["mean"] == pytest.approx((288 * before["mean"] + [8, 0, 0]) / 289, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "width", "loss"),
    [("softmax", 3, "cross_entropy"), ("sigmoid", 1, "binary_cross_entropy")],
)
def test_a_last_activation_layer_is_handled_as_a_last_activation(evaluate, name, width, loss):
    code = """function trained(layers)
        net = sequential(layers, seed = 1).fit(50 * X, Y > 0, epochs = 2, loss = loss)
        return (net.loss_history, net.predict(X), net.predict_proba(X))
    end
    apart = trained((dense_layer(3, width), activation_layer(name)))
    equal(apart, trained(dense_layer(3, width, name)), 1e-5)"""
    assert evaluate(code, X=X, Y=Y, name=name, width=width, loss=loss)


@pytest.mark.parametrize("loss", ["mse", "binary_cross_entropy"])
def test_a_last_sigmoid_is_seen_through_reshaping(evaluate, loss):
    code = """squashing = dense_layer(3, 4, "sigmoid")
    plain = sequential(squashing, seed = 1, scale = true).fit(X, T, 3, loss = loss)
    shaped = sequential((squashing, reshape_layer(2, 2), flatten_layer()), seed = 1, scale = true)
    (plain.predict(X), shaped.fit(X, T, 3, loss = loss).predict(X))"""
    plain, shaped = evaluate(code, X=X, T=(Y[:, None] > [-1, 0, 1, 2]) * 1.0, loss=loss)
    assert shaped == pytest.approx(plain, abs=1e-5)


def test_nested_parameters_and_layers_are_records(evaluate):
    code = """block = residual_layer(residual_layer((flatten_layer(), dense_layer(2, 2))))
    net = sequential(block)
    net.params[0].layers[0].layers[1].w = 10 * eye(2)
    (net.predict([1, 2]), net.layers[0].layers[0].layers[1].kind, keys(net.params[0]))"""
    out, kind, parts = evaluate(code)
    assert (out.tolist(), kind, parts) == ([[12, 24]], "dense", ["layers"])


def test_each_dropout_inside_blocks_draws_its_own_mask(evaluate):
    code = """block = residual_layer(dropout_layer(0.5))
    net = sequential((block, block, dense_layer(400, 1, init = "zeros")), seed = 1)
    unique(net.backward(ones(400), -0.5).grads[2].w)"""
    assert evaluate(code).tolist() == [1, 3, 9]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(1, 4), st.integers(1, 4))
def test_the_hint_of_a_reshape_that_does_not_fit_does(evaluate, dims, steps, width):
    front = f"reshape_layer({steps}, {width})"
    code = f"sequential(({front}, reshape_layer({dims})))"
    if np.prod(dims) != steps * width:
        with pytest.raises(dalang.DaError, match="layer 2") as caught:
            evaluate(code)
        code = f"sequential(({front}, {caught.value.hint.split(': ')[1]}))"
    assert np.prod(evaluate(f"{code}.layers[1].dims")) == steps * width


def test_a_custom_layer_sees_no_other_row(evaluate):
    out = evaluate("sequential(custom_layer((x, p) => x - mean(x))).predict(X)", X=X)
    assert out == pytest.approx(X - X.mean(axis=1, keepdims=True), abs=1e-5)


@pytest.mark.parametrize("layer", ["activation_layer(f)", "dense_layer(2, 2, activation = f)"])
def test_an_activation_sees_no_other_row(evaluate, layer):
    code = f"f(x) := x / norm(x); sequential({layer}).predict([3, 4; 30, 40; 1, 1])"
    assert np.linalg.norm(evaluate(code), axis=1) == pytest.approx([1, 1, 1])


def test_rows_that_do_not_fit_a_flattened_width_are_not_called_a_sequence(evaluate):
    net = "sequential((dense_layer(2, 8), flatten_layer(), dense_layer(16, 1)))"
    assert evaluate(net + ".predict(ones(5, 2, 2))").shape == (5, 1)
    with pytest.raises(dalang.DaError, match="takes 16 inputs, but layer 2 gives 8\n"):
        evaluate(net + ".fit(ones(5, 2), ones(5))")


def test_a_global_pool_is_chosen_by_kind(evaluate):
    code = """pool = global_pool_layer(kind = "max")
    (pool, sequential(pool).predict([1, 30; 2, 10]))"""
    record, pooled = evaluate(code)
    assert record == {"kind": "global_pool", "reduce": "max"}
    assert pooled.tolist() == [[2, 30]]


def test_a_custom_layer_may_change_the_shape_and_be_a_classifier(evaluate):
    code = """head(x, p) := mean(x, axis = 1) * p.w
    net = sequential((repeat_layer(4), custom_layer(head, {w = zeros(3, 2)})), scale = true)
    net.fit(X, Y > 0, loss = "cross_entropy", lr = 1).evaluate(X, Y > 0).accuracy"""
    assert evaluate(code, X=X, Y=Y) > 0.95


def test_custom_layers_of_one_shape_keep_their_own_first_values(evaluate):
    code = """f(x, p) := p.by * x
    map([2, 3], by => sequential(custom_layer(f, {by = by})).predict_one([10]))"""
    assert evaluate(code).tolist() == [20, 30]


def test_a_file_keeps_a_custom_layers_first_values_and_runs_nothing(tmp_path, capsys):
    define = 'function f(x, p); print("ran"); return p.by[0] * x; end\n'
    path = (tmp_path / "net").as_posix()
    dalang.Engine().run(
        define
        + f"""net = sequential(residual_layer(custom_layer(f, {{by = (2,)}})))
        net.learn_one([1], 9).save_model("{path}")"""
    )
    with pytest.raises(dalang.DaError, match="needs the function `f`"):
        dalang.Engine().run(f'load_model("{path}")')
    capsys.readouterr()
    first, trained = dalang.Engine().run(
        define.replace("ran", "ran again")
        + f"""net = load_model("{path}", functions = {{f = f}})
        (net.layers[0].layers[0].params.by[0], net.params[0].layers[0].by[0])"""
    )
    assert (first, trained) == (2, pytest.approx(2.001))
    assert not capsys.readouterr().out


def test_a_fault_in_a_custom_layer_points_at_its_line(evaluate):
    with pytest.raises(dalang.DaError, match=r"layer 1 \(custom\) fails on .* size 4") as caught:
        evaluate(
            "f(x, p) := x * p.w\nsequential(custom_layer(f, {w = eye(3)})).predict(ones(2, 4))"
        )
    assert caught.value.line == 1


@pytest.mark.parametrize(
    ("layers", "message", "hint"),
    [
        (
            "d(3, 4), residual_layer(d(5, 4))",
            "layer 2.1 (dense in residual) takes 5 inputs, but layer 1 gives 4",
            "dense_layer(4, 4)",
        ),
        (
            "residual_layer((d(4, 8), residual_layer((d(8, 5), d(6, 8)))))",
            "layer 1.2.2 (dense in residual) takes 6 inputs, but layer 1.2.1 gives 5",
            "dense_layer(5, 8)",
        ),
        ("residual_layer(d(4, 8))", "they turn 4 into 8", "shortcut = dense_layer(4, 8)"),
        ("residual_layer(d(4, 8), d(4, 7))", "they give 8 and the shortcut 7", "gives 8"),
        ("d(3, 4), batch_norm_layer(5)", "takes 5 inputs, but layer 1 gives 4", "norm_layer(4)"),
        ("d(3, 12), reshape_layer(5, 2)", "takes 10 values, but layer 1 gives 12", "(6, 2)"),
        ("d(2, 8), flatten_layer(), d(9, 1)", "layer 2 gives 8, or a multiple", "(8, 1)"),
        ("d(2, 8), flatten_layer(), d(16, 4), d(5, 1)", "layer 3 gives 4", "(4, 1)"),
        ("lstm_layer(2, 8), global_pool_layer()", "gives a Vector of 8", "sequences = true"),
        ("d(2, 6), transformer_layer(16, 4)", "gives ? x 6", "transformer_layer(6, 2)"),
        ('{kind = "dnse"}', "must be a layer", "`dense`"),
        ("d(3, 4), add_layer()", "takes 2 or more nodes, but it is given 1", "in a graph"),
        ("custom_layer((x, p) => x * p.w, {w = ones(3, 2)}), d(3, 1)", "gives 2", "(2, 1)"),
        ("d(3, 2), custom_layer((x, p) => sum(x))", "a row for each sample", "axis"),
        ("custom_layer(x => x)", "takes 1 argument", ""),
        ("custom_layer((x, p) => x, {w = nan})", "must be finite", ""),
        ("reshape_layer(-1, -1)", "one may be -1", ""),
    ],
)
def test_layers_that_do_not_fit_are_refused_at_once(evaluate, layers, message, hint):
    with pytest.raises(dalang.DaError) as caught:
        evaluate(f"d = dense_layer; sequential(({layers},))")
    assert message in caught.value.message
    assert hint in (caught.value.hint or "")
