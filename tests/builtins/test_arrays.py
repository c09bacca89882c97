"""The array and mathematics builtins, against NumPy."""

import decimal
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from dalang import DaError
from dalang.base.splits import rows_overlap

pytestmark = pytest.mark.usefixtures("quick_compilation")

quick = settings(derandomize=True, max_examples=12, deadline=None)
numbers = st.floats(-100, 100, width=32) | st.just(np.nan)
any_arrays = arrays(float, array_shapes(max_dims=3, min_side=2, max_side=4), elements=numbers)


def quietly(function, *arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        return function(*arguments, **options)


ELEMENTWISE = ["abs", "sign", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "floor", "ceil"]


@pytest.mark.parametrize("name", [*ELEMENTWISE, "isnan", "tanh"])
def test_elementwise_on_arrays_and_on_single_numbers(evaluate, name):
    x = np.array([0, -0.0, 0.5, -0.5, 2.7, -2.7, 1e-320, 1000, -1e300, np.inf, -np.inf, np.nan])
    whole, singly = evaluate(f"({name}(x), map(collect(x), {name}))", x=x)
    expected = quietly(getattr(np, name), x)
    assert_array_equal(whole, expected)
    assert set(map(type, singly)) == {bool if name == "isnan" else float}
    assert_allclose(np.array(singly, float), expected, rtol=1e-15)


REDUCTIONS = {
    **{name: getattr(np, name) for name in ("sum", "prod", "mean", "median", "min", "max")},
    "argmin": np.argmin,
    "argmax": np.argmax,
    "std": lambda x, axis: np.std(x, axis, ddof=1),
    "var": lambda x, axis: np.var(x, axis, ddof=1),
    "norm": lambda x, axis: np.linalg.vector_norm(x, axis=axis),
}


@pytest.mark.parametrize("name", REDUCTIONS)
@quick
@given(x=any_arrays, data=st.data())
def test_reductions(evaluate, name, x, data):
    axis = data.draw(st.none() | st.integers(-1, x.ndim - 1))
    found = evaluate(f"{name}(x, axis = axis)", x=x, axis=axis)
    assert_allclose(found, np.asarray(REDUCTIONS[name](x, axis), float), atol=1e-9, strict=True)


def sorting_axis(x):
    return 0 if x.ndim == 2 and x.shape[1] == 1 else -1


SAME_AS_NUMPY = {
    "sort(x)": lambda x: np.sort(x, sorting_axis(x)),
    "sort(x, axis = 0, descending = true)": lambda x: -np.sort(-x, axis=0),
    "argsort(x)": lambda x: np.argsort(x, sorting_axis(x), stable=True),
    "argsort(x, true)": lambda x: np.argsort(-x, sorting_axis(x), stable=True),
    "cumsum(x)": lambda x: np.cumsum(x, axis=0),
    "diff(x, axis = -1)": np.diff,
    "flatten(x)": np.ravel,
    "reshape(x, -1, cols(x))": lambda x: x.reshape(-1, (*x.shape, 1)[1]),
    "reshape(flatten(x), shape(x))": lambda x: x,
    "transpose(x, reverse(0 to length(shape(x)) - 1))": np.transpose,
    "reverse(x)": lambda x: x[::-1],
    "take(x, 2)": lambda x: x[:2],
    "clip(x, -1, 2)": lambda x: np.clip(x, -1, 2),
    "max(x, 1) + min(2, x)": lambda x: np.maximum(x, 1) + np.minimum(2, x),
    "atan2(x, 2)": lambda x: np.arctan2(x, 2),
    "where(x > 0, x, 7)": lambda x: np.where(x > 0, x, 7),
    "all(x > 0, axis = 0) + any(x > 0, axis = 0)": lambda x: 1.0 * (x > 0).all(0) + (x > 0).any(0),
    "quantile(x, [0, 0.3, 1], axis = 0)": lambda x: np.quantile(x, [0, 0.3, 1], axis=0),
    "norm(x, 1) + norm(x, 3) + norm(x, inf)": lambda x: sum(
        np.linalg.vector_norm(x, ord=p) for p in (1, 3, np.inf)
    ),
    "hstack(x, x)": lambda x: np.hstack([x, x]),
    "vstack((x, x))": lambda x: np.vstack([x, x]),
    "stack((x, -x))": lambda x: np.stack([x, -x]),
    "lag(x, 1, fill = 9)": lambda x: np.concatenate([np.full_like(x[:1], 9), x[:-1]]),
}
SIZE_FROM_VALUES = {
    "unique(x)": np.unique,
    "find(flatten(x) > 0)": lambda x: np.flatnonzero(x > 0),
    "find(stack((x, x)) > 0)": lambda x: np.argwhere(np.stack([x, x]) > 0),
}


@pytest.mark.parametrize("code", SAME_AS_NUMPY | SIZE_FROM_VALUES)
@quick
@given(x=any_arrays)
def test_agrees_with_numpy(evaluate, code, x):
    expected = np.asarray((SAME_AS_NUMPY | SIZE_FROM_VALUES)[code](x), float)
    assert_allclose(evaluate(code, x=x), expected, atol=1e-9, strict=True)


@pytest.mark.parametrize(
    "code",
    [
        *(
            code
            for code in SAME_AS_NUMPY | SIZE_FROM_VALUES
            if not code.startswith(("quant", "norm"))
        ),
        *(name for name in REDUCTIONS if name != "norm"),
    ],
)
def test_agrees_with_numpy_at_the_ends_of_the_numbers(evaluate, code):
    """The exceptions are `quantile` and `norm`, which stay finite where NumPy's do not."""
    ends = [0, -0.0, 1, 5e-324, 1e-200, -1e200, 1.7e308, -1.7e308, np.inf, -np.inf, np.nan]
    draw = np.random.default_rng(0)
    for shape in [(2,), (3,), (2, 1), (3, 2), (2, 2, 2)] * 2:
        x = draw.choice(ends, shape)
        if code in REDUCTIONS:
            found, expected = evaluate(f"{code}(x, axis = 0)", x=x), quietly(REDUCTIONS[code], x, 0)
        else:
            oracle = (SAME_AS_NUMPY | SIZE_FROM_VALUES)[code]
            found, expected = evaluate(code, x=x), quietly(oracle, x)
        assert_allclose(found, np.asarray(expected, float), strict=True)


@pytest.mark.parametrize("shape", [(3,), (1,), (2, 3), (2, 1, 3), (0, 3)])
@pytest.mark.parametrize("name", ["stack", "vstack"])
def test_many_parts_join_as_in_numpy(evaluate, name, shape):
    parts = list(np.random.default_rng(0).normal(size=(20, *shape)))
    assert_array_equal(
        evaluate(f"{name}(parts)", parts=parts), getattr(np, name)(parts), strict=True
    )


TRACED = [
    *SAME_AS_NUMPY,
    *(f"{name}(x, axis = 1)" for name in REDUCTIONS),
    *(f"{name}(x + 3)" for name in ELEMENTWISE),
    "inv(x) + det(x) + corr(x) + svd(x).S + round(x, 1)",
    "dot(x[0], x[1]) + corr(x[0], x[1]) + linspace(x[0, 0], 1, 3)",
    "one_hot(argmax(x, axis = 1), 3) .* x",
    "windows(x[0], 2).X[:, :, 0] + windows(x, 2).y[0, 0, 0:1]",
    "map(x[0], v => v ^ 2) + vector((x[1, 1], 2, x[0, 0])) + map(x, norm)",
    "sum(map(zip(x[0], x[1]), pair => pair[0] * pair[1]))",
    "append(x[0], x[1, 1])",
]


@pytest.mark.parametrize("code", TRACED)
def test_traces_to_the_same_value_with_a_right_gradient(evaluate, code):
    x = np.random.default_rng(0).normal(size=(3, 3))
    script = f"""
        f(x) := sum(sin(cumsum(flatten({code}))))
        (f(x), backward(param(x), f))
    """
    value, traced = evaluate(script, x=x)
    assert traced["loss"] == pytest.approx(value, abs=1e-4)
    direction = np.random.default_rng(1).normal(size=(3, 3))
    above, below = (
        evaluate(script.split("(f(x), ")[0] + "f(x)", x=x + step * direction)
        for step in (1e-6, -1e-6)
    )
    assert (traced["grad"] * direction).sum() == pytest.approx((above - below) / 2e-6, 1e-3, 1e-3)


@pytest.mark.parametrize("code", SIZE_FROM_VALUES)
def test_a_size_that_depends_on_traced_values_is_an_error(evaluate, code):
    with pytest.raises(DaError, match="size would not be known"):
        evaluate(f"grad(x => sum({code}), [1, 2])")


@quick
@given(eighths=st.integers(-(10**6), 10**6), digits=st.integers(-3, 3))
def test_round_sends_halves_away_from_zero(evaluate, eighths, digits):
    x = eighths / 8
    exact = decimal.Decimal(x).quantize(decimal.Decimal(1).scaleb(-digits), decimal.ROUND_HALF_UP)
    assert evaluate("(round(x, n), round([x], n)[0])", x=x, n=digits) == [float(exact)] * 2


def test_linear_algebra(evaluate):
    M = np.random.default_rng(0).normal(size=(5, 3))
    S = M.T @ M
    inverse, determinant, parts, matrix, pair = evaluate(
        "(inv(S), det(S), svd(M), corr(M), corr(M[:, 0], M[:, 2]))", M=M, S=S
    )
    assert_allclose(inverse @ S, np.eye(3), atol=1e-12)
    assert determinant == pytest.approx(np.prod(np.linalg.eigvalsh(S)))
    assert_allclose(parts["U"] * parts["S"] @ parts["V"].T, M)
    assert_allclose(matrix, np.corrcoef(M.T))
    assert pair == pytest.approx(np.corrcoef(M.T)[0, 2])


@quick
@given(length=st.integers(2, 6), horizon=st.integers(0, 3), stride=st.integers(1, 3))
def test_windows(evaluate, length, horizon, stride):
    series = np.random.default_rng(0).normal(size=(30, 2))
    options = f"{length}, {horizon}, {stride}"
    both, one = evaluate(f"(windows(s, {options}), windows(s[:, 0], {options}))", s=series)
    starts = range(0, 30 - length - horizon + 1, stride)
    assert_array_equal(both["X"], [series[i : i + length] for i in starts], strict=True)
    assert_array_equal(both["y"], [series[i + length :][:horizon] for i in starts], strict=True)
    assert_array_equal(one["X"], both["X"][..., :1], strict=True)
    assert_array_equal(one["y"], both["y"][..., 0], strict=True)
    assert rows_overlap(both["X"]) == (stride < length)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("(sum([]), prod([]), norm([]), any([]), all([]), dot([], []))", [0, 1, 0, 0, 1, 0]),
        ("[sort([]), unique([]), cumsum([]), diff([]), lag([]), find([]), stack(())]", []),
        ("shape(zeros(0, 3)')", [3, 0]),
        ("shape(median(zeros(0, 3), axis = 1))", [0]),
        ("(min(nan, 1), min(1, nan), max(nan, 1), max(1, nan), clip(nan, 0, 1))", [np.nan] * 5),
        ("round([0.49999999999999994, 2 ^ 52 + 1, inf, nan])", [0, 2**52 + 1, np.inf, np.nan]),
        ("map([0.49999999999999994, 2 ^ 52 + 1, inf, nan], round)", [0, 2**52 + 1, np.inf, np.nan]),
        ("(round(1e300, 300), round([1e300], 300)[0])", [1e300, 1e300]),
        ("(norm([3e200, 4e200]), norm([3e-200, 4e-200]), norm([inf, 1]))", [5e200, 5e-200, np.inf]),
        ("norm([0, 0; 3e-200, 4e-200; 3, 4], axis = 1) ./ [1, 1e-200, 1]", [0, 5, 5]),
        ("norm([0, 3; 0, 4], axis = 0)", [0, 5]),
        (
            "(equal([{a = 1}, {a = nan}], [{a = 1}, {a = 0 / 0}]), equal([{a = 1}], [{b = 1}]))",
            [1, 0],
        ),
        ("quantile([1, 2, inf], [0.5, 0.75, 1])", [2, np.inf, np.inf]),
        ("corr([0.1, 0.1, 0.1], [1, 2, 4])", np.nan),
        ("(corr([1; 2; 3], [1, 3, 2]), corr([1, 2, 3], [1; 3; 2]))", [0.5, 0.5]),
        ("[sort([3; 1; 2]), argsort([3; 1; 2], true)]", [[1, 0], [2, 2], [3, 1]]),
        ("[sort([3; 1], axis = -1), argsort([3; 1], axis = 1)]", [[3, 0], [1, 0]]),
        ("inv([1e-20, 0; 0, 1])", [[1e20, 0], [0, 1]]),
        ("lag([1, 2], 5, fill = 7)", [7, 7]),
        ("one_hot([true, false], 2)", [[0, 1], [1, 0]]),
        ("(rows([1, 2, 3]), cols([1, 2, 3]), cols(eye(2)), sum(ones([2, 3], 2)))", [3, 1, 2, 12]),
        ("[grad(std, [1, 1]), grad(x => clip(x, 0, 1), 1)]", [0, 0, 1]),
        ("linspace(1, 0, 3)", [1, 0.5, 0]),
        ("grad(norm, [0, 0]) + grad(x => sum(abs(x)), [0, 0])", [0, 0]),
    ],
)
def test_edge_cases(evaluate, code, expected):
    assert_allclose(np.array(evaluate(code), float), np.array(expected, float), strict=True)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("mean([])", "`mean` needs at least 1 number"),
        ("max(zeros(0, 3), axis = 0)", "needs at least 1 number along axis 0"),
        ("std([1])", "at least 2 numbers"),
        ("sum([1, 2], axis = 1)", "there is no axis 1"),
        ("max([1], 2, axis = 0)", "not both"),
        ("max([1; 2], [1, 2])", "2 x 1 Matrix meets a Vector"),
        ("where([true, false], [1, 2, 3], 0)", "do not match"),
        ("clip(1, 2, 0)", "no greater than `high`"),
        ("reshape(1 to 6, 4, -1)", "has 6 elements"),
        ("reshape(1 to 6, -1, -1)", "is not a shape"),
        ("zeros(-1)", "0 or more"),
        ("zeros(ones(100))", "at most 16 axes"),
        ("rows(3)", "has no rows"),
        ("transpose(eye(2), [0, 0])", "each axis"),
        ("stack(([1], [1, 2]))", "part 1 is a Vector of 2"),
        ('vector((1, "2"))', 'item 1 is "2"'),
        ("one_hot([0, 3], 3)", "from 0 to 2, but was given 3"),
        ("windows(1 to 3, 3)", "needs 4 steps"),
        ("dot([1], [1, 2])", "of one length"),
        ("inv([1, 2, 3; 4, 5, 6; 7, 8, 9] / 10)", "has no inverse"),
        ("inv(zeros(2, 2))", "has no inverse"),
        ("svd([1, nan; 2, 3])", "row 0, column 1 is NaN"),
        ('grad(x => write_npy(x, "x.npy"), [1])', "not traced"),
        ("histogram([-1.7e308, 1.7e308])", "cannot count numbers beyond"),
        ("quantile([1], 50)", "from 0 to 1"),
        *(
            (code, "GB of memory")
            for code in (
                "zeros(1e6, 1e6)",
                "ones(0, 1e30)",
                "eye(1e7)",
                "linspace(0, 1, 1e13)",
                "one_hot(zeros(1e4), 1e10)",
                "windows(zeros(4e6), 2e6)",
                "corr(zeros(2, 2e6))",
                "where(zeros(2e4, 1, 1) > 0, zeros(1, 2e4, 1), zeros(1, 1, 2e4))",
            )
        ),
    ],
)
def test_bad_input(evaluate, code, message):
    with pytest.raises(DaError, match=message):
        evaluate(code)
