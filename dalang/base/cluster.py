"""This process's place among those that run one script together. Alone, it leads itself."""

import contextlib
import hashlib
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# A message starts with its purpose, so that processes which have gone separate ways can tell.
_AT_A_FILE, _COMPARING, _DECIDING, _SHARING, _LEAVING = b"f", b"c", b"d", b"s", b"-"
_BLANK = bytes(8)


class Abandoned(SystemExit):
    """Another process has stopped. As with Ctrl-C, a script cannot catch it."""


LOST_CONTACT = "lost contact with another process, so this one cannot go on"


@dataclass
class Cluster:
    index: int = 0
    size: int = 1
    exchange: Callable[[bytes], Sequence[bytes]] = lambda mine: [mine]
    """Waits for a message from every process, and gives them all, in order."""
    broken: bool = False
    """Whether a process has gone, or this one has stopped waiting, so no exchange is possible."""

    @property
    def leads(self) -> bool:
        """Whether this is the process that prints, writes files and decides."""
        return self.index == 0

    def meet(self) -> None:
        """Wait for the others before using a file. Their fate never keeps a result from a file."""
        with contextlib.suppress(Abandoned):
            self._swap(_AT_A_FILE + _BLANK)

    def leaders(self, number: float) -> float:
        """The number that the leader has here. A decision that rests on it is everyone's."""
        return float(struct.unpack("d", self._gather(_DECIDING, struct.pack("d", number))[0])[0])

    def dissenter(self, parts: Sequence[bytes | memoryview]) -> int | None:
        """The first process whose bytes are not the leader's, if there is one."""
        if self.size == 1:
            return None
        digest = hashlib.sha256()
        for part in parts:
            digest.update(part)
        digests = self._gather(_COMPARING, digest.digest()[: len(_BLANK)])
        return next((index for index, other in enumerate(digests) if other != digests[0]), None)

    def everyones(self, mine: bytes) -> list[bytes]:
        """Each process's bytes, of any length."""
        if self.size == 1:
            return [mine]
        sizes = [int.from_bytes(x) for x in self._gather(_SHARING, len(mine).to_bytes(len(_BLANK)))]
        room = 1 << max(sizes).bit_length()  # each length is a program to compile
        return [x[:n] for x, n in zip(self._swap(mine.ljust(room, b"\0")), sizes, strict=True)]

    def leave(self) -> None:
        """Wait for the others to end too. Any that needs this one is told that it has stopped."""
        with contextlib.suppress(Abandoned):
            while set(self._swap(_LEAVING + _BLANK)) != {_LEAVING + _BLANK}:
                pass

    def _gather(self, purpose: bytes, mine: bytes) -> list[bytes]:
        messages = self._swap(purpose + mine)
        # A process may use more files than the others, as in a `catch` that only it has entered.
        while _AT_A_FILE + _BLANK in messages:
            messages = self._swap(purpose + mine)
        for index, message in enumerate(messages):
            if not message.startswith(purpose):
                left = message.startswith(_LEAVING)
                fate = "stopped" if left else "taken another way through the script"
                raise Abandoned(f"process {index} has {fate}, so this one cannot go on")
        return [message[1:] for message in messages]

    def _swap(self, message: bytes) -> Sequence[bytes]:
        if self.broken:
            raise Abandoned(LOST_CONTACT)
        return self.exchange(message)


CLUSTER = Cluster()
"""Only the `da` command changes it, before the script starts."""
