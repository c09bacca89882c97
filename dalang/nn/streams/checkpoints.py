"""Saving a Learner's model on a thread of its own, so that a slow disk holds nothing up."""

import threading
from collections.abc import Callable
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.nn.files.checkpoint import Checkpoint
from dalang.nn.model import Model

_WRITERS: dict[Path, "Checkpoints"] = {}
_LONGEST_WAIT = threading.TIMEOUT_MAX / 2  # seconds


class Checkpoints:
    """`failing` is true from a save that fails until one that succeeds."""

    def __init__(self, file: Checkpoint, every: float, warn: Callable[[str], None]) -> None:
        self._path = file.path.resolve()
        if self._path in _WRITERS:
            raise DalangError(
                f"another Learner is writing the checkpoint {file.path}",
                "stop that one first, or choose another path",
            )
        self._file, self._every, self._warn = file, min(every, _LONGEST_WAIT), warn
        self._saved: Model | None = None
        self._writing, self._ended = threading.Lock(), threading.Event()
        self.failing = False

    def start(self, newest: Callable[[], Model]) -> None:
        self._newest = newest
        self.write()  # what a first save loads and traces must not delay a later prediction
        _WRITERS[self._path] = self
        threading.Thread(target=self._keep_writing, name="checkpoints", daemon=True).start()

    def write(self) -> None:
        """Save the newest model, unless the file already holds it."""
        with self._writing:
            if (model := self._newest()) is self._saved:
                return
            try:
                self._file.save(model)
            except (DalangError, MemoryError) as error:
                if not self.failing:
                    cause = error.message if isinstance(error, DalangError) else "out of memory"
                    self._warn(f"the Learner's checkpoint was not written: {cause}")
                self.failing = True
            else:
                self._saved, self.failing = model, False

    def finish(self) -> None:
        self._ended.set()
        if _WRITERS.get(self._path) is self:
            self.failing = False  # so that a last failure is reported, whatever came before
            self.write()
            if self.failing:
                self._file.save_at_exit(self._newest())
            del _WRITERS[self._path]

    def _keep_writing(self) -> None:
        while not self._ended.wait(self._every):
            self.write()
