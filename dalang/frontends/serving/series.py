"""A model from `fit_series`, whose rows are readings to learn and requests for a forecast."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.data.table.table import Table, as_column
from dalang.frontends.serving.answers import Answer, Answers, plain
from dalang.interp.values.types import List, Record, to_python
from dalang.nn.model.model import Model
from dalang.nn.online.background.strategy import Sample, Strategy, Updates, restorer
from dalang.tasks.series import forecasting
from dalang.tasks.series.panel import RESULTS, STEP

LEVEL = 0.9


class Forecasts(Answers):
    takes_every_row, awaits_labels, must_be_current = True, False, True

    def __init__(self, model: Model, learns: bool) -> None:
        super().__init__(model, learns)
        held, self._columns, *_ = forecasting.parts_of(model)
        self.fields = (self._columns.time or STEP, *RESULTS)
        if not (learns or held["series"]):
            raise DalangError("this model holds no readings to forecast from", "add --learn")

    def _strategy(self, model: Model) -> Strategy:
        return _Readings(model)

    def answer(self, model: Model, x: Any) -> tuple[Answer, Any]:
        columns = self._columns
        if columns.target in x:
            raise DalangError(
                f"this row has a reading of `{columns.target}`, which a forecast would not use "
                "until it is learned"
            )
        for name in (name for name in columns.group if type(x.get(name)) not in (float, str, bool)):
            raise DalangError(f"this row needs a value for `{name}`, which tells the series")
        key = [x[name] for name in columns.group]
        own = [each for each in forecasting.parts_of(model)[0]["series"] if each["key"] == key]
        if not own:
            raise DalangError(f"the model holds no readings of {columns.series(key)}")
        table = forecasting.forecast(model, self._future(x), LEVEL, own)
        return {name: plain(table.columns[name]) for name in self.fields}, None

    def _future(self, x: Record) -> Table | None:
        if (rows := x.get("future")) is None:
            return None
        if type(rows) is not List or any(type(row) is not Record for row in rows):
            raise DalangError("`future` must be a list of objects, one for each coming step")
        whole = [{name: x[name] for name in self._columns.group} | row for row in to_python(rows)]
        names = dict.fromkeys(name for row in whole for name in row)
        return Table({name: as_column(name, [row.get(name) for row in whole]) for name in names})


class _Readings:
    """Only the update can tell whether a reading is in its turn, so `read` makes it.

    What is queued is the model after each reading, and the Learner's thread only publishes it.
    """

    protect, room = True, 1024

    def __init__(self, model: Model) -> None:
        self.first = self._newest = model

    def read(self, sample: Sample) -> tuple[None, Model]:
        self._newest = forecasting.learn_one(self._newest, sample.x)
        return None, self._newest

    def bookmark(self) -> Callable[[], None]:
        return restorer(self, _newest=self._newest)

    def learn(self, model: Model, form: None, rows: Sequence[Model]) -> Updates:
        return Updates(rows[-1], np.ones(len(rows)), 0, False)

    def recent(self, model: Model) -> dict[str, Any]:
        return {"recent_error": math.nan, "naive_error": math.nan, "shares": None}

    def usable(self, X: Any) -> Any:
        return X

    def predict(self, model: Model, x: Any, proba: bool) -> Any:
        forecasting.refuse(model)

    def release(self) -> None:
        pass
