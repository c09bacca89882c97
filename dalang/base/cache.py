"""Where parser tables and compiled programs are kept between runs."""

import contextlib
import os
import time
from pathlib import Path

import platformdirs

_MOST_BYTES = 256 << 20
_DAY = 24 * 3600
_LONGEST_KEPT = 30 * _DAY


def cache_folder(name: str) -> Path | None:
    """A folder in the user's own cache, or None if it cannot be made: that costs only time."""
    root = Path(os.environ.get("DALANG_CACHE") or platformdirs.user_cache_dir("dalang"))
    with contextlib.suppress(OSError):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (root / name).mkdir(mode=0o700, exist_ok=True)
        return root / name
    return None


def trim(folder: Path) -> None:
    """Once a day, delete JAX's oldest entries from a large cache, and any that are a month old.

    JAX never writes an entry again, so this also renews one that a full disk has cut short. Its own
    limit would lock the folder for each read, and stop storing for good after one failed write.
    """
    mark, now = folder.with_suffix(".trimmed"), time.time()
    with contextlib.suppress(OSError):
        if mark.exists() and abs(now - mark.stat().st_mtime) < _DAY:
            return
        mark.touch()
        files = [(file.stat(), file) for file in folder.glob("*-cache")]
        kept = 0
        for status, file in sorted(files, key=lambda pair: -pair[0].st_mtime):
            kept += status.st_size
            if kept > _MOST_BYTES or now - status.st_mtime > _LONGEST_KEPT or not status.st_size:
                file.unlink(missing_ok=True)
