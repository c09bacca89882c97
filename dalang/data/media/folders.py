"""Many pictures: finding those in a folder, and reading them on all cores."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dalang.base.cores import on_all_cores
from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import counted, listing
from dalang.data.formats.folders import list_files

Item = TypeVar("Item")

# With some that cannot be read, which are then named instead of being passed over.
_SUFFIXES = frozenset(
    ".avif .bmp .gif .heic .heif .jfif .jp2 .jpe .jpeg .jpg .jxl .pbm .pgm .png .pnm .ppm .tif "  # noqa: SIM905
    ".tiff .webp".split()
)


def find_pictures(folder: Path, note: Callable[[str], None]) -> tuple[list[Path], list[str] | None]:
    """Their paths in natural order; and the subfolder of each, unless they lie in none."""
    subfolders = list_files(folder, "*/")
    # Each level by name, since ** enters no link.
    files = [x for pattern in ("*", "*/*", "*/*/**") for x in list_files(folder, pattern)]
    for entry in (x for own in [folder, *map(Path, subfolders)] for x in own.glob("[!.]*")):
        if entry.is_symlink() and not entry.exists():
            raise DalangError(f"{entry} is a link to {entry.readlink()}, which is not there")
    paths = [x for x in map(Path, files) if x.suffix.lower() in _SUFFIXES]
    if not paths:
        raise DalangError(f"there are no pictures in {folder}, nor in its subfolders")
    places = [x.relative_to(folder).parts for x in paths]
    for path, place in zip(paths, places, strict=True):
        if len(place) > 2:
            inner = dict.fromkeys(
                x.parents[1].as_posix() for x, at in zip(paths, places, strict=True) if len(at) > 2
            )
            raise DalangError(
                f"{path} lies in a folder within a folder, and either might be its label",
                "give one folder that has a subfolder for each label; "
                f"here there {'are' if len(inner) > 1 else 'is'} {listing(inner, limit=3)}",
            )
        if len(place) != len(places[0]):
            raise DalangError(
                f"{paths[0]} lies in no subfolder, so it has no label, as {path} has",
                "move it into the subfolder of its label, or out of the folder",
            )
    if others := [x for x in files if Path(x).suffix.lower() not in _SUFFIXES]:
        note(
            f"left out {counted(len(others), 'file')} not named as pictures are: "
            + listing(others, limit=3)
        )
    if len(places[0]) == 1:
        return paths, None
    labels = [place[0] for place in places]
    known = set(labels)
    if empty := [x for x in subfolders if Path(x).name not in known]:
        note(f"found no pictures in {listing(empty, limit=3)}")
    return paths, labels


def stacked(
    read: Callable[[Item], Any], items: Sequence[Item], shape: tuple[int, ...]
) -> NDArray[np.float64]:
    """A batch of what `read` makes of each item, with no second copy of it."""
    check_fits((len(items), *shape), f"a batch of {counted(len(items), 'picture')}")
    batch = np.empty((len(items), *shape))
    # Each reader silences Pillow for the whole process, and threads would undo that out of order.
    with warnings.catch_warnings(action="ignore"):
        on_all_cores(lambda index: batch.__setitem__(index, read(items[index])), range(len(items)))
    return batch
