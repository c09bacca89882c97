"""A nameless file for data that does not fit in memory. It is gone when it is closed."""

import contextlib
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from dalang.base.cache import cache_folder
from dalang.base.errors import DalangError

_OPEN: ContextVar[contextlib.ExitStack] = ContextVar("scratch")


@contextlib.contextmanager
def scratch_space() -> Iterator[None]:
    """Around all use of a Scratch. It frees the disk at once, whoever still refers to one."""
    with contextlib.ExitStack() as files:
        files.callback(_OPEN.reset, _OPEN.set(files))
        yield


class Scratch:
    """It lies in the cache folder, since the temporary one is often in memory."""

    def __init__(self) -> None:
        self._folder = cache_folder("scratch") or tempfile.gettempdir()
        self.size = 0
        try:
            self._file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        except OSError as error:
            raise self._no_room(error) from None
        self._turn = threading.Lock()
        _OPEN.get().callback(self._close)

    def _close(self) -> None:
        with self._turn:  # a thread may be reading ahead
            self._file.close()

    def append(self, data: Any) -> None:
        left = memoryview(data)
        try:
            with self._turn:
                self._file.seek(self.size)
                while left:
                    written = self._file.write(left)
                    left, self.size = left[written:], self.size + written
        except OSError as error:
            raise self._no_room(error) from None

    def _no_room(self, error: OSError) -> DalangError:
        amount = f"more than {self.size / 1e9:.3g} GB of " * bool(self.size)
        return DalangError(
            f"cannot keep {amount}rows in {self._folder}: {error.strerror}",
            "set DALANG_CACHE to a folder on a disk with room for a copy of the data",
        )

    def read(self, spans: Iterable[tuple[int, int]], room: Any) -> None:
        """Fill `room` with the bytes from each start to its stop, end to end."""
        left = memoryview(room)
        with self._turn:
            for start, stop in spans:
                self._file.seek(start)
                while start < stop:
                    count = self._file.readinto(left[: stop - start])
                    left, start = left[count:], start + count
