"""Reading text one line at a time, as the lines arrive."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from dalang.base import forks
from dalang.data.formats import sources
from dalang.data.formats.writing import is_stored


def read_lines(
    path: Path, encoding: str | None, before_waiting: Callable[[], object]
) -> Iterator[str]:
    """A file is opened now, so that a wrong path is reported where it was given."""
    if not is_stored(path) and not path.is_dir():
        return _live(_lines(path, encoding), before_waiting)
    lines = _lines(path, encoding)
    first = [*itertools.islice(lines, 1)]
    return itertools.chain(first, forks.kept_to_this_process(lines, f"the file {path}"))


def _live(lines: Iterator[str], before_waiting: Callable[[], object]) -> Iterator[str]:
    before_waiting()
    for line in lines:
        yield line
        before_waiting()


def _lines(path: Path, encoding: str | None) -> Iterator[str]:
    name = sources.source_name(path)
    with sources.reading(path) as file:
        encoding = sources.encoding_of(file.peek(), name, encoding, cut=True)
        for number, line in enumerate(sources.text_lines(file, name, encoding), 1):
            try:
                line.encode()
            except UnicodeError:
                raise sources.wrong_encoding(f"line {number} of {name}", encoding) from None
            yield line.removesuffix("\n")
