"""This process's place among those that run one script together. Alone, it leads itself."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_GOING_ON, _LEAVING = b"+", b"-"


class Abandoned(SystemExit):
    """Another process has stopped. As with Ctrl-C, a script cannot catch it."""


@dataclass
class Cluster:
    index: int = 0
    size: int = 1
    exchange: Callable[[bytes], Sequence[bytes]] = lambda mine: [mine]
    """Waits for a message from every process, and gives them all, in order."""
    ended: bool = False
    """Whether a process has left, so that there can be no more exchanges."""
    broken: bool = False
    """Whether one has gone without saying so."""

    @property
    def leads(self) -> bool:
        """Whether this is the process that prints, writes files and decides."""
        return self.index == 0

    def meet(self) -> None:
        """Wait until every process is here."""
        self._gather(bytes(8))

    def leaders(self, number: float) -> float:
        """The number that the leader has here. A decision that rests on it is everyone's."""
        return float(struct.unpack("d", self._gather(struct.pack("d", number))[0])[0])

    def dissenter(self, parts: Sequence[bytes | memoryview]) -> int | None:
        """The first process whose bytes are not the leader's, if there is one."""
        if self.size == 1:
            return None
        import hashlib

        digest = hashlib.sha256()
        for part in parts:
            digest.update(part)
        digests = self._gather(digest.digest()[:8])
        return next((index for index, other in enumerate(digests) if other != digests[0]), None)

    def leave(self) -> None:
        """Wait for the others to end too, or tell them to if they are waiting for this one."""
        if not self.ended:
            self.ended = True
            self.exchange(_LEAVING + bytes(8))

    def _gather(self, mine: bytes) -> list[bytes]:
        if self.ended:  # a `finally` block may still use files
            return [mine]
        messages = self.exchange(_GOING_ON + mine)
        for index, message in enumerate(messages):
            if message.startswith(_LEAVING):
                self.ended = True
                raise Abandoned(f"process {index} has stopped, so this one cannot go on")
        return [message[1:] for message in messages]


CLUSTER = Cluster()
"""Only the `da` command changes it, before the script starts."""
