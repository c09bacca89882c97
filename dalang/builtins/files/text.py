"""Text files, and finding files."""

import os
from pathlib import Path

from dalang.data.formats import (
    folders,
    formats,
    lines,
    sources,
)
from dalang.interp.binding.context import context
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Stream

CHAPTER = "Tables and files"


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

    Keywords:
        read a file, open a file, load a text file

    See also:
        read_lines, write_text, read_csv, split
    """
    context().stdout.flush()  # the path may be a pipe
    return sources.read_text(path, encoding)


@builtin
def read_lines(path: Path, encoding: str | None = None) -> Stream:
    """Read a text file or a live feed one line at a time, in constant memory.

    Args:
        path: A local file, which may be compressed with gzip; a pipe; or "-" for standard input.
        encoding: For a file that is not in UTF-8, UTF-16 or Windows-1252.

    Returns:
        A Stream of Strings, with no line ends. `collect` makes a List of them.

    Examples:
        print(collect(take(read_lines("iris.csv"), 2)))

        # Count the errors in a log of any length.
        write_text("ok start\\nerror disk\\nok retry\\nerror disk\\n", "run.log")
        errors = 0
        for line in read_lines("run.log")
            errors += split(line, " ")[0] == "error"
        end
        print(errors)

    See also:
        read_text, read_rows, collect
    """
    # What the script printed is sent on before each wait, so that it works in a live pipe.
    found = lines.read_lines(path, encoding, before_waiting=context().stdout.flush)
    return Stream(found, f"lines of {sources.source_name(path)}")


@builtin
def write_text(text: str, path: Path, *, append: bool = False) -> None:
    """Write a String to a file, in UTF-8.

    Args:
        text: What to write.
        path: The file to write or replace.
        append: Whether to add to the end of the file, which is made if it is not there.

    Returns:
        Nothing.

    Examples:
        write_text("accuracy {0.9731:.1%}", "report.txt")
        print(read_text("report.txt"))

        # Keep a log. Nothing is added to the text, so end each line yourself.
        for epoch = 1 to 2
            write_text("epoch {epoch} done\\n", "log.txt", append = true)
        end
        print(read_text("log.txt"))

    Keywords:
        write a file, save a text file

    See also:
        read_text, file_exists
    """
    formats.write_text(text, path, append)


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
        list_files, read_text, script_dir
    """
    return os.path.exists(path)  # noqa: PTH110 (`Path.exists` raises for a name that is too long)


@builtin
def list_files(folder: Path, pattern: str = "*") -> list[str]:
    """List the files in a folder whose names fit a pattern.

    Args:
        folder: A local folder.
        pattern: `*` is any run of characters, `?` is one, and `[abc]` one of those. `**/` goes
            through folders to any depth. With `/` at its end, folders are listed instead.

    Returns:
        A List of paths that start with `folder`, in order of name, with `2` before `10`.

    Examples:
        print(list_files(".", "pen*.csv"))

        # Go through a logger's files in their order.
        for day in [1, 2, 10]
            write_csv(table({kg = day * [1, 2]}), "day{day}.csv")
        end
        for path in list_files(".", "day*.csv")
            print(path, sum(read_csv(path).kg))
        end

    How it works:
        Case does not matter, so `*.jpg` finds `IMG_1.JPG`. A name that starts with a dot is
        found only by a pattern that does too. `**` does not follow links to folders.

    Keywords:
        directory, glob, ls

    See also:
        file_exists, script_dir
    """
    return folders.list_files(folder, pattern)
