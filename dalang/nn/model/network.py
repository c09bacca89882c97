"""A model's layers, joined in a graph. A chain is the simplest graph."""

import dataclasses
import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, overload

import numpy as np
from jax import Array
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn.backend.arrays import Tensor
from dalang.nn.functions.activations import BOUNDED
from dalang.nn.layers import Concat, Custom, Layer, Misfit, Mode, Reshape, Shape, Tree
from dalang.nn.layers.core.base import MOST_AXES, AxesMisfit, Place, WidthMisfit
from dalang.nn.layers.core.inputs import OwnInput, ReadsRaw, WholeModel, may_lack, own_input, sized
from dalang.nn.layers.core.marker import is_real, present
from dalang.nn.layers.core.masking import (
    given_masks,
    input_masks,
    require_carried,
    shared_masks,
    with_masks,
)
from dalang.nn.layers.core.places import placed
from dalang.nn.layers.core.wiring import Node, index_counts, infer_shapes, run, values_held
from dalang.nn.layers.sequence.relative import keeps_units

_TRIES_AN_INPUT = 32


class ShapeError(DalangError):
    """Sizes do not fit."""

    between: tuple[tuple[int, ...], ...] = ()
    """The places of the layer that gave them, if one did, and of the one that objects."""


@dataclass(frozen=True)
class Network:
    """Nodes in an order in which they can run. A lone input or output may have the name ""."""

    nodes: tuple[Node, ...]
    input_names: tuple[str, ...]
    outputs: tuple[int, ...]
    output_names: tuple[str, ...]
    logits: frozenset[int] = frozenset()
    """The outputs, by position, that stop short of their last softmax or sigmoid."""
    code: int | None = None
    """For a chain that is an encoder and a decoder, how many of its layers make the code."""
    rebuilds: bool = False
    """Whether its target is its input."""
    padded: tuple[int, ...] = ()
    """In a program that lengths share: to how many steps absent ones fill each input up, or 0."""

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(node.layer for node in self.nodes)

    @cached_property
    def every_layer(self) -> tuple[Layer, ...]:
        """Its layers, and those inside them."""
        return tuple(inner for layer in self.layers for inner in layer.walk())

    def apply(
        self,
        params: Sequence[Tree],
        stats: Sequence[Tree],
        mode: Mode,
        inputs: Sequence[Tensor],
        reals: Sequence[Tensor | None] = (),
    ) -> tuple[tuple[Array, ...], tuple[Tree, ...]]:
        """Run a batch, given its `real_steps`. Gives the outputs, and the new statistics."""
        masks = reals if self.padded else ()
        given: list[Any]
        given = [*masks, *itertools.starmap(_zeroed, itertools.zip_longest(inputs, masks))]
        values, new_stats = run(self._masked_nodes, params, stats, mode, given)
        del values[: len(masks)]
        outputs = [values[index] for index in self.outputs]
        # Another node may read the squashed value. The compiler drops whatever nothing reads.
        for position in self.logits:
            given = [values[s] for s in self.nodes[self.endings[position][0]].sources]
            for index in self.endings[position]:
                layer = self.nodes[index].layer.unsquashed()
                own_mode = mode.for_layer(index, layer)
                given = [layer.apply(params[index], stats[index], own_mode, *given)[0]]
            (outputs[position],) = given
        return tuple(outputs), tuple(new_stats)

    def shapes(self, inputs: Sequence[Shape]) -> list[Shape]:
        """The sample shape of each input and then each node. Raises ShapeError."""
        try:
            return list(self._inferred(tuple(inputs)))
        except Misfit as misfit:
            raise self._worded(misfit).with_traceback(misfit.__traceback__) from None

    @cached_property
    def _inferred(self) -> Callable[[tuple[Shape, ...]], list[Shape]]:
        return lru_cache(1)(partial(infer_shapes, self.nodes))  # one call asks several times

    def out_shapes(self, inputs: Sequence[Shape]) -> tuple[Shape, ...]:
        shapes = self.shapes(inputs)
        return tuple(shapes[index] for index in self.outputs)

    def values_held(self, inputs: Sequence[Shape]) -> int:
        return values_held(self.nodes, self.shapes(inputs))

    def joined_widths(self, inputs: Sequence[Shape]) -> list[int | None]:
        """The last size of everything that is concatenated."""
        shapes = self.shapes(inputs)
        joins = (sources for layer, sources in self.nodes if isinstance(layer, Concat))
        return [shapes[source][-1] for sources in joins for source in sources]

    def simplest_inputs(self) -> tuple[Shape, ...]:
        """Shapes of unknown sizes with the fewest axes that fit. Raises ShapeError if none do."""
        # There are too many combinations to try them all. Starting from bare numbers, an input
        # gains an axis when a layer after it objects; shapes that got furthest are taken up first.
        count = len(self.input_names)
        waiting: list[tuple[list[int], int, tuple[int, ...]]] = [([], 0, (0,) * count)]
        misfits: dict[tuple[int, ...], Misfit] = {}
        while waiting and len(misfits) < _TRIES_AN_INPUT * count:
            axes = heapq.heappop(waiting)[-1]
            if axes in misfits:
                continue
            inputs = tuple((None,) * each for each in axes)
            try:
                infer_shapes(self.nodes, inputs)
            except Misfit as misfit:
                misfits[axes] = misfit
            else:
                self._require_possible(inputs, misfits.values())
                return inputs
            failed = misfits[axes]
            node = count + failed.path[0] - 1
            blamed = self._upstream[node if failed.source is None else failed.source]
            for index in self._upstream[node]:
                if axes[index] < MOST_AXES:
                    more = (*axes[:index], axes[index] + 1, *axes[index + 1 :])
                    rank = [-node, index not in blamed, -sum(map(bool, more))]
                    heapq.heappush(waiting, (rank, sum(more), more))
        raise self._worded(max(misfits.values(), key=_progress))

    def _require_possible(self, inputs: Sequence[Shape], earlier: Iterable[Misfit]) -> None:
        """Raise ShapeError if the layers fit these unknown sizes, but could fit no known ones."""
        known = list(inputs)
        for layer, (source, *_) in reversed(self.nodes):  # two may want two widths of one input
            if source < len(inputs) and layer.in_width:
                known[source] = (*inputs[source][:-1], layer.in_width)
        self.shapes(known)
        # More axes hid a wrong width. If only flattening did that, they can only multiply it.
        if not any(isinstance(layer, Concat | Custom | Reshape) for layer in self.every_layer):
            for misfit in earlier:
                if isinstance(misfit, WidthMisfit) and misfit.wanted % misfit.found:
                    misfit.given += ", or a multiple of that for a sequence"
                    raise self._worded(misfit)

    @cached_property
    def _upstream(self) -> list[frozenset[int]]:
        """For each input and then each node, the inputs that it depends on."""
        found = [frozenset([index]) for index in range(len(self.input_names))]
        for node in self.nodes:
            found.append(frozenset().union(*(found[source] for source in node.sources)))
        return found

    def needed_for(self, wanted: Iterable[int]) -> set[int]:
        """These inputs or nodes, and all that they depend on."""
        needed = set(wanted)
        for index, node in reversed(list(enumerate(self.nodes, len(self.input_names)))):
            needed.update(node.sources if index in needed else ())
        return needed

    def held_by(self, frozen: frozenset[Place]) -> frozenset[int]:
        """The inputs and targets whose scaling could not move unless these layers did."""
        first, nodes = len(self.input_names), {place[0] for place in frozen}
        inputs = [index for index in self.needed_for(first + x for x in nodes) if index < first]
        lasts = {place[0]: place for place, _, _ in placed(self.layers)} if frozen else {}
        targets = (
            index
            for index, ending in enumerate(self.endings, first)
            if (ending and lasts.get(ending[0]) in frozen) or (inputs and self.keeps_units)
        )
        return frozenset([*inputs, *targets])

    @cached_property
    def index_counts(self) -> tuple[float | None, ...]:
        """For each input that leads to tokens or a mask, how many indices there are; else None."""
        return index_counts(self.nodes, len(self.input_names))

    @cached_property
    def computes_indices(self) -> bool:
        """Whether an embedding looks up what a layer worked out, which no check of X can see."""
        return math.inf in self.index_counts

    @cached_property
    def may_give_nan(self) -> bool:
        """Whether it may do so for an input of ordinary size."""
        return self.computes_indices or any(
            isinstance(layer, Custom) or callable(layer.last_activation)
            for layer in self.every_layer
        )

    def real_steps(self, inputs: Sequence[Tensor]) -> list[Tensor | None]:
        """For each batch with padding or lacking samples, all but its last axis: false at those."""
        if self.padded:
            pairs = zip(inputs, self.padded, strict=True)
            return [is_real(x.reshape(len(x), n, -1)[..., 0]) if n else None for x, n in pairs]
        reals: list[Tensor | None] = []
        for x, place, optional in zip(inputs, self._masks, self.optional, strict=True):
            real = is_real(x[..., 0]) if optional and x.shape[-1] != 0 else None
            if place is not None and x.ndim == 3 and inputs[place].shape[:2] == x.shape[:2]:
                unmasked = inputs[place].reshape(x.shape[:2]) != 0
                real = unmasked if real is None else real & unmasked
            reals.append(real)
        return reals

    @overload
    def real_outputs(
        self, inputs: Sequence[NDArray[Any]], targets: Sequence[NDArray[Any]] = ()
    ) -> list[NDArray[np.bool_] | None]: ...
    @overload
    def real_outputs(
        self, inputs: Sequence[Tensor], targets: Sequence[Tensor] = ()
    ) -> list[Tensor | None]: ...
    def real_outputs(self, inputs: Sequence[Tensor], targets: Sequence[Tensor] = ()) -> list[Any]:
        """For each output whose steps an input masks, samples x steps: false at the padding.

        Of several `targets`, each is also false at the samples that lack it.
        """
        given = self.real_steps(inputs) if self.padded else inputs
        masks = (None if place is None else given[place] for place in self.output_masks)
        reals = [None if mask is None else mask.reshape(len(mask), -1) != 0 for mask in masks]
        if len(targets) < 2:
            return reals
        pairs = zip(reals, map(present, targets), strict=True)
        return [rows if steps is None else steps & rows[:, None] for steps, rows in pairs]

    @cached_property
    def has_masks(self) -> bool:
        return any(given_masks(self.nodes, len(self.input_names)))

    def check_masks(self, inputs: Sequence[Shape]) -> None:
        """Raise if a padding mask is lost on the way, or Misfit if these shapes do not fit."""
        outputs = [index + len(self.padded) for index in self.outputs]
        require_carried(self._masked_nodes, [*zip(self.padded), *inputs], outputs, self._own_masks)

    @cached_property
    def padded_steps(self) -> tuple[int, ...]:
        """As `padded`, for each input and then each output."""
        steps = self.padded or (0,) * len(self.input_names)
        return *steps, *(0 if place is None else steps[place] for place in self.output_masks)

    def lengthened(self, shapes: Sequence[tuple[int, ...]]) -> list[tuple[int, ...]]:
        """The shapes of a sample's inputs, and of any targets, once they are padded."""
        return [(n, *x[1:]) if n else x for x, n in zip(shapes, self.padded_steps, strict=False)]

    @property
    def _own_masks(self) -> dict[int, int]:
        return {place + len(self.padded): place for place, n in enumerate(self.padded) if n}

    @cached_property
    def _masked_nodes(self) -> Sequence[Node]:
        """If it is `padded`, the nodes once a mask for each input comes ahead of the inputs."""
        count = len(self.padded)
        moved = [Node(layer, tuple(s + count for s in sources)) for layer, sources in self.nodes]
        return with_masks(moved, 2 * count, self._own_masks) if count else self.nodes

    @cached_property
    def optional(self) -> tuple[bool, ...]:
        """For each input, whether a sample may lack it."""
        return tuple(
            bool(readers) and all(may_lack(layer, place) for layer, place in readers)
            for readers in self._readers
        )

    @cached_property
    def own_inputs(self) -> tuple[OwnInput | None, ...]:
        """For each input that has just one reader, what that layer knows of it."""
        return tuple(
            own_input(*readers[0]) if len(readers) == 1 else None for readers in self._readers
        )

    @cached_property
    def keeps_units(self) -> bool:
        """Whether it works in any units, so long as its target is scaled as its input is."""
        return len(self.outputs) == 1 and keeps_units(self.layers)

    @cached_property
    def reads_raw(self) -> bool:
        return any(isinstance(layer, ReadsRaw) for layer in self.every_layer)

    @cached_property
    def _readers(self) -> list[list[tuple[Layer, int]]]:
        """For each input, the layers that read it, and at which place. An output has none."""
        readers: list[list[tuple[Layer, int]]] = [[] for _ in self.input_names]
        for layer, sources in self.nodes:
            for place, source in enumerate(sources):
                if source < len(readers) and source not in self.outputs:
                    readers[source].append((layer, place))
        return readers

    def sized(self, inputs: Sequence[Shape]) -> "Network":
        """The network with the sizes that its first data gives to layers which had none."""
        shapes = self.shapes(inputs)
        nodes = (Node(sized(x, *(shapes[s] for s in read)), read) for x, read in self.nodes)
        return dataclasses.replace(self, nodes=tuple(nodes))

    @cached_property
    def _masks(self) -> tuple[int | None, ...]:
        return input_masks(self.nodes, len(self.input_names))

    @cached_property
    def output_masks(self) -> tuple[int | None, ...]:
        count = len(self.input_names)
        masks = shared_masks(self.nodes, count, {i: i for i, n in enumerate(self.padded) if n})
        return tuple(masks[i] if masks[i] in range(count) else None for i in self.outputs)

    @cached_property
    def endings(self) -> tuple[tuple[int, ...], ...]:
        """For each output, the last node that computes, and those after it that only reshape."""
        first, endings = len(self.input_names), []
        for index in self.outputs:
            ending: tuple[int, ...] = ()
            while index >= first:
                ending = (index - first, *ending)
                layer, (index, *others) = self.nodes[index - first]
                if others or not layer.keeps_values:
                    break
            endings.append(ending)
        return tuple(endings)

    @cached_property
    def squashes(self) -> tuple[str | None, ...]:
        """For each output, the softmax or sigmoid that it ends in, if any."""
        found = [self.nodes[end[0]].layer.squash if end else None for end in self.endings]
        # Reshaping may part the values that a softmax took together.
        pairs = zip(found, self.endings, strict=True)
        return tuple(None if name == "softmax" and len(end) > 1 else name for name, end in pairs)

    @cached_property
    def bounded(self) -> tuple[bool, ...]:
        """For each output, whether its last layer could miss a standardised target."""
        lasts = (self.nodes[end[0]].layer if end else Layer() for end in self.endings)
        return tuple(isinstance(x, WholeModel) or x.last_activation in BOUNDED for x in lasts)

    def with_logits(self, wanted: Sequence[bool]) -> "Network":
        """The network whose chosen outputs stop short of a last softmax or sigmoid."""
        chosen = frozenset(i for i, squash in enumerate(self.squashes) if squash and wanted[i])
        return self if chosen == self.logits else dataclasses.replace(self, logits=chosen)

    def _worded(self, misfit: Misfit) -> ShapeError:
        if misfit.giver:
            giver = f"layer {_dotted(misfit.giver)} gives "
        elif misfit.source is None:
            giver = ""
        else:
            name = self.input_names[misfit.source]
            giver = f"each sample of `{name}` has " if name else "each sample has "
        layer = f"layer {_dotted(misfit.path)} ({' in '.join(dict.fromkeys(misfit.kinds))})"
        takes = f"takes {misfit.takes}, but " if misfit.takes else ""
        error = ShapeError(f"{layer} {takes}{giver}{misfit.given}", misfit.hint)
        error.between = (misfit.giver, misfit.path)
        return error


def _zeroed(x: Tensor, real: Tensor | None) -> Tensor:
    return x if real is None else x * real.reshape(*real.shape, *[1] * (x.ndim - 2))


def _dotted(path: Sequence[int]) -> str:
    return ".".join(map(str, path))


def _progress(misfit: Misfit) -> tuple[int, bool, bool, tuple[int, ...]]:
    """Of the complaints about guessed shapes, the latest one that is not about the guess."""
    inside = bool(misfit.giver) or misfit.source is None
    return misfit.path[0], inside, not isinstance(misfit, AxesMisfit), misfit.path


def chain(layers: Sequence[Layer]) -> Network:
    nodes = tuple(Node(layer, (index,)) for index, layer in enumerate(layers))
    return Network(nodes, input_names=("",), outputs=(len(nodes),), output_names=("",))
