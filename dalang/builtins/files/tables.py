"""Tables in Parquet, Excel and ARFF files."""

from pathlib import Path

from dalang.builtins.tables.csv_files import Decimal, HeaderRows, declared_types
from dalang.data.csv import CsvOptions, table_from_cells
from dalang.data.csv.options import Kind
from dalang.data.formats import arff, formats
from dalang.data.table.missing import ColumnMarks, Missing
from dalang.data.table.table import Table
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Size
from dalang.interp.binding.registry import builtin

CHAPTER = "Tables and files"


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

    Keywords:
        load parquet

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

    Keywords:
        save parquet

    See also:
        read_parquet, write_csv
    """
    formats.write_parquet(t, path)


@builtin
def read_excel(
    path: Path,
    sheet: str | Size | None = None,
    *,
    header: bool | HeaderRows | None = None,
    skip: Size | None = None,
    decimal: Decimal | None = None,
    types: dict[str, Kind] | None = None,
    text: str | list[str] | None = None,
    missing: ColumnMarks | None = None,
) -> Table:
    """Read a sheet of an Excel or OpenDocument workbook as a Table.

    Args:
        path: A local .xlsx, .xlsm, .xlsb, .xls or .ods file.
        sheet: Its name, or its place from 0. Without it the first is read, and a note names
            the others.
        header: As in `read_csv`.
        skip: How many of the sheet's rows stand above the table.
        decimal: The decimal mark of numbers that were typed as text, such as `1,234`.
        types: As in `read_csv`.
        text: As in `read_csv`.
        missing: As in `read_csv`.

    Returns:
        A Table. Dates and times become text, ready for `parse_dates`, and durations seconds.

    Examples:
        print(read_excel("orchard.xlsx", "Harvest"))

        # The dates are text until they are needed as numbers.
        harvest = read_excel("orchard.xlsx", "Harvest")
        picked = parse_dates(harvest.picked)
        print("the harvest took {(max(picked) - min(picked)) / 86400} days")

    How it works:
        Titles, names and types are found as `read_csv` finds them. A number keeps every digit,
        however the sheet shows it. A formula gives the result that was saved with it, and an
        error such as `#DIV/0!` is missing. A cell merged downwards gives its value to each row.

    Keywords:
        xlsx, spreadsheet, load excel

    See also:
        list_sheets, read_csv, parse_dates
    """
    from dalang.data.formats import excel

    grid = excel.read_sheet(path, sheet, decimal, int(header or 0))
    options = CsvOptions(
        decimal=grid.decimal,
        header=header,
        skip=skip,
        types=declared_types(text, types),
        missing=Missing(missing),
    )
    return table_from_cells(grid.rows, grid.source, options)


@builtin
def list_sheets(path: Path) -> list[str]:
    """List the names of a workbook's sheets.

    Args:
        path: A local file that `read_excel` can read.

    Returns:
        A List of Strings, in the order of the tabs. Hidden sheets and charts are left out.

    Examples:
        print(list_sheets("orchard.xlsx"))

        for name in list_sheets("orchard.xlsx")
            print(name, columns(read_excel("orchard.xlsx", name)))
        end

    See also:
        read_excel
    """
    from dalang.data.formats import excel

    return excel.sheet_names(path)


@builtin
def read_arff(
    path: Path, *, encoding: str | None = None, missing: ColumnMarks | None = None
) -> Table:
    """Read an ARFF file, as Weka and OpenML write them, as a Table.

    Args:
        path: A local file, which may be compressed with gzip, or "-" for standard input.
        encoding: As in `read_csv`.
        missing: What else stands for a missing value than `?`, as in `read_csv`.

    Returns:
        A Table. Numeric attributes are Vectors. Nominal, string and date attributes are text,
        even where the labels are digits.

    Examples:
        head = "@relation pots\\n@attribute width real\\n@attribute size {{small, 'very big'}}\\n"
        write_text(head + "@data\\n12,small\\n?,'very big'\\n", "pots.arff")
        print(read_arff("pots.arff"))

        # A sparse row leaves out zeros, and the first label of a nominal attribute.
        write_text(head + "@data\\n{{0 30}}\\n{{1 'very big'}}\\n", "sparse.arff")
        print(read_arff("sparse.arff"))

    See also:
        read_csv, fit_table
    """
    context().stdout.flush()  # the path may be a pipe
    return arff.read_arff(path, encoding, Missing(missing))
