"""Finding a folder's files by a pattern."""

import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.base.files import explain_os_error


def list_files(folder: Path, pattern: str) -> list[str]:
    """The paths that match, in natural order. A pattern that ends in / matches folders."""
    parts = pattern.lower().removesuffix("/").split("/")
    if {"", ".", ".."} & {*parts}:
        raise DalangError(
            f'the pattern "{pattern}" does not name anything inside a folder',
            'give the folder first, as in list_files("../data", "*.csv")',
        )
    if not os.path.isdir(folder):  # noqa: PTH112 (`Path.is_dir` raises for a name that is too long)
        raise DalangError(
            f"there is no folder {folder}",
            'give the folder and the pattern apart, as in list_files("data", "*.csv")',
        )
    try:
        found = {*_matches(folder, parts + ["*"] * (parts[-1] == "**"))}
        wanted = Path.is_dir if pattern.endswith("/") else Path.is_file
        return sorted((path.as_posix() for path in found if wanted(path)), key=_natural)
    except OSError as error:
        raise explain_os_error(error) from error


def _matches(folder: Path, parts: list[str]) -> Iterator[Path]:
    """Unlike `glob`, this ignores case, and does not pass over a folder that it may not read."""
    part, *rest = parts
    if part == "**":
        yield from _matches(folder, rest)
    for path in folder.iterdir():
        if path.name.startswith(".") and not part.startswith("."):
            continue
        if part == "**":
            if path.is_dir() and not path.is_symlink():  # a link may lead back up
                yield from _matches(path, parts)
        elif path.name.lower() == part or fnmatch.fnmatchcase(path.name.lower(), part):
            if not rest:
                yield path
            elif path.is_dir():
                yield from _matches(path, rest)


def _natural(path: str) -> tuple[list[str | int], str]:
    """frame2 comes before frame10, and a folder's files stay together."""
    pieces = re.split(r"([0-9]+)", path.lower().replace("/", "\0"))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path
