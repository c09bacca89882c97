"""Advice on memory reaches the blocks that a call takes, and none that its host held."""

import itertools
import mmap
import re
import time
from pathlib import Path

import numpy as np
import pytest

from dalang.base import memory

SIZE = 40 << 20


def block():
    return np.frombuffer(mmap.mmap(-1, SIZE, mmap.MAP_PRIVATE), np.uint8)


def has_huge_pages(array):
    found = re.findall(
        r"(?ms)^(\w+)-(\w+) .*?^VmFlags:(.*?)$", Path("/proc/self/smaps").read_text()
    )
    middle = array.ctypes.data + SIZE // 2
    (flags,) = (flags for start, stop, flags in found if int(start, 16) <= middle < int(stop, 16))
    return "hg" in flags.split()


@pytest.mark.skipif(
    not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="it needs Linux's huge pages"
)
def test_only_blocks_taken_during_the_call_get_huge_pages(monkeypatch):
    monkeypatch.setattr(memory, "_WAITS", itertools.repeat(0.001))
    before = block()
    with memory.huge_pages(SIZE):
        during = block()
        assert any(time.sleep(0.01) or has_huge_pages(during) for _ in range(500))
    assert not has_huge_pages(before)
    assert not has_huge_pages(block())
