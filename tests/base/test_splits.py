from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.model_selection import TimeSeriesSplit, train_test_split

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.splits import folds, forward_folds, hold_out, rows_overlap

DATA = Path(__file__).parents[2] / "examples" / "data"
quick = settings(derandomize=True, deadline=None, max_examples=60)


def windows(series, length, stride=1):
    series = np.asarray(series, float).reshape(len(series), -1)
    return sliding_window_view(series, length, axis=0).transpose(0, 2, 1)[::stride]


@pytest.mark.parametrize(("count", "share"), [(10, 0.25), (150, 0.2), (1797, 0.25), (2, 0.5)])
def test_sizes_are_those_of_scikit_learn(count, share):
    train, held = hold_out(count, share, Generator(1))
    assert len(held) == len(train_test_split(np.arange(count), test_size=share)[1])
    assert sorted([*train, *held]) == list(range(count))


def test_without_a_generator_the_last_rows_are_held_out():
    assert hold_out(100, 0.07).held_out.tolist() == list(range(93, 100))


@quick
@given(st.lists(st.integers(2, 40), min_size=1, max_size=6), st.integers(0, 99))
def test_every_class_is_in_both_parts(totals, seed):
    labels = np.repeat(np.arange(len(totals)), totals)
    size = max(len(totals), len(labels) // 4)
    train, held = hold_out(len(labels), size / len(labels), Generator(seed), labels)
    assert len(held) == size
    assert sorted([*train, *held]) == list(range(len(labels)))
    assert set(labels[train]) == set(labels[held]) == set(labels)


def test_classes_give_their_share_and_a_lone_row_is_trained_on():
    labels = np.array(["a"] * 80 + ["b"] * 20 + ["c"])
    held = labels[hold_out(101, 0.19, Generator(3), labels).held_out].tolist()
    assert [held.count(label) for label in "abc"] == [16, 4, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hold_out(1, 0.25), "leaves one of the parts empty"),
        (lambda: hold_out(4, 0.5, labels=np.arange(4)), "all 4 different labels"),
        (lambda: folds(3, 5), "5 folds need at least 5 rows"),
        (lambda: forward_folds(9, 1), "at least 2 folds"),
    ],
)
def test_impossible_splits_are_refused(call, message):
    with pytest.raises(DalangError, match=message):
        call()


@pytest.mark.parametrize("stratify", [False, True])
def test_folds_hold_out_each_row_once(stratify):
    labels = np.repeat([0, 1, 2], [50, 25, 8])
    splits = folds(83, 5, Generator(2), labels if stratify else None)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(83))
    for train, held in splits:
        assert sorted([*train, *held]) == list(range(83))
        assert len(held) in (16, 17)
        assert not stratify or np.bincount(labels[held])[:2].tolist() == [10, 5]


def test_forward_folds_agree_with_scikit_learn():
    expected = TimeSeriesSplit(4).split(np.arange(53))
    for ours, theirs in zip(forward_folds(53, 4), expected, strict=True):
        assert [part.tolist() for part in ours] == [part.tolist() for part in theirs]


@quick
@given(st.integers(2, 12), st.integers(1, 13), st.integers(1, 3), st.booleans())
def test_windows_overlap_when_the_stride_is_shorter(length, stride, channels, flat):
    X = windows(Generator(0).normal(400, channels), length, stride)
    assert rows_overlap(X.reshape(len(X), -1) if flat else X) == (stride < length)


def test_awkward_series_still_overlap():
    noise = Generator(0).normal(5000)
    assert rows_overlap(windows(noise > 3, 8))
    assert rows_overlap(windows(np.where(noise > 1, np.nan, noise), 8))
    assert rows_overlap(windows(noise, 4)[:, ::-1, 0])  # columns of lags
    assert rows_overlap(np.vstack([windows(part, 8) for part in np.split(noise, 10)]))


@pytest.mark.parametrize(
    "X",
    [
        np.zeros((50, 4)),
        np.tile([1.0, 2, 1, 2], (50, 1)),
        np.repeat([[0.0, 0], [1, 1], [2, 2]], 30, axis=0),
        np.repeat(np.eye(3), [60, 30, 2], axis=0),
        np.pad(Generator(0).normal(50, 4), ((0, 0), (3, 3))),
        Generator(0).uniform(200, 3000) < 0.002,
        np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]),
        np.arange(9.0),
    ],
)
def test_constant_repeated_and_sparse_rows_do_not_overlap(X):
    assert not rows_overlap(X)


@pytest.mark.parametrize(("name", "width"), [("digits", 64), ("iris", 4), ("phishing", 9)])
def test_real_tables_do_not_overlap(name, width):
    X = np.loadtxt(DATA / f"{name}.csv", delimiter=",", skiprows=1, usecols=range(width))
    assert not rows_overlap(X)
