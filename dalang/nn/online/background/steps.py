"""A Learner's strategy for a model that has a state, and so takes one step at a time.

The thread makes the calls of `advance`, but late. So the callers keep a state of their own, which
each `submit` moves at once, with the newest weights.
"""

import math
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn.backend import programs
from dalang.nn.inputs.checks import is_in_range
from dalang.nn.inputs.codec import Flat
from dalang.nn.inputs.samples import Samples, read_inputs
from dalang.nn.model.model import Model
from dalang.nn.model.stepwise import Stepwise
from dalang.nn.online import advancing, one_sample
from dalang.nn.online.advancing import LOSS, SOUND, UNUSUAL, Route
from dalang.nn.online.background.intake import Form, Intake
from dalang.nn.online.background.recent import RecentErrors
from dalang.nn.online.background.rehearsal import blank_target, require_budget
from dalang.nn.online.background.rejections import Fault
from dalang.nn.online.background.strategy import Holder, Sample, Updates, restorer
from dalang.nn.predict.prediction import named
from dalang.nn.train import configuring

_MOST_UNQUEUED = 1024  # in a row; the thread's state misses any more

Queued = tuple[list[Any], Any, Any, float]
"""The steps before it whose targets were rejected; its x and y; and y as a number or an output."""


class Steps:
    room = 32

    def __init__(self, model: Model, protect: bool) -> None:
        self.first = self._newest = replace(configuring.ready(model))
        configuring.check_schedule(self.first)
        self.protect, self._intake = protect, Intake(self.first, protect)
        self._forward, self._holder = Stepwise.of(model, logits=True), Holder()
        self._needed, self._taken = self._forward.needed_of(np, model.state.stats), 0
        self._unqueued: deque[Any] = deque(maxlen=_MOST_UNQUEUED)
        self._routes = weakref.WeakKeyDictionary[one_sample.Stepper, Route]()
        self._errors = RecentErrors(len(model.outputs[0].classes or ()))

    def rehearse(self, example: tuple[Any, Any] | None, budget_ms: float | None) -> None:
        model, forward = self.first, self._forward
        shapes = model.network.out_shapes([(1, *forward.step)])
        blank = named(model, list(map(blank_target, model.outputs, shapes)))
        x, y = example or (np.zeros(forward.step), blank)
        step = advancing.one_step(model, forward, x)
        with programs.held_by(self._holder):
            configuring.ready(model.with_state(moments=None))  # rescaling may start it again
            learned = self._stepped(model, x, y)[0] or model
            for stage in (model, learned):  # scaling takes its shape from the first target
                self._stepped(stage, x, None)
                self._ahead(stage, step)
        if budget_ms is not None:
            require_budget(
                budget_ms, lambda: self._ahead(learned, step), lambda: self._stepped(learned, x, y)
            )

    def read(self, sample: Sample, refused: Fault | None = None) -> tuple[Any, Queued] | Fault:
        """It moves the callers' state, even if the target is `refused`."""
        if sample.notes not in (None, self._taken):
            raise DalangError(
                "a later step has been submitted since this one was predicted",
                "submit each step before you predict the next; one with no target yet needs no y",
            )
        x, y, model = (
            advancing.one_step(self.first, self._forward, sample.x),
            sample.y,
            self._newest,
        )
        try:
            _, _, needed = self._ahead(model, x)
        except DalangError as error:
            if not self.protect:
                raise
            is_token = not self._forward.step and is_in_range(x.ravel())
            return "token" if is_token else "not_finite", error.message
        read: Any = refused or (y is not None and self._intake.read(x[None], y))
        self._needed, self._taken = needed, self._taken + 1
        if read and type(read[0]) is str:
            self._unqueued.append(x)
            return read[0], read[1]
        before = list(self._unqueued)
        self._unqueued.clear()
        form, target = (read[0], np.frombuffer(read[1])[-1]) if read else (None, math.nan)
        return form, (before, x, y, target)

    def bookmark(self) -> Callable[[], None]:
        labels, unqueued = self._intake.bookmark(), self._unqueued.copy()
        state = restorer(self, _needed=self._needed, _taken=self._taken, _unqueued=unqueued)
        return lambda: labels() or state()

    def predict(self, model: Model, x: Any, proba: bool) -> tuple[Any, int]:
        taken = self._taken
        route, report, _ = self._ahead(model, advancing.one_step(model, self._forward, x))
        return route.answer(model, report, proba), taken

    def _ahead(self, model: Model, x: Flat) -> tuple[Route, NDArray[Any], NDArray[Any]]:
        """One step from the callers' state: its report, and the state after it."""
        stepper, forward = one_sample.stepper_of(model), self._forward
        if (route := self._routes.get(stepper)) is None:
            program = advancing.from_outside(forward, stepper.layout)
            route = advancing.route_of(model, forward, Samples((x[None, None],)), program)
            self._routes[stepper] = route
        if not (forward.step and is_in_range(x)):
            read_inputs(model, x[None, None], one=True)  # it raises for a bad value or token
        row = np.concatenate([route.codec.encode(x.ravel()), self._needed])
        if not (found := np.asarray(route.program(model.cache.packed, row)))[SOUND]:
            raise advancing.not_finite(model)
        return route, found, found[-len(self._needed) :]

    def learn(self, model: Model, form: Form | None, rows: Sequence[Queued]) -> Updates:
        """A step with no target has the loss NaN."""
        model = model.with_classes(form.classes) if form else model
        reports, scored, stuck = list[NDArray[Any]](), [], False
        for before, x, y, target in rows:
            for earlier in before:
                model = self._stepped(model, earlier, None)[0] or model
            after, route, report = self._stepped(model, x, y)
            if stuck := after is None:
                model = self._stepped(model, x, None)[0] or model
                break
            model = after or model
            reports.append(report)
            if form and len(form.shapes) == 2 and math.prod(form.shapes[1]) == 1:
                answer, classes = route.answer(model, report, False), form.classes[0]
                scored.append((classes.index(answer) if classes else answer, target))
        if scored:
            self._errors.add(*np.transpose(scored))
        self._newest, far = model, np.array([report[UNUSUAL] > 0 for report in reports], bool)
        losses = np.where(far, np.inf, [report[LOSS] for report in reports])  # it tells of drift
        return Updates(model, losses, int(far.sum()), stuck)

    def _stepped(self, model: Model, x: Any, y: Any) -> tuple[Model | None, Route, NDArray[Any]]:
        ready, route, row = advancing.prepared(model, x, y, protected=self.protect)
        after, report = advancing.take(ready, route, row, learns=y is not None)
        return after, route, report

    def recent(self, model: Model) -> dict[str, Any]:
        own, naive = self._errors.now
        return {"recent_error": own, "naive_error": naive, "shares": None}

    def release(self) -> None:
        self._holder = Holder()
