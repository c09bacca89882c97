"""The short way for one sample of a model whose inputs or outputs have names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.nn.absence import ABSENT
from dalang.nn.faults import are_indices
from dalang.nn.labels import Label
from dalang.nn.model import Model
from dalang.nn.runtime import Tensor


class _Field(NamedTuple):
    name: str
    shape: tuple[int, ...]
    place: slice
    origin: Any
    index_count: float | None
    indices: dict[Label, int] | None
    """A classifier's output for each label."""
    optional: bool = False


class RowMaker:
    """Lays out samples that are shaped like one which has passed all the checks."""

    def __init__(
        self, model: Model, inputs: Sequence[Tensor], targets: Sequence[Tensor] = ()
    ) -> None:
        network = model.network
        self._size = 0
        ports = zip(network.input_names, model.inputs, inputs, network.index_counts, strict=True)
        self._inputs = [self._field(name, x, port.origin, n, None) for name, port, x, n in ports]
        pairs = zip(self._inputs, network.optional, strict=True)
        self._inputs = [field._replace(optional=optional) for field, optional in pairs]
        self._targets = []
        for name, output, y in zip(network.output_names, model.outputs, targets, strict=False):
            known = enumerate(output.classes if output.classes and y.size == 1 else ())
            indices = output.classes and {label: i for i, label in known if label is not None}
            self._targets.append(self._field(name, y, output.origin, None, indices))

    def _field(self, name: str, batch: Tensor, origin: Any, count: Any, indices: Any) -> _Field:
        start, self._size = self._size, self._size + batch.size
        offset = 0.0 if origin is None else origin
        return _Field(name, batch.shape[1:], slice(start, self._size), offset, count, indices)

    def row(self, x: Any, y: Any = None) -> NDArray[np.float32] | None:
        """The sample as one vector, less its origins; or None if it needs the full checks."""
        row = np.empty(self._size, np.float32)
        filled = _fill(row, self._inputs, x) and (not self._targets or _fill(row, self._targets, y))
        return row if filled else None


def _fill(row: NDArray[np.float32], fields: Sequence[_Field], given: Any) -> bool:
    if type(given) is not dict:
        given = {fields[0].name: given}
    elif not fields[0].name:
        return False
    if len(given) != len(fields):
        return False
    for name, shape, place, origin, index_count, indices, optional in fields:
        if optional and given.get(name, ...) is None:
            row[place] = ABSENT
            continue
        part = np.asarray(given.get(name))
        if indices is not None:
            if part.size != 1 or (index := indices.get(part.item())) is None:
                return False
            row[place] = index
            continue
        fits = part.shape == shape or (not part.ndim and shape == (1,))
        if not fits or part.dtype != float or not are_indices(part, index_count):
            return False
        row[place] = (part - origin).ravel()
    return True
