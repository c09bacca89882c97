"""Initialisations, activations and losses, against their formulas and PyTorch."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.nn import functional

from dalang import DaError
from dalang.interp.tracing.traced import Traced

pytestmark = pytest.mark.usefixtures("quick_compilation")

RANDOM = np.random.default_rng(0)
X, UPSTREAM = 3 * RANDOM.normal(size=(2, 4, 5))
TARGETS, ANSWERS, LABELS = RANDOM.normal(size=(4, 5)), RANDOM.random((4, 5)), np.array([4, 0, 2, 2])
DATA = {"x": X, "targets": TARGETS, "answers": ANSWERS, "labels": LABELS}

ACTIVATIONS = {
    "relu": functional.relu,
    "x => prelu(x, 0.25)": lambda x: functional.prelu(x, torch.tensor([0.25]).double()),
    "leaky_relu": functional.leaky_relu,
    "elu": functional.elu,
    "gelu": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "softplus": functional.softplus,
    "softmax": lambda x: functional.softmax(x, dim=-1),
}
LOSSES = {
    "x => mse(targets, x)": lambda x: functional.mse_loss(x, torch.tensor(TARGETS)),
    "x => mae(targets, x)": lambda x: functional.l1_loss(x, torch.tensor(TARGETS)),
    "x => huber(targets, x, 2)": lambda x: functional.huber_loss(x, torch.tensor(TARGETS), delta=2),
    "x => cross_entropy(labels, x)": lambda x: functional.cross_entropy(x, torch.tensor(LABELS)),
    "x => binary_cross_entropy(answers, x)": lambda x: functional.binary_cross_entropy_with_logits(
        x, torch.tensor(ANSWERS)
    ),
}


@pytest.mark.parametrize("point", [X, 1000 * np.sign(X) + X], ids=["ordinary", "huge"])
@pytest.mark.parametrize("f", ACTIVATIONS | LOSSES)
def test_forward_and_backward_agree_with_pytorch(evaluate, f, point):
    point = point.astype(np.float32).astype(float)
    upstream = UPSTREAM if f in ACTIVATIONS else 1.0
    given = DATA | {"x": point, "upstream": upstream}
    value, gradient = evaluate(f"f = {f}; (f(x), grad(f, x, upstream))", **given)
    x = torch.tensor(point, requires_grad=True)
    expected = (ACTIVATIONS | LOSSES)[f](x)
    expected.backward(torch.tensor(upstream, dtype=torch.float64))
    assert_allclose(value, expected.detach(), rtol=1e-9, atol=1e-12, equal_nan=False)
    assert_allclose(gradient, x.grad, rtol=1e-4, atol=1e-5, equal_nan=False)


@pytest.mark.parametrize("f", ACTIVATIONS | LOSSES)
def test_passes_the_gradient_check(evaluate, f):
    assert evaluate(f"gradient_check({f}, x)", **DATA)["ok"]


@pytest.mark.parametrize("f", ACTIVATIONS | LOSSES)
def test_is_pure_under_jit(evaluate, f):
    function, expected = evaluate(f"f = {f}; (f, f(x))", **DATA)
    compiled = jax.jit(Traced(function.script_function))
    first = compiled(X)
    compiled(-X)
    assert_array_equal(compiled(X), first)
    assert_allclose(first, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("f", ACTIVATIONS)
def test_one_sample_equals_its_row_of_a_batch(evaluate, f):
    batch, of_one, alone = evaluate(f"f = {f}; (f(x), f(x[2:2, :]), f(x[2]))", x=X)
    assert_array_equal(of_one, batch[2:3])
    assert_array_equal(alone, batch[2])


@pytest.mark.parametrize(
    ("loss", "y"), [("mse", TARGETS), ("cross_entropy", LABELS), ("binary_cross_entropy", ANSWERS)]
)
def test_a_batch_loss_is_the_mean_over_its_samples(evaluate, loss, y):
    script = f"({loss}(y, x), mean(map(zip(y, x), pair => {loss}(pair[0], pair[1]))))"
    assert_allclose(*evaluate(script, x=X, y=y))


@pytest.mark.parametrize(
    ("call", "deviation"),
    [
        ("he_init(200, 500", np.sqrt(2 / 200)),
        ("he_init(200, 500, a = 0.5", np.sqrt(2 / (1.25 * 200))),
        ("xavier_init(200, 500", np.sqrt(1 / 200)),
    ],
)
def test_normal_initialisations(evaluate, call, deviation):
    weights = evaluate(f"{call}, seed = 1)") / deviation
    assert weights.shape == (200, 500)
    moments = weights.mean(), weights.std(), (weights**4).mean() / 3
    assert moments == pytest.approx((0, 1, 1), abs=0.02)


def test_xavier_is_he_with_a_slope_of_one(evaluate):
    assert_array_equal(*evaluate("(xavier_init(3, 4, seed = 5), he_init(3, 4, a = 1, seed = 5))"))


def test_glorot_uniform_fills_its_range(evaluate):
    weights = evaluate("glorot_uniform_init(200, 400, seed = 1)")
    assert 0.0999 < np.abs(weights).max() <= 0.1
    assert weights.std() == pytest.approx(0.1 / np.sqrt(3), rel=0.01)


def test_parametric_rectifier(evaluate):
    assert_array_equal(evaluate("prelu([-2, -2; 3, 0], [0.5, 0.25])"), [[-1, -0.5], [3, 0]])
    assert_array_equal(*evaluate("(prelu(x, 0), relu(x))", x=X))
    assert_array_equal(evaluate("grad(a => sum(prelu([-2, 1; -3, 1], a)), [0.1, 0.1])"), [-5, 0])


def test_slopes_at_zero(evaluate):
    slopes = evaluate("map((relu, elu, sigmoid, softplus, z => mae(0, z)), f => grad(f, 0))")
    assert slopes == [0, 1, 0.25, 0.5, 0]


def test_cross_entropies_at_logits_of_a_thousand(evaluate):
    script = """
        many(z) := cross_entropy([0, 0], z)
        two(z) := binary_cross_entropy([1, 1, 0, 0], z)
        (Z, z) = ([1000, -1000; -1000, 1000], [1000, -1000, 1000, -1000])
        (many(Z), grad(many, Z), two(z), grad(two, z))
    """
    expected = [1000, [[0, 0], [-0.5, 0.5]], 500, [0, -0.25, 0.25, 0]]
    np.testing.assert_equal(evaluate(script), expected)


def test_gradient_check_uses_64_bits_and_leaves_32(evaluate):
    # In 32 bits, 1 + 1e-6 is off by 5% of the step.
    assert evaluate("gradient_check(x => sum(exp(x)), [1, 2])")["max_error"] < 1e-8
    assert jnp.ones(1).dtype == np.float32
    with pytest.raises(DaError):
        evaluate("gradient_check(x => x[5], [1, 2])")
    assert evaluate("grad(x => x * x / 2, 0.1)") == 0.1
    assert jnp.ones(1).dtype == np.float32


def test_gradient_check_takes_central_differences_a_millionth_wide(evaluate):
    # Across a step of height 1, the measured slope is 1 / (2 eps).
    assert evaluate("gradient_check(x => 1 * (x > 0), 0, gradient = 5e5)")["ok"]
    assert evaluate("gradient_check(x => 1 * (x > 0), 0, 0.01, gradient = 50)")["ok"]


@pytest.mark.parametrize(
    ("arguments", "ok"),
    [
        ("v => sum(v .^ 3), [1, 2], gradient = [3, 12]", True),
        ("v => sum(v .^ 3), [1, 2], gradient = [3, 12.001]", False),
        ("v => 1e-6 * sum(v .^ 3), [1, 2], gradient = v => 2e-6 * v .^ 2", False),
        ("p => p.a * p.b, {b = 2, a = 3}, gradient = {a = 2, b = 3}", True),
        ("p => p.a * p.b, {b = 2, a = 3}, gradient = {a = 3, b = 2}", False),
        ("x => x ^ 3, 0", True),
        ("x => 1e9 + x ^ 2, 1", True),
        ("x => x ^ 2, 1e12", True),
        ("v => sum(sin(v)), linspace(0, 9, 20000)", True),
        ("x => grad(y => sin(x * y), x), 0.7", True),
        ("x => where(x > 0, sqrt(x), 0), -1", True),
        ("x => where(x < 0, sqrt(x), 0), -1", False),
        ("relu, 0", False),
    ],
)
def test_gradient_check_verdicts(evaluate, arguments, ok):
    assert evaluate(f"gradient_check({arguments})")["ok"] is ok


def test_a_vector_of_targets_matches_a_column(evaluate):
    assert evaluate("(mse([1, 2], [1; 4]), mae([1; 2], [1, 4]))") == [2, 1]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("mse([1, 2], eye(2))", "one target for each output"),
        ("mse([], [])", "at least 1 number"),
        ("cross_entropy([0, 1], [1; 2])", "a logit for each class"),
        ("cross_entropy([0, 2], eye(2))", "from 0 to 1, but one is 2"),
        ("cross_entropy(eye(2), eye(2))", "one label for each row"),
        ("binary_cross_entropy([-1, 1], [0, 0])", "one is -1"),
        ("prelu([1, -1], eye(2))", "cannot take its slopes"),
        ("softmax([])", "at least 1 number"),
        ("he_init(1e7, 1e7)", "GB of memory"),
        ("gradient_check(sum, [1, 2], gradient = [1])", "must have the shape of `x`"),
    ],
)
def test_bad_input(evaluate, code, message):
    with pytest.raises(DaError, match=message):
        evaluate(code)


def test_plain_arrays_do_not_start_jax():
    code = "cross_entropy([0], softmax(gelu(he_init(1, 3)))) + mse(1, param(2).value)"
    unstarted = "jax.config.update('jax_num_cpu_devices', 3)"  # JAX refuses it once it has started
    program = f"import dalang; dalang.Engine().run({code!r}); import jax; {unstarted}"
    subprocess.run([sys.executable, "-c", program], check=True)
