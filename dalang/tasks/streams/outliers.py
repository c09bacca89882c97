"""Telling which of a stream's rows hold a number far from the usual."""

import numpy as np
from numpy.typing import NDArray

from dalang.nn.inputs.codec import Flat
from dalang.nn.layers.core.marker import is_real
from dalang.nn.model.influence import nearness
from dalang.nn.model.model import Model
from dalang.nn.online.drift import WARM_UP
from dalang.nn.online.stream.building import knowledge
from dalang.tasks.streams.forms import Form


class Outliers:
    """A column's unit is at least its finest step, or a rare flag would always be far."""

    def __init__(self) -> None:
        self._columns = np.zeros((3, 0))  # each one's last value, finest step and count of values

    def among(self, rows: Flat, model: Model) -> NDArray[np.bool_]:
        """Give it each run of rows in turn, with the model that has just learned them."""
        places = [at for (_, kind), at in Form.of(model).columns.places.items() if kind == "number"]
        if not places:
            return np.zeros(len(rows), bool)
        new = np.repeat([[np.nan], [np.nan], [0]], len(places) - self._columns.shape[1], axis=1)
        last, finest, count = np.hstack([self._columns, new])
        real = is_real(x := rows[:, places])
        x = np.where(real, x, np.nan)
        steps, counts = abs(np.diff(x, axis=0, prepend=last[None])), count + real.cumsum(axis=0)
        finest = np.fmin(finest, np.fmin.reduce(np.where(steps > 0, steps, np.nan)))
        self._columns = np.array([x[-1], finest, counts[-1]])
        units = knowledge(model).units
        centre = model.origins[0][places] + units.centre[places]
        spread = np.fmax(np.maximum(units.spread, units.widest)[places], finest)
        judged = np.where(real & (counts > WARM_UP), x, centre)
        return np.asarray(nearness(judged, None, centre, spread) < 1)
