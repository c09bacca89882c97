"""The samples that have been predicted, and wait under an id for their targets."""

from collections import OrderedDict
from typing import Any, NamedTuple, TypeAlias

Id: TypeAlias = float | str


class Kept(NamedTuple):
    x: Any
    notes: Any
    author: Any
    """A weak reference to the strategy that made the notes."""
    size: int
    """In bytes, if the caller has said."""


class Pending:
    """The oldest are forgotten to make room, as is one whose id is used again."""

    def __init__(self, most: int, most_bytes: float) -> None:
        self._most, self._most_bytes, self._bytes, self.forgotten = most, most_bytes, 0, 0
        self.samples: OrderedDict[Id, Kept] = OrderedDict()

    def keep(self, key: Id, kept: Kept) -> None:
        self.forgotten += self.drop(key)
        self.samples[key] = kept
        self._bytes += kept.size
        while len(self.samples) > self._most or self._bytes > self._most_bytes:
            self.forgotten += self.drop(next(iter(self.samples)))

    def drop(self, key: Id) -> bool:
        """Whether a sample waited under it."""
        if kept := self.samples.pop(key, None):
            self._bytes -= kept.size
        return kept is not None
