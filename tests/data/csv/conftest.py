import math

import pytest

from dalang.data.csv import whole
from dalang.data.csv.layout import CsvOptions
from dalang.data.csv.rows import read_rows


def plain(cells):
    """Cells in a form that compares with `==`: every gap is None."""
    return [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells]


@pytest.fixture(params=["small", "careful", "large", "stream"])
def read(request, tmp_path, monkeypatch):
    """Reads text or bytes into lists by column, in each of the four ways that a file is read."""
    if request.param == "careful":
        monkeypatch.setattr(whole, "read_small", lambda *_: None)
    if request.param == "large":
        monkeypatch.setattr(whole, "WORTH_POLARS", 0)

    def read(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if request.param == "stream":
            rows = list(read_rows(path, CsvOptions(**options)))
            return {name: plain(row[name] for row in rows) for name in rows[0]}
        table = whole.read_csv(path, CsvOptions(**options))
        return {name: plain(column.tolist()) for name, column in table.columns.items()}

    return read
