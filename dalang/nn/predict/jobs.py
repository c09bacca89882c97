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
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Model, State
from dalang.nn.model.replay import Shapes
from dalang.nn.model.work import device_for
from dalang.nn.predict import chunks, program
from dalang.nn.predict.feeding import Feed, Floats


class Job:
    """All that follows from a model's layers, the shapes of the samples and their count."""

    def __init__(self, model: Model, shapes: Shapes, count: int, *, logits: bool) -> None:
        self._results = [(count, *(n or 1 for n in x)) for x in model.network.out_shapes(shapes)]
        for shape in self._results:
            check_fits(shape, "the prediction")
        self._cuts = [tuple(map(slice, shape[1:])) for shape in self._results]
        values = sum(map(math.prod, shapes)) + model.network.values_held(shapes)
        self.device = device_for(model, count, shapes)
        if memory := placement.gpu_memory(self.device):
            self.chunking = chunks.for_gpu(count, values, memory)
        else:
            self.chunking = chunks.for_cores(count, values, model.layout.size, usable_cores())
        padded = padding.padded(model, shapes, count)
        self._shapes = padded.network.lengthened(shapes)
        forward, (block, most, *_) = Forward.of(padded, logits=logits), self.chunking
        if most == 1:
            self._program = program.one_block(forward, self.device)
        else:
            blocks = tuple((block, *shape) for shape in self._shapes)
            self._program = program.many_blocks(forward, self.device, blocks, most)
        self._logits, self._has_run = logits, False
        self._kept: Any = None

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
        constants = (state is model.state and self._kept) or self._constants(model, state)
        feeds = [Feed(x, rows, shape) for x, shape in zip(inputs, self._shapes, strict=True)]
        results = list(map(np.empty, self._results))

        def work(start: int) -> None:
            stop = min(start + starts.step, starts.stop)
            first, given = self._arguments(feeds, start, stop + (start - stop) % block)
            with jax.enable_x64(True), placement.on(self.device):
                outputs = self._program(*constants, *given)
            for result, out, cut in zip(results, outputs, self._cuts, strict=True):
                result[start:stop] = part = np.asarray(out)[start - first : stop - first, *cut]
                if math.isnan(part.max()):
                    on_nan()

        if len(starts) > 1 and self._has_run:
            on_threads(work, starts, threads)
        else:
            work(0)  # it traces a script's own functions, which belong on the script's thread
            self._has_run = True
            if len(starts) > 1:
                on_threads(work, starts[1:], threads)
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

    def _constants(self, model: Model, state: State) -> Any:
        """What several calls read is put on the device once, and a model's own stays there."""
        is_own, placed = state is model.state, model.cache.placed
        constants = (is_own and placed.get(self.device)) or program.Constants.of(model, state)
        both = constants, program.units_of(model, state, own=not self._logits)
        if self._has_run or len(self.chunking.starts) > 1:
            with jax.enable_x64(True), placement.on(self.device):
                both = jax.device_put(both)
            if is_own:
                placed[self.device], self._kept = both[0], both
        return both
