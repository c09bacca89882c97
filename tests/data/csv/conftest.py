import functools
import math

import pytest

from dalang.base import forks
from dalang.data.csv import CsvOptions, whole
from dalang.data.csv.rows import read_rows

ROUTES = ["polars", "forked", "stream"]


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
            patch.setattr(forks, "is_lost", lambda _: route == "forked")
            table = whole.read_csv(path, CsvOptions(**options))
        return {name: plain(column.tolist()) for name, column in table.columns.items()}

    return {route: functools.partial(read, route) for route in ROUTES}


@pytest.fixture(params=ROUTES)
def read(request, routes):
    return routes[request.param]
