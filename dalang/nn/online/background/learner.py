"""The Learner: a model that trains on a thread of its own while its caller goes on.

The two threads share a queue and the newest Progress. The lock is held only to count and to move
references, never while a model is trained or saved.
"""

import contextlib
import itertools
import math
import operator
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dalang.base import exits
from dalang.base.errors import DalangError
from dalang.nn.backend import programs, runtime
from dalang.nn.model.model import Model
from dalang.nn.online import one_sample
from dalang.nn.online.background.checkpoints import Checkpoints
from dalang.nn.online.background.health import REASONS, Fault, Rejections
from dalang.nn.online.background.intake import Form, Intake
from dalang.nn.online.background.rehearsal import rehearse
from dalang.nn.online.background.trainer import Trainer
from dalang.nn.train import configuring

_TIMED_CALLS = 2000
_REST_SECONDS = 0.008
_POLL_SECONDS = 0.0002  # while `submit` waits for room
_SUBMITS_A_TURN = 256  # then a backlog gets Python's lock; too rare to reach the 99th percentile

_Waiting = tuple[Form, bytes, float]
"""A sample, and when it was submitted."""


@dataclass(frozen=True)
class Settings:
    budget_ms: float | None = None
    queue: int = 10_000
    protect: bool = True
    example: tuple[Any, Any] | None = None
    checkpoints: Checkpoints | None = None
    declared: Any = None
    """What a sample may not hold. Only the caller interprets it."""


class Learner:
    def __init__(self, model: Model, settings: Settings, warn: Callable[[str], None]) -> None:
        model = replace(configuring.ready(model))  # a copy has yet to ask for its programs
        configuring.check_schedule(model)
        thread = threading.Thread(target=self._work, name="learner", daemon=True)
        with programs.held_by(thread):
            rehearse(model, settings.example, settings.protect, settings.budget_ms)
        self.settings, self.stopped = settings, False
        self._budget = (settings.budget_ms or math.inf) / 1000
        self._intake = Intake(model, settings.protect)
        self._trainer = Trainer(model, settings.protect, warn)
        self._progress = self._trainer.progress
        # Plain locks and a SimpleQueue: Ctrl-C can leave a Condition locked for ever.
        self._lock, self._door = threading.Lock(), threading.Lock()
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._waiting: deque[_Waiting] = deque()
        self._ring_at = math.inf  # the length of queue that the thread is waiting for
        self._halted = self._failure_told = False
        self._failure: BaseException | None = None
        self._submitted = self._dropped = self._taken = self._over_budget = 0
        self._turned_away = Rejections(warn)
        self._training_since: float | None = None  # when its oldest sample was submitted
        self._seconds: deque[float] = deque(maxlen=_TIMED_CALLS)
        if settings.checkpoints:  # first, so that Ctrl-C in its slow first save leaves no thread
            settings.checkpoints.start(lambda: self._progress.model)
        self._running = threading.Lock()  # held until the thread has ended
        self._running.acquire()
        thread.start()
        exits.at_exit(self, self._stop_at_exit)

    @property
    def model(self) -> Model:
        """The newest one that is whole and accepted."""
        return self._progress.model

    def submit(self, x: Any, y: Any, fault: Fault | None = None) -> None:
        """With a `fault`, the sample is only counted."""
        runtime.start()  # it raises in a forked child, where no thread would learn
        started = time.perf_counter()
        with self._door:
            self._require_running()
            sample: Any = fault or self._intake.read(x, y)
            while self._budget == math.inf and len(self._waiting) >= self.settings.queue:
                time.sleep(_POLL_SECONDS)
                self._require_running()
            # Each count is raised before the call that bears it out, so Ctrl-C cannot part them.
            with self._lock:
                if type(sample[0]) is str:
                    self._submitted += 1
                    self._turned_away.note(self._submitted, sample)
                else:
                    if len(self._waiting) >= self.settings.queue:
                        self._dropped += 1
                        self._waiting.popleft()
                    self._submitted += 1
                    self._waiting.append((sample[0], sample[1], started))
                    if len(self._waiting) >= self._ring_at:
                        self._ring_at = math.inf
                        self._bell.put(None)
        if not self._submitted % _SUBMITS_A_TURN and len(self._waiting) >= _SUBMITS_A_TURN:
            time.sleep(0)
        self._timed(started)

    def predict_one(self, x: Any, *, proba: bool = False) -> Any:
        started = time.perf_counter()
        self.raise_failure()
        answer = one_sample.predict_one(self._progress.model, x, proba=proba)
        self._timed(started)
        return answer

    def status(self) -> dict[str, Any]:
        checkpoints = self.settings.checkpoints
        with self._lock:
            progress, oldest = self._progress, self._training_since
            in_training = self._taken - progress.learned - progress.rollbacks
            if oldest is None and self._waiting:
                oldest = self._waiting[0][2]
            degraded = self._turned_away.are_frequent(self._submitted)
            reasons = {**self._turned_away.counts, "rollback": progress.rollbacks}
            counts = {
                "submitted": self._submitted,
                "learned": progress.learned,
                "queued": len(self._waiting) + in_training,
                "dropped": self._dropped,
                "rejected": sum(reasons.values()),
                "rejections": {reason: reasons.get(reason, 0) for reason in REASONS},
                "rollbacks": progress.rollbacks,
                "unusual": progress.unusual,
            }
        degraded |= bool(self._failure or (checkpoints and checkpoints.file.failing))
        times = 1000 * np.sort(np.array(list(self._seconds) or [0.0]))
        return {
            **counts,
            "health": "degraded" if degraded else progress.health,
            "p50_ms": times[len(times) // 2],
            "p99_ms": times[len(times) * 99 // 100],
            "over_budget": self._over_budget,
            "lag_ms": 0.0 if oldest is None else 1000 * (time.perf_counter() - oldest),
        }

    def stop(self) -> Model:
        """Learn what is queued. If this is interrupted, the Learner goes on to do so by itself."""
        runtime.start()
        checkpoints, self.stopped = self.settings.checkpoints, True
        self._bell.put(None)
        if checkpoints and self._running.locked():
            checkpoints.write()  # first, since whoever wants it stopped may not wait for the rest
        with self._running:
            if checkpoints:
                checkpoints.finish()
        exits.cancel(self)
        self.raise_failure()
        return self._progress.model

    def raise_failure(self) -> None:
        """Raise, once, what ended the thread. The last good model can still be had afterwards."""
        runtime.start()
        if self._failure is not None and not self._failure_told:
            self._failure_told = True
            raise self._failure

    def _stop_at_exit(self) -> None:
        self._halted = self.settings.checkpoints is None  # then nobody could see what it learned
        try:
            self.stop()
        finally:
            self._halted = True
            with self._running:  # a process must not end inside a compiled call
                if self.settings.checkpoints:
                    self.settings.checkpoints.write()

    def _require_running(self) -> None:
        if self._failure is not None:
            self._failure_told = True
            raise self._failure
        if self.stopped:
            raise DalangError(
                "this Learner has been stopped", "start another: start_learner(snapshot(learner))"
            )

    def _timed(self, started: float) -> None:
        self._seconds.append(seconds := time.perf_counter() - started)
        self._over_budget += seconds > self._budget

    def _work(self) -> None:
        try:
            with np.errstate(all="ignore"):
                while samples := self._next_samples():
                    self._train(samples)
        except BaseException as failure:
            self._failure = failure
        finally:
            self._running.release()

    def _train(self, samples: list[_Waiting]) -> None:
        try:
            for form, alike in itertools.groupby(samples, operator.itemgetter(0)):
                rows = [sample[1] for sample in alike]
                self._trainer.take(form, np.frombuffer(b"".join(rows)).reshape(len(rows), -1))
        finally:
            progress = self._trainer.progress
            with self._lock:
                self._progress, self._training_since = progress, None

    def _next_samples(self) -> list[_Waiting]:
        """The oldest in the queue; none when it is time to end."""
        # Whenever this thread runs Python the caller may have to wait, so it lets samples gather.
        plenty = min(self._trainer.room, (self.settings.queue + 1) // 2)
        if not self._wait_for(plenty, _REST_SECONDS):
            # Just after a `submit` is when a paced caller is least likely to need Python.
            self._wait_for(len(self._waiting) + 1, _REST_SECONDS)
        while not (self._wait_for(1, None) or self.stopped):
            pass
        with self._lock:
            count = 0 if self._halted else min(len(self._waiting), self._trainer.room)
            samples = [self._waiting.popleft() for _ in range(count)]
            self._taken += count
            self._training_since = samples[0][2] if samples else None
        return samples

    def _wait_for(self, count: int, seconds: float | None) -> bool:
        """Whether so many samples are queued, after waiting at most this long, or until `stop`."""
        with self._lock:
            if len(self._waiting) >= count or self.stopped:
                return len(self._waiting) >= count
            self._ring_at = count
        with contextlib.suppress(queue.Empty):
            self._bell.get(timeout=seconds)
        self._ring_at = math.inf
        return len(self._waiting) >= count
