"""A detector's channels are the numbers in its rows. Other text, such as a time, is passed over."""

import math
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import listing
from dalang.data.table.table import Table, is_text
from dalang.nn.inputs.codec import Flat
from dalang.nn.layers.anomaly.detector import FAULTY, LEARN
from dalang.tasks.cell_features import number_in
from dalang.tasks.streams.columns import vector_names
from dalang.tasks.streams.forms import Form, Sample, Samples


def _number(text: str | None) -> float:
    number = number_in(text) if text else None
    return math.nan if number is None else float(number)


def numbers_of(x: Sample) -> Sample:
    if isinstance(x, np.ndarray) or str not in map(type, x.values()):
        return x
    return {name: _number(cell) if type(cell) is str else cell for name, cell in x.items()}


def one_row(form: Form, x: Sample) -> tuple[Form, Flat]:
    """The form that has room for a row, and the row in it."""
    lesson = form.lesson(numbers_of(x), LEARN)
    assert lesson is not None
    return lesson[:2]


def _numeric(table: Table) -> Table:
    read = np.vectorize(_number, [float])
    return Table({name: read(x) if is_text(x) else x for name, x in table.columns.items()})


def readings_of(X: Samples) -> dict[str, Flat]:
    """The columns that hold any number."""
    named = (
        _numeric(X).columns.items()
        if isinstance(X, Table)
        else zip(vector_names(X.shape[1]), X.T, strict=True)
    )
    return {name: x.astype(float) for name, x in named if not np.isnan(x).all()}


def many_rows(form: Form, X: Samples) -> tuple[Form, Table]:
    table = form.table(X := _numeric(X) if isinstance(X, Table) else X)
    if not table.height:
        return form, table
    form = form.lessons(X, np.full(table.height, LEARN))[0]
    if not form.columns.names:
        raise DalangError(f"X has no number to watch in its columns {listing(table.columns)}")
    return form, table


def blamed(form: Form, scores: Any) -> list[str]:
    """The channels whose own scores are near the highest, or above a fault's, in order."""
    names = list(form.columns.names)
    order = np.argsort(-scores[: len(names)], kind="stable")
    return [names[at] for at in order if scores[at] >= min(scores[order[0]] - 0.5, FAULTY)]
