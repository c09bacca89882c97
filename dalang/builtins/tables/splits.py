"""Setting rows aside for a test."""

import math
from typing import Annotated, Any

import numpy as np

from dalang.base import splits
from dalang.base.errors import DalangError
from dalang.base.wording import counted, note
from dalang.builtins.tables.row_keys import RowKey, row_keys
from dalang.data.table.table import Table, is_text
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin
from dalang.interp.runtime import indexing
from dalang.interp.runtime.literals import collected
from dalang.interp.values import generic, printing
from dalang.interp.values.arrays import Array, unwrap
from dalang.interp.values.types import List, Record, Value

CHAPTER = "Tables and files"

_FEW_LABELS = 20  # more whole numbers than this are labels only if each repeats

TestShare = Annotated[float, Check("a share above 0 and below 1", lambda x: 0 < x < 1)]


@builtin
def train_test_split(
    X: Annotated[Value, Table],
    y: Value,
    test_size: TestShare = 0.25,
    shuffle: bool | None = None,
    stratify: bool = False,
    seed: int | None = None,
    time: RowKey = None,
    group: RowKey = None,
) -> dict[str, Value]:
    """Set some rows aside, to test a model on data that it has not seen.

    Args:
        X: The samples: an array, a Table, a List, or a Record of these.
        y: The targets, one for each sample, in any of the same forms.
        test_size: The share of the rows to set aside, rounded up to a whole row.
        shuffle: Whether to choose the rows at random. If false, the last rows are set aside.
            Left out, they are random, unless they are overlapping windows.
        stratify: Whether each class in `y` should have the same share in both parts.
        seed: Makes the choice repeatable.
        time: Each row's time, or the name of its column in X. The latest rows are set aside, and
            rows of one time stay together. Text must be dates such as 2024-12-31.
        group: Each row's group, such as a patient, or the name of its column. Whole groups are set
            aside, as near to `test_size` as they come. With `time`, each gives its latest rows.

    Returns:
        A Record `{X_train, X_test, y_train, y_test}`.

    Examples:
        parts = train_test_split([1; 2; 3; 4], [10, 20, 30, 40], shuffle = false)
        print(parts)

        iris = read_csv("iris.csv")
        X = iris.drop("species").to_matrix()
        parts = train_test_split(X, iris.species, test_size = 0.2, stratify = true, seed = 1)
        print(shape(parts.X_train), shape(parts.X_test))
        print("setosa in the test part:", sum(parts.y_test == "setosa"))

        # Windows of a series overlap, so the latest are the test.
        w = windows(1 to 15, 3)
        print(train_test_split(w.X, w.y).y_test)

        # New patients, and then each patient's latest visit.
        visits = table({patient = [1, 1, 2, 2, 3, 3, 4, 4], day = [1, 5, 2, 3, 9, 4, 6, 8]})
        print(train_test_split(visits, visits.day, group = "patient", seed = 1).X_test.patient)
        print(train_test_split(visits, visits.day, 0.5, time = "day", group = "patient").y_test)

    How it works:
        If each row of X is the row before it moved along a series, as `windows` makes them, a
        random choice would put nearly the same rows in both parts. Each series then gives its last
        rows, so that the test lies in the future. A series ends where the rows stop overlapping.
        `time`, `group`, `shuffle` and `stratify = true` each go before this.

        Unless the rows are random, a training row whose target shares a step with a test row's is
        in neither part. A note names any class that has no training row.

    Keywords:
        split data, holdout, test set, stratified split

    See also:
        windows, to_matrix
    """
    inputs = _sample_sets("X", X)
    counts = {name: _count(name, part) for name, part in (inputs | _sample_sets("y", y)).items()}
    (first, count), *others = counts.items()
    for name, other in others:
        if other != count:
            raise DalangError(f"{first} has {counted(count, 'row')}, but {name} has {other}")
    if stratify and time is not None:
        raise DalangError(
            "`time` holds out the latest rows, so they cannot be chosen by class",
            "leave out `stratify`; group = y takes the latest rows of each class",
        )
    splitter = splits.Splitter(
        count,
        _arrays(X),
        _arrays(y),
        _classes(y) if stratify else None,
        row_keys(X, time, group),
        shuffle is not False if stratify else shuffle,
    )
    split = splitter.hold_out(test_size, None if shuffle is False else context().generator(seed))
    for labels in _sample_sets("y", y).values():
        splits.note_untrained(_untrained(labels, split), note)
    return {
        f"{name}_{part}": _take(value, Array(rows.astype(float)))
        for name, value in (("X", X), ("y", y))
        for part, rows in zip(("train", "test"), split, strict=True)
    }


def _sample_sets(name: str, value: Value) -> dict[str, Value]:
    if isinstance(value, Record) and value:
        return {f"{name}.{field}": item for field, item in value.items()}
    return {name: value}


def _count(name: str, value: Value) -> int:
    if not isinstance(value, Array | Table | List) or not generic.shape(value):
        raise DalangError(
            f"{name} must be an array, a Table or a List, but it is {printing.describe(value)}"
        )
    return generic.shape(value)[0]


def _arrays(samples: Value) -> list[Any]:
    """The numbers in which the windows of a series would show."""
    if isinstance(samples, Record):
        return [array for part in samples.values() for array in _arrays(part)]
    if isinstance(samples, Table):
        texts = [name for name, column in samples.columns.items() if is_text(column)]
        return [samples.drop(texts).to_matrix()]
    return [samples.data] if isinstance(samples, Array) else []


def _untrained(y: Value, split: splits.Split) -> list[str]:
    """The labels that only the test has. Names that never repeat, and quantities, are no labels."""
    if isinstance(y, Table) and len(y.columns) == 1:
        y = generic.get_field(y, *y.columns)
    if isinstance(y, List) and {str, type(None)}.issuperset(map(type, y)):
        absent = (names := set(y)) - {None, *map(y.__getitem__, split.train.tolist())}
        return (
            list(map(printing.show_quoted, sorted(absent, key=str))) if len(names) < len(y) else []
        )
    labels = unwrap(collected(y) if isinstance(y, List) else y)
    if type(labels) is not np.ndarray or labels.size != len(labels) or (labels % 1 > 0).any():
        return []
    known = ~np.isnan(labels := labels.ravel())
    values, totals = np.unique(labels[known], return_counts=True)
    if 2 * len(values) > len(labels) or (len(values) > _FEW_LABELS and totals.min() < 2):
        return []
    return list(map(printing.show_quoted, np.setdiff1d(values, labels[split.train]).tolist()))


def _classes(y: Value) -> Any:
    """One label a row, in a form that sorts."""
    if isinstance(y, Record):
        raise DalangError("`stratify` needs one label for each row, but y is a Record")
    if isinstance(y, Array):
        flat = y.data.reshape(len(y.data), math.prod(y.data.shape[1:]))
        return flat[:, 0] if flat.shape[1] == 1 else np.unique(flat, axis=0, return_inverse=True)[1]
    keys = list(map(printing.show_quoted, generic.iterate(y)))  # as keys, 1 and true would be one
    return np.unique(np.array(keys, object), return_inverse=True)[1]


def _take(samples: Value, rows: Array) -> Value:
    if isinstance(samples, Record):
        return Record({name: _take(item, rows) for name, item in samples.items()})
    return indexing.get_index(samples, rows)
