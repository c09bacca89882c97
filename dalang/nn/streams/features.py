"""The features of a model's samples that protection watches, and moving their scaling."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from dalang.nn.absence import ABSENT
from dalang.nn.model import Model
from dalang.nn.replay import Shapes
from dalang.nn.streams.ranges import Mask, Shift, Values
from dalang.nn.streams.runs import Flat

_COUNT_AFTER_A_SHIFT = 1000  # samples that running statistics then stand for, at most
_FAMILIAR_FROM = 32  # samples behind a model's scaling
_FAMILIAR_DEVIATIONS = 2


class Features:
    """The quantities that every sample has, or those of one `payload`, which some may lack.

    Tokens, masks and labels have no range, and are left out.
    """

    def __init__(self, model: Model, shapes: Shapes, payload: int | None = None) -> None:
        inputs = zip(model.network.index_counts, model.network.optional, strict=True)
        watched = [count is None and not optional for count, optional in inputs]
        watched += [output.classes is None for output in model.outputs]
        ends = np.cumsum([math.prod(shape) for shape in shapes]).tolist()
        always = [index for index, wanted in enumerate(watched) if wanted]
        self._parts = always if payload is None else [payload]
        self._columns = [slice(ends[i] - math.prod(shapes[i]), ends[i]) for i in self._parts]
        self.widths = [shapes[i][-1] if shapes[i] else 1 for i in self._parts]

    def present(self, rows: Flat) -> Mask:
        return np.asarray(rows[:, self._columns[0].start] != ABSENT)

    def extremes(self, rows: Flat) -> Values:
        extremes, start = np.empty((len(rows), 2, sum(self.widths))), 0
        for columns, width in zip(self._columns, self.widths, strict=True):
            values = rows[:, columns].reshape(len(rows), -1, width)
            if values.shape[1] > 1:
                values = np.stack([values.min(axis=1), values.max(axis=1)], axis=1)
            extremes[:, :, start : start + width] = values
            start += width
        return extremes

    def familiar(self, model: Model) -> Values:
        """The extremes that the model's scaling vouches for, or NaN where it has none."""
        ports: list[Any] = [*model.inputs, *model.outputs]
        scales = [*model.state.input_scales, *model.state.target_scales]
        parts = []
        for index, width in zip(self._parts, self.widths, strict=True):
            origin, scale = ports[index].origin, scales[index]
            if scale and scale.count >= _FAMILIAR_FROM and np.shape(origin) == (width,):
                reach = np.outer([-_FAMILIAR_DEVIATIONS, _FAMILIAR_DEVIATIONS], scale.std)
                parts.append(origin + scale.mean + reach)
            else:
                parts.append(np.full((2, width), np.nan))
        return np.concatenate(parts, axis=1)

    def following(self, model: Model, shift: Shift) -> Model:
        """The model with its scaling centred on a new level, and no memory of the old one."""
        ports: list[Any] = [*model.inputs, *model.outputs]
        scales = [*model.state.input_scales, *model.state.target_scales]
        cuts = np.cumsum(self.widths[:-1], dtype=int)
        shifts = zip(self._parts, *(np.split(field, cuts) for field in shift), strict=True)
        for index, moved, centre, spread in shifts:
            port, scale = ports[index], scales[index]
            if scale and moved.any() and np.shape(port.origin) == moved.shape:
                origin = np.where(moved, centre, port.origin)
                ports[index] = replace(port, origin=origin)
                scales[index] = scale._replace(
                    mean=np.where(moved, 0, scale.mean),
                    std=np.maximum(scale.std, np.where(moved, spread, 0), dtype=np.float32),
                    count=np.array(min(scale.count, _COUNT_AFTER_A_SHIFT), np.float32),
                    origin=origin.astype(np.float32),
                )
        count = len(model.inputs)
        return replace(
            model.with_state(
                input_scales=tuple(scales[:count]), target_scales=tuple(scales[count:])
            ),
            inputs=tuple(ports[:count]),
            outputs=tuple(ports[count:]),
            replay=model.replay and model.replay.emptied(),
        )
