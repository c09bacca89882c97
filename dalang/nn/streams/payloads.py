"""Protection for the inputs that a sample may lack, each judged among the samples that have it."""

import numpy as np

from dalang.nn.model import Model
from dalang.nn.replay import Shapes
from dalang.nn.streams.features import Features
from dalang.nn.streams.ranges import ON_TRIAL, Mask, Ranges, Shift, Values, usual
from dalang.nn.streams.runs import Flat


class Payloads:
    def __init__(self) -> None:
        self._watches: dict[tuple[int, int], _Watch] = {}

    def sift(self, model: Model, shapes: Shapes, rows: Flat, keep: Mask) -> tuple[Model, Mask]:
        """The model, moved to any new level, and `keep` less the rows with a wild payload."""
        network = model.network
        for index, optional in enumerate(network.optional):
            if not optional or network.index_counts[index] is not None or 0 in shapes[index]:
                continue
            features = Features(model, shapes, index)
            if (key := (index, features.widths[0])) not in self._watches:
                self._watches[key] = _Watch(features.familiar(model), features.widths)
            places, keep = np.flatnonzero(features.present(rows)), keep.copy()
            while len(places):
                verdicts, shift = self._watches[key].sift(features.extremes(rows[places]))
                keep[places[: len(verdicts)]] &= verdicts
                places = places[len(verdicts) :]
                if shift:
                    model = features.following(model, shift)
        return model, keep


class _Watch:
    """Ranges, once the model's scaling or enough samples have given them something to go by."""

    def __init__(self, familiar: Values, widths: list[int]) -> None:
        self._widths, self._trial = widths, familiar[None][:0]
        self._ranges = None if np.isnan(familiar).any() else Ranges(familiar[None], widths)

    def sift(self, extremes: Values) -> tuple[Mask, Shift | None]:
        """Which of the first samples, if not all, are not wild."""
        if self._ranges:
            return self._ranges.sift(extremes)
        earlier = len(self._trial)
        self._trial = np.concatenate([self._trial, extremes[: ON_TRIAL - earlier]])
        verdicts = usual(self._trial, self._widths)
        if len(self._trial) == ON_TRIAL:
            kept = self._trial[verdicts] if verdicts.any() else self._trial
            self._ranges = Ranges(kept, self._widths)
        return verdicts[earlier:], None
