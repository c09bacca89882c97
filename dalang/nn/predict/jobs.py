"""Running a network on any number of rows, in chunks."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from dalang.base.cores import on_threads, usable_cores
from dalang.base.memory import check_fits
from dalang.nn.backend import placement
from dalang.nn.inputs import padding
from dalang.nn.inputs.samples import Arrays
from dalang.nn.layers import Conv2d
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Model, State
from dalang.nn.model.replay import Shapes
from dalang.nn.model.work import device_for
from dalang.nn.predict import chunks, program
from dalang.nn.predict.feeding import Feed, Floats


class Job:
    """What follows from a model, the shapes of the samples and their count. It serves one state."""

    def __init__(
        self, model: Model, shapes: Shapes, count: int, *, logits: bool, chosen: bool = False
    ) -> None:
        """Rows that are `chosen` from among others are copied, so a call takes fewer."""
        self._results = [(count, *(n or 1 for n in x)) for x in model.network.out_shapes(shapes)]
        for shape in self._results:
            check_fits(shape, "the prediction")
        self._cuts = [tuple(map(slice, shape[1:])) for shape in self._results]
        values = sum(map(math.prod, shapes)) + model.network.values_held(shapes)
        self.device = device_for(model, count, shapes)
        if memory := placement.gpu_memory(self.device):
            self.chunking = chunks.for_gpu(count, values, memory)
        else:
            weights = model.layout.size
            self.chunking = chunks.for_cores(count, values, weights, usable_cores(), chosen)
        padded = padding.padded(model, shapes, count)
        self._shapes = padded.network.lengthened(shapes)
        forward, (block, most, *_) = Forward.of(padded, logits=logits), self.chunking
        blocks = tuple((block, *shape) for shape in self._shapes)
        if most == 1:
            self._program = program.one_block(forward, self.device)
        else:
            self._program = program.many_blocks(forward, self.device, blocks, most)
        convolves = any(isinstance(layer, Conv2d) for layer in model.network.every_layer)
        self._of_weights = program.of_weights(forward, self.device, blocks) if convolves else None
        self._logits, self._has_run = logits, False
        self._units: program.Units | None = None

    def run(
        self,
        model: Model,
        state: State,
        inputs: Arrays,
        rows: NDArray[np.intp] | None,
        on_nan: Callable[[], None] = lambda: None,
    ) -> list[Floats]:
        """The outputs. Those of a row with a value that is not in range have NaN among them."""
        block, _, starts, threads = self.chunking
        constants = self._constants(model, state)
        feeds = [Feed(x, rows, shape) for x, shape in zip(inputs, self._shapes, strict=True)]
        results = list(map(np.empty, self._results))
        device = self.device or jax.default_device.value  # a host's choice holds for one thread

        def work(start: int) -> None:
            stop = min(start + starts.step, starts.stop)
            first, given = self._arguments(feeds, start, stop + (start - stop) % block)
            with jax.enable_x64(True), placement.on(device):
                outputs = self._program(*constants, *given)
            for result, out, cut in zip(results, outputs, self._cuts, strict=True):
                result[start:stop] = part = np.asarray(out)[start - first : stop - first, *cut]
                if math.isnan(part.max()):
                    on_nan()

        # A call may compile, and then trace a script's own functions, which belong on its thread.
        alone = len(starts) == 1 or not self._has_run or model.network.may_give_nan
        if alone:
            work(0)
            self._has_run = True
        if len(starts) > 1:
            on_threads(work, starts[alone:], threads)
        return results

    def _arguments(self, feeds: Sequence[Feed], start: int, end: int) -> tuple[int, list[Any]]:
        """The first row that a call takes, and its last arguments. `end` may lie past the data."""
        block, most, starts, _ = self.chunking
        if most == 1:
            return start, [[feed.block(start, block) for feed in feeds]]
        first = min(start, start + starts.stop - end)  # a window repeats rows, and pads none
        found = [feed.window(first, end - start, most * block) for feed in feeds]
        windows, places = zip(*found, strict=True)
        return first, [windows, np.array([(end - start) // block, *places], np.int32)]

    def _constants(self, model: Model, state: State) -> tuple[program.Constants, program.Units]:
        """What several calls read is put on the device once, and a model's own stays there."""
        placed = model.cache.placed if state is model.state else {}
        made_by, constants = placed.get(self.device, (None, None))
        if constants and self._units and made_by is self._of_weights:
            return constants, self._units
        constants = constants or program.Constants.of(model, state)
        units = program.units_of(model, state, own=not self._logits)
        if self._has_run or self._of_weights or len(self.chunking.starts) > 1:
            with jax.enable_x64(True), placement.on(self.device):
                constants, units = jax.device_put((constants, units))
                if self._of_weights and made_by is not self._of_weights:
                    products = self._of_weights(constants._replace(products=()))
                    constants = constants._replace(products=products)
            placed[self.device], self._units = (self._of_weights, constants), units
        return constants, units
