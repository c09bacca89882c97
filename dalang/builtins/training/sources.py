"""Training data that need not fit in memory: a file, a Stream or a Function, a piece at a time."""

import itertools
import os
from collections.abc import Callable, Iterator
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
from dalang.data.formats.arrays import Reader, npy_rows
from dalang.data.formats.recognising import NPY
from dalang.data.table.table import Table, is_text, missing
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Mismatch, accepts
from dalang.interp.values import generic
from dalang.interp.values.arrays import Array
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Record, Stream, Value, to_value
from dalang.nn.model.components import is_pca
from dalang.nn.model.model import Model
from dalang.nn.train.shelving import Piece, within
from dalang.tasks import images, tables
from dalang.tasks.tables import survey

Placed = Iterator[tuple[str, Any]]
"""Each item with the words for where it lies."""


def is_source(model: Model, X: Value) -> bool:
    if isinstance(X, str) and images.picture_layer_of(model):  # it takes pictures and folders too
        return os.path.isfile(path := _path(X)) and _is_npy(path)  # noqa: PTH113 (any name's length)
    return isinstance(X, str | Stream | FunctionType) or _is_mapped(X)


def read_if_needed(model: Model, X: Value, *per_row: Value) -> Value:
    """A host's memory-mapped array is read whole if it is one piece, or all its rows are needed."""
    given: Any = X
    if not _is_mapped(X):
        return X
    needed = model.encoding is not None or is_pca(model) or any(x is not None for x in per_row)
    return to_value(given.data) if needed or given.data.size <= pieces.CELLS else X


def _is_mapped(X: Value) -> bool:
    return type(X) is Array and type(X.data) is np.memmap


def _is_npy(source: object) -> bool:
    return isinstance(source, Path) and pieces.format_at(source) is NPY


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
        if _is_mapped(X):
            items = self._of_rows("the array", X.data.shape, lambda *at: X.data[slice(*at)])
        elif _is_npy(source):
            items = self._of_rows(str(source), *npy_rows(source))
        else:
            items = _items(source)
        only, items = _only(source, items)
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
            is_picture = images.picture_layer_of(model)
            return (samples.inputs(model, to_value(item[0])), item[1]) if is_picture else item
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
        if names and set(names) == set(self._model.network.output_names):
            return X, samples.targets(
                self._model, Record({x: to_value(table.column(x)) for x in names})
            )
        if len(names) != 1:
            return X, table.select(names).to_matrix() if names else X
        if (gaps := missing(y := table.column(names[0]))).any():
            raise DalangError(
                f"the target `{names[0]}` is missing at row {gaps.argmax()}",
                "map(read_chunks(path), drop_missing) drops such rows",
            )
        return X, y.astype(str) if is_text(y) else y

    def _of_rows(self, title: str, shape: tuple[int, ...], read: Reader) -> Placed:
        model, Y = self._model, self._Y
        if model.encoding is not None:
            raise DalangError(f"a model from fit_table takes Tables, but {title} holds an array")
        if Y is None and not model.network.rebuilds:
            raise DalangError(
                "this model needs targets as well as samples",
                "give them after the samples, as an array or as the path of a .npy file",
            )
        each = Y if isinstance(Y, Record) else {} if Y is None else {"": Y}
        readers = {name: self._target(name, y, title, shape[0]) for name, y in each.items()}
        for start, X in pieces.spans(shape, read, _share()):
            own = {name: reader(start, start + len(X)) for name, reader in readers.items()}
            yield _place(title, start), (X, own.get("", own or X))

    def _target(self, name: str, Y: Value, title: str, rows: int) -> Callable[[int, int], Any]:
        """It gives the rows of Y, or of its field with this name, from a start up to a stop."""
        if isinstance(Y, str):
            (count, *_), read = npy_rows(_path(Y))
        else:
            y = (
                samples.targets(self._model, Record({name: Y}))[name]
                if name
                else samples.array(Y, "Y")
            )
            if y is None:
                return lambda *span: None
            count, read = len(y) if isinstance(y, list) or y.ndim else 1, lambda *at: y[slice(*at)]
        if count != rows:
            field = f".{name}" * bool(name)
            raise DalangError(f"{title} has {counted(rows, 'row')}, but Y{field} has {count}")
        return read


def _path(text: str) -> Path:
    try:
        path: Path = accepts(Path).convert(text)
    except Mismatch:
        raise DalangError(f"{describe(text)} is no path") from None
    return path


def _share() -> pieces.Share:
    return pieces.Share(CLUSTER.index, CLUSTER.size)


def _place(path: Path | str, start: int) -> str:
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
