"""Making Tables, looking into them and taking them apart."""

from typing import Annotated, Any

import numpy as np

from dalang.builtins.arguments import listed
from dalang.builtins.tables.table_type import column_of
from dalang.data.table import dates, table_text
from dalang.data.table.table import Table, from_rows, missing
from dalang.interp.binding.parameters import Check, Size, Vector
from dalang.interp.binding.registry import builtin
from dalang.interp.values import generic
from dalang.interp.values.arrays import Array
from dalang.interp.values.types import List, Record, Value

CHAPTER = "Tables and files"

Year = Annotated[int, Check("a year of four digits", lambda n: 1000 <= n <= 9999)]


@builtin
def table(data: dict[str, Value] | list[Record]) -> Table:
    """Make a Table from its columns, or from its rows.

    Args:
        data: A Record of columns, each a Vector or a List of Strings with `none` if missing; or a
            List of Records, one for each row.

    Returns:
        A Table. `t.name` or `t["a name"]` is a column, `t[i]` a row as a Record, and
        `t[rows, :]` a Table of some rows. Each can be assigned to. `for` takes the rows.

    Examples:
        t = table({city = ("Oslo", "Lima", "Pune"), rain = [763, 13, 722]})
        t.wet = t.rain > 500
        print(t)
        print(t[t.wet, :].city, t[1])

        # Collect results a row at a time.
        results = []
        for n = 1 to 3
            results = append(results, {n = n, root = sqrt(n)})
        end
        print(table(results))

    How it works:
        A column holds Numbers (NaN where missing), Bools, or Strings (`none` where missing).
        A single value among the columns is repeated down its own. A field that some rows lack
        is missing in those rows.

    Keywords:
        dataframe, data frame, create a table

    See also:
        read_csv, columns, to_matrix
    """
    if isinstance(data, list):
        return from_rows(data)
    lengths = (generic.shape(item)[0] for item in data.values() if isinstance(item, Array | List))
    height = next(lengths, 1)
    return Table({name: column_of(name, item, height) for name, item in data.items()})


@builtin
def columns(t: Table) -> list[str]:
    """List the names of a Table's columns.

    Args:
        t: A Table.

    Returns:
        A List of Strings, in the Table's order.

    Examples:
        print(read_csv("iris.csv").columns())

        # Which columns have missing values?
        penguins = read_csv("penguins.csv")
        print(filter(columns(penguins), name => any(isnan(penguins[name]))))

    Keywords:
        column names, header

    See also:
        select, drop, describe
    """
    return list(t.columns)


@builtin(must_use=True)
def select(t: Table, *names: str | list[str]) -> Table:
    """Keep some columns of a Table.

    Args:
        t: A Table.
        names: The columns to keep, in the order wanted: Strings, or Lists of them.

    Returns:
        A Table.

    Examples:
        print(read_csv("penguins.csv").select("body_mass_g", "species").head(3))

        # A List of names fixes a model's features and their order, whatever the file's is.
        features = ["flipper_length_mm", "bill_length_mm"]
        X = read_csv("penguins.csv").drop_missing().select(features).to_matrix()
        print(shape(X), X[0])

    Keywords:
        select columns, choose columns

    See also:
        drop, columns
    """
    return t.select(listed(*names))


@builtin(must_use=True)
def drop(t: Table, *names: str | list[str]) -> Table:
    """Leave some columns out of a Table.

    Args:
        t: A Table.
        names: The columns to leave out: Strings, or Lists of them.

    Returns:
        A Table of the other columns.

    Examples:
        iris = read_csv("iris.csv")
        X = iris.drop("species").to_matrix()
        print(shape(iris), shape(X))

        # Leave out the target, and what would not be known when a prediction is needed.
        print(read_csv("penguins.csv").drop("species", "island", "year").columns())

    Keywords:
        remove a column, delete a column

    See also:
        select, drop_missing, to_matrix
    """
    return t.drop(listed(*names))


@builtin(must_use=True)
def drop_missing(t: Table, *names: str | list[str]) -> Table:
    """Leave out the rows of a Table that have a missing cell.

    Args:
        t: A Table.
        names: The columns to look at; all of them if none is named.

    Returns:
        A Table of the complete rows.

    Examples:
        print(table({name = ("a", "b", none), size = [1, nan, 3]}).drop_missing())

        # Name the columns that you need, so as to keep more rows.
        penguins = read_csv("penguins.csv")
        print(rows(penguins), "penguins")
        print(rows(penguins.drop_missing("body_mass_g")), "were weighed")
        print(rows(penguins.drop_missing()), "have every measurement")

    Keywords:
        missing values, missing data, remove nan, empty rows, dropna

    See also:
        fill_missing, describe, drop
    """
    complete = np.ones(t.height, bool)
    for name in listed(*names) or t.columns:
        complete &= ~missing(t.column(name))
    return t.take(complete)


@builtin(must_use=True)
def head(t: Table, n: Size = 5) -> Table:
    """Take the first rows of a Table.

    Args:
        t: A Table.
        n: How many rows to take, at most.

    Returns:
        A Table, which prints with all its rows.

    Examples:
        print(read_csv("iris.csv").head(3))

        # After sorting, it gives the extremes: here the shortest flippers.
        birds = read_csv("penguins.csv").select("species", "flipper_length_mm")
        print(birds.sort_by("flipper_length_mm").head(3))

    Keywords:
        preview, top rows

    See also:
        describe
    """
    return t.take(slice(min(n, t.height))).in_full()


@builtin
def describe(t: Table) -> Table:
    """Summarise each column of a Table.

    Args:
        t: A Table.

    Returns:
        A Table with one row for each column: its name and ``type``, how many cells are `missing`,
        how many values are `distinct`, and the numbers' `mean`, `std`, `min`, `median` and `max`.

    Examples:
        print(read_csv("penguins.csv").describe())

        # Look before you train: the minimum gives away a sensor's code for "no reading".
        print(describe(table({celsius = [20.5, 21, -9999, 19.5], humidity = [40, 42, 41, nan]})))

    How it works:
        Missing cells are left out of the statistics. `std` divides by n − 1.

    Keywords:
        summary statistics, explore data, descriptive statistics

    See also:
        head, drop_missing, histogram
    """
    return table_text.describe(t)


@builtin
def to_matrix(t: Table) -> Any:
    """Turn a Table of numbers into a Matrix.

    Args:
        t: A Table with no text column.

    Returns:
        A Matrix with the Table's rows and columns. Missing cells are NaN, and Bools are 0 and 1.

    Examples:
        print(table({a = [1, 2], b = [3, 4]}).to_matrix())

        iris = read_csv("iris.csv")
        print("{mean(iris.drop("species").to_matrix(), axis = 0):.2f}")

    Keywords:
        table to array, to numpy

    See also:
        drop, select, train_test_split
    """
    return t.to_matrix()


@builtin
def parse_dates(
    column: Vector | list[str | None] | str,
    format: str | None = None,
    *,
    last_year: Year | None = None,
) -> Any:
    """Turn dates and times into seconds since 1970.

    Args:
        column: A List of Strings, such as a Table's column; one String; or a Vector of numbers
            such as 20240131.
        format: A pattern such as "%d/%m/%Y %H:%M", in the codes of `strftime`. It is needed only
            for an unusual form, or when no date shows whether the day, month or year comes first.
        last_year: The latest year that two digits may stand for; by default this one.

    Returns:
        A Vector, with NaN where a date is missing; a Number for one String.

    Examples:
        print(parse_dates("1970-01-02"), parse_dates("1970-01-01T01:00:00+01:00"))

        visits = table({day = ("28/02/2024", "01/03/2024", "15/03/2024")})
        print("days between visits:", diff(parse_dates(visits.day)) / 86400)

        try
            parse_dates("03/04/2020")
        catch e
            print(e.message)
        end

    How it works:
        The whole column must fit one order of year, month and day. A time with no zone is read
        as UTC, so the result is the same on every machine.

    Keywords:
        datetime, timestamp, string to date

    See also:
        read_csv
    """
    if isinstance(column, str):
        return dates.parse_dates([column], format, last_year)[0]
    if not isinstance(column, list):
        return dates.parse_numbers(column, format, last_year)
    return dates.parse_dates(column, format, last_year)
