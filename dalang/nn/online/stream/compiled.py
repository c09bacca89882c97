"""A stream model's three programs. Each works on its packed state, and learns by the one Step.

A lesson is one vector: a row, its target, its weight, and the notes from when it was predicted.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from dalang.nn.backend import programs
from dalang.nn.backend.kernels import apart, stored, sum_of_squares
from dalang.nn.backend.trees import Layout, join, map_leaves
from dalang.nn.inputs.batches import Batch
from dalang.nn.model.model import Model, State
from dalang.nn.model.network import chain
from dalang.nn.online import packing
from dalang.nn.online.stream.building import StreamLayer, layer_of
from dalang.nn.train.step import Step

TURNS_A_CALL = 256


@dataclass(frozen=True)
class Design:
    """All that is compiled into the programs."""

    layer: StreamLayer
    step: Step
    state_layout: packing.Packing

    @staticmethod
    def of(model: Model, state_layout: packing.Packing) -> "Design":
        layer = layer_of(model)
        layer = layer.with_room(0, False, layer.room)  # so that a new class needs no new program
        step = Step.of(model)
        forward = replace(step.forward, network=chain([layer]))
        return Design(layer, replace(step, forward=forward), packing.sorted_layout(state_layout))

    @cached_property
    def notes(self) -> Layout:
        return Layout(self.layer.blank_notes())

    @cached_property
    def in_target_units(self) -> NDArray[np.float32]:
        """1 for each of the notes that is measured from the target's origin."""
        notes = self.layer.blank_notes()._asdict()
        own = [np.full(x.shape, name in self.layer.levels) for name, x in notes.items()]
        return np.asarray(join(np, own), np.float32)

    @property
    def lesson_size(self) -> int:
        return self.layer.width + 2 + self.notes.size

    def unpack(self, packed: Array) -> State:
        return packing.unpack(self.state_layout, packed)

    def repacked(self, state: State, sound: Array) -> Array:
        # Unless they are flat by then, the arrays are packed a number at a time.
        flat = stored(map_leaves(jnp.ravel, state))
        return packing.repacked(self.state_layout, sound.astype("int32"), flat)

    def consult(self, state: State, row: Array) -> Array:
        (params,) = self.step.forward.layout.split(state.weights)
        notes: Array = join(jnp, self.layer.consult(params, state.stats[0], row))
        return notes

    def learn(self, state: State, lesson: Array) -> tuple[State, Array]:
        """The new state, and whether it is finite."""
        row, (y, weight), notes = jnp.split(lesson, [self.layer.width, self.layer.width + 2])
        batch = Batch((row[None],), (y[None],), lesson=(row, y, weight, self.notes.split(notes)))
        after, loss = self.step(state, batch)
        return after, jnp.isfinite(loss + sum_of_squares([jnp.asarray(after.weights)]))

    def compile(self, function: Callable[..., Any], *shapes: Any) -> Callable[..., Any]:
        examples = (np.empty(x, np.float32) if isinstance(x, tuple) else x for x in shapes)
        return self.state_layout.program(function, *examples)


@programs.shared
def consulting(design: Design) -> Callable[..., Any]:
    def consult(packed: Array, row: Array) -> Array:
        return design.consult(design.unpack(packed), row)

    return design.compile(consult, (design.layer.width,))


@programs.shared
def learning(design: Design) -> Callable[..., Any]:
    def learn(packed: Array, lesson: Array) -> Array:
        return design.repacked(*apart(design.learn, design.unpack(packed), lesson))

    return design.compile(learn, (design.lesson_size,))


@programs.shared
def taking_turns(design: Design) -> Callable[..., Any]:
    """In each turn it learns a lesson, unless that has no weight, and then consults a row ahead.

    A lesson whose `source` is not negative takes its notes from that earlier turn. It stops after
    an update that is not finite, and tells how many turns came before.
    """
    width = design.layer.width

    def run(packed: Array, lessons: Array, ahead: Array, sources: Array, count: Array) -> Any:
        def turn(carried: Any) -> Any:
            state, notes, index, _ = carried
            lesson, source = lessons[index], sources[index]
            own = jnp.where(source < 0, lesson[width + 2 :], notes[jnp.maximum(source, 0)])
            lesson = jnp.concatenate([lesson[: width + 2], own])
            # Unlike a `cond`, a loop of no turns or one writes into the memory in place.
            times = (lesson[width + 1] > 0).astype("int32")
            state, sound = jax.lax.fori_loop(
                np.int32(0), times, lambda _, x: design.learn(x[0], lesson), (state, True)
            )
            fresh = design.consult(state, ahead[index])
            notes = jax.lax.dynamic_update_index_in_dim(notes, fresh, index, 0)
            return state, notes, index + sound, sound

        notes = jnp.zeros((TURNS_A_CALL, design.notes.size), "float32")
        first: Any = design.unpack(packed), notes, np.int32(0), np.True_
        state, notes, made, sound = jax.lax.while_loop(lambda x: (x[2] < count) & x[3], turn, first)
        return design.repacked(state, sound), notes, made

    shapes = (TURNS_A_CALL, design.lesson_size), (TURNS_A_CALL, width)
    return design.compile(run, *shapes, np.empty(TURNS_A_CALL, np.int32), np.int32(0))
