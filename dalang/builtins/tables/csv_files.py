"""Reading and writing CSV files."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Literal

from dalang.base import forks
from dalang.builtins.tables import table_type  # noqa: F401 (registers Table)
from dalang.data.csv import rows as csv_rows
from dalang.data.csv import whole
from dalang.data.csv.header import MOST_HEADER_ROWS
from dalang.data.csv.options import CsvOptions, Kind
from dalang.data.formats import formats, sources
from dalang.data.pieces import Share, pieces
from dalang.data.table.missing import ColumnMarks, Missing
from dalang.data.table.table import Table
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check, Size
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Function, Record, Stream

CHAPTER = "Tables and files"

Separator = Annotated[
    str, Check('one character, such as ";" or "\\t"', lambda s: len(s) == 1 and s not in '"\r\n')
]
HeaderRows = Annotated[
    int, Check(f"a count of rows up to {MOST_HEADER_ROWS}", lambda n: 1 <= n <= MOST_HEADER_ROWS)
]
Decimal = Literal[".", ","]


def declared_types(
    text: str | list[str] | None, types: Mapping[str, Kind] | None
) -> dict[str, Kind]:
    names = [text] if isinstance(text, str) else text or []
    return {**dict.fromkeys(names, "text"), **(types or {})}


@builtin
def read_csv(
    path: Path,
    *,
    separator: Separator | None = None,
    decimal: Decimal | None = None,
    header: bool | HeaderRows | None = None,
    skip: Size | None = None,
    encoding: str | None = None,
    types: Mapping[str, Kind] | None = None,
    text: str | list[str] | None = None,
    missing: ColumnMarks | None = None,
) -> Table:
    """Read a CSV file as a Table, however it was saved.

    Args:
        path: A local file, which may be compressed with gzip, or "-" for standard input.
        separator: The character between cells; " " stands for any run of spaces.
        decimal: The decimal mark, for a file with only numbers such as `1,234`.
        header: Whether the first row holds the names. If not, they are `c0`, `c1`, …
            A count joins the cells of that many rows into names.
        skip: How many lines stand above the table.
        encoding: For a file that is not in UTF-8, UTF-16 or Windows-1252, such as "shift_jis".
        types: A Record that declares columns as "number", "text" or "bool".
        text: The columns to keep just as they are written, which is short for their `types`.
        missing: What else stands for a missing value: a Number such as -9999, a String, or
            several of them; or a Record of these by column.

    Returns:
        A Table. A column is a Vector if every cell is a number or missing, else a List of Strings.

    Examples:
        penguins = read_csv("penguins.csv")
        print(penguins.select("species", "island", "body_mass_g", "sex"))

        # A spreadsheet's export, with a title, semicolons and decimal commas.
        export = "Shop report\\n\\nitem;price;change\\ntea;1.204,50;+5%\\nrice;3,20;#N/A\\n"
        write_text(export, "shop.csv")
        print(read_csv("shop.csv"))

        # A logger's own marks for a reading that it could not take.
        write_text("temp,rain\\n-9999.0,0\\n12.5,broken\\n13,2\\n", "log.csv")
        print(read_csv("log.csv", missing = {temp = -9999, rain = "broken"}))

    How it works:
        The separator, the titles and the header are worked out from the first lines, and each
        column's type from all of its rows. Comments, empty rows, a row of units and a last row
        of totals are left out, with a note. Numbers may have thousands separators or a currency
        sign, and `5%` is 0.05. Codes such as `00501` stay text. Cells such as `NA`, `?`, `***`
        and `#N/A` are missing.

        Options are needed only where the file could mean two things, and then the error says
        which to give. A row with too many or too few cells is an error with its line number.

    Keywords:
        load data, load a csv, import data, open a csv file, tsv, dataset

    See also:
        read_rows, write_csv, describe, to_matrix, parse_dates
    """
    context().stdout.flush()  # the path may be a pipe
    declared = declared_types(text, types)
    options = CsvOptions(separator, decimal, header, skip, encoding, declared, Missing(missing))
    return whole.read_csv(path, options)


@builtin
def read_rows(
    path: Path,
    bad_rows: Literal["error", "skip"] | Function = "error",
    *,
    separator: Separator | None = None,
    decimal: Decimal | None = None,
    header: bool | HeaderRows | None = None,
    skip: Size | None = None,
    encoding: str | None = None,
    types: Mapping[str, Kind] | None = None,
    text: str | list[str] | None = None,
    missing: ColumnMarks | None = None,
) -> Stream:
    """Read CSV or JSON Lines from a file or a live feed, one row at a time, in constant memory.

    Args:
        path: A local file or a pipe, or "-" for standard input.
        bad_rows: What a row that cannot be read does: "error" stops the script, and "skip"
            reports it on standard error and goes on. A Function is called in the row's turn,
            with a Record of its `line`, its `text` and the `message`.
        separator: As in `read_csv`.
        decimal: As in `read_csv`.
        header: As in `read_csv`.
        skip: As in `read_csv`.
        encoding: As in `read_csv`.
        types: As in `read_csv`. A cell of another type makes a bad row, even in the first.
        text: As in `read_csv`.
        missing: As in `read_csv`.

    Returns:
        A Stream of Records, with a field for each column.

    Examples:
        for row in take(read_rows("iris.csv"), 2)
            print(row.species, row.petal_length)
        end

        # A file of any length passes through; only the totals are kept.
        count = 0
        phishing = 0
        for site in read_rows("phishing.csv")
            count += 1
            phishing += site.is_phishing
        end
        print("{phishing} of {count} sites")

    How it works:
        Cells mean what they do in `read_csv`, but a column takes its type from the first rows:
        up to 200 of a file, and just one of a pipe, where each row is given the moment that it
        arrives. After that, a word in a column of numbers makes a bad row. Of JSON Lines, each
        line is one Record.

    Keywords:
        large files, streaming data, stdin, out of memory

    See also:
        read_csv, take, collect
    """
    declared = declared_types(text, types)
    options = CsvOptions(separator, decimal, header, skip, encoding, declared, Missing(missing))

    def report(row: csv_rows.BadRow) -> None:
        if isinstance(bad_rows, str):
            print(f"skipped: {row.error.message}", file=sys.stderr, flush=True)
        else:
            bad_rows(Record(line=float(row.line), text=row.text, message=row.error.message))
            context().stdout.flush()

    if not isinstance(bad_rows, str):
        bad_rows.signature().check_call(1)  # type: ignore[attr-defined]
    reporting = None if bad_rows == "error" else report
    rows = csv_rows.read_rows(path, options, reporting, Record)
    if csv_rows.is_live(path):
        rows = _after_flushing(rows)
    return Stream(rows, f"rows of {sources.source_name(path)}")


@builtin
def read_chunks(
    path: Path,
    *,
    separator: Separator | None = None,
    decimal: Decimal | None = None,
    header: bool | HeaderRows | None = None,
    skip: Size | None = None,
    encoding: str | None = None,
    types: Mapping[str, Kind] | None = None,
    text: str | list[str] | None = None,
    missing: ColumnMarks | None = None,
) -> Stream:
    """Read a CSV, Parquet or .npy file of any size, some thousands of rows at a time.

    Args:
        path: A local file.
        separator: As in `read_csv`.
        decimal: As in `read_csv`.
        header: As in `read_csv`.
        skip: As in `read_csv`.
        encoding: As in `read_csv`.
        types: As in `read_csv`.
        text: As in `read_csv`.
        missing: As in `read_csv`. It is the only option for the other two formats.

    Returns:
        A Stream of Tables, or of arrays, with about two million cells each. Stacked, they are what
        `read_csv`, `read_parquet` or `read_npy` gives. `fit` and `fit_table` take it as it is.

    Examples:
        # Add up a column of a file that need not fit in memory.
        total = 0
        for chunk in read_chunks("iris.csv")
            total += sum(chunk.petal_length)
        end
        print(round(total, 1))

        # Choose the columns to learn from, a chunk at a time.
        petals = map(read_chunks("iris.csv"), t => t.drop("sepal_length", "sepal_width"))
        net = mlp_classifier(2, [16], 3, seed = 1).fit(petals, "species", lr = 0.01)
        print(net.predict_one([1.4, 0.2]))

    How it works:
        A CSV column's type comes from all of its rows, so such a file is read through once before
        the first chunk is given, and a pipe is refused.

    See also:
        read_rows, read_csv, fit, fit_table
    """
    declared = declared_types(text, types)
    options = CsvOptions(separator, decimal, header, skip, encoding, declared, Missing(missing))
    found = forks.kept_to_this_process(pieces(path, options, Share()), f"the file {path}")
    return Stream((piece for _, piece in found), f"chunks of {path}")


def _after_flushing(rows: Iterator[csv_rows.Row]) -> Iterator[csv_rows.Row]:
    """Send on what the script printed before each wait, so that it works in a live pipe."""
    running = context()
    running.stdout.flush()
    for row in rows:
        yield row
        running.stdout.flush()


@builtin
def write_csv(t: Table, path: Path, *, append: bool = False) -> None:
    """Write a Table as a CSV file.

    Args:
        t: A Table.
        path: The file to write or replace. A .gz file is compressed, and a .tsv file has tabs.
        append: Whether to add the rows to the file, which must have the same columns or be new.

    Returns:
        Nothing.

    Examples:
        t = table({name = ("plain", "=1+1"), score = [0.5, nan]})
        write_csv(t, "scores.csv")
        print(read_text("scores.csv"))
        print(equal(read_csv("scores.csv"), t))

        # Add a column to the rows that matter, and compress the file.
        birds = read_csv("penguins.csv").drop_missing()
        birds.bill_ratio = birds.bill_length_mm / birds.bill_depth_mm
        write_csv(birds[birds.island == "Dream", :], "dream.csv.gz")
        print(shape(read_csv("dream.csv.gz")))

    How it works:
        The file is UTF-8, and numbers keep every digit. Text that a spreadsheet would run as a
        formula, or that looks like a missing cell, is written after an apostrophe, which
        `read_csv` takes off again. The old file stays whole until the new one is complete.

    Keywords:
        save a csv, export data, save a table

    See also:
        read_csv, write_parquet, table
    """
    formats.write_csv(t, path, append)
