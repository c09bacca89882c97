"""Where parser tables and compiled programs are kept between runs."""

import contextlib
import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path | None:
    """A folder in the user's own cache, or None if it cannot be made: that costs only time."""
    root = Path(os.environ.get("DALANG_CACHE") or platformdirs.user_cache_dir("dalang"))
    with contextlib.suppress(OSError):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (root / name).mkdir(mode=0o700, exist_ok=True)
        return root / name
    return None
