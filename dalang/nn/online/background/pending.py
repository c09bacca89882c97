"""The samples that have been predicted, and wait under an id for their targets."""

from collections import OrderedDict
from typing import Any, TypeAlias

Id: TypeAlias = float | str


class Pending:
    """The oldest is forgotten to make room, as is one whose id is used again."""

    def __init__(self, most: int) -> None:
        self._most, self.forgotten = most, 0
        self.samples: OrderedDict[Id, tuple[Any, Any, Any]] = OrderedDict()
        """Each `x`, the notes on it, and a weak reference to the strategy that made those."""

    def keep(self, key: Id, x: Any, notes: Any, author: Any) -> None:
        if key in self.samples or len(self.samples) >= self._most:
            self.forgotten += 1
            del self.samples[key if key in self.samples else next(iter(self.samples))]
        self.samples[key] = x, notes, author
