"""How many rows go through the layers together, and how many such blocks a call takes."""

import functools
import math
from typing import NamedTuple

# These count the values that all the layers make, though few of them exist at once.
_CACHED = 1 << 17  # that stay in a core's cache, and whose products XLA leaves on that core
_ONE_BLOCK = 1 << 19  # in a whole job that is too short to repay a loop
_A_BLOCK = 1 << 17  # that take as long to work out as a block takes to start
_A_THREAD = 1 << 20  # that repay its start
_LONG_CALL = 1 << 22  # beside which a call's own cost is not felt
_COPIED_CALL = 1 << 18  # in a call whose rows have to be copied for it
_KEPT = 1 << 25  # beyond which working memory is paged in afresh at each call
_LARGE_BLOCK = 1 << 20
_GPU_BLOCK, _GPU_MOST = 1 << 23, 1 << 30
_GPU_BYTES_A_VALUE = 32  # so that two calls leave most of the memory free

_FEWEST_ROWS = 64  # but for one row, or large ones; each size is one more program to compile
_MOST_ROWS = 1 << 16


class Chunking(NamedTuple):
    block: int
    """The rows that go through the layers together."""
    most: int
    """The most blocks that a call can loop over."""
    starts: range
    """The first row of each call."""
    threads: int


@functools.lru_cache(maxsize=64)
def for_cores(count: int, values: int, weights: int, cores: int, copied: bool = False) -> Chunking:
    """For `count` rows that each make so many `values`. Each core gets as many calls."""
    room = _ONE_BLOCK if count * values <= _ONE_BLOCK else _CACHED
    # Each block reads all the weights, and a product of few rows is slow.
    room = min(_KEPT, max(room, 4 * weights, min(_FEWEST_ROWS * values, _LARGE_BLOCK)))
    block = _block(count, values, room, weights + _A_BLOCK)
    call = _COPIED_CALL if copied else _LONG_CALL
    most = _power_within(min(count // block, call // (block * values)))
    blocks, threads = math.ceil(count / block), max(1, min(cores, count * values // _A_THREAD))
    calls = threads * math.ceil(blocks / (most * threads))
    return Chunking(block, most, range(0, count, block * math.ceil(blocks / calls)), threads)


def for_gpu(count: int, values: int, memory: int) -> Chunking:
    """As many rows as its bytes of `memory` allow. A second thread copies the next meanwhile."""
    block = _block(count, values, min(_GPU_MOST, memory // _GPU_BYTES_A_VALUE), _GPU_BLOCK)
    return Chunking(block, 1, range(0, count, block), 2)


def _block(count: int, values: int, room: int, overhead: int) -> int:
    """The power of two that wastes least on padding, and on each block's overhead."""
    most = _power_within(min(_MOST_ROWS, room // values))
    fewest = min(most, _FEWEST_ROWS, _power_within(_LARGE_BLOCK // values))
    sizes = [most >> halvings for halvings in range((most // fewest).bit_length())]

    def cost(size: int) -> int:
        return math.ceil(count / size) * (size * values + overhead)

    return 1 if count == 1 else min(sizes, key=cost)


def _power_within(limit: int) -> int:
    return 1 << max(0, limit.bit_length() - 1)
