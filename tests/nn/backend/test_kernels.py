"""Programs that are compiled in one piece, against NumPy."""

import numpy as np
import pytest

import dalang
from dalang.nn.backend import kernels
from dalang.nn.functions import losses
from dalang.nn.online.stream import building, running


@pytest.mark.parametrize("classes", [2, 10])
def test_cross_entropy_of_one_row_and_its_gradient(classes):
    def loss_and_gradient(logits, label):
        import jax

        return jax.value_and_grad(lambda z: losses.cross_entropies(label, z)[0])(logits)

    logits = np.random.default_rng(classes).normal(1000, 3, (1, classes)).astype(np.float32)
    label = np.ones(1, np.float32)
    program = kernels.small_program(loss_and_gradient, logits, label)
    loss, gradient = program(logits, label)
    exact = logits.astype(float) - np.logaddexp.reduce(logits.astype(float), axis=1)
    assert float(loss) == pytest.approx(-exact[0, 1], abs=1e-5)
    assert np.allclose(gradient, np.exp(exact) - np.eye(classes)[1], atol=1e-6)
    logits[0, -1] = np.nan
    assert np.isnan(program(logits, label)[0])


@pytest.mark.parametrize("size", [1, 3000])
def test_a_sum_of_squares_sees_every_term(size):
    vectors = [np.random.default_rng(size).normal(size=n).astype(np.float32) for n in (size, 7)]
    program = kernels.small_program(lambda *x: kernels.sum_of_squares(list(x)), *vectors)
    assert float(program(*vectors)) == pytest.approx(np.sum(np.concatenate(vectors) ** 2), rel=1e-5)
    vectors[-1][-1] = np.inf
    assert np.isinf(program(*vectors))


@pytest.mark.parametrize("known", ["softmax([0, 1])[1]", "cross_entropy(0, [0, 1])"])
def test_what_a_custom_layer_works_out_from_constants_is_not_traced(known):
    found = dalang.Engine().run(f"""
        function f(x, p)
            if {known} > 0.5; return x * p.w; end
            return x
        end
        sequential(custom_layer(f, {{w = [2, 0; 0, 2]}})).predict_one([1, 2])
    """)
    assert found.tolist() == [2, 4]


def _reductions(x):
    import jax

    def inner(x):
        return [
            *(x.sum(axes) for axes in (0, 1, 2, (0, 1), (0, 2), (1, 2), None)),
            *(x.max((0, 2)), x.min(0), (x > 1).any(2), (x > -1).all(0), (x > 0).sum(0)),
            *(x.max(), x.min(1), (x > 2).any((1, 2)), (x > -2).all((0, 1))),
            *(x[0, :, 0] @ x[1, :, 1], x[0, :1] @ x[1, :1].T),
        ]

    return inner(x) if isinstance(x, np.ndarray) else jax.lax.cond(x[0, 0, 0] > 0, inner, inner, x)


@pytest.mark.usefixtures("quick_compilation")
def test_a_small_program_reduces_as_numpy_does_and_keeps_no_reduction():
    x = np.random.default_rng(0).normal(size=(3, 21, 4)).astype(np.float32)
    x[2, 5, 3] = np.nan
    program = kernels.small_program(_reductions, x)
    for found, expected in zip(program(x), _reductions(x), strict=True):
        assert (found.shape, found.dtype.kind) == (expected.shape, expected.dtype.kind)
        assert np.allclose(found, expected, atol=1e-5, equal_nan=True)
    assert " reduce(" not in program.lower(x).compile().as_text()


@pytest.mark.parametrize(
    ("code", "width"), [("anomaly_detector()", 8), ("stream_regressor()", 128)]
)
def test_a_stream_is_learned_in_one_piece(code, width):
    """Otherwise every row wakes XLA's threads, and takes several times as long."""
    model = dalang.Engine().run(code).core
    model = building.grown(model, building.layer_of(model).with_room(width, False, 1), None)
    model, engine = running._ready(model)
    lesson = np.empty(engine.design.lesson_size, np.float32)
    assert "xla_cpu_small_call" in engine.learn.lower(model.cache.packed, lesson).as_text()
