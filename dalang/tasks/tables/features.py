"""Working out from the training rows what each column holds, and how it is to be encoded."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator

import numpy as np

from dalang.base.errors import DalangError
from dalang.data.table.cells import is_word
from dalang.data.table.dates import parse_in_style, style_of
from dalang.data.table.table import Column, Table, is_text, missing, stray_cell
from dalang.tasks import encoding
from dalang.tasks.cell_features import CALENDAR_PERIODS, is_letter, seconds_of
from dalang.tasks.encoding import Feature

FEW_VALUES = 20
MOST_CATEGORIES = 100

LEAST_ROWS = 3  # that a token needs, to be learned and not just remembered
_MOST_CODES = 20_000
_MOST_TOKENS = 128  # of one cell
_IDENTIFIER = re.compile(r"(?i:(.*[ _.-])?id|index|row(id|names)?|unnamed: 0|#)|.*[a-z]I[dD]")
_UNNAMED = re.compile(r"c\d+")
_MAY_BE_DATE = re.compile(r"(?!\d\.\d+\.\d\d?$)\D{0,12}\d+\D+\d")  # 1.2.10 may be a version
_OTHER_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ T].*)?")


def learn(
    training: Table, note: Callable[[str], None], categorical: Collection[str] = ()
) -> list[Feature]:
    """The Features of each column that is of use. Each that is not gets a note."""
    features: list[Feature] = []
    headed = not all(map(_UNNAMED.fullmatch, training.columns))
    for name, column in training.columns.items():
        gaps = missing(column)
        if gaps.all():
            note(f"left out the column `{name}`, which is empty in the training rows")
            continue
        if name in categorical:
            cells = zip(column.tolist(), gaps.tolist(), strict=True)
            own = [
                _category(name, Counter(None if gap else encoding.as_text(x) for x, gap in cells))
            ]
        elif is_text(column):
            own = _of_text(name, Counter(column.tolist()), note)
        elif _numbers_rows(name, column[~gaps], headed):
            own = []
        else:
            numbers = column[~gaps].astype(float)
            fill, few = float(np.median(numbers)), len(np.unique(numbers)) <= 2
            own = [{"name": name, "fill": fill, "marks_gaps": False, "two_values": few}]
        if not own:
            note(f"left out the column `{name}`, which looks like identifiers")
        elif gaps.any() and encoding.kind_of(own[0]) != "choice":
            own.append({"name": name, "marks": "gaps"})
        features += own
    return features


def _numbers_rows(name: str, filled: Column, headed: bool) -> bool:
    # pandas and R write row numbers as a first column with no name, which is read as `c0`.
    named_so = _IDENTIFIER.fullmatch(name) or (headed and name == "c0")
    return bool(
        named_so and not (filled % 1).any() and _tell_apart(len(np.unique(filled)), len(filled))
    )


def _tell_apart(distinct: int, rows: int) -> bool:
    """Whether so many values tell rows apart, rather than saying what they have in common."""
    return distinct == rows > 2 or distinct > max(rows / 2, FEW_VALUES)


def _of_text(name: str, counts: Counter[str | None], note: Callable[[str], None]) -> list[Feature]:
    filled = {cell: count for cell, count in counts.items() if cell is not None}
    try:
        return _of_dates(name, filled)
    except DalangError as doubt:
        if dated := 2 * sum(map(bool, map(_OTHER_DATE.fullmatch, filled))) > len(filled):
            reason = re.sub(r" in row \d+", "", doubt.message)  # it counted distinct cells
            note(
                f"the column `{name}` is not taken for dates, since {reason}; "
                "format_dates(parse_dates(column, format)) rewrites them"
            )
    rows, category = sum(filled.values()), _category(name, counts)
    varied = _tell_apart(len(filled), rows)
    # Phrases are free text if most of the rows have one that is too rare to be a category.
    rare = sum(count for cell, count in filled.items() if count < LEAST_ROWS)
    phrases = sum(count for cell, count in filled.items() if " " in cell.strip())
    if not dated and 2 * min(phrases, rare) > rows and (text := _tokens(name, counts, words=True)):
        return [text]
    return [] if varied and "codes" not in category else [category]


def _of_dates(name: str, counts: dict[str, int]) -> list[Feature]:
    """Raises unless `parse_dates` would read every cell without doubt."""
    seconds, written = [*map(seconds_of, counts)], {}
    if None in seconds:
        if (odd := next((x for x in counts if not _MAY_BE_DATE.match(x)), None)) is not None:
            raise DalangError(f'"{odd[:40]}" is not plainly one')
        style = style_of([*counts])
        seconds, written = parse_in_style([*counts], *style).tolist(), {"style": [*style]}
    return [x | written for x in _dates(name, np.repeat(np.array(seconds), [*counts.values()]))]


def _dates(name: str, seconds: Column) -> Iterator[Feature]:
    """A trend, and each cycle of the calendar that the rows go through twice."""
    fill, inputs = float(np.median(seconds)), encoding.date_inputs(np.unique(seconds))
    varying = np.ptp(inputs[:, 1:], axis=0) > 1e-6
    yield {"name": name, "date_parts": [0], "fill": fill}
    if (cycles := np.flatnonzero(varying & (np.ptp(seconds) >= 2 * CALENDAR_PERIODS))).size:
        yield {"name": name, "date_parts": (cycles + 1).tolist(), "fill": fill}


def _category(name: str, counts: Counter[str | None]) -> Feature:
    if sum(count >= LEAST_ROWS for count in counts.values()) > MOST_CATEGORIES:
        return _tokens(name, counts, words=False)
    kept = dict(counts.most_common(MOST_CATEGORIES))
    familiar = sum(count for count in kept.values() if count > 1) / counts.total()
    return {"name": name, "categories": sorted(kept, key=lambda x: x or ""), "familiar": familiar}


def _tokens(name: str, counts: Counter[str | None], *, words: bool) -> Feature:
    """Empty if no token comes often enough. Its codes start from 1."""
    rows, filled = Counter[str](), [(x, n) for x, n in counts.items() if x is not None]
    for cell, count in filled:
        rows.update(dict.fromkeys(encoding.tokens_of(cell, words=words), count))
    kept = [token for token, count in rows.most_common(_MOST_CODES) if count >= LEAST_ROWS]
    codes = {token: code for code, token in enumerate(kept, start=1)}
    sizes = [sum(x in codes for x in encoding.tokens_of(cell, words=words)) for cell, _ in filled]
    familiar = sum(n for (_, n), size in zip(filled, sizes, strict=True) if size) / counts.total()
    size = min(max(sizes), _MOST_TOKENS)
    feature = {"name": name, "codes": codes, "size": size, "words": words, "familiar": familiar}
    if words:
        characters = set("".join(cell for cell, _ in filled).casefold())
        feature["letters"] = "".join(sorted(filter(is_letter, characters)))
    return feature if codes else {}


def check_cells(table: Table, categorical: Collection[str] = ()) -> None:
    """Raise at a number that no model can take, or at a typo that has made numbers text."""
    for name, column in table.drop(categorical).columns.items():
        if not is_text(column):
            encoding.check_size(name, column)
        elif (stray := stray_cell(column)) and not _words_are_meant(column):
            raise DalangError(
                f'the column `{name}` holds numbers, but row {stray[0]} has "{stray[1][:40]}"',
                f'correct or empty that cell, or leave the column out with drop(table, "{name}")',
            )


def _words_are_meant(column: Column) -> bool:
    """As in ratings of 1, 2 and "3+", or in codes of which only some have letters."""
    counts = Counter(column[~missing(column)].tolist())
    words = [count for cell, count in counts.items() if is_word(cell)]
    if len(counts) <= FEW_VALUES:
        return min(words) >= 3
    return len(words) > FEW_VALUES / 2 and sum(words) > counts.total() / 10
