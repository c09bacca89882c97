"""Reading and writing files."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from dalang.base.errors import DalangError
from dalang.builtins.tables import table_type  # noqa: F401 (registers Table)
from dalang.data import formats, sources
from dalang.data.csv import rows as csv_rows
from dalang.data.csv import whole
from dalang.data.csv.layout import CsvOptions
from dalang.data.table import Table
from dalang.interp.context import context
from dalang.interp.parameters import Check, Elements, Size
from dalang.interp.registry import builtin
from dalang.interp.values import Record, Stream

CHAPTER = "Tables and files"

Separator = Annotated[
    str, Check('one character, such as ";" or "\\t"', lambda s: len(s) == 1 and s not in '"\r\n')
]
Decimal = Literal[".", ","]


def _names(text: str | list[str] | None) -> list[str]:
    return [text] if isinstance(text, str) else text or []


@builtin
def read_csv(
    path: Path,
    *,
    separator: Separator | None = None,
    decimal: Decimal | None = None,
    header: bool | None = None,
    skip: Size | None = None,
    encoding: str | None = None,
    text: str | list[str] | None = None,
) -> Table:
    """Read a CSV file as a Table, however it was saved.

    Args:
        path: A local file, which may be compressed with gzip, or "-" for standard input.
        separator: The character between cells; " " stands for any run of spaces.
        decimal: The decimal mark, for a file with only numbers such as `1,234`.
        header: Whether the first row holds the names. If not, they are `c0`, `c1`, …
        skip: How many lines stand above the table.
        encoding: For a file that is not in UTF-8, UTF-16 or Windows-1252, such as "shift_jis".
        text: The columns to keep just as they are written, such as postcodes.

    Returns:
        A Table. A column is a Vector if every cell is a number or missing, else a List of Strings.

    Examples:
        penguins = read_csv("penguins.csv")
        print(penguins.select("species", "island", "body_mass_g", "sex"))

        # A spreadsheet's export, with a title, semicolons and decimal commas.
        export = "Shop report\\n\\nitem;price;change\\ntea;1.204,50;+5%\\nrice;3,20;#N/A\\n"
        write_text(export, "shop.csv")
        print(read_csv("shop.csv"))

    How it works:
        The separator, the titles and the header are worked out from the first lines, and each
        column's type from all of its rows. Comments, empty rows, a row of units and a last row
        of totals are left out. Numbers may have thousands separators or a currency sign, and
        `5%` is 0.05. Cells such as `NA`, `?`, `***` and `#N/A` are missing.

        Options are needed only where the file could mean two things, and then the error says
        which to give. A row with too many or too few cells is an error with its line number.

    See also:
        read_rows, write_csv, describe, to_matrix, parse_dates
    """
    context().stdout.flush()  # the path may be a pipe
    options = CsvOptions(separator, decimal, header, skip, encoding, _names(text))
    return whole.read_csv(path, options)


@builtin
def read_rows(
    path: Path,
    bad_rows: Literal["error", "skip"] = "error",
    *,
    separator: Separator | None = None,
    decimal: Decimal | None = None,
    header: bool | None = None,
    skip: Size | None = None,
    encoding: str | None = None,
    text: str | list[str] | None = None,
) -> Stream:
    """Read a CSV file or a live feed one row at a time, in constant memory.

    Args:
        path: A local file or a pipe, or "-" for standard input.
        bad_rows: What a row that cannot be read does: "error" stops the script, and "skip"
            reports it on standard error and goes on.
        separator: As in `read_csv`.
        decimal: As in `read_csv`.
        header: As in `read_csv`.
        skip: As in `read_csv`.
        encoding: As in `read_csv`.
        text: As in `read_csv`.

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
        arrives. After that, a word in a column of numbers makes a bad row.

    See also:
        read_csv, take, collect
    """
    options = CsvOptions(separator, decimal, header, skip, encoding, _names(text))
    rows = csv_rows.read_rows(path, options, _report_skipped if bad_rows == "skip" else None)
    return Stream(_after_flushing(rows), f"rows of {sources.source_name(path)}")


def _report_skipped(error: DalangError) -> None:
    print(f"skipped: {error.message}", file=sys.stderr, flush=True)


def _after_flushing(rows: Iterator[csv_rows.Row]) -> Iterator[Record]:
    """Send on what the script printed before each wait, so that it works in a live pipe."""
    running = context()
    running.stdout.flush()
    for row in rows:
        yield Record(row)
        running.stdout.flush()


@builtin
def write_csv(t: Table, path: Path) -> None:
    """Write a Table as a CSV file.

    Args:
        t: A Table.
        path: The file to write or replace. A .gz file is compressed, and a .tsv file has tabs.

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

    See also:
        read_csv, write_parquet, table
    """
    formats.write_csv(t, path)


@builtin
def read_parquet(path: Path) -> Table:
    """Read a Parquet file as a Table.

    Args:
        path: A local file.

    Returns:
        A Table. Dates and times become text, ready for `parse_dates`, and durations seconds.

    Examples:
        read_csv("iris.csv").write_parquet("iris.parquet")
        print(read_parquet("iris.parquet").head(2))

        # It is a Table like any other.
        iris = read_parquet("iris.parquet")
        print("{mean(iris[iris.species == "virginica", :].petal_length):.2f}")

    See also:
        write_parquet, read_csv
    """
    return formats.read_parquet(path)


@builtin
def write_parquet(t: Table, path: Path) -> None:
    """Write a Table as a Parquet file, which is compact and keeps each column's type.

    Args:
        t: A Table.
        path: The file to write or replace.

    Returns:
        Nothing.

    Examples:
        penguins = read_csv("penguins.csv")
        write_parquet(penguins, "penguins.parquet")
        print(equal(read_parquet("penguins.parquet"), penguins))

        # Codes that look like numbers stay text, which a CSV file cannot promise.
        places = table({code = ("00501", "10001"), orders = [3, 40]})
        write_parquet(places, "places.parquet")
        write_csv(places, "places.csv")
        print(read_parquet("places.parquet").code, read_csv("places.csv").code)

    See also:
        read_parquet, write_csv
    """
    formats.write_parquet(t, path)


@builtin
def read_npy(path: Path) -> Any:
    """Read an array from a NumPy .npy file.

    Args:
        path: A local file.

    Returns:
        A Vector, Matrix or Array of Numbers or Bools; a List if the file holds strings.

    Examples:
        write_npy(zeros(10, 28, 28), "images.npy")
        print(shape(read_npy("images.npy")))

        # Weights that another program saved go straight into a layer.
        write_npy([2; -1], "w.npy")
        net = sequential(dense_layer(2, 1))
        net.params[0].w = read_npy("w.npy")
        print(net.predict([3, 1]))

    How it works:
        A file of Python objects is refused, since loading it could run code.

    See also:
        write_npy
    """
    return formats.read_npy(path)


@builtin
def write_npy(x: Elements, path: Path) -> None:
    """Write an array as a NumPy .npy file.

    Args:
        x: A Vector, Matrix or Array.
        path: The file to write or replace.

    Returns:
        Nothing.

    Examples:
        write_npy([1, 2; 3, 4], "weights.npy")
        print(read_npy("weights.npy"))

        # Keep pictures in their own shape, for a later script or for `numpy.load`.
        digits = read_csv("digits.csv")
        write_npy(reshape(digits.drop("digit").to_matrix(), rows(digits), 8, 8), "pictures.npy")
        print(shape(read_npy("pictures.npy")))

    See also:
        read_npy, write_csv
    """
    formats.write_npy(x, path)


@builtin
def read_text(path: Path, encoding: str | None = None) -> str:
    """Read a whole file as a String.

    Args:
        path: A local file, which may be compressed with gzip, or "-" for standard input.
        encoding: For a file that is not in UTF-8, UTF-16 or Windows-1252.

    Returns:
        The text, with every line end as a newline.

    Examples:
        lines = split(read_text("iris.csv"), "\\n")
        print(lines[0])

        # Number a text's characters, as a language model takes them.
        write_text("to be or not to be", "play.txt")
        letters = split(read_text("play.txt"), "")
        alphabet = unique(letters)
        print(length(alphabet), index_of(alphabet, letters)[0:7])

    See also:
        write_text, read_csv, split
    """
    context().stdout.flush()  # the path may be a pipe
    return sources.read_text(path, encoding)


@builtin
def write_text(text: str, path: Path) -> None:
    """Write a String to a file, in UTF-8.

    Args:
        text: What to write.
        path: The file to write or replace.

    Returns:
        Nothing.

    Examples:
        write_text("accuracy {0.9731:.1%}", "report.txt")
        print(read_text("report.txt"))

        # A file is replaced as a whole, so gather a report's lines and write once.
        iris = read_csv("iris.csv")
        lines = map(unique(iris.species), kind => "{kind}: {sum(iris.species == kind)} flowers")
        write_text(join(lines, "\\n"), "report.txt")
        print(read_text("report.txt"))

    See also:
        read_text, file_exists
    """
    formats.write_text(text, path)


@builtin
def file_exists(path: Path) -> bool:
    """Tell whether there is a file or a folder at a path.

    Args:
        path: A local path.

    Returns:
        A Bool.

    Examples:
        print(file_exists("iris.csv"), file_exists("roses.csv"))

        # Prepare the data once, and reuse it in later runs.
        for run = 1 to 2
            if not file_exists("clean.parquet")
                print("run {run} prepares the table")
                read_csv("penguins.csv").drop_missing().write_parquet("clean.parquet")
            end
            print("run {run} has {rows(read_parquet("clean.parquet"))} rows")
        end

    See also:
        read_text, script_dir
    """
    return os.path.exists(path)  # noqa: PTH110 (`Path.exists` raises for a name that is too long)
