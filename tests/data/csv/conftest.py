import functools
import math

import pytest

from dalang.data.csv import whole
from dalang.data.csv.layout import CsvOptions
from dalang.data.csv.rows import read_rows

ROUTES = ["small", "careful", "large", "stream"]


def plain(cells):
    """Cells in a form that compares with `==`: every gap is None."""
    return [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells]


@pytest.fixture
def routes(tmp_path):
    """For each way that a file is read, a function from text or bytes to lists by column."""

    def read(route, content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if route == "stream":
            rows = list(read_rows(path, CsvOptions(**options)))
            return {name: plain(row[name] for row in rows) for row in rows[:1] for name in row}
        with pytest.MonkeyPatch.context() as patch:
            if route == "careful":
                patch.setattr(whole, "read_small", lambda *_: None)
            if route == "large":
                patch.setattr(whole, "WORTH_POLARS", 0)
            table = whole.read_csv(path, CsvOptions(**options))
        return {name: plain(column.tolist()) for name, column in table.columns.items()}

    return {route: functools.partial(read, route) for route in ROUTES}


@pytest.fixture(params=ROUTES)
def read(request, routes):
    return routes[request.param]
