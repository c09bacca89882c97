import math

import pytest

from dalang.data import csv_table
from dalang.data.csv_rows import read_rows
from dalang.data.layout import CsvOptions


def plain(cells):
    """Cells in a form that compares with `==`: every gap is None."""
    return [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells]


@pytest.fixture(params=["small", "careful", "large", "stream"])
def read(request, tmp_path, monkeypatch):
    """Reads text or bytes into lists by column, in each of the four ways that a file is read."""
    if request.param == "careful":
        monkeypatch.setattr(csv_table, "read_plain", lambda *_: None)
    if request.param == "large":
        monkeypatch.setattr(csv_table, "WORTH_POLARS", 0)

    def read(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if request.param == "stream":
            rows = list(read_rows(path, CsvOptions(**options)))
            return {name: plain(row[name] for row in rows) for name in rows[0]}
        table = csv_table.read_csv(path, CsvOptions(**options))
        return {name: plain(column.tolist()) for name, column in table.columns.items()}

    return read
