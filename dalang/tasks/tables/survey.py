"""What a table that comes in pieces holds, in little memory.

Each column is summed up as a random sample of its cells, plus those that a sample may miss: a gap,
its extremes and its rare categories. The encoders are learned from that, as from any Table.
"""

import io
import math
import pickle
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.cluster import CLUSTER
from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.scratch import Scratch
from dalang.base.splits import RowKeys, rows_overlap
from dalang.base.wording import counted
from dalang.data import pieces
from dalang.data.lazy_polars import pl
from dalang.data.table.frames import from_polars, to_polars
from dalang.data.table.table import Column, Table, is_text, missing, of_one_type, stray_cell
from dalang.nn.inputs.samples import Note
from dalang.nn.model.model import Model
from dalang.nn.train.shelving import Piece, dealt, within
from dalang.tasks import encoding, tables
from dalang.tasks.tables.features import LEAST_ROWS, check_cells

SHARE = 0.05
"""Of the rows, that is held out unless the user says."""

SAMPLED_ROWS = 100_000
_BRIEF_ROWS = 10_000  # few enough to encode at once
_COUNTED = 20_000  # different cells of a column


class Survey:
    """It keeps the pieces on disk, and holds a `share` of their rows out of what it sums up."""

    def __init__(
        self,
        given: Iterable[tuple[str, Table]],
        target: str,
        categorical: Collection[str],
        share: float,
        shuffle: bool,
        note: Note,
    ) -> None:
        self._target, self._share, self._in_order = target, share, not shuffle
        self._scratch, self._spans, self._count = Scratch(), list[tuple[int, int]](), 0
        first, gaps = self._keep(given)
        named = {*categorical, *first.categorical}
        columns = {name: _Cells(name, name in named) for name in first.columns if name != target}
        labels, self.trained = _Cells(target, True), 0
        chance = min(SAMPLED_ROWS, 2 * pieces.CELLS / len(first.columns)) / self._count
        for number, (_, table, known, held) in enumerate(self._dealt()):
            drawn = Generator(~number).uniform(table.height) < chance / CLUSTER.size
            labels.add(table.columns[target], known, drawn)
            for name, cells in columns.items():
                cells.add(table.columns[name], known & ~held, drawn)
            self.trained += int((known & ~held).sum())
        self.trained, gaps = _summed(self.trained), _summed(gaps)
        if not self.trained:
            raise DalangError(f"holding out {share:g} of the rows leaves none to train on")
        self.labels = _joined([labels], SAMPLED_ROWS, ())
        """The target's column, with every class."""
        every = [*columns.values(), labels]
        self.digest, self.brief = (_joined(every, n, named) for n in (SAMPLED_ROWS, _BRIEF_ROWS))
        try:
            check_cells(self.digest, named)
        except DalangError:
            for place, table, *_ in self._dealt():  # for the cell's true row
                with within(place):
                    check_cells(table, named)
            raise
        note_gaps(gaps, target, note)

    def pieces(self, model: Model) -> Iterator[Piece]:
        for place, table, _, held in self._dealt():
            yield from encoded(model, place, table, held)

    def _keep(self, given: Iterable[tuple[str, Table]]) -> tuple[Table, int]:
        """Gives the first piece's columns, and how many rows lack a target."""
        first, gaps = None, 0
        for place, table in given:
            if first is None:
                first = table.take(slice(0))
                numbers = tables.splitter(table, self._target, RowKeys(), False).inputs[0]
                self._in_order |= rows_overlap(numbers)
            with within(place):
                require_columns(table, first.columns)
                lacking = int(missing(table.column(self._target)).sum())
            self._count, gaps = self._count + table.height - lacking, gaps + lacking
            start = self._scratch.size
            self._scratch.append(pickle.dumps((place, table), 5))
            self._spans.append((start, self._scratch.size))
        if first is None or not self._count:
            raise DalangError(f"no row has a value for the target `{self._target}`")
        return first, gaps

    def _dealt(self) -> Iterator[tuple[str, Table, NDArray[np.bool_], NDArray[np.bool_]]]:
        """Each piece with its place, the rows that have a target, and those that are held out."""
        done = 0
        for number, (start, stop) in enumerate(self._spans):
            self._scratch.read([(start, stop)], room := bytearray(stop - start))
            place, table = pickle.loads(room)  # it was written here, to a file with no name
            y = table.columns[self._target]
            held, count = np.zeros(table.height, bool), int((known := ~missing(y)).sum())
            if self._in_order:
                held[known] = done + np.arange(count) >= self._count * (1 - self._share)
            elif self._share:
                strata = y[known].astype(str) if is_text(y) else y[known]
                held[known] = dealt(count, strata, self._share, number)
            done += count
            yield place, table, known, held


def encoded(
    model: Model, place: str, table: Table, held: NDArray[np.bool_] | None = None
) -> Iterator[Piece]:
    """The rows that have a target. Encoded, they may be far wider, so they come in parts."""
    step = math.ceil(pieces.CELLS / len(encoding.sources(tables.features_of(model))))
    for start in range(0, table.height, step):
        part = table.take(slice(start, start + step))
        with within(place), within(f"the rows from {start} on" * bool(start)):
            if (known := ~missing(part.column(str(tables.target_of(model))))).any():
                own = None if held is None else held[start : start + step][known]
                yield Piece(place, *tables.pair(model, part), own)


def require_columns(table: Table, names: Collection[str]) -> None:
    if odd := sorted(set(names) ^ set(table.columns)):
        raise DalangError(
            f"the column `{odd[0]}` is {'missing' if odd[0] in names else 'new'}",
            "give every batch the same columns",
        )


def note_gaps(count: int, target: str, note: Note) -> None:
    if count:
        note(f"left out {counted(count, 'row')} with no `{target}`")


def _summed(count: int) -> int:
    return sum(map(int.from_bytes, CLUSTER.everyones(count.to_bytes(8))))


class _Cells:
    """One column's sample, and its commonest cells or else its extremes."""

    def __init__(self, name: str, is_counted: bool) -> None:
        self.name, self._is_counted = name, is_counted
        self._sample: list[Column] = []
        self._counts, self._musts = Counter[Any](), set[Any]()
        self._kind: Column = np.zeros(0, bool)

    def add(self, column: Column, used: NDArray[np.bool_], drawn: NDArray[np.bool_]) -> None:
        filled = column[used & ~(gaps := missing(column))]
        self._kind = np.concatenate(self._alike([self._kind, filled[:1]]))[:1]
        self._sample.append(column[used & drawn])
        self._musts.update([None] * bool(gaps[used].any()))
        if is_text(column) and (stray := stray_cell(column)) and len(self._musts) < 2:
            self._musts.add(stray[1])
        if is_text(column) or self._is_counted:
            self._counts.update(filled.tolist())
            if len(self._counts) > 2 * _COUNTED:
                self._counts = Counter(dict(self._counts.most_common(_COUNTED)))
        elif filled.size:
            ordered = np.unique(np.append(filled, [*self._counts])).tolist()
            self._counts = Counter(dict.fromkeys(ordered[:2] + ordered[-1:], 1))

    def summed_up(self, rows: int) -> Column:
        sample = np.concatenate(self._alike([self._kind, *self._sample])[1:])
        sample = sample[Generator(0).permutation(len(sample))[:rows]]
        telling = sample if is_text(sample) else sample[np.isin(sample, [*self._counts])]
        seen = Counter(telling.tolist())
        wanted = [
            *self._counts.most_common(rows // 5),
            *((x, 1) for x in sorted(self._musts, key=str)),
        ]
        missed = [x for x, n in wanted for _ in range(min(n, LEAST_ROWS) - seen[x])]
        kind = float if None in missed and not is_text(sample) else sample.dtype
        return np.concatenate([sample, np.array(missed, kind)])

    def _alike(self, columns: Sequence[Column]) -> list[Column]:
        return of_one_type(columns, f"the column `{self.name}`")


def _joined(columns: Sequence[_Cells], rows: int, categorical: Collection[str]) -> Table:
    """All the processes' columns side by side. A shorter one repeats some of its sample."""
    own = {cells.name: cells.summed_up(rows // CLUSTER.size) for cells in columns}
    height = max(map(len, own.values()))
    own = {name: np.resize(column, height) for name, column in own.items()}
    if CLUSTER.size > 1:
        to_polars(Table(own)).write_ipc(packed := io.BytesIO())
        every = [from_polars(pl.read_ipc(x)) for x in CLUSTER.everyones(packed.getvalue())]
        own = {
            name: np.concatenate(of_one_type([x.column(name) for x in every], f"`{name}`"))
            for name in own
        }
    return Table(own, categorical)
