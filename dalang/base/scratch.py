"""A nameless file for data that does not fit in memory. It is gone when its owner is."""

import tempfile
import threading
import weakref
from collections.abc import Iterable
from typing import Any

from dalang.base.cache import cache_folder
from dalang.base.errors import DalangError


class Scratch:
    """It lies in the cache folder, since the temporary one is often in memory."""

    def __init__(self) -> None:
        self._folder = cache_folder("scratch") or tempfile.gettempdir()
        self._file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._turn = threading.Lock()
        self.size = 0

    def append(self, data: Any) -> None:
        left = memoryview(data)
        try:
            with self._turn:
                self._file.seek(self.size)
                while left:
                    written = self._file.write(left)
                    left, self.size = left[written:], self.size + written
        except OSError as error:
            raise DalangError(
                f"cannot keep more than {self.size / 1e9:.3g} GB of rows in {self._folder}: "
                f"{error.strerror}",
                "set DALANG_CACHE to a folder on a disk with room for a copy of the data",
            ) from None

    def read(self, spans: Iterable[tuple[int, int]], room: Any) -> None:
        """Fill `room` with the bytes from each start to its stop, end to end."""
        left = memoryview(room)
        with self._turn:
            for start, stop in spans:
                self._file.seek(start)
                while start < stop:
                    count = self._file.readinto(left[: stop - start])
                    left, start = left[count:], start + count
