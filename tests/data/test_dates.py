from datetime import UTC, datetime
from time import gmtime

import numpy as np
import pytest

from dalang.base.errors import DalangError
from dalang.data.table import dates
from dalang.data.table.dates import parse_dates

DAY = datetime(2024, 1, 31, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *[
            (text, 0)
            for text in ["2024-01-31", "2024/01/31", "20240131", "31/01/2024", "1/31/2024"]
        ],
        *[(text, 0) for text in ["31.01.2024", "31 Jan 2024", "January 31, 2024", "31-Jan-24"]],
        ("1/31/24", 0),
        ("2024-01", -30 * 86400),
        ("2024-01-31 01:02", 3720),
        ("2024-01-31T00:00:01.25", 1.25),
        ("2024-01-31T00:00:00Z", 0),
        ("2024-01-31 00:00:00 UTC", 0),
        ("2024-01-31T05:30:00+05:30", 0),
        ("2024-01-31 00:00:00 -0100", 3600),
        ("2024-01-31 00:00-0945", 35_100),
        ("1/31/2024 1:00 PM", 13 * 3600),
    ],
)
def test_common_forms(text, seconds):
    np.testing.assert_array_equal(parse_dates([text, None], None), [DAY + seconds, np.nan])


@pytest.mark.parametrize("pattern", ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%f"])
def test_iso_dates_agree_with_python(pattern):
    seconds = np.random.default_rng(0).uniform(-4e9, 4e9, 200)
    cells = [datetime.fromtimestamp(second, UTC).strftime(pattern) for second in seconds]
    expected = [datetime.strptime(cell, pattern).replace(tzinfo=UTC).timestamp() for cell in cells]
    for given in (None, pattern):
        found = parse_dates(["", *cells, None], given)
        np.testing.assert_allclose(found, [np.nan, *expected, np.nan], rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("pattern", "cells"),
    [
        ("%Y-%m-%d %H:%M:%S,%f", ["2024-01-31 00:00:01,250", "2024-01-31 00:00:01,000250"]),
        ("%Y%m%d%H%M%S%f", ["20240131000001250000"]),
        ("%Y-%m-%d %H:%M:%S.%f %%Z", ["2024-01-31 00:00:01.25 %Z"]),
        ("%d %b %Y %H:%M %Z", ["31 Jan 2024 10:00 GMT", "31 Jan 2024 10:00 UTC"]),
        ("%Y-%m-%d %H:%M %z %Z", ["2024-01-31 10:00 +0100 UTC"]),
    ],
)
def test_fractions_and_zones_in_a_format_agree_with_python(pattern, cells):
    read = [datetime.strptime(cell, pattern) for cell in cells]
    expected = [x.replace(tzinfo=x.tzinfo or UTC).timestamp() for x in read]
    assert parse_dates(cells, pattern).tolist() == expected


def test_one_date_settles_the_order_for_its_column():
    assert parse_dates(["01/02/2024", "31/01/2024 00:01"], None).tolist() == [DAY + 86400, DAY + 60]


@pytest.mark.parametrize("text", ["03/04/2020", "3-4-20", "3/4/2020 10:30", "3/4/20 1:30:00 PM"])
def test_an_ambiguous_date_offers_formats_that_work(text):
    with pytest.raises(DalangError, match="day or its month first") as caught:
        parse_dates([text], None)
    patterns = caught.value.hint.split('"')[1::2]
    read = [datetime.fromtimestamp(parse_dates([text], p)[0], UTC) for p in patterns]
    assert [(date.year, date.month, date.day) for date in read] == [(2020, 4, 3), (2020, 3, 4)]


@pytest.mark.parametrize(
    ("cells", "pattern", "message"),
    [
        (["2024-01-31", "2024-02-30"], None, '"2024-02-30" in row 1'),
        (["31/01/2024", "01/31/2024"], None, "in row 1"),
        (["2024-01-31", "03-04-20"], None, "in row 1"),
        (["31/01/2024", "03/04/20"], None, "in row 1"),
        (["31/01/24"], "%d/%m/%Y", "in row 0"),
        (["2024-01-31", "today"], None, '"today" in row 1'),
        (["2024-01-31", "0024-01-31"], None, "in row 1"),
        ([None, " ", "2024-01-31T00:00+01:00", "2024-01-31T00:00+01:60"], None, "in row 3"),
        (["01/02/2024", "soon", "31/01/2024 10:00", "02/13/2024"], None, '"soon" in row 1'),
        (["soon"], None, "known format"),
        (["202411", "202412"], None, "known format"),
        (["20240131", "2024111"], None, '"2024111" in row 1'),
        (["2024-01-31 10:00 EST"], "%Y-%m-%d %H:%M %Z", "in row 0"),
        (["2024"], "%Q", "format"),
    ],
)
def test_what_is_no_date_is_shown(cells, pattern, message):
    with pytest.raises(DalangError, match=message):
        parse_dates(cells, pattern)


def days(seconds):
    return [str(np.datetime64(int(second), "s")) for second in seconds]


@pytest.mark.parametrize("text", ["24-01-15", "24/01/15 10:30"])
def test_a_two_digit_year_may_stand_at_either_end(text):
    with pytest.raises(DalangError, match="day or its year first") as caught:
        parse_dates([text], None)
    read = [days(parse_dates([text], p))[0][:10] for p in caught.value.hint.split('"')[1::2]]
    assert read == ["2015-01-24", "2024-01-15"]
    assert days(parse_dates(["24-01-15", "99-12-31"], None))[0] == "2024-01-15T00:00:00"


def test_a_day_is_not_taken_for_a_year_that_has_not_come(monkeypatch):
    monkeypatch.setattr(dates, "gmtime", lambda: gmtime(DAY))
    read = days(parse_dates(["15/01/24", "31/01/24"], None))
    assert read == ["2024-01-15T00:00:00", "2024-01-31T00:00:00"]


@pytest.mark.parametrize("pattern", [None, "%d/%m/%y %H:%M"])
def test_a_two_digit_year_is_not_put_in_the_future(monkeypatch, pattern):
    monkeypatch.setattr(dates, "gmtime", lambda: gmtime(DAY))
    cells = ["15/06/55 10:30", "29/02/68 23:59", "31/12/99 00:00", "31/12/24 00:00"]
    assert days(parse_dates(cells, pattern)) == [
        "1955-06-15T10:30:00",
        "1968-02-29T23:59:00",
        "1999-12-31T00:00:00",
        "2024-12-31T00:00:00",
    ]
    with pytest.raises(DalangError, match="may be in 1933 or in 2033") as caught:
        parse_dates(["15/06/33 00:00"], pattern)
    assert caught.value.hint == "write last_year = 2024 for 1933, or last_year = 2074 for 2033"
    for last_year, year in [(2024, "1933"), (2074, "2033")]:
        assert days(parse_dates(["15/06/33 00:00"], pattern, last_year))[0][:4] == year


@pytest.mark.parametrize("pattern", ["%Y-%m-%d %H", "%Y%m%d%H", "%d/%m/%Y %I %p", "%Hh %d.%m.%Y"])
def test_a_format_may_end_at_the_hour(pattern):
    moments = [datetime(2024, 3, 5, hour, tzinfo=UTC) for hour in range(24)]
    read = parse_dates([moment.strftime(pattern) for moment in moments], pattern)
    assert read.tolist() == [moment.timestamp() for moment in moments]
