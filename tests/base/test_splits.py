from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, train_test_split

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.splits import RowKeys, Splitter, rows_overlap
from dalang.base.splits.dealing import folds, hold_out

DATA = Path(__file__).parents[2] / "examples" / "data"
quick = settings(derandomize=True, deadline=None, max_examples=60)


def windows(series, length, stride=1):
    series = np.asarray(series, float).reshape(len(series), -1)
    return sliding_window_view(series, length, axis=0).transpose(0, 2, 1)[::stride]


def forward_folds(count, k):
    return Splitter(count, keys=RowKeys(time=np.arange(count))).folds(k, Generator(0))


def stacked(lengths, length=6, horizon=4, stride=1):
    """Windows of several series in which no value comes twice, and each row's series."""
    series = np.split(Generator(5).normal(sum(lengths)), np.cumsum(lengths)[:-1])
    spans = [windows(one, length + horizon, stride) for one in series]
    owner = np.repeat(np.arange(len(spans)), [*map(len, spans)])
    return np.vstack(spans)[:, :length], np.vstack(spans)[:, length:, 0], owner


def assert_tests_the_future(split, y, owner, time):
    train, held = split
    assert not np.intersect1d(y[train], y[held]).size
    assert set(owner[train]) == set(owner[held]) == set(owner)
    for one in set(owner):
        assert time[train[owner[train] == one]].max() < time[held[owner[held] == one]].min()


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


@pytest.mark.parametrize(("horizon", "stride"), [(1, 1), (4, 1), (5, 2), (12, 7)])
def test_each_stacked_series_gives_its_last_windows_and_shares_no_target(horizon, stride):
    X, y, owner = stacked([200, 330, 260], horizon=horizon, stride=stride)
    splitter, time = Splitter(len(X), [X], [y]), np.arange(len(X))
    split = splitter.hold_out(0.2, Generator(1))
    for each in (split, splitter.for_validation(0.1, shuffle=True), *splitter.folds(3, None)):
        assert_tests_the_future(each, y, owner, time)
    np.testing.assert_allclose(np.bincount(owner[split.held_out]), 0.2 * np.bincount(owner), atol=1)
    for row in np.setdiff1d(time, np.concatenate(split)):  # no more is lost than must be
        assert np.intersect1d(y[row], y[split.held_out]).size


def test_short_series_are_found_too():
    X, y, owner = stacked([10] * 30, horizon=1)
    splitter = Splitter(len(X), [X], [y])
    assert splitter.hold_out(0.25, Generator(1)).held_out.tolist() == list(range(3, 120, 4))
    for train, held in splitter.folds(5, Generator(1)):
        assert not set(owner[train]) & set(owner[held])


def test_a_few_missing_windows_do_not_end_a_series():
    X, y, _ = stacked([400], length=12)
    kept = Generator(2).uniform(len(X)) > 0.1
    X, y = X[kept], y[kept]
    split = Splitter(len(X), [X], [y]).hold_out(0.25, Generator(1))
    assert_tests_the_future(split, y, np.zeros(len(X)), np.arange(len(X)))


def test_time_and_group_put_shuffled_windows_back_in_order():
    X, y, owner = stacked([60, 90, 70])
    time = Generator(3).permutation(len(X))
    X, y, owner = X[time], y[time], owner[time]
    splitter = Splitter(len(X), [X], [y], keys=RowKeys(time, owner))
    for split in (splitter.hold_out(0.3, Generator(1)), *splitter.folds(2, Generator(1))):
        assert_tests_the_future(split, y, owner, time)


@quick
@given(st.lists(st.integers(0, 9), min_size=8, max_size=60).filter(lambda t: len(set(t)) > 3))
def test_rows_of_one_time_stay_together(times):
    time = np.array(times)
    splitter = Splitter(len(time), keys=RowKeys(time=time))
    split = splitter.hold_out(0.25, Generator(0))
    assert sorted(np.concatenate(split)) == list(range(len(time)))
    assert abs(len(split.held_out) - len(time) / 4) <= np.bincount(time).max()
    for train, held in (split, *splitter.folds(3, Generator(0))):
        assert time[train].max() < time[held].min()


def test_group_folds_are_as_even_as_those_of_scikit_learn():
    group = np.floor(30 * Generator(4).uniform(500) ** 2)
    ours = Splitter(500, keys=RowKeys(group=group)).folds(4, Generator(1))
    theirs = GroupKFold(4).split(group, groups=group)
    assert sorted(len(held) for _, held in ours) == sorted(len(held) for _, held in theirs)
    assert sorted(np.concatenate([held for _, held in ours])) == list(range(500))
    assert not any(set(group[train]) & set(group[held]) for train, held in ours)


@pytest.mark.parametrize("seed", range(4))
def test_whole_groups_are_dealt_by_class(seed):
    group = np.arange(200) % 40
    labels = np.select([group < 4, group == 4], ["rare", "lone"], "usual")
    splitter = Splitter(200, labels=labels, keys=RowKeys(group=group))
    train, held = splitter.hold_out(0.25, Generator(seed))
    assert (len(held), set(labels[held])) == (50, {"rare", "usual"})
    assert not set(group[train]) & set(group[held])
    assert [sum(labels[x] == "rare") for _, x in splitter.folds(4, Generator(seed))] == [5] * 4


def test_classes_that_take_turns_are_no_series():
    split = Splitter(60, [], [np.eye(3)[np.arange(60) % 3]]).hold_out(0.25, Generator(1))
    assert split.held_out.tolist() == hold_out(60, 0.25, Generator(1)).held_out.tolist()
