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
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dalang.base import exits
from dalang.base.errors import DalangError
from dalang.base.wording import counted
from dalang.nn.backend import runtime
from dalang.nn.model.model import Model
from dalang.nn.online.background.checkpoints import Checkpoints
from dalang.nn.online.background.pending import Id, Kept, Pending
from dalang.nn.online.background.rejections import MALFORMED, REASONS, Fault, Rejections
from dalang.nn.online.background.strategy import Sample, Strategy
from dalang.nn.online.background.trainer import Progress, Trainer
from dalang.nn.online.background.turns import give_way

_TIMED_CALLS = 2000
_REST_SECONDS = 0.008
_POLL_SECONDS = 0.0002, 0.05  # the least and the most, while `submit` waits for room
_SUBMITS_A_TURN = 256  # then a backlog gets Python's lock; too rare to reach the 99th percentile
_UNKNOWN_ID = "unknown_id", "no prediction waits under its id; it may have been forgotten"


class _Waiting(NamedTuple):
    form: Any
    row: Any
    since: float
    given: Sample
    offset: int = 0
    """The bytes of all that had been offered before it."""


class Offer(NamedTuple):
    sample: Sample
    """With no `x`, it is for the one that was predicted under the `key`."""
    key: Id | None = None
    fault: Fault | None = None
    size: int = 0
    """In bytes."""


class QueueFull(DalangError):
    """An offer may be made again, once the Learner has caught up."""


@dataclass(frozen=True)
class Settings:
    budget_ms: float | None = None
    queue: int = 10_000
    pending: int = 10_000
    checkpoints: Checkpoints | None = None
    most_bytes: float = math.inf
    """For the queue, and again for the pending samples, of those that come with a size."""


class Learner:
    def __init__(self, strategy: Strategy, settings: Settings, warn: Callable[[str], None]) -> None:
        """Give it a strategy that has been rehearsed."""
        self.settings, self.stopped, self.paused = settings, False, False
        self._budget = (settings.budget_ms or math.inf) / 1000
        self._trainer = Trainer(strategy, warn)
        self._progress = self._trainer.progress
        # Plain locks and a SimpleQueue: Ctrl-C can leave a Condition locked for ever.
        # They are taken in this order: to train, to read a sample, and to count.
        self._turn, self._door, self._lock = threading.Lock(), threading.Lock(), threading.Lock()
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._waiting: deque[_Waiting] = deque()
        self._pending = Pending(settings.pending, settings.most_bytes)
        self._claims: set[object] = set()  # of the callers that want the turn
        self._ring_at = math.inf  # the length of queue that the thread is waiting for
        self._halted = self._failure_told = False
        self._failure: BaseException | None = None
        self._submitted = self._dropped = self._taken = self._over_budget = self._offered = 0
        self._turned_away = Rejections(warn)
        self._training_since: float | None = None  # when its oldest sample was submitted
        self._seconds: deque[float] = deque(maxlen=_TIMED_CALLS)
        if settings.checkpoints:  # first, so that Ctrl-C in its slow first save leaves no thread
            settings.checkpoints.start(lambda: self._progress.model)
        self._running = threading.Lock()  # held until the thread has ended
        self._running.acquire()
        threading.Thread(target=self._work, name="learner", daemon=True).start()
        exits.at_exit(self, self._stop_at_exit)

    @property
    def newest(self) -> Progress:
        return self._progress

    @property
    def model(self) -> Model:
        """The newest one that is whole and accepted."""
        return self._progress.model

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    def submit(self, sample: Sample, key: Id | None = None, fault: Fault | None = None) -> None:
        """With a `key`, its `x` is the one predicted under that. With a `fault` it is rejected."""
        runtime.start()  # it raises in a forked child, where no thread would learn
        started = time.perf_counter()
        while not self._admitted(sample, key, fault, started):
            # Each look takes Python's lock from the thread, which may be compiling for seconds.
            least, most = _POLL_SECONDS
            time.sleep(min(least + (time.perf_counter() - started) / 10, most))
        if not self._submitted % _SUBMITS_A_TURN and len(self._waiting) >= _SUBMITS_A_TURN:
            time.sleep(0)
        self._timed(started)

    def _admitted(self, sample: Sample, key: Id | None, fault: Fault | None, since: float) -> bool:
        """False if it must wait for room, which it does outside the door, since `swap` needs it."""
        with self._door:
            self._require_running()
            if self._budget == math.inf and len(self._waiting) >= self.settings.queue:
                if self.paused:
                    raise DalangError(
                        f"this Learner is paused, and its queue of {self.settings.queue} is full",
                        "resume it first; or start it with a longer `queue`, or with a "
                        "`budget_ms`, under which the oldest samples are dropped",
                    )
                return False
            if key is not None and (kept := self._pending.samples.get(key)):
                sample = self._completed(sample, kept)
            elif key is not None:
                fault = _UNKNOWN_ID
            read: Any = fault or self._progress.strategy.read(sample)
            # Each count is raised before the call that bears it out, so Ctrl-C cannot part them.
            with self._lock:
                if type(read[0]) is str:
                    self._submitted += 1
                    self._turned_away.note(self._submitted, read)
                else:
                    waiting = _Waiting(read[0], read[1], since, sample)
                    if len(self._waiting) >= self.settings.queue:
                        self._dropped += 1
                        self._waiting.popleft()
                    self._submitted += 1
                    self._waiting.append(waiting)
                    self._ring_if_due()
                if key is not None:
                    self._pending.drop(key)
        return True

    def _completed(self, target: Sample, kept: Kept) -> Sample:
        is_own = kept.author() is self._progress.strategy
        return Sample(kept.x, target.y, target.weight, kept.notes if is_own else None)

    def _ring_if_due(self) -> None:
        if len(self._waiting) >= self._ring_at:
            self._ring_at = math.inf
            self._bell.put(None)

    def offer(self, offers: Sequence[Offer]) -> dict[int, Fault]:
        """Queue all of these or none, without waiting. It gives the faults that kept them out.

        Only the faulty ones are counted then, so the others can be offered again.
        """
        with self._door:
            self._require_running()
            self._require_room(len(offers))
            go_back, faults = self._progress.strategy.bookmark(), None
            try:
                accepted, faults, offered = self._read_all(offers)
            finally:
                if faults != {}:
                    go_back()
            with self._lock:
                for fault in faults.values():
                    self._submitted += 1
                    self._turned_away.note(self._submitted, fault)
                if not faults:
                    self._submitted, self._offered = self._submitted + len(accepted), offered
                    self._waiting.extend(accepted)
                    self._ring_if_due()
                    for key in (offer.key for offer in offers if offer.key is not None):
                        self._pending.drop(key)
        return faults

    def _require_room(self, count: int) -> None:
        with self._lock:
            queued = len(self._waiting)
            size = self._offered - self._waiting[0].offset if queued else 0
        if queued + count > self.settings.queue or size > self.settings.most_bytes:
            raise QueueFull(f"the queue is full, with {counted(queued, 'row')} to learn")

    def _read_all(self, offers: Sequence[Offer]) -> tuple[list[_Waiting], dict[int, Fault], int]:
        accepted, faults, used = [], {}, set()
        now, offset, strategy = time.perf_counter(), self._offered, self._progress.strategy
        for place, (sample, key, fault, size) in enumerate(offers):
            if sample.x is None and key is not None and not fault:
                if key not in used and (kept := self._pending.samples.get(key)):
                    sample, size = self._completed(sample, kept), size + kept.size
                else:
                    fault = _UNKNOWN_ID
            used.add(key)
            try:
                read: Any = fault or strategy.read(sample)
            except DalangError as error:
                read = MALFORMED, error.message
            if type(read[0]) is str:
                faults[place] = read
            else:
                accepted.append(_Waiting(read[0], read[1], now, sample, offset))
                offset += size
        return accepted, faults, offset

    def predict_one(
        self, x: Any, proba: bool = False, key: Id | None = None, *, current: bool = False
    ) -> tuple[Model, Any]:
        """The model that answered, and its answer. With a `key`, it keeps `x` for `submit`.

        For a `current` answer, the caller first learns what is queued, unless that is paused.
        """
        started = time.perf_counter()
        self.raise_failure()
        if current:
            self.catch_up()
        newest = self._progress
        answer, notes = newest.strategy.predict(newest.model, newest.strategy.usable(x), proba)
        if key is not None:
            self.keep(key, x, notes, newest.strategy)
        self._timed(started)
        return newest.model, answer

    def keep(self, key: Id, x: Any, notes: Any, author: Strategy, size: int = 0) -> None:
        """Hold a sample that has been predicted until its target comes."""
        with self._door:
            self._pending.keep(key, Kept(x, notes, weakref.ref(author), size))

    def kept(self, key: Id) -> Any:
        """The sample that waits under this id, if any."""
        return kept.x if (kept := self._pending.samples.get(key)) else None

    def catch_up(self) -> None:
        """Learn what is queued on the caller's thread, unless learning is paused."""
        if self._waiting or self._training_since is not None:
            with self._between_updates(), np.errstate(all="ignore"):
                for _ in range(0, len(self._waiting), self._progress.strategy.room):
                    self._train(lambda: self.paused)

    def pause(self) -> None:
        """It returns once the model has stopped changing."""
        self.raise_failure()
        self.paused = True
        with self._between_updates():
            pass

    def resume(self) -> None:
        self.raise_failure()
        self.paused = False
        self._bell.put(None)

    def swap(self, strategy: Strategy, probes: object = None) -> Model:
        """Go on with another model, which gets the queued samples. It gives the old one."""
        runtime.start()
        checkpoints = self.settings.checkpoints
        saving = checkpoints and checkpoints.swapping(strategy.first, probes)
        with saving or contextlib.nullcontext(), self._between_updates(), self._door:
            self._require_running()
            old, kept, faults = self._progress.model, deque[_Waiting](), []
            for waiting in self._waiting:
                try:
                    read: Any = strategy.read(given := waiting.given._replace(notes=None))
                except DalangError as error:
                    raise DalangError(
                        f"the new model cannot take a sample that is queued: {error.message}",
                        "let the old model learn them first: swap when `status` has queued = 0",
                    ) from None
                if type(read[0]) is str:
                    faults.append(read)
                else:
                    kept.append(waiting._replace(form=read[0], row=read[1], given=given))
            self._progress.strategy.release()
            with self._lock:
                self._trainer.follow(strategy)
                self._progress, self._waiting = self._trainer.progress, kept
                for fault in faults:
                    self._turned_away.note(self._submitted, fault)
        return old

    @contextlib.contextmanager
    def _between_updates(self) -> Iterator[None]:
        claim = object()
        try:
            self._claims.add(claim)  # or a busy thread would keep taking the turn back
            with self._turn:
                yield
        finally:
            self._claims.discard(claim)
            self._bell.put(None)

    def status(self) -> dict[str, Any]:
        checkpoints = self.settings.checkpoints
        with self._lock:
            progress, oldest = self._progress, self._training_since
            in_training = self._taken - progress.learned - progress.rollbacks
            if oldest is None and self._waiting:
                oldest = self._waiting[0].since
            degraded = self._turned_away.are_frequent(self._submitted)
            reasons = {**self._turned_away.counts, "rollback": progress.rollbacks}
            counts = {
                "submitted": self._submitted,
                "learned": progress.learned,
                "queued": len(self._waiting) + in_training,
                "dropped": self._dropped,
                "rejected": sum(reasons.values()),
                "rejections": dict.fromkeys(REASONS, 0) | reasons,
                "rollbacks": progress.rollbacks,
                "unusual": progress.unusual,
                "pending": len(self._pending.samples),
                "forgotten": self._pending.forgotten,
            }
        degraded |= bool(self._failure or (checkpoints and checkpoints.file.failing))
        times = 1000 * np.sort(np.array(list(self._seconds) or [0.0]))
        return {
            **counts,
            "health": "degraded" if degraded else progress.health,
            "paused": self.paused and not self.stopped,
            **progress.strategy.recent(progress.model),
            "p50_ms": times[len(times) // 2],
            "p99_ms": times[len(times) * 99 // 100],
            "over_budget": self._over_budget,
            "lag_ms": 0.0 if oldest is None else 1000 * (time.perf_counter() - oldest),
        }

    def stop(self) -> Model:
        """Learn what is queued, even if paused. If this is interrupted, the thread goes on."""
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
            give_way()
            with np.errstate(all="ignore"):
                while self._wait_for_samples():
                    with self._turn:
                        self._train(lambda: self._is_held)
        except BaseException as failure:
            self._failure = failure
        finally:
            self._progress.strategy.release()
            self._running.release()

    @property
    def _is_held(self) -> bool:
        return bool(self._claims) or (self.paused and not self.stopped)

    def _train(self, is_held: Callable[[], bool]) -> None:
        with self._lock:
            count = 0 if is_held() else min(len(self._waiting), self._progress.strategy.room)
            self._training_since = self._waiting[0].since if count else None
            samples = [self._waiting.popleft() for _ in range(count)]
            self._taken += count
        try:
            for form, alike in itertools.groupby(samples, operator.itemgetter(0)):
                self._trainer.take(form, [sample[1] for sample in alike])
                self._publish()  # the next form may take seconds to compile
        finally:
            self._publish()
            self._training_since = None

    def _publish(self) -> None:
        progress = self._trainer.progress
        with self._lock:
            self._progress = progress

    def _wait_for_samples(self) -> bool:
        """False when it is time to end."""
        while self._is_held:
            self._bell.get()
        # Whenever this thread runs Python the caller may have to wait, so it lets samples gather.
        plenty = min(self._progress.strategy.room, (self.settings.queue + 1) // 2)
        if not self._wait_for(plenty, _REST_SECONDS):
            # Just after a `submit` is when a paced caller is least likely to need Python.
            self._wait_for(len(self._waiting) + 1, _REST_SECONDS)
        while not (self._wait_for(1, None) or self.stopped):
            pass
        if not self.stopped:
            return True
        with self._door:  # a `submit` that began before `stop` is still to be learned
            return bool(self._waiting) and not self._halted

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
