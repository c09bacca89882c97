"""Reading JSON and JSON Lines files."""

from collections.abc import Iterable, Iterator
from typing import Any

from dalang.base.errors import DalangError
from dalang.data.formats.json_values import one_document, value_of
from dalang.data.table.missing import NOTHING_DECLARED, Marks, Missing


def json_rows(
    lines: Iterable[str], name: str, missing: Missing = NOTHING_DECLARED
) -> Iterator[dict[str, Any] | DalangError]:
    """The object on each line that is not blank, as it arrives, or the error of a bad line.

    The error is given, not raised, so that the caller may go on. Fields may hold lists, dicts and
    arrays, so a row still needs `to_value`.
    """
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield _row(line.rstrip(), name, number, missing)
            except DalangError as error:
                yield error


def _row(line: str, name: str, number: int, missing: Missing) -> dict[str, Any]:
    try:
        line.encode()
    except UnicodeError:
        raise DalangError(f"line {number} of {name} has bytes that are not text") from None
    document = one_document(line, name, number)
    if type(document) is not dict:
        raise DalangError(f"line {number} of {name} is not a JSON object: {line[:40]!r}")
    row: dict[str, Any] = value_of(document)
    if missing:
        return {field: _unless_marked(item, missing.of(field)) for field, item in row.items()}
    return row


def _unless_marked(item: Any, marks: Marks) -> Any:
    is_number = type(item) in (int, float)
    marked = item in marks.among_numbers if is_number else type(item) is str and marks.match(item)
    return None if marked else item
