"""Reading CSV files, however they were saved."""

from dalang.data.csv.options import CsvOptions
from dalang.data.csv.whole import table_from_cells

__all__ = ["CsvOptions", "table_from_cells"]
