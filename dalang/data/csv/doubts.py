"""Signs that a table with no numbers may be meant another way than it is read.

Numbers show where a table's names and columns are. With none, the usual reading is taken, and a
note gives the option for any other that the file itself points to.
"""

import re
from collections.abc import Iterator

from dalang.data.csv.dialects import Cut, finer_by_spaces
from dalang.data.csv.likeness import DATE, form
from dalang.data.csv.options import CsvOptions
from dalang.data.csv.records import Record
from dalang.data.table.cells import is_word


def doubts(
    rows: list[Record], named: bool, cut: Cut, source: str, options: CsvOptions
) -> Iterator[str]:
    """`rows` are the table's. If `named`, the first of them was taken for the names."""
    first, *below = rows
    if options.separator is None and _may_be_spaced(rows, cut):
        yield (
            f"the spaces in {source} were read as parts of cells; "
            'if they stand between cells, write separator = " "'
        )
    if not named or options.header is not None:
        return
    start = f"line {first.line} of {source} was read as the columns' names"
    if value := _value_among(first.cells, [row.cells for row in below]):
        yield f"{start}, though {value[:30]!r} is like a value; if it is data, write header = false"
    elif options.skip is None and below and _stands_apart(first, cut):
        yield f"{start}, though it stands apart; if it is a title, write skip = {first.line}"
    elif options.separator is None and not below and cut.rows[0].line < first.line:
        yield f'{start}, with no row below; if it is one cell of a column, write separator = "\\t"'


def _may_be_spaced(rows: list[Record], cut: Cut) -> bool:
    """Words are often parted by spaces within a cell, but seldom digits or quotes as well."""
    texts = (row.text.strip() for row in rows)
    signs = (re.search(r'[\d"]|  ', text) and not DATE.fullmatch(text) for text in texts)
    return any(signs) and finer_by_spaces(rows, cut)


def _stands_apart(row: Record, cut: Cut) -> bool:
    """Whether it is a lone cell above an empty line, in a file that is not double-spaced."""
    empty = [not record.text.strip() for record in cut.records if record.line > row.line]
    return not any(row.cells[1:]) and empty[0] and not any(empty[2:3])


def _value_among(names: list[str], below: list[list[str]]) -> str | None:
    """A name that is a date, or that comes again in its column, its digits aside."""
    for index, name in enumerate(names):
        lower = (form(row[index]) for row in below if index < len(row))
        if is_word(name) and (DATE.fullmatch(name) or form(name) in lower):
            return name
    return None
