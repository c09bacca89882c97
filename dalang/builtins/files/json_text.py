"""JSON, in files and in Strings."""

from pathlib import Path
from typing import Annotated, Any

from dalang.base.errors import DalangError
from dalang.builtins.tables import table_type  # noqa: F401 (registers Table)
from dalang.data.csv.options import Kind
from dalang.data.formats import json_files, json_values
from dalang.data.table.missing import ColumnMarks, Missing
from dalang.data.table.table import Table
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import Array, is_traced
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Record, Stream, Value

CHAPTER = "Tables and files"

Indent = Annotated[int, Check("a whole number from 0 to 16", lambda n: 0 <= n <= 16)]


@builtin
def read_json(
    path: Path,
    at: str | list[str] | None = None,
    *,
    lines: bool = False,
    encoding: str | None = None,
    types: dict[str, Kind] | None = None,
    missing: ColumnMarks | None = None,
) -> Any:
    """Read a JSON or JSON Lines file. A list of objects becomes a Table.

    Args:
        path: A local file, which may be compressed with gzip, or "-" for standard input.
        at: The field to read in place of the whole, or a List of fields inside one another.
        lines: Whether it is JSON Lines even if it has one line or none. A name that ends in
            .jsonl or .ndjson says that too.
        encoding: As in `read_csv`.
        types: As in `read_csv`, such as `{price = "number"}` for numbers that were sent in quotes.
        missing: What else stands for a missing value than `null`, as in `read_csv`.

    Returns:
        A Table for a list of objects, or for objects on line after line. Anything else is as
        `parse_json` gives it.

    Examples:
        write_json({rate = 0.01, layers = [64, 32]}, "settings.json")
        print(read_json("settings.json").layers)

        # A service's reply, with the rows in one of its fields.
        found = ({id = 1, place = {city = "Oslo"}, rain = 763}, {id = 2, place = {city = "Lima"}})
        write_json({page = 1, results = found}, "reply.json")
        print(read_json("reply.json", at = "results"))

    How it works:
        An object inside a row gives columns such as `place.city`, and a field that a row lacks
        is missing there. A list inside a row stays JSON text, for `parse_json`. A column that
        mixes kinds is text, as is one with a whole number above 2^53.

    Keywords:
        load json, jsonl

    See also:
        write_json, parse_json, read_rows
    """
    context().stdout.flush()  # the path may be a pipe
    fields = [at] if isinstance(at, str) else at or []
    return json_files.read_json(path, fields, lines, encoding, Missing(missing), types or {})


@builtin
def write_json(
    x: Annotated[Value, Table],
    path: Path,
    *,
    lines: bool = False,
    indent: Indent | None = None,
    append: bool = False,
) -> None:
    """Write a value as a JSON or JSON Lines file.

    Args:
        x: Anything that `to_json` takes.
        path: The file to write or replace. A .gz file is compressed.
        lines: Whether to write JSON Lines, with a line for each row of a Table or item of a
            List. A name that ends in .jsonl or .ndjson says that too.
        indent: As in `to_json`. JSON Lines cannot have it.
        append: Whether to add JSON Lines to the end of the file, which is made if it is not there.

    Returns:
        Nothing.

    Examples:
        write_json(read_csv("iris.csv").head(2).select("petal_width", "species"), "iris.jsonl")
        print(read_text("iris.jsonl"))

        # Log each trial as it ends, and read them all back as a Table.
        for rate in [0.1, 0.01]
            write_json({rate = rate, steps = 1 / rate}, "trials.jsonl", append = true)
        end
        print(read_json("trials.jsonl"))

    Keywords:
        save json, jsonl

    See also:
        read_json, to_json, write_csv
    """
    lines = lines or append or json_files.is_named_for_lines(path)
    if lines and indent is not None:
        raise DalangError("JSON Lines has one value a line, so it cannot take `indent`")
    document = _document(x)
    each = document if lines and type(document) is list else [document]
    json_files.write_json(each, path, indent, append)


@builtin
def parse_json(text: str) -> Any:
    """Read a value from JSON text.

    Args:
        text: One JSON value. It may hold `NaN` and `Infinity`, as Python writes them.

    Returns:
        A Record for an object, and `none` for `null`. A list of numbers is a Vector, with NaN
        for `null`, and a list of like Vectors a Matrix; any other list is a List. A whole number
        above 2^53 is a String, so that it keeps its digits.

    Examples:
        print(parse_json("[[1, 2], [3, null]]"))

        # A message that has come through a queue.
        message = to_json({sensor = "pump", readings = [3.5, 4.5]})
        print(mean(parse_json(message).readings))

    See also:
        to_json, read_json, read_lines
    """
    return json_values.value_of(json_values.one_document(text.removeprefix("\ufeff"), "this text"))


@builtin
def to_json(x: Value, indent: Indent | None = None) -> str:
    """Write a value as JSON text.

    Args:
        x: A Number, Bool, String, array, Table or `none`, or Lists and Records of those.
        indent: The spaces to indent each level by. Without it, the text is one line.

    Returns:
        A String. Numbers keep every digit, NaN and `none` are `null`, and a Table is a list of
        objects. An infinite Number is an error, since JSON has none.

    Examples:
        print(to_json({label = "setosa", scores = [0.9, 0.1, nan]}))

        # Indented, for people to read.
        print(to_json(table({city = "Oslo", rain = 763}), indent = 2))

    Keywords:
        serialize

    See also:
        parse_json, write_json
    """
    return json_values.as_text(_document(x), indent)


def _document(x: Value, depth: int = 0) -> Any:
    if x is None or isinstance(x, bool | str):
        return x
    if isinstance(x, float):
        return json_values.json_number(x)
    if isinstance(x, Array) and not is_traced(x.data):
        return json_values.json_numbers(x.data)
    if isinstance(x, Table):
        return json_files.table_rows(x)
    json_values.check_depth(depth + 1)
    if isinstance(x, List):
        return [_document(item, depth + 1) for item in x]
    if isinstance(x, Record):
        return {name: _document(item, depth + 1) for name, item in x.items()}
    hint = "collect(stream) gives its items" if isinstance(x, Stream) else None
    raise DalangError(f"JSON cannot hold {describe(x)}", hint)
