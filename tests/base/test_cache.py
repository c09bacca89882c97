import os
import time

from dalang.base import cache


def test_once_a_day_old_empty_and_surplus_files_are_deleted(tmp_path, monkeypatch):
    def add(name, size, days):
        (file := folder / f"{name}-cache").write_bytes(bytes(size))
        os.utime(file, (time.time() - days * 86400,) * 2)

    def left_after_trimming():
        cache.trim(folder)
        return sorted(
            file.name.removesuffix("-cache") for file in folder.iterdir() if file.is_file()
        )

    monkeypatch.setattr(cache, "_MOST_BYTES", 100)
    (folder := tmp_path / "xla").mkdir()
    (folder / "xla_gpu_per_fusion_autotune_cache_dir").mkdir()  # JAX makes it on a GPU
    for entry in [("new", 40, 0), ("empty", 0, 1), ("older", 40, 2), ("stale", 1, 31)]:
        add(*entry)
    assert left_after_trimming() == ["new", "older"]
    add("newest", 40, -0.1)
    assert left_after_trimming() == ["new", "newest", "older"]
    os.utime(tmp_path / "xla.trimmed", (0, 0))
    assert left_after_trimming() == ["new", "newest"]
