"""Summarising a Table's groups, and turning it between the long and the wide form."""

from collections.abc import Callable
from typing import Annotated, TypeAlias

from dalang.base.errors import DalangError
from dalang.builtins.arguments import listed
from dalang.data.table import grouping, reshaping, series
from dalang.data.table.grouping import Statistic, Summary
from dalang.data.table.keys import Rows
from dalang.data.table.table import Cell, Table
from dalang.data.table.times import Period
from dalang.interp.binding.parameters import Accepts, Mismatch, Positive, accepts
from dalang.interp.binding.registry import builtin
from dalang.interp.values.printing import describe, show
from dalang.interp.values.types import PLAIN, Function, List, Value, to_value

CHAPTER = "Tables and files"

_STATISTIC = accepts(Statistic | Function)


def _summary(given: Value) -> tuple[str | None, Statistic | Function]:
    if callable(given) or (isinstance(given, str) and given == "count"):
        return None, _STATISTIC.convert(given)
    if not (isinstance(given, List) and len(given) == 2 and isinstance(given[0], str)):
        raise Mismatch(hint='write {name = ("column", "mean")}, with the column in quotes')
    try:
        return given[0], _STATISTIC.convert(given[1])
    except Mismatch as mismatch:
        hint = mismatch.hint or f"a statistic is {_STATISTIC.description}"
        raise Mismatch(hint=hint) from None


Summaries: TypeAlias = dict[
    str, Annotated[Value, Accepts('a column and its statistic, "count" or a Function', _summary)]
]


def _of_rows(t: Table, column: str | None, f: Function) -> Callable[[Rows], Cell]:
    """A script's function of a group's column, or of its Table."""
    f.signature().check_call(1)  # type: ignore[attr-defined]
    take = t.take if column is None else t.column(column).take

    def summarise(rows: Rows) -> Cell:
        cell = f(to_value(take(rows)))
        if type(cell) not in PLAIN:
            raise DalangError(
                f"a group's summary must be one Number, Bool or String, not {describe(cell)}"
            )
        return cell  # type: ignore[return-value]

    return summarise


def _summary_of(t: Table, column: str | None, how: Statistic | Function) -> Summary:
    return Summary(_of_rows(t, column, how)) if callable(how) else Summary(how, column)


def _summaries(t: Table, given: Summaries) -> dict[str, Summary]:
    return {name: _summary_of(t, *pair) for name, pair in given.items()}  # type: ignore[misc]


@builtin(must_use=True)
def group_by(t: Table, keys: str | list[str], summaries: Summaries) -> Table:
    """Summarise the rows that share a key, such as the mean of each group.

    Args:
        t: A Table.
        keys: The column to group by, or a List of them.
        summaries: A Record with a field for each column of the result. `("x", "mean")` is a
            statistic of the column x: "count", "distinct", "sum", "mean", "median", "std", "var",
            "min", "max", "first" or "last". `("x", f)` calls a function on each group's x.
            `"count"` alone counts the rows, and a function alone is given each group as a Table.

    Returns:
        A Table with a row for each key, sorted by key. Rows whose key is missing form a group,
        which comes last.

    Examples:
        penguins = read_csv("penguins.csv")
        print(penguins.group_by("species", {birds = "count", mass = ("body_mass_g", "mean")}))

        # Functions of one column, and of a whole group.
        birds = read_csv("penguins.csv").drop_missing()
        print(birds.group_by(("species", "sex"), {
            heavy = ("body_mass_g", mass => quantile(mass, 0.9)),
            home_of_heaviest = group => group.island[argmax(group.body_mass_g)]
        }))

    How it works:
        A named statistic leaves missing cells out. Where none is left, "count", "distinct" and
        "sum" are 0, and the others are missing. A function is given the missing cells too.

    Keywords:
        aggregate, groupby, mean per category, count per group

    See also:
        counts, merge, pivot, resample
    """
    return grouping.group_by(t, t.select(listed(keys)), _summaries(t, summaries))


@builtin(must_use=True)
def resample(
    t: Table,
    time: str,
    every: Period | Positive,
    summaries: Summaries,
    *,
    group: str | list[str] | None = None,
) -> Table:
    """Summarise the rows of each hour, day, month or other period.

    Args:
        t: A Table, in any order.
        time: The column of times, in seconds as `parse_dates` gives them.
        every: A period's name, or its length in seconds.
        summaries: What to work out for each period, as in `group_by`. A period's rows are taken in
            order of time, so "last" is its latest value.
        group: The column, or columns, that tell several series apart.

    Returns:
        A Table with a row for every period from a series' first to its last, in order. Its
        `time` column holds the period's start.

    Examples:
        sales = table({day = ("2024-01-05", "2024-01-20", "2024-03-02"), amount = [10, 30, 5]})
        sales.day = parse_dates(sales.day)
        months = sales.resample("day", "month", {total = ("amount", "sum"), n = "count"})
        months.day = format_dates(months.day, "%B")
        print(months)

        # Put uneven readings on a grid of ten seconds, and bridge the gap.
        log = table({t = [1, 4, 12, 35], volts = [5, 7, 8, 12]})
        print(log.resample("t", 10, {volts = ("volts", "mean")}).fill_missing(method = "linear"))

    How it works:
        Periods are counted in UTC from the start of 1970, and a week starts on Monday. In a period
        with no rows, "count", "distinct" and "sum" are 0, and other summaries are missing.

    Keywords:
        downsample, time series, daily totals

    See also:
        group_by, rolling, fill_missing, parse_dates
    """
    return series.resample(t, time, every, _summaries(t, summaries), listed(group or []))


def _label(cell: Cell) -> str:
    """Every digit of a Number, so that two values never share a name."""
    return repr(cell + 0).removesuffix(".0") if type(cell) is float and cell == cell else show(cell)


@builtin(must_use=True)
def pivot(
    t: Table,
    rows: str | list[str],
    columns: str,
    values: str,
    statistic: Statistic | Function | None = None,
) -> Table:
    """Spread a long Table into a wide one, with a column for each value of another.

    Args:
        t: A Table.
        rows: The column, or columns, whose values each get a row.
        columns: The column whose values each get a column.
        values: The column that fills the cells.
        statistic: How to combine several rows that fall in one cell, as in `group_by`. Without
            it, that is an error.

    Returns:
        A Table whose rows and new columns are sorted. A cell that no row falls in is missing, but
        its "count", "distinct" and "sum" are 0.

    Examples:
        log = table({t = [0, 0, 1], sensor = ("heat", "flow", "heat"), value = [20, 3, 21]})
        print(log.pivot("t", "sensor", "value"))

        print(read_csv("penguins.csv").pivot("species", "island", "body_mass_g", "median"))

    Keywords:
        pivot table, crosstab, long to wide

    See also:
        unpivot, group_by, fill_missing
    """
    cell = values if statistic is None else _summary_of(t, values, statistic)
    return reshaping.pivot(t, listed(rows), columns, cell, _label)


@builtin(must_use=True)
def unpivot(t: Table, keep: str | list[str], names: str = "name", values: str = "value") -> Table:
    """Melt a wide Table into a long one, with a row for each cell.

    Args:
        t: A Table.
        keep: The column, or columns, that say whose row it is. All others become rows.
        names: The name of the new column that holds those columns' names.
        values: The name of the new column that holds their cells.

    Returns:
        A Table with the rows of the first column, then those of the second, and so on. Missing
        cells get rows too.

    Examples:
        rain = table({city = ("Oslo", "Lima"), may = [53, 0], june = [65, 1]})
        print(rain.unpivot("city", "month", "mm"))

        # The same summary of many columns.
        polls = read_csv("trump_approval.csv").unpivot("ordinal_date")
        print(polls.group_by("name", {low = ("value", "min"), high = ("value", "max")}))

    Keywords:
        melt, wide to long

    See also:
        pivot, drop_missing
    """
    return reshaping.unpivot(t, listed(keep), names, values)
