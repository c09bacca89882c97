"""The layer itself: how it judges a row, and what it learns from one."""

import math
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.base.errors import DalangError
from dalang.nn.backend.trees import map_leaves
from dalang.nn.layers.anomaly.recent import FORECAST_INPUTS, Recent, mean_of_last
from dalang.nn.layers.anomaly.relations import Relations
from dalang.nn.layers.anomaly.stretches import LENGTH, SLOTS, STRIDE, Stretches, stretch_of
from dalang.nn.layers.anomaly.tails import USUAL, Kind, Tails
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree, require_width
from dalang.nn.layers.core.marker import is_real
from dalang.nn.layers.stream.guesses import Kalman
from dalang.nn.layers.stream.memory import GAP
from dalang.nn.layers.stream.mixture import bounded
from dalang.nn.layers.stream.units import FAR, Units, filled, roomy

MOST_CHANNELS = 256
_WIDTHS = (1, 4, 8, 16, 32, 64, 128, MOST_CHANNELS)  # each is one more program to compile
WATCH, LEARN, TRUST = 0.0, 1.0, 2.0
"""A lesson's target: to learn nothing, to learn the row unless it is faulty, or to learn it."""
BLOCK = 32  # rows
_FIRST_BLOCKS = 3  # of combined evidence, before there is a score
FAULTY = 4.0  # a channel's reading is not learned if it scores above this
_EASING, _QUIET = 0.3, 16  # an episode ends after so many rows that score so far below an alarm
_GOING_ON = 2.0, 3.0  # below these an episode would never end, and above them a fault would flicker
# As in adaptive conformal inference (Gibbs and Candès 2021). Young tails are too wide.
_CAUTION, _FIRST_CAUTION, _CAUTION_STEP = (-0.5, 1.0), -0.1, 0.1
_WANDER, _STEP_RATE = 1e-6, 1e-3
_FINEST = 0.003  # of a channel's usual step; a smaller signal says nothing
_REPAIR = 2.0  # times the forecast's rare error
_AWAY, _NEAR = 3.0, 0.1  # in spreads; and as a share of that distance


class Signals(NamedTuple):
    """What is measured of each channel."""

    error: Array
    error_of_4: Array
    error_of_32: Array
    size_of_errors: Array
    stillness: Array
    residual: Array
    residual_of_16: Array
    distance: Array
    distance_of_16: Array
    distance_of_32: Array


def _by_signal(*values: float) -> Array:
    return np.array(Signals(*values), np.float32)[:, None]  # type: ignore


_NEEDS_PAST = _by_signal(1, 1, 1, 1, 1, 0, 0, 0, 1, 1) > 0
# A healthy channel may wander to a level that is new, so what goes by levels is doubted more.
# A residual does so only as far as the other channels say nothing of it.
_SUREST = 30.0
_DOUBT = _by_signal(*[_SUREST] * 5, *[4] * 5)
_IS_RESIDUAL = _by_signal(0, 0, 0, 0, 0, 1, 1, 0, 0, 0) > 0
_POOLING = 2.0  # the larger, the more several weak signals count beside one strong one
_SIGNALS = Kind(128, 4, _by_signal(*[0.1] * 4, 0.3, *[0.15] * 5), reach=3)
_COMBINED = Kind(256, 32, 1.0, reach=3.5)


class Verdict(NamedTuple):
    """What a detector made of a row. It holds no level, so it is the same from any origin."""

    score: Array
    alarm: Array
    is_high: Array
    """Whether it starts an episode, or keeps one going."""
    blame: Array
    """Each channel's score, by its own evidence alone."""
    combined: Array
    signals: Array
    """Their logarithms; absent where one cannot be measured."""
    error: Array
    residual: Array


class Watch(NamedTuple):
    """The layer's statistics."""

    false_alarms: Array
    patience: Array
    caution: Array
    """What is added to the score that raises an alarm, so that alarms come at the rate asked."""
    calm_in: Array
    """How many more quiet rows end the episode; 0 outside one."""
    clock: Array
    """The count of rows that it could learn, which starts again when the stretches do."""
    refused: Array
    """For each channel, how many readings of this episode have not been learned."""
    seen: Array
    """Each channel's count of learned readings."""
    usual_step: Array
    recent: Recent
    forecast: Kalman
    relations: Relations
    stretches: Stretches
    tails: Tails
    combined: Tails

    @property
    def can_score(self) -> bool:
        return bool(self.combined.blocks >= _FIRST_BLOCKS)

    @property
    def steps(self) -> Units:
        """The forecast's units. The spread would be far too coarse for a smooth channel."""
        return Units(0 * self.usual_step, self.usual_step, self.usual_step)


class Detector(Layer):
    """A row is `dim` channels, of which any may be absent. It gives the row's score."""

    kind = "detector"
    reads_text: ClassVar[bool] = False
    classes: ClassVar[int] = 0
    room: ClassVar[int] = 1
    levels: ClassVar[tuple[str, ...]] = ()

    dim: int

    def __post_init__(self) -> None:
        if type(self.dim) is not int or not 1 <= self.dim <= MOST_CHANNELS:
            raise DalangError(
                f"a detector watches at most {MOST_CHANNELS} channels, not {self.dim}",
                "share them among several detectors",
            )

    @property
    def width(self) -> int:
        return self.dim

    @property
    def reported(self) -> int:
        """How many of the notes' first values a run keeps."""
        return 3 + self.dim

    def with_room(self, dim: int, reads_text: bool, outputs: int) -> "Detector":
        return Detector(roomy(self.dim, dim, _WIDTHS))

    def blank_notes(self) -> Verdict:
        one, each, signals = filled(0), filled(0, self.dim), len(Signals._fields)
        return Verdict(one, one, one, each, one, filled(0, signals, self.dim), each, each)

    def out_shape(self, *shapes: Shape) -> Shape:
        require_width("a row of {}", self.dim, *shapes)
        return (1,)

    def init_stats(self) -> Tree:
        dim = self.dim
        return Watch(
            false_alarms=filled(0),
            patience=filled(0),
            caution=filled(_FIRST_CAUTION),
            calm_in=filled(0),
            clock=filled(0),
            refused=filled(0, dim),
            seen=filled(0, dim),
            usual_step=filled(0, dim),
            recent=Recent.blank(dim),
            forecast=map_leaves(
                lambda x: np.broadcast_to(x, (dim, *x.shape)), Kalman.blank(FORECAST_INPUTS)
            ),
            relations=Relations.blank(dim),
            stretches=Stretches.blank(dim),
            tails=Tails.blank(_SIGNALS, len(Signals._fields), dim),
            combined=Tails.blank(_COMBINED),
        )._asdict()

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        known = map_leaves(jnp.asarray, stats)
        return jax.vmap(lambda row: self.consult(params, known, row).score[None])(*inputs), stats

    def consult(self, params: Tree, stats: Tree, row: Array) -> Verdict:
        watch, x = Watch(**stats), bounded(row)
        recent, units = watch.recent, watch.relations.units
        inputs = recent.forecast_inputs(units, watch.steps)
        change = watch.usual_step * (watch.forecast.weights * inputs).sum(-1)
        error = jnp.where(is_real(x) & recent.is_settled, x - recent.last - change, 0)
        residual = jnp.where(
            is_real(x) & (watch.seen >= 3 * BLOCK), watch.relations.residuals(x), 0
        )
        signals = _measured(watch, x, recent.after(x, error, residual))
        judged = is_real(signals) & (watch.tails.blocks > 0)
        tightness = jnp.where(_IS_RESIDUAL, jnp.diagonal(watch.relations.precision), 1)
        doubt = jnp.minimum(_DOUBT * jnp.sqrt(jnp.maximum(tightness, 1)), _SUREST)
        otherwise = jnp.where(is_real(x), np.float32(USUAL), -1e4)
        rarities = jnp.where(judged, watch.tails.rarity(signals, doubt), otherwise) / _POOLING
        each = jax.nn.logsumexp(rarities, axis=0)
        combined = jnp.where(judged.any(), _POOLING * jax.nn.logsumexp(each), GAP)
        score, blame = _score(watch.combined, combined), _score(watch.combined, _POOLING * each)
        was_on = watch.calm_in > 0
        level = watch.caution - jnp.log(watch.false_alarms) / math.log(10)
        is_high = score > jnp.where(was_on, jnp.clip(level - _EASING, *_GOING_ON), level)
        alarm, high = (each.astype("float32") for each in (is_high & ~was_on, is_high))
        return Verdict(score, alarm, high, blame, combined, signals, error, residual)

    def study(
        self, params: Tree, stats: Tree, mode: Mode, lesson: tuple[Array, Array, Array, Verdict]
    ) -> tuple[Array, Tree]:
        """It has no weights to follow a gradient, so the score stands in for a loss."""
        watch, (row, way, _, verdict) = Watch(**stats), lesson
        x, learns = bounded(row), way != WATCH
        calm_in = jnp.where(verdict.is_high > 0, _QUIET, jnp.maximum(watch.calm_in - 1, 0))
        surplus = (verdict.alarm - watch.false_alarms) * (learns & (verdict.score > 0))
        caution = jnp.clip(watch.caution + _CAUTION_STEP * surplus, *_CAUTION)
        is_faulty = (way != TRUST) & (verdict.blame > FAULTY)
        refused = jnp.where((calm_in > 0) | is_faulty, watch.refused + (is_faulty & learns), 0)
        # A glitch is remembered as a lesser one, or it would spoil the next forecasts.
        limit = jnp.where(is_faulty, _REPAIR * jnp.exp(watch.tails.threshold[0]), np.inf)
        error = jnp.where(watch.usual_step > 0, verdict.error.clip(-limit, limit), verdict.error)
        repaired = jnp.where(is_real(x), x - (verdict.error - error), x)
        recent = watch.recent.after(repaired, error, verdict.residual)
        # Of a channel that has never moved, only its first moves can tell how large one may be.
        tails = watch.tails.after(jnp.where(learns, verdict.signals, GAP), watch.usual_step == 0)
        combined = watch.combined.after(jnp.where(learns, verdict.combined, GAP))
        watch = _learned(watch, jnp.where(learns & ~is_faulty, x, GAP), recent, verdict)
        watch = watch._replace(caution=caution, calm_in=calm_in, refused=refused, recent=recent)
        clock = (watch.clock + (ticks := learns & is_real(x).any())) % (SLOTS * STRIDE)
        watch = watch._replace(clock=clock, tails=tails, combined=combined)
        is_due = ticks & (clock % BLOCK == 0)
        return verdict.score, _renewed(watch, is_due, is_faulty, x)._asdict()


def _score(tail: Tails, rarity: Array) -> Array:
    """Healthy rows reach a score of s once in 10^s - 1 rows."""
    rows_apart = tail.rarity(rarity, 3 * tail.evidence) + math.log(BLOCK)
    return jnp.where(tail.blocks >= _FIRST_BLOCKS, jax.nn.softplus(rows_apart) / math.log(10), 0)


def _measured(watch: Watch, x: Array, recent: Recent) -> Array:
    """The logarithms of the Signals. `recent` ends with this row."""
    units = watch.relations.units
    finest = _FINEST * watch.usual_step + 1e-6 * abs(units.centre) + 1e-30
    unit = jnp.maximum(units.spread, jnp.maximum(finest, 1e-9 * abs(recent.last)))
    distances = watch.stretches.distances(stretch_of(recent.values), unit)
    step = watch.usual_step + finest
    sizes = Signals(
        abs(recent.errors[:, 0]),
        abs(mean_of_last(recent.errors, 4)),
        abs(mean_of_last(recent.errors, LENGTH)),
        mean_of_last(abs(recent.errors), LENGTH),
        step * (step / (recent.movement + finest)),
        abs(recent.residuals[:, 0]),
        abs(mean_of_last(recent.residuals, 16)),
        distances[0] + watch.usual_step,  # or any new whole number would be a fault
        *distances[1:],
    )
    every = jnp.stack(sizes)
    can_tell = is_real(x) & (watch.seen >= BLOCK) & (watch.recent.is_settled | ~_NEEDS_PAST)
    can_tell &= (watch.seen >= 3 * BLOCK) | ~_IS_RESIDUAL
    return jnp.where(can_tell & (every >= 0), jnp.log(jnp.minimum(every + finest, 1e38)), GAP)


def _learned(watch: Watch, x: Array, recent: Recent, verdict: Verdict) -> Watch:
    """It learns what is not absent in `x`. `recent` ends with this row."""
    units, came = watch.relations.units, is_real(x)
    is_started, follows = watch.seen >= BLOCK, came & watch.recent.is_settled
    inputs = watch.recent.forecast_inputs(units, watch.steps) * follows[:, None]
    error = watch.steps.ratio(verdict.error).clip(-FAR / 2, FAR / 2)
    step = abs(recent.last - watch.recent.last)
    step = jnp.where(watch.usual_step > 0, jnp.minimum(step, 100 * watch.usual_step), step)
    rate = jnp.maximum(1 / jnp.maximum(watch.seen - BLOCK + 1, 1), _STEP_RATE) * (came & is_started)
    stretch, novelty = stretch_of(recent.values), verdict.signals[-1]
    return watch._replace(
        seen=watch.seen + came,
        usual_step=watch.usual_step + rate * (step - watch.usual_step),
        forecast=jax.vmap(Kalman.after, (0, 0, 0, None, 0))(
            watch.forecast, inputs, error, jnp.float32(1), np.float32(_WANDER) * follows
        ),
        relations=watch.relations.after(x, watch.seen - 2 * BLOCK, came.any()),
        stretches=watch.stretches.after(stretch, novelty, came, watch.clock),
    )


def _is_back(watch: Watch, x: Array) -> Array:
    """Whether each channel has left its usual level for one from before it started afresh."""
    units, stretches = watch.relations.units, watch.stretches
    away = abs(x - units.centre)
    remembers_more = stretches.rows > watch.seen * watch.recent.pace
    return remembers_more & (away > _AWAY * units.spread) & (stretches.to_level(x) < _NEAR * away)


def _renewed(watch: Watch, is_due: Array, is_faulty: Array, x: Array) -> Watch:
    """What takes a sweep through the peaks, or an inverse, is renewed once a block.

    That is also when a channel starts afresh, if its fault has outlasted the patience, or if it
    is back from such a fault.
    """
    is_back = jax.lax.cond(is_due, _is_back, lambda _, x: jnp.zeros(x.shape, bool), watch, x)
    patience = jnp.where(is_back, BLOCK, jnp.minimum(watch.patience, watch.seen))
    afresh = is_due & is_faulty & (watch.refused > patience)
    values, seen = watch.recent.values, jnp.where(afresh, 0, watch.seen)

    def renew(
        relations: Relations, tails: Tails, combined: Tails
    ) -> tuple[Relations, Tails, Tails]:
        first = (
            Units.blank(len(seen))
            ._replace(centre=values[:, 0])
            .measured(values, jnp.float32(LENGTH), values[:, 0], jnp.array(True))
        )
        tails = tails._replace(
            blocks=jnp.where(afresh, 0, tails.blocks), highest=jnp.where(afresh, GAP, tails.highest)
        )
        return (
            relations.renewed(first, seen - 2 * BLOCK),
            tails.after_block(_SIGNALS, is_faulty),
            combined.after_block(_COMBINED, is_faulty.any()),
        )

    kept = watch.relations, watch.tails, watch.combined
    relations, tails, combined = jax.lax.cond(is_due, renew, lambda *same: same, *kept)
    pairs = zip(Kalman.blank(FORECAST_INPUTS), watch.forecast, strict=True)
    forecast = Kalman(
        *(jnp.where(afresh, new.T.astype("float32")[..., None], x.T).T for new, x in pairs)
    )
    refused, usual_step = (jnp.where(afresh, 0, x) for x in (watch.refused, watch.usual_step))
    watch = watch._replace(refused=refused, seen=seen, usual_step=usual_step, forecast=forecast)
    return watch._replace(relations=relations, tails=tails, combined=combined)
