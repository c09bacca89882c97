"""Setting rows aside for a test."""

from typing import Annotated, Any

import numpy as np

from dalang.base import splits
from dalang.base.errors import DalangError
from dalang.base.wording import counted
from dalang.data.table import Table, is_text
from dalang.interp import generic, indexing, printing
from dalang.interp.arrays import Array
from dalang.interp.context import context
from dalang.interp.parameters import Check
from dalang.interp.registry import builtin
from dalang.interp.values import List, Record, Value

CHAPTER = "Tables and files"

TestShare = Annotated[float, Check("a share above 0 and below 1", lambda x: 0 < x < 1)]


@builtin
def train_test_split(
    X: Value,
    y: Value,
    test_size: TestShare = 0.25,
    shuffle: bool = True,
    stratify: bool = False,
    seed: int | None = None,
) -> dict[str, Value]:
    """Set some rows aside, to test a model on data that it has not seen.

    Args:
        X: The samples: an array, a Table, a List, or a Record of these.
        y: The targets, one for each sample, in any of the same forms.
        test_size: The share of the rows to set aside, rounded up to a whole row.
        shuffle: Whether to choose the rows at random. If false, the last rows are set aside.
        stratify: Whether each class in `y` should have the same share in both parts.
        seed: Makes the choice repeatable.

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

    How it works:
        If each row of X is the row before it moved along a series, as `windows` makes them, a
        random choice would put nearly the same rows in both parts. The last rows are then set
        aside, whatever `shuffle` and `stratify` say, so that the test lies in the future.

    See also:
        windows, to_matrix
    """
    inputs = _sample_sets("X", X)
    counts = {name: _count(name, part) for name, part in (inputs | _sample_sets("y", y)).items()}
    (first, count), *others = counts.items()
    for name, other in others:
        if other != count:
            raise DalangError(f"{first} has {counted(count, 'row')}, but {name} has {other}")
    generator = context().generator(seed) if shuffle else None
    if any(map(_overlaps, inputs.values())):
        split = splits.hold_out(count, test_size)
    else:
        split = splits.hold_out(count, test_size, generator, _classes(y) if stratify else None)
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


def _overlaps(samples: Value) -> bool:
    if isinstance(samples, Table):
        texts = [name for name, column in samples.columns.items() if is_text(column)]
        return splits.rows_overlap(samples.drop(texts).to_matrix())
    return isinstance(samples, Array) and splits.rows_overlap(samples.data)


def _classes(y: Value) -> Any:
    """One label a row, in a form that sorts."""
    if isinstance(y, Record):
        raise DalangError("`stratify` needs one label for each row, but y is a Record")
    if isinstance(y, Array):
        flat = y.data.reshape(len(y.data), -1)
        return flat[:, 0] if flat.shape[1] == 1 else np.unique(flat, axis=0, return_inverse=True)[1]
    labels = list(generic.iterate(y))
    # As keys, 1 and true would be one label.
    are_texts = {str, type(None)}.issuperset(map(type, labels))
    keys = labels if are_texts else [*map(printing.show_quoted, labels)]
    ordered = sorted(set(keys), key=printing.show_quoted if are_texts else None)
    ranks = {key: rank for rank, key in enumerate(ordered)}
    return np.fromiter(map(ranks.__getitem__, keys), np.intp, len(keys))


def _take(samples: Value, rows: Array) -> Value:
    if isinstance(samples, Record):
        return Record({name: _take(item, rows) for name, item in samples.items()})
    return indexing.get_index(samples, rows)
