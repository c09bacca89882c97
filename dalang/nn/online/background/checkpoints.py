"""Saving a Learner's model on a thread of its own, so that a slow disk holds nothing up."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.nn.files.checkpoint import Checkpoint
from dalang.nn.model.model import Model
from dalang.nn.online.background.turns import give_way

_WRITERS: dict[Path, "Checkpoints"] = {}
_LONGEST_WAIT = threading.TIMEOUT_MAX / 2  # seconds


class Checkpoints:
    def __init__(self, file: Checkpoint, every: float, warn: Callable[[str], None]) -> None:
        if file.place in _WRITERS:
            raise DalangError(
                f"another Learner is writing the checkpoint {file.path}",
                "stop that one first, or choose another path",
            )
        self.file, self._every, self._warn = file, min(every, _LONGEST_WAIT), warn
        self._saved: Model | None = None
        self._writing, self._ended = threading.Lock(), threading.Event()

    def start(self, newest: Callable[[], Model]) -> None:
        self._newest = newest
        self.write()  # what a first save loads and traces must not delay a later prediction
        _WRITERS[self.file.place] = self
        threading.Thread(target=self._keep_writing, name="checkpoints", daemon=True).start()

    def write(self) -> None:
        """Save the newest model, unless the file already holds it."""
        with self._writing:
            if (model := self._newest()) is not self._saved:
                self.file.try_to_save(model, self._warn)
                self._saved = None if self.file.failing else model

    @contextlib.contextmanager
    def swapping(self, model: Model, probes: object) -> Iterator[None]:
        """The file follows the Learner to another model, however little that has been trained."""
        self.file.require_storable(model)
        with self._writing:
            yield
            self.file.probes = probes
        self.write()

    def finish(self) -> None:
        self._ended.set()
        if _WRITERS.get(self.file.place) is self:
            self.file.failing = False  # so that a last failure is reported, whatever came before
            self.write()
            if self.file.failing:
                self.file.save_at_exit(self._newest())
            del _WRITERS[self.file.place]

    def _keep_writing(self) -> None:
        give_way()
        while not self._ended.wait(self._every):
            self.write()
