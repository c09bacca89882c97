"""A saved model that answers rows and may learn them, however those arrive."""

import contextlib
import math
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import numpy as np

from dalang.base.errors import DalangError
from dalang.base.files import real_path
from dalang.builtins.models import model_files
from dalang.frontends.serving.answers import Answer, answers_for
from dalang.frontends.serving.rows import Row, footprint, layout_of
from dalang.frontends.serving.series import Forecasts
from dalang.interp.binding.context import ACTIVE, Context
from dalang.interp.binding.registry import REGISTRY
from dalang.interp.diagnostics.errors import visible
from dalang.interp.interpreter import running
from dalang.interp.values.types import Record, Value
from dalang.nn.model.model import Model
from dalang.nn.online.background.checkpoints import Checkpoints
from dalang.nn.online.background.learner import Learner, Offer, Settings
from dalang.nn.online.background.pending import Id
from dalang.nn.online.background.rejections import MALFORMED, REASONS, Fault
from dalang.nn.online.background.strategy import Sample
from dalang.tasks.series.forecasting import is_series_model

MOST_BYTES = 256 << 20
"""Of the rows in the queue, and again of those that wait for their labels."""
_LONGEST_MESSAGE = 1000  # characters; one may quote a row's text
_COUNTS = ("submitted", "learned", "queued", "rejected", "pending", "forgotten")


class Learning(NamedTuple):
    queue: int = 10_000
    pending: int = 10_000
    checkpoint_every: float = 30


class BadRows(DalangError):
    """Nothing has come of the rows that were given with these."""

    def __init__(self, faults: dict[int, Fault]) -> None:
        self.rows = sorted(faults)
        self.reason, cause = faults[self.rows[0]]
        super().__init__(cause[:_LONGEST_MESSAGE])


class Service:
    """Rows are JSON values. One list of them is given at a time, and taken whole or not at all."""

    def __init__(self, path: Path, learning: Learning | None) -> None:
        self.name, self._model = path.name, _loaded(path)
        model, self.predicted = self._model, 0
        self.layout = layout_of(model, bool(learning))
        self.answers = (Forecasts if is_series_model(model) else answers_for)(model, bool(learning))
        self._warm_up()
        waits = bool(learning) and self.answers.must_be_current
        self.is_quick = self.layout.has_one_shape and not waits
        """Whether a row never waits for a compilation, or for the queue."""
        self.learner: Learner | None = None
        if learning and self.answers.strategy:
            file = model_files.checkpoint_at(path, model)
            file.spare = file.place.with_suffix(f".learned{path.suffix}")
            checkpoints = Checkpoints(file, learning.checkpoint_every, _warn)
            settings = Settings(None, learning.queue, learning.pending, checkpoints, MOST_BYTES)
            self.learner = Learner(self.answers.strategy, settings, _warn)

    def _warm_up(self) -> None:
        """So that the first row need not wait for a compilation."""
        model = self.answers.strategy.first if self.answers.strategy else self._model
        with contextlib.suppress(DalangError):  # a blank row may be one that the model refuses
            x = self.layout.row(self.layout.example()).x
            self.answers.answer(model, x)
            self.answers.after(model, x)

    @property
    def model(self) -> Model:
        return self.learner.model if self.learner else self._model

    def predict(self, documents: Sequence[Any], *, keep: bool = True) -> list[Answer]:
        """With `keep`, a row that has an id waits for its label."""
        learner, kind = self.learner, self.answers
        if learner and kind.must_be_current:
            learner.catch_up()
        model, answers, waiting, faults = self.model, [], [], {}
        for place, document in enumerate(documents):
            try:
                x, _, key = self.layout.row(document)
                if x is None and key is not None:
                    raise DalangError(f"this row has a label, but not {self.layout.wanted}")
                answer, notes = kind.answer(model, x)
                if not learner or place + 1 < len(documents):
                    model = kind.after(model, x)
            except DalangError as error:
                faults[place] = MALFORMED, error.message
                continue
            answers.append(answer if key is None else {self.layout.id: key} | answer)
            if key is not None:
                waiting.append((key, x, notes))
        if faults:
            raise BadRows(faults)
        if not learner:
            self._model = model
            kind.answered(model, answers)
        elif keep and kind.awaits_labels:
            for key, x, notes in waiting:
                learner.keep(key, x, notes, learner.newest.strategy, footprint((key, x, notes)))
        self.predicted += len(answers)
        return answers

    def learn(self, documents: Sequence[Any]) -> None:
        """It raises QueueFull rather than wait."""
        assert self.learner
        if faults := self.learner.offer([*map(self._offer, documents)]):
            raise BadRows(faults)

    def _offer(self, document: Any) -> Offer:
        try:
            x, y, key = self.layout.row(document)
            if key is not None:
                self._require_whole(x, key)
        except DalangError as error:
            return Offer(Sample(None, None), fault=(MALFORMED, error.message))
        if not self.is_lesson(Row(x, y, key)):
            return Offer(Sample(x, y), fault=("missing", f"it has no `{self.layout.targets[0]}`"))
        return Offer(Sample(x, y), key, None, footprint(x) + footprint(y))

    def _require_whole(self, x: Value, key: Id) -> None:
        """A stream model would learn a label with a remark as a row of missing values."""
        assert self.learner
        if type(x) is Record and type(kept := self.learner.kept(key)) is Record:
            for name in (name for name in kept if name not in x):
                raise DalangError(
                    f"it lacks the `{name}` that was predicted under its id; "
                    "send either the whole row, or only the id and the target"
                )

    def is_lesson(self, row: Row) -> bool:
        return row.y is not None or self.answers.takes_every_row

    def status(self) -> dict[str, Any]:
        """Counts and errors, and never a row."""
        model = self.model
        own = {"model": self.name, "kind": model.kind, "steps": model.steps}
        own |= {"learning": bool(self.learner), "health": "nominal", "predicted": self.predicted}
        own |= self.answers.status()
        if not self.learner:
            return own
        learner = self.learner.status()
        learner["rejections"] = dict.fromkeys((MALFORMED, *REASONS), 0) | learner["rejections"]
        for name in ("recent_error", "naive_error"):
            learner[name] = learner[name] if math.isfinite(learner[name]) else None
        shown = (
            *_COUNTS,
            "rejections",
            "health",
            "recent_error",
            "naive_error",
            "lag_ms",
            "alarms",
        )
        return own | {name: learner[name] for name in shown if name in learner}


def stop_signals() -> list[signal.Signals]:
    """A terminal that is closed must not cost the accepted rows either, unless under `nohup`."""
    named = (x for x in signal.Signals if x.name in ("SIGINT", "SIGTERM", "SIGHUP"))
    return [x for x in named if x.name != "SIGHUP" or signal.getsignal(x) != signal.SIG_IGN]


@contextlib.contextmanager
def opened(path: Path, learning: Learning | None) -> Iterator[Service]:
    """However it ends, what has been accepted is learned and saved."""
    context = Context(builtins=REGISTRY)
    with contextlib.ExitStack() as stack:
        if learning and path.is_file():
            stack.enter_context(_sole_learner(path))  # first, so that it loads the last checkpoint
        # Not `running` throughout: under its deeper recursion, nested JSON would take more stack.
        stack.callback(ACTIVE.reset, ACTIVE.set(context))
        stack.enter_context(np.errstate(all="ignore"))
        with running(context):
            service = Service(path, learning)
        if service.learner:
            stack.callback(service.learner.stop)
        yield service


@contextlib.contextmanager
def _sole_learner(path: Path) -> Iterator[None]:
    """The lock is beside the file, where any user's server finds it. It ends with the process."""
    place = real_path(path)
    try:
        held = filelock.FileLock(place.with_name(f".{place.name}.lock"), timeout=0).acquire()
    except filelock.Timeout:
        raise DalangError(
            f"another `da serve` or `da pipe` is learning into {path}",
            "stop that one, give this one a copy of the file, or leave out --learn",
        ) from None
    except OSError as error:
        raise DalangError(
            f"cannot write beside {path}: {error.strerror}", "--learn saves the model there"
        ) from None
    with held:
        yield


def _loaded(path: Path) -> Model:
    try:
        return model_files.load_model(path)
    except DalangError as error:
        error.hint = None if path.is_file() else error.hint  # it would be for a script's call
        raise


def _warn(text: str) -> None:
    model_files.warn(visible(text[:_LONGEST_MESSAGE]))
