import os
import time

from dalang.base import cache


def test_once_a_day_old_empty_and_surplus_files_are_deleted(tmp_path, monkeypatch):
    def add(name, size, days):
        (folder / name).write_bytes(bytes(size))
        os.utime(folder / name, (time.time() - days * 86400,) * 2)

    def left_after_trimming():
        cache.trim(folder)
        return sorted(file.name for file in folder.iterdir())

    monkeypatch.setattr(cache, "_MOST_BYTES", 100)
    (folder := tmp_path / "xla").mkdir()
    for entry in [("new", 40, 0), ("empty", 0, 1), ("older", 40, 2), ("stale", 1, 31)]:
        add(*entry)
    assert left_after_trimming() == ["new", "older"]
    add("newest", 40, -0.1)
    assert left_after_trimming() == ["new", "newest", "older"]
    os.utime(tmp_path / "xla.trimmed", (0, 0))
    assert left_after_trimming() == ["new", "newest"]
