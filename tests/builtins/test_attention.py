"""`attention` on plain and traced arrays, beside PyTorch's."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import dalang

pytestmark = pytest.mark.usefixtures("quick_compilation")


def problem(seed, leading, queries, keys):
    random = np.random.default_rng(seed)
    shapes = {"Q": (queries, 3), "K": (keys, 3), "V": (keys, 2)}
    arrays = {name: random.normal(size=(*leading, *shape)) for name, shape in shapes.items()}
    return {**arrays, "mask": random.random((*leading, queries, keys)) < 0.6}


def in_torch(Q, K, V, mask, causal):
    tensors = [torch.tensor(x, requires_grad=True) for x in (Q, K, V)]
    allowed = torch.tensor(mask).tril() if causal else torch.tensor(mask)
    output = torch.nn.functional.scaled_dot_product_attention(*tensors, attn_mask=allowed)
    (output**2).sum().backward()
    return output.detach().numpy(), [x.grad.numpy() for x in tensors]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.integers(0, 1000),
    st.lists(st.integers(1, 3), max_size=2),
    st.integers(1, 4),
    st.integers(1, 4),
    st.booleans(),
)
def test_the_output_is_pytorchs(evaluate, seed, leading, queries, keys, causal):
    arrays = problem(seed, leading, queries, keys)
    found = evaluate("attention(Q, K, V, mask, causal)", causal=causal, **arrays)
    assert np.allclose(found["output"], in_torch(**arrays, causal=causal)[0])
    allowed = np.tril(arrays["mask"]) if causal else arrays["mask"]
    assert not found["weights"][~allowed].any()
    assert np.allclose(found["weights"].sum(axis=-1), allowed.any(axis=-1))


@pytest.mark.parametrize("causal", [False, True])
def test_gradients_are_pytorchs_even_for_a_wholly_masked_row(evaluate, causal):
    arrays = problem(0, (2,), 4, 5)
    arrays["mask"][0, 1] = False
    code = "grad(p => sum(attention(p[0], p[1], p[2], mask, causal).output .^ 2), (Q, K, V))"
    found = evaluate(code, causal=causal, **arrays)
    for slope, expected in zip(found, in_torch(**arrays, causal=causal)[1], strict=True):
        assert np.allclose(slope, expected, atol=1e-5)
    assert not found[0][0, 1].any()


def test_only_some_arguments_need_be_traced(evaluate):
    code = "gradient_check(v => sum(attention([1, 2], eye(2), v, [1, 0]).output .^ 2), eye(2)).ok"
    assert evaluate(code)


def test_huge_scores_stay_finite(evaluate):
    found = evaluate("attention([1e6], [1e6; -1e6; 2e6], [1; 2; 3], mask = [true, true, false])")
    assert found["weights"].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ones(2, 3), ones(4, 2), ones(4, 1)", "a query has 3 elements, but a key has 2"),
        ("ones(2, 3), ones(4, 3), ones(5, 1)", "`K` has 4 rows, but `V` has 5"),
        ("ones(2, 3), ones(4, 3), ones(4)", "`V` needs a row for each key"),
        ("ones(2, 3), ones(0, 3), ones(0, 1)", "`K` needs a row for each key"),
        ("ones(2, 2, 3), ones(4, 3), ones(4, 1)", "2 x 2 x 3, 4 x 3 and 4 x 1"),
        ("eye(2), eye(2), eye(2), ones(3)", "size 2 x 2, but `mask` has size 3"),
        ("ones(2, 2, 2), ones(2, 2, 2), ones(2, 2, 2), eye(2)", "`mask` has size 2 x 2"),
        ("eye(2), eye(2), eye(2), [0, -inf]", "only true and false"),
        ("ones(1e6, 1), ones(1e6, 1), ones(1e6, 1)", "attention over 1000000 steps needs"),
    ],
)
def test_bad_arguments(evaluate, arguments, message):
    with pytest.raises(dalang.DaError, match=message):
        evaluate(f"attention({arguments})")
