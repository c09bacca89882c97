"""Training data that need not fit in memory: a file, a Stream or a Function, a piece at a time."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from dalang.base.cluster import CLUSTER
from dalang.base.errors import DalangError
from dalang.base.wording import counted, note
from dalang.builtins.models import samples
from dalang.data import pieces
from dalang.data.csv.options import CsvOptions
from dalang.data.formats.arrays import npy_rows
from dalang.data.formats.recognising import NPY
from dalang.data.table.table import Table, is_text, missing
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Mismatch, accepts
from dalang.interp.values import generic
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Stream, Value
from dalang.nn.model.model import Model
from dalang.nn.train.shelving import Piece, within
from dalang.tasks import tables
from dalang.tasks.tables import survey

Placed = Iterator[tuple[str, Any]]
"""Each item with the words for where it lies."""


def is_source(X: Value) -> bool:
    return isinstance(X, str | Stream | FunctionType)


def refuse_per_row(**given: Value) -> None:
    for name in (name for name, value in given.items() if value is not None):
        raise DalangError(
            f"`{name}` needs the rows in memory, and these come from a file or in batches",
            "read the rows first"
            if name == "sample_weight"
            else "set the rows to hold out aside yourself, and give them as `validation`",
        )


def tables_of(source: Any) -> Table | Placed:
    """The pieces; or the whole Table, if a file is one piece."""

    def checked(place: str, item: object) -> tuple[str, Table]:
        if not isinstance(item, Table):
            found = "arrays" if isinstance(item, np.ndarray) else describe(item)
            raise DalangError(f"fit_table learns from Tables, but {place or source} gives {found}")
        return place, item

    only, items = _only(source, itertools.starmap(checked, _items(source)))
    return items if only is None else only


class Pieces:
    """What a model is to `fit`. `only` has all its arrays, if a file is one piece."""

    def __init__(self, model: Model, X: Any, Y: Value) -> None:
        self._model, self._Y, self._names = model, Y, list[str]()
        source = _path(X) if isinstance(X, str) else X
        is_npy = isinstance(source, Path) and pieces.format_at(source) is NPY
        only, items = _only(source, self._of_npy(source) if is_npy else _items(source))
        # Taken now, the first batch shows the order of the columns before any `validation` does.
        first = [*itertools.islice(items, 1)]
        self._names = [*first[0][1].columns] if first and isinstance(first[0][1], Table) else []
        self._items = itertools.chain(first, items)
        self.only = None if only is None else self.arrays(only)

    def __iter__(self) -> Iterator[Piece]:
        target, gaps = tables.target_of(self._model), 0
        for place, item in self._items:
            if target is not None and isinstance(item, Table) and self._Y in (None, target):
                yield from survey.encoded(self._model, place, item)
                gaps += int(missing(item.column(target)).sum()) if item.height else 0
                continue
            with within(place):
                X, Y = self.arrays(item)
            if not isinstance(X, np.ndarray) or X.shape[:1] != (0,):
                yield Piece(place, X, Y)
        survey.note_gaps(gaps, str(target), note)

    def arrays(self, item: Any) -> tuple[Any, Any]:
        model, Y = self._model, self._Y
        if isinstance(item, Table) and model.encoding is None:
            return self._of_table(item)
        if type(item) is tuple:  # from .npy files, and no script has seen them
            return item
        if Y is not None and not (isinstance(Y, str) and tables.target_of(model) == Y):
            raise DalangError("these batches must bring their own targets", "leave out Y")
        is_pair = isinstance(item, List) and len(item) == 2
        return samples.pair(model, *(item if is_pair else (item, None)))

    def _of_table(self, table: Table) -> tuple[Any, Any]:
        Y: Any = self._Y
        names: Any = [Y] if isinstance(Y, str) else Y if isinstance(Y, List) else []
        if not all(isinstance(name, str) for name in names) or not (
            names or (Y is None and self._model.network.rebuilds)
        ):
            raise DalangError(
                f"Y must name the column of the targets, but it is {describe(Y)}",
                'as in fit(model, "rows.csv", "label")',
            )
        survey.require_columns(table, self._names)
        X = table.select(self._names).drop(names).to_matrix()
        if len(names) != 1:
            return X, table.select(names).to_matrix() if names else X
        if (gaps := missing(y := table.column(names[0]))).any():
            raise DalangError(
                f"the target `{names[0]}` is missing at row {gaps.argmax()}",
                "map(read_chunks(path), drop_missing) drops such rows",
            )
        return X, y.astype(str) if is_text(y) else y

    def _of_npy(self, path: Path) -> Placed:
        model, Y, (shape, read) = self._model, self._Y, npy_rows(path)
        if model.encoding is not None:
            raise DalangError(f"a model from fit_table takes Tables, but {path} holds an array")
        if Y is None and not model.network.rebuilds:
            raise DalangError(
                "this model needs targets as well as samples",
                "give them after the samples, as an array or as the path of a .npy file",
            )
        targets: Any = None
        if isinstance(Y, str):
            (count, *_), targets = npy_rows(_path(Y))
        elif Y is not None:
            y = samples.array(Y, "Y")
            count, targets = len(y) if y.ndim else 1, lambda start, stop: y[start:stop]
        if targets and count != shape[0]:
            raise DalangError(f"{path} has {counted(shape[0], 'row')}, but Y has {count}")
        for start, X in pieces.spans(shape, read, _share()):
            yield _place(path, start), (X, targets(start, start + len(X)) if targets else X)


def _path(text: str) -> Path:
    try:
        path: Path = accepts(Path).convert(text)
    except Mismatch:
        raise DalangError(f"{describe(text)} is no path") from None
    return path


def _share() -> pieces.Share:
    return pieces.Share(CLUSTER.index, CLUSTER.size)


def _place(path: Path, start: int) -> str:
    return f"the rows of {path} from {start} on" * bool(start)


def _items(source: Any) -> Placed:
    """This process's share."""
    context().require_files()  # batches too are kept on disk
    if isinstance(source, Path):
        found = pieces.pieces(source, CsvOptions(), _share())
        return ((_place(source, start), piece) for start, piece in found)
    numbers = itertools.count(CLUSTER.index, CLUSTER.size)
    if isinstance(source, FunctionType) and source.signature().parameters:  # type: ignore[attr-defined]
        batches: Any = itertools.takewhile(
            lambda x: x is not None, map(source, map(float, numbers))
        )
    else:  # a host's generator is a function that gives a Stream
        stream = source if isinstance(source, Stream) else source()
        if not isinstance(stream, Stream):
            raise DalangError(
                f"a Function with no argument must give a Stream, not {describe(stream)}",
                "write i => …, which gives batch i, and none after the last",
            )
        batches = itertools.islice(generic.iterate(stream), CLUSTER.index, None, CLUSTER.size)
    places = (f"batch {number}" for number in itertools.count(CLUSTER.index, CLUSTER.size))
    return zip(places, batches, strict=False)


def _only(source: object, items: Placed) -> tuple[Any, Placed]:
    """A file's one piece, if it has no more, and the same items. Such a file stays in memory."""
    if not isinstance(source, Path) or CLUSTER.size > 1:
        return None, items
    first = [*itertools.islice(items, 2)]
    return first[0][1] if len(first) == 1 else None, itertools.chain(first, items)
