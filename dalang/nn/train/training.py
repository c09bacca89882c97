"""Training in batches: epochs, validation, early stopping and checkpoints."""

import functools
import math
import time
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.splits import RowKeys, Rows
from dalang.nn.backend.trees import leaves, map_leaves
from dalang.nn.distributed.devices import lone_team
from dalang.nn.functions.activations import name_of
from dalang.nn.inputs import padding
from dalang.nn.inputs.batches import Batch, total_loss
from dalang.nn.inputs.codec import to_batch
from dalang.nn.inputs.samples import Arrays, Data, Note, Parts, Samples, count_gaps, note_gaps, read
from dalang.nn.model.advice import on_large_values
from dalang.nn.model.components import is_pca
from dalang.nn.model.model import History, Model, State
from dalang.nn.optim.schedules import ReduceOnPlateau
from dalang.nn.predict.predictor import Predictor
from dalang.nn.scale.preparing import CodeNote, for_fit
from dalang.nn.train import configuring, exact_pca, validation
from dalang.nn.train.epochs import Epochs
from dalang.nn.train.footprint import check_training_fits
from dalang.nn.train.intercepts import Intercepts
from dalang.nn.train.output_history import OutputHistory
from dalang.nn.train.shelving import OnDisk, Piece, shelved
from dalang.nn.train.step import Step
from dalang.nn.train.validation import ClassWeight, HeldOut, Part, Validation

_SECONDS_BETWEEN_CHECKPOINTS = 5.0
_PROBED = 256  # rows


class Diverged(DalangError):
    """Training has reached numbers that are not finite."""


class Progress(NamedTuple):
    epochs_done: float
    loss: float
    val_loss: float | None


@dataclass(frozen=True)
class Plan:
    """The settings of one `fit`. Those that stay with the model are set by `configure`."""

    epochs: int = 100
    batch_size: int = 32
    shuffle: bool = True
    validation: Validation = None
    patience: int | None = None
    class_weight: ClassWeight | None = None
    checkpoint: Callable[[Model], None] | None = None
    """Is given the model every few seconds, on an interruption, and at the end."""
    report: Callable[[Progress], None] | None = None
    note: Note = lambda text: None
    note_code: CodeNote = lambda *code: None
    keys: RowKeys = field(default_factory=RowKeys)
    sample_weight: NDArray[np.float64] | None = None
    averaging: int = 0
    """`patience` judges, and keeps, the weights' mean over about so many of the latest updates."""
    shares_cores: bool = False
    """Whether other runs go on beside it, so that no batch is to be split among the cores."""


class Start(NamedTuple):
    """A model whose scaling has been set for some samples, and what else that has shown."""

    model: Model
    samples: Samples
    class_weights: NDArray[np.float32] | None
    sample_weights: NDArray[np.float32] | None
    far: list[int]
    """The inputs and targets that have values far out."""
    disk: OnDisk | None = None
    """All the rows, if the samples are only a chunk of them."""

    def parts(self, rows: Rows) -> Parts:
        return self.disk.train if self.disk else [(self.samples, rows)]

    def counted(self, rows: Rows) -> Rows:
        return _counted(rows, self.sample_weights)


class Progressing(Protocol):
    @property
    def finished(self) -> bool: ...

    def advance(self) -> None: ...

    def result(self) -> Model: ...


def fit(model: Model, X: Data, Y: Data, plan: Plan) -> Model:
    if is_pca(model):
        unused = ("validation", "patience", "class_weight", "sample_weight")
        solved = exact_pca.solve(model, X, [x for x in unused if np.any(getattr(plan, x))])
        if plan.checkpoint:
            plan.checkpoint(solved)
        return solved
    model, samples = read(model, X, Y)
    note_gaps(model, count_gaps(samples), plan.note)
    model, rows, held_out = validation.split(
        model, samples, plan.validation, bool(plan.patience), plan.shuffle, plan.keys, plan.note
    )
    return completed(Run(started(model, samples, rows, plan), rows, held_out, plan), plan)


def from_pieces(
    model: Model, pieces: Iterable[Piece], plan: Plan
) -> tuple[Model, OnDisk, Part | None]:
    """The model with every label, the samples on disk, and a chunk of what is held out."""
    if is_pca(model):
        raise DalangError(
            "an incremental_pca takes its rows from memory",
            "give them to it in turns: for X in read_chunks(path); pca = pca.fit(X); end",
        )
    share = validation.share_of(plan.validation, bool(plan.patience))
    model, disk = shelved(model, pieces, share, plan.shuffle, plan.note)
    if isinstance(plan.validation, tuple):
        model, other = validation.other_samples(model, plan.validation)
        return model, disk, other
    return model, disk, next(iter(disk.held_out or ()), None)


def fit_stored(model: Model, disk: OnDisk, held_out: Part | None, plan: Plan) -> Model:
    samples, rows = next(iter(disk.train))
    return completed(Run(started(model, samples, rows, plan, disk), rows, held_out, plan), plan)


def started(
    model: Model, samples: Samples, rows: Rows, plan: Plan, disk: OnDisk | None = None
) -> Start:
    class_weights = weights = None
    whole = disk.train if disk else None
    if plan.sample_weight is not None:
        weights = validation.sample_weights(plan.sample_weight, samples.size)
    rows = _counted(rows, weights)
    if plan.class_weight is not None:
        class_weights = validation.class_weights(
            model, whole or [(samples, rows)], plan.class_weight
        )
        # The weights will lean the logits themselves.
        model = replace(model, outputs=(replace(model.outputs[0], leaning=None),))
    check_training_fits(model, samples, min(plan.batch_size, whole.size if whole else len(rows)))
    is_lost = functools.partial(_is_lost, samples=samples, rows=rows, plan=plan)
    model, far = for_fit(model, samples, rows, plan.epochs, is_lost, plan.note_code, whole)
    return Start(configuring.ready(model), samples, class_weights, weights, far, disk)


def _counted(rows: Rows, weights: NDArray[np.float32] | None) -> Rows:
    if weights is not None and not (rows := rows[weights[rows] > 0]).size:
        raise DalangError(
            "`sample_weight` is 0 for all the training rows, or all that are held out"
        )
    return rows


def completed(run: Progressing, plan: Plan) -> Model:
    """Train to the end, with checkpoints on the way."""
    next_checkpoint = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS
    try:
        while not run.finished:
            run.advance()
            if plan.checkpoint and (began := time.monotonic()) > next_checkpoint:
                plan.checkpoint(run.result())
                now = time.monotonic()  # saving a large model must not crowd out training it
                next_checkpoint = now + max(_SECONDS_BETWEEN_CHECKPOINTS, 20 * (now - began))
    except BaseException as stop:
        if plan.checkpoint and not isinstance(stop, Exception):  # Ctrl-C, or a request to end
            plan.checkpoint(run.result())
        raise
    trained = run.result()
    if plan.checkpoint:
        plan.checkpoint(trained)
    return trained


def _is_lost(model: Model, samples: Samples, rows: Rows, plan: Plan) -> bool:
    """Whether the model would be lost by the end of this fit, if it did not learn."""
    some = rows[:: math.ceil(len(rows) / _PROBED)]
    batch = to_batch(model, samples, rows=some)
    outputs = Predictor(model, logits=True).outputs(model.state, samples.inputs, some)
    losing = Step.of(model).bounds.losing(configuring.ready(model).state, batch, outputs)
    return bool(losing * plan.epochs * len(rows) >= 1)


class _Point(NamedTuple):
    """A state that training has reached. It is replaced whole, so Ctrl-C cannot tear it."""

    state: State
    updates: int


class Run:
    """One model's training on some rows. A `sibling` has the same samples."""

    def __init__(
        self,
        start: Start,
        rows: Rows,
        held_out: Part | None,
        plan: Plan,
        sibling: "Run | None" = None,
    ) -> None:
        model, samples, self._class_weights, weights, far, disk = start
        rows = start.counted(rows)
        self._intercepts = Intercepts(model, start.parts(rows), far, weights)
        model = self._intercepts.removed(model)
        self._held_out = None
        if held_out and held_out[0] is samples:
            self._held_out = validation.prepared(
                model, samples, start.counted(held_out[1]), weights
            )
        elif held_out:
            self._held_out = validation.prepared(model, *held_out, None)
        self._all_held_out, self._scaled = disk.held_out if disk else None, model
        # Epochs leave the statistics alone, and go quicker if no row needs a shorter step.
        has_far = any(index < len(model.inputs) for index in far)
        self._statistics = {"running": model.state.running, "lost": model.state.lost}
        model = model.with_state(running=model.state.running if has_far else (), lost=None)
        assert model.optimizer is not None
        self._schedule = model.optimizer.schedule
        pausing = self._held_out is not None or isinstance(self._schedule, ReduceOnPlateau)
        self._by_output = OutputHistory(model)
        model = model.with_state(tally=self._by_output.blank)
        pausing |= model.state.tally is not None
        count = disk.train.size if disk else samples.size
        padded = padding.padded(model, samples.shapes, plan.epochs * count, learning=True)
        weighing = Batch((), (), class_weights=self._class_weights, weights=weights)
        self._epochs: Epochs = Epochs(
            padded,
            samples,
            weighing,
            rows,
            plan.batch_size,
            plan.shuffle,
            pausing,
            lone_team(model, min(plan.batch_size, len(rows))) if plan.shares_cores else None,
            sibling._epochs if sibling else None,
            disk.train if disk else None,
        )
        self._total = plan.epochs * self._epochs.batches
        if self._schedule.spans_each_fit:
            model = configuring.restart_schedule(model, self._total)
        if isinstance(self._schedule, ReduceOnPlateau):
            checksum = self._loss_checksum(model, (self._held_out or samples).targets)
            numbers = self._schedule.watching(np.asarray(model.state.schedule), checksum)
            model = model.with_state(schedule=numbers)
        self._model, self._plan, self._inputs = model, plan, samples.inputs
        self._predictor = Predictor(model, logits=True)
        self._latest = _Point(model.state, 0)
        self._best: _Point | None = None
        self._best_loss = math.inf
        self._mean_weights = np.asarray(model.state.weights)
        self._batch_losses = np.zeros(0, np.float32)  # of the epoch under way
        self._history: list[tuple[float, float]] = []  # each epoch's loss and rate
        self._val_losses: list[float] = []
        if plan.patience and model.steps:  # a run that is resumed may have passed its best already
            self._validate(self._latest)

    @property
    def finished(self) -> bool:
        end = self._total
        if self._plan.patience and self._best:
            end = min(end, self._best.updates + self._plan.patience * self._epochs.batches)
        return self._latest.updates >= end

    def advance(self) -> None:
        """Train for a moment: at most to the end of an epoch, if something is decided there."""
        before, done = self._latest
        batches = self._epochs.batches
        state, losses = self._epochs.run(before, self._total - done)
        if not (finite := np.isfinite(losses)).all():
            raise self._divergence("the loss", done + int(finite.argmin()))
        ended = self._record(losses)
        point = _Point(self._by_output.after_epoch(state) if ended else state, done + len(losses))
        if ended and self._held_out:
            self._val_losses.append(self._validate(self._averaged(point)))
        if ended and isinstance(self._schedule, ReduceOnPlateau):
            watched = self._val_losses[-1] if self._held_out else self._history[-1][0]
            numbers = self._schedule.after_epoch(np.asarray(state.schedule), watched)
            point = point._replace(state=state._replace(schedule=numbers))
        self._latest = point
        if self._plan.report:
            loss = self._history[-1][0] if self._history else float(losses.mean())
            val_loss = self._val_losses[-1] if self._val_losses else None
            self._plan.report(Progress(point.updates / batches, loss, val_loss))

    def result(self) -> Model:
        """The best epoch's model if there is `patience`, else the latest."""
        state, updates = self._best or self._latest
        state, model = map_leaves(np.asarray, state), self._model
        if not all(
            np.isfinite(x).all() for x in leaves((state.weights, state.stats, state.moments))
        ):
            raise self._divergence("the loss's gradient", updates - 1)
        (losses, rates), (earlier, val, lr) = np.reshape(self._history, (-1, 2)).T, model.history
        if self._val_losses:  # entry k stays epoch k's, though earlier fits may have had none
            gap = np.full(len(earlier) - len(val), np.nan)
            val = np.concatenate([val, gap, self._val_losses[: len(losses)]])
        trained = replace(
            model,
            state=state._replace(**self._statistics),
            steps=model.steps + updates,
            history=History(np.append(earlier, losses), val, np.append(lr, rates)),
            grads=None,
        )
        return self._intercepts.added(self._by_output.added(trained), updates)

    def _record(self, losses: Any) -> bool:
        """Add the epochs that these batches complete to the history. Tells if there were any."""
        batches = self._epochs.batches
        losses = np.concatenate([self._batch_losses, losses])
        count = len(losses) // batches
        self._batch_losses = losses[count * batches :]
        if count:
            epochs = len(self._history) + np.arange(count)
            starts = np.asarray(self._model.state.scheduled) + epochs * batches
            rates = self._schedule.rate(np.asarray(self._latest.state.schedule), starts)
            means = self._epochs.mean_losses(losses[: count * batches])
            self._history += zip(means.tolist(), np.full(count, rates).tolist(), strict=True)
        return count > 0

    def _averaged(self, point: _Point) -> _Point:
        if not (self._plan.averaging and self._plan.patience):
            return point
        fading = 1 - math.exp(-self._epochs.batches / self._plan.averaging)
        share, mean = max(fading, 2 / (len(self._history) + 1)), self._mean_weights
        self._mean_weights = mean + share * (np.asarray(point.state.weights) - mean)
        return point._replace(state=point.state._replace(weights=self._mean_weights))

    def _validate(self, point: _Point) -> float:
        """The validation loss there. With `patience`, the best point so far is kept."""
        assert self._held_out is not None
        chunks: Iterable[HeldOut] = [self._held_out]
        if self._all_held_out:
            chunks = (validation.prepared(self._scaled, *x, None) for x in self._all_held_out)
        state = point.state._replace(target_scales=self._model.state.target_scales)
        means, counts = [], []  # by chunk and by output
        for inputs, rows, targets, reals, near, weights in chunks:
            outputs = self._predictor.outputs(point.state, inputs, rows)
            means.append(
                self._predictor.losses(
                    state, targets, outputs, reals, self._class_weights, near, weights
                )
            )
            counts.append([len(rows) if real is None else real.sum() for real in reals])
        totals = np.sum(counts, axis=0)
        each = (np.divide(counts, totals.clip(1)) * means).sum(axis=0).tolist()
        self._by_output.validated(each, totals)
        loss: float = total_loss(each, self._model.loss_weights)
        loss = self._epochs.team.agreed(loss)  # unlike processors round differently
        if not math.isfinite(loss):
            raise self._divergence("the validation loss", max(0, point.updates - 1))
        if self._plan.patience and loss < self._best_loss:
            self._best, self._best_loss = point, loss
        return loss

    def _loss_checksum(self, model: Model, watched: Arrays) -> int:
        """The same for two fits whose losses can be compared."""
        recipe = [name_of(output.loss) for output in model.outputs], self._class_weights
        if set(model.loss_weights) != {1}:
            recipe[0].append(str(model.loss_weights))
        checksum = zlib.crc32(str(recipe).encode())
        for y in watched:
            checksum = zlib.crc32(np.ascontiguousarray(y).data, checksum)
        return checksum

    def _divergence(self, what: str, update: int) -> DalangError:
        for inputs in (self._inputs, *(self._held_out or ())[:1]):
            self._predictor.check_indices(self._latest.state, inputs)
        return Diverged(
            f"{what} stopped being finite in epoch {update // self._epochs.batches + 1}",
            f"lower the learning rate, set clip_norm = 1, or {on_large_values(self._model)}",
        )
