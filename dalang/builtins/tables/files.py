"""Reading and writing Parquet, NumPy and text files."""

import os
from pathlib import Path
from typing import Annotated, Any

from dalang.builtins.tables import table_type  # noqa: F401 (registers Table)
from dalang.data.formats import formats, sources
from dalang.data.table.missing import ColumnMarks, Marks, Missing, Values
from dalang.data.table.table import Table
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check, Elements
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import is_traced

CHAPTER = "Tables and files"

Known = Annotated[Elements, Check("a Number or an array, not traced", lambda x: not is_traced(x))]


@builtin
def read_parquet(path: Path, *, missing: ColumnMarks | None = None) -> Table:
    """Read a Parquet file as a Table.

    Args:
        path: A local file.
        missing: What stands for a missing value, as in `read_csv`. A text column stays text.

    Returns:
        A Table. Dates and times become text, ready for `parse_dates`, and durations seconds.
        A column with a whole number that a Number would round (above 2^53) is text too.

    Examples:
        read_csv("iris.csv").write_parquet("iris.parquet")
        print(read_parquet("iris.parquet").head(2))

        # It is a Table like any other.
        iris = read_parquet("iris.parquet")
        print("{mean(iris[iris.species == "virginica", :].petal_length):.2f}")

    See also:
        write_parquet, read_csv
    """
    return formats.read_parquet(path, Missing(missing))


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
def read_npy(path: Path, *, missing: Values | None = None) -> Any:
    """Read an array from a NumPy .npy file.

    Args:
        path: A local file.
        missing: What stands for a missing value: a Number such as -9999, a String, or several.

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
        A file of Python objects is refused, since loading it could run code. Whole numbers that
        a Number would round (above 2^53) are read as text if the array has one axis, and are
        refused if it has more.

    See also:
        write_npy
    """
    return formats.read_npy(path, Marks(missing))


@builtin
def write_npy(x: Known, path: Path) -> None:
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
