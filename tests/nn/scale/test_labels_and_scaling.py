import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dalang.base.random import Generator
from dalang.nn.inputs.codec import to_batch
from dalang.nn.inputs.samples import Samples
from dalang.nn.layers import Flatten
from dalang.nn.model import labels
from dalang.nn.model.model import build
from dalang.nn.model.network import chain
from dalang.nn.scale import measuring

LABELS = st.integers(-3, 8).map(float)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(LABELS, min_size=1, max_size=4), min_size=1, max_size=3))
def test_labels_come_back_and_never_move(rounds):
    classes = (None,) * 12
    for given_labels in map(np.array, rounds):
        before = classes
        classes, indices = labels.encode(classes, given_labels)
        assert labels.decode(classes, indices.astype(int)).tolist() == given_labels.tolist()
        assert all(old in (None, new) for old, new in zip(before, classes, strict=True))


def test_first_labels_are_indices_if_they_all_can_be_and_else_are_sorted():
    assert labels.encode((None,) * 3, np.array([2.0, 0]))[0] == (0, None, 2)
    assert labels.encode((None,) * 3, np.array([3.0, 1, 2]))[0] == (1, 2, 3)
    assert labels.encode((None, 1.0, None), np.array([7.0, 0]))[0] == (0, 1, 7)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.sampled_from([(50, 3), (20, 4, 2), (70_000, 5)]),
    st.sampled_from([0, -3, 1.7e9]),
    st.sampled_from([1e-3, 1, 1e20]),
)
def test_measuring_in_blocks_equals_numpy_on_the_chosen_rows(shape, offset, spread):
    data = offset + spread * np.random.default_rng(0).normal(size=shape)
    rows = np.flatnonzero(np.arange(len(data)) % 7)
    found = measuring.measure(data, rows, believed=False)
    chosen = data[rows].reshape(-1, shape[-1]) - offset
    np.testing.assert_allclose(found.mean - offset, chosen.mean(axis=0), atol=1e-3 * spread)
    np.testing.assert_allclose(found.std, chosen.std(axis=0), rtol=1e-5)


@pytest.mark.parametrize("shape", [(5, 3), (40_001,), (20_001, 3), (700, 20, 5), (2, 40_000)])
@pytest.mark.parametrize("order", "CF")
def test_narrowing_equals_numpy(shape, order):
    random = np.random.default_rng(0)
    data = np.asarray(random.normal(1e9, 1, shape), order=order)
    blank = build("sequential", chain([Flatten()]), Generator(0))
    for width in (1, *shape[1:][-1:]):
        origin = random.normal(1e9, 1, width)
        model, given = blank.with_scaling(0, origin, None, None), Samples((data,))
        expected = np.concatenate([data, data[:1]]) - origin
        (found,) = to_batch(model, given, len(data) + 1).inputs
        np.testing.assert_array_equal(found, expected.astype(np.float32), strict=True)
        rows = random.permutation(len(data))[1:]
        np.testing.assert_array_equal(to_batch(model, given, rows=rows).inputs[0], found[rows])
