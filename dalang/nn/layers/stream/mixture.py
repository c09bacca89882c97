"""The layer itself: what it asks of its predictors, and how they all learn from one row."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.nn.backend.trees import map_leaves
from dalang.nn.layers.core import marker
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree, require_width
from dalang.nn.layers.stream.classes import Classes
from dalang.nn.layers.stream.guesses import Words, attention
from dalang.nn.layers.stream.memory import GAP, HISTORY, LANES, Memory, Rows
from dalang.nn.layers.stream.networks import ROLES, Member, penalty, sensitivity
from dalang.nn.layers.stream.notes import HISTORY_NETWORK, NAIVE, Notes, Question
from dalang.nn.layers.stream.quantity import Quantity
from dalang.nn.layers.stream.units import Units, filled, roomy

TOKENS = 128
RECENT = 200  # rows, over which the errors that it reports fade
LIMITS = {"dim": 4096, "classes": 1024, "hidden": 256, "draws": 64, "memory": 1 << 16}
# Each size is one more program to compile, so they are few.
WIDTHS = (8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096)
CLASS_COUNTS = (4, 16, 64, 256, 1024)
LARGEST = 1e30  # sums of thousands of values must fit
_YOUNG = 256  # rows
_TREND_RATE, _AVERAGING, _WEIGHT_RATE = 0.1, 0.01, 0.001
_FALLBACK_RATE = 0.5
_EVEN_RELEVANCE = 2.0  # for each hidden unit, over the count of rows


class Knowledge(NamedTuple):
    """The layer's statistics."""

    rows: Array
    usual_weight: Array
    units: Units
    relevance: Array
    trend: Array
    memory: Memory
    averaged: Tree
    words: Words | None
    target: Classes | Quantity
    fallback: Array
    """How far the lasting network is trusted with an unfamiliar row. It starts at 1."""
    errors: Array
    """Its recent error, and then those of the naive guesses."""


class Mixture(Layer):
    """A row is `dim` values, of which any may be absent, and then any hashed tokens of its text.

    Inputs and classes that are not in use yet change nothing, so it can be given room to spare.
    """

    kind = "mixture"
    levels: ClassVar = ("answer", "opinions", "history")
    """The notes that are measured from the target's origin."""

    dim: int
    reads_text: bool
    classes: int
    """How many it has room for; 0 if it predicts a number."""
    outputs: int
    """How many of those are in use."""
    hidden: int
    draws: int
    memory: int

    def __post_init__(self) -> None:
        for name, most in (LIMITS | {"outputs": self.room}).items():
            size = getattr(self, name)
            if type(size) is not int or not (name != "classes") <= size <= most:
                raise DalangError(f"a stream model's `{name}` can be at most {most}, not {size}")

    @property
    def room(self) -> int:
        return max(self.classes, 1)

    @property
    def width(self) -> int:
        return self.dim + TOKENS * bool(self.reads_text)

    @property
    def reported(self) -> int:
        """How many of the notes' first values a run keeps."""
        return 0

    def with_room(self, dim: int, reads_text: bool, outputs: int) -> "Mixture":
        """The layer that can also take so many values, and any text, and gives these outputs."""
        return replace(
            self,
            dim=roomy(self.dim, dim, WIDTHS),
            reads_text=self.reads_text or reads_text,
            classes=self.classes and roomy(self.classes, outputs, CLASS_COUNTS),
            outputs=outputs,
        )

    def blank_notes(self) -> Notes:
        return Notes.blank(self.dim, self.room)

    @cached_property
    def _members(self) -> dict[str, Member]:
        sizes = self.dim, self.classes or HISTORY, self.hidden, self.room
        return {name: Member(role, *sizes) for name, role in ROLES.items()}

    def out_shape(self, *shapes: Shape) -> Shape:
        require_width("a row of {}", self.width, *shapes)
        return (self.outputs,)

    def inner_values(self, *shapes: Shape) -> int:
        return self.memory * (self.dim + 4)

    def init_params(self, generator: Generator) -> Tree:
        return {name: member.init_params(generator) for name, member in self._members.items()}

    def init_stats(self) -> Tree:
        dim = self.dim
        return Knowledge(
            rows=filled(0),
            usual_weight=filled(0),
            units=Units.blank(dim),
            relevance=filled(0, dim),
            trend=filled(GAP, dim),
            memory=Memory.blank(dim, self.memory),
            averaged=map_leaves(lambda x: filled(0, *x.shape), self.init_params(Generator(0))),
            words=Words.blank(self.room) if self.reads_text else None,
            target=Classes.blank(self.classes, dim) if self.classes else Quantity.blank(dim),
            fallback=filled(1),
            errors=filled(0, 3),
        )._asdict()

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        params, known = map_leaves(jnp.asarray, (params, stats))
        answers = jax.vmap(lambda row: self.consult(params, known, row).answer)(*inputs)
        return answers[:, : self.outputs], stats

    def consult(self, params: Tree, stats: Tree, row: Array) -> Notes:
        known, (x, tokens) = Knowledge(**stats), self._split(row)
        units, target, members = known.units, known.target, self._members
        changes = jnp.where(marker.is_real(x) & marker.is_real(known.trend), x - known.trend, 0)
        alone = Rows(x[None], changes[None], target.history[None], x[:0], x[:0])
        history = target.as_input(alone.history)
        asked = [(members[name], known.averaged[name]) for name in members]
        asked.append((members["quick"], members["quick"].paced(params["quick"])))
        outs = [member(weights, units, alone, history) for member, weights in asked]
        correction = known.words.correction(tokens, self.room) if known.words else 0
        unfamiliarity = units.unfamiliarity(x)
        question = Question(
            x,
            changes,
            jnp.vstack([*outs, outs[HISTORY_NETWORK] + correction]),
            attention(known.memory, units, known.relevance, x),
            unfamiliarity,
            handover=unfamiliarity * known.fallback,
        )
        return target.answer(question, units, known.memory)

    def study(
        self, params: Tree, stats: Tree, mode: Mode, lesson: tuple[Array, Array, Array, Notes]
    ) -> tuple[Array, Tree]:
        """The loss on the new row and some replayed ones, and the statistics after that row."""
        assert mode.key is not None
        weights = {name: member.paced(params[name]) for name, member in self._members.items()}
        known = self._after(Knowledge(**stats), jax.lax.stop_gradient(weights), *lesson)
        chances = jax.random.uniform(mode.key, (len(weights), self.draws), "float32")
        chances = jnp.where(np.arange(self.draws) > 0, chances, 0)
        loss = jnp.zeros((), "float32")
        for (name, member), own in zip(self._members.items(), chances, strict=True):
            rows = member.role.replayed(known.memory, own)
            out = member(weights[name], known.units, rows, known.target.as_input(rows.history))
            loss += known.target.losses(member.role, out, rows.target) @ rows.weight / self.draws
            loss += penalty(weights[name], known.units)
        return loss, known._asdict()

    def _after(
        self, known: Knowledge, weights: Tree, given: Array, y: Array, weight: Array, notes: Notes
    ) -> Knowledge:
        def faded(old: Array, new: Array, rate: float, start: float = 1) -> Array:
            return old + jnp.maximum(rate, start / (known.rows + start)) * (new - old)

        (x, tokens), y = self._split(given), y.clip(-LARGEST, LARGEST)
        usual_weight = faded(known.usual_weight, weight, _WEIGHT_RATE)
        row = Rows(x, notes.changes, notes.history, y, jnp.maximum(weight / usual_weight, 1e-9))
        memory = known.memory.after(row, known.units)
        units, relevance, target = self._measured(known._replace(memory=memory), row)
        rate = jnp.maximum(_TREND_RATE, 1 / (known.rows + 1))
        trend = jnp.where(marker.is_real(known.trend), units.faded(known.trend, x, rate), x)
        errors = target.errors(jnp.vstack([notes.answer, notes.opinions[NAIVE]]), y)
        return Knowledge(
            known.rows + 1,
            usual_weight,
            units,
            relevance,
            jnp.where(marker.is_real(x), trend, known.trend),
            memory,
            jax.tree.map(lambda a, b: faded(a, b, _AVERAGING, 5), known.averaged, weights),
            known.words and known.words.after(tokens, row.weight * target.slope(notes, y)),
            target.after(row, notes, units, rate),
            jnp.clip(
                known.fallback
                + _FALLBACK_RATE * notes.unfamiliarity * target.lasting_lead(notes, y),
                0,
                1,
            ),
            faded(known.errors, errors, 1 / RECENT),
        )

    def _measured(self, known: Knowledge, row: Rows) -> tuple[Units, Array, Classes | Quantity]:
        """What takes a sweep through the memory is renewed only now and then."""
        memory, is_young = known.memory, known.rows < _YOUNG

        def measure() -> tuple[Units, Array, Classes | Quantity]:
            learned = sensitivity(known.averaged["lasting"]) + sensitivity(
                known.averaged["history"]
            )
            return (
                known.units.measured(memory.recent.values, memory.held, row.values, is_young),
                learned + _EVEN_RELEVANCE * self.hidden / (known.rows + 1),
                known.target.measured(memory, row.target, is_young),
            )

        due = (known.rows < LANES) | (memory.lane == 0) | known.units.starts_to_vary(row.values)
        due |= known.target.starts_to_vary(row.target)
        due &= 8 * memory.held >= jnp.minimum(known.rows, memory.size)  # it may have been emptied
        kept = known.units, known.relevance, known.target
        chosen: tuple[Units, Array, Classes | Quantity] = jax.lax.cond(due, measure, lambda: kept)
        return chosen

    def _split(self, row: Array) -> tuple[Array, Array]:
        return bounded(row[: self.dim]), row[self.dim :]


def bounded(values: Array) -> Array:
    return jnp.where(marker.is_real(values), values.clip(-LARGEST, LARGEST), values)
