import datetime
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter

import dalang

_FORMATS = {
    datetime.date: "d/m/yy",
    datetime.datetime: "m/d/yy hh:mm",
    datetime.time: "hh:mm",
    datetime.timedelta: "[h]:mm",
}


def save(sheets, merged=(), hidden=(), corner=(0, 0), **options):
    with xlsxwriter.Workbook("a.xlsx", options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for cells in merged:
                sheet.merge_range(cells, "")
            for row, cells in enumerate(rows, corner[0]):
                for column, cell in enumerate(cells, corner[1]):
                    shown = book.add_format({"num_format": _FORMATS.get(type(cell), "0.0")})
                    if type(cell) is tuple:
                        sheet.write_formula(row, column, cell[0], shown, cell[1])
                    elif cell is not None:
                        sheet.write(row, column, cell, shown)
            sheet.hide() if name in hidden else sheet.activate()


@pytest.fixture
def sheet(run):
    def sheet(rows, options="", **saving):
        save({"one": rows}, **saving)
        return run(f'read_excel("a.xlsx", {options})')

    return sheet


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
def test_the_table_is_found_below_a_title(sheet, corner):
    rows = [["Pump report"], [], ["pump", "load", "on"], ["a", 1, True], ["b", None, False]]
    expected = {"pump": ["a", "b", "c"], "load": [1, None, 3], "on": [True, False, True]}
    assert sheet([*rows, ["c", 3, True]], corner=corner) == expected
    assert sheet([*rows, ["c", 3, True]], f"skip = {corner[0] + 2}", corner=corner) == expected


def test_numbers_keep_their_digits_however_they_are_shown(sheet):
    random = np.random.default_rng(0)
    numbers = [float(f"{x:.15g}") for x in random.normal(size=60) * 10.0 ** np.arange(-30, 30)]
    assert sheet([["x"], *([x] for x in numbers)]) == {"x": numbers}


@pytest.mark.parametrize("date_1904", [False, True])
def test_dates_and_times(sheet, run, date_1904):
    rows = [
        ["day", "clock", "took"],
        [datetime.date(2024, 3, 4), datetime.time(9, 30), datetime.timedelta(hours=36)],
        [datetime.datetime(2024, 3, 5, 6, 7, 8), datetime.time(10), datetime.timedelta(seconds=90)],
    ]
    assert sheet(rows, date_1904=date_1904) == {
        "day": ["2024-03-04", "2024-03-05 06:07:08"],
        "clock": ["09:30:00", "10:00:00"],
        "took": [129600, 90],
    }
    assert run('parse_dates(read_excel("a.xlsx").day)').tolist() == [1709510400, 1709618828]


def test_a_formula_gives_its_result_and_an_error_is_missing(sheet):
    rows = [["n", "x"], [1, ("=1+1", 2)], [2, ("=1/0", "#DIV/0!")], [3, ("=NA()", "#N/A")]]
    assert sheet(rows) == {"n": [1, 2, 3], "x": [2, None, None]}
    assert sheet([["x"], [("=1/0", "#DIV/0!")], [5], [("=NA()", "#N/A")], [6]]) == {
        "x": [None, 5, None, 6]
    }


def test_merged_cells(sheet):
    rows = [["Yield"], ["farm", "kg"], ["north", 1], [None, 2], ["south", 3]]
    expected = {"farm": ["north", "north", "south"], "kg": [1, 2, 3]}
    assert sheet(rows, merged=["A1:B1", "A3:A4"]) == expected
    rows = [["farm", "kg"], [None, "early", "late"], ["north", 1, 2], ["south", 3, 4]]
    expected = {"farm": ["north", "south"], "kg early": [1, 3], "kg late": [2, 4]}
    assert sheet(rows, "header = 2", merged=["A1:A2", "B1:C1"]) == expected


def test_numbers_typed_as_text_do_not_change_real_ones(sheet):
    assert sheet([["x", "y"], [1.234, "2,5"], [5.678, "3"]]) == {"x": [1.234, 5.678], "y": [2.5, 3]}
    rows = [["x", "y"], [1.5, "1,234"], [2.5, "2,000"]]
    with pytest.raises(dalang.DaError, match=r"may be 1234 or 1\.234"):
        sheet(rows)
    assert sheet(rows, 'decimal = "."') == {"x": [1.5, 2.5], "y": [1234, 2000]}
    assert sheet(rows, 'decimal = ","') == {"x": [1.5, 2.5], "y": [1.234, 2]}


def test_options(sheet):
    rows = [["zip", "t"], [10001, -999], ["00501", 4]]
    expected = {"zip": ["10001", "00501"], "t": [None, 4]}
    assert sheet(rows, 'text = "zip", missing = -999') == expected


def test_several_sheets(run, capsys):
    sheets = {name: [["n", "m"], [n, n]] for n, name in enumerate(["secret", "May", "June"])}
    save({**sheets, "blank": []}, hidden=["secret"])
    assert run('list_sheets("a.xlsx")') == ["May", "June", "blank"]
    for which, n in [("1", 2), ('"June"', 2), ('"secret"', 0)]:
        assert run(f'read_excel("a.xlsx", {which})')["n"] == [n]
    assert not capsys.readouterr().err
    assert run('read_excel("a.xlsx")')["n"] == [1]
    assert 'read the sheet "May" of a.xlsx, and not "June"' in capsys.readouterr().err
    for which, words in [("3", "only 3 sheets"), ('"Jun"', 'no sheet "Jun"'), ("2", "is empty")]:
        with pytest.raises(dalang.DaError, match=words):
            run(f'read_excel("a.xlsx", {which})')


def test_an_open_document_sheet(run):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = (
        f"<table:table-row>{cell.format(n)}{cell.format(0.5)}</table:table-row>" for n in (1, 2)
    )
    with zipfile.ZipFile("a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="s">{"".join(rows)}</table:table>')
    assert run('read_excel("a.ods")') == {"c0": [1, 2], "c1": [0.5, 0.5]}


def test_what_cannot_be_read(read, run, monkeypatch):
    with xlsxwriter.Workbook("far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1), sheet.write("XFD1048576", 2)
    with pytest.raises(dalang.DaError, match="limit exceeded"):
        run('read_excel("far.xlsx")')
    whole = Path("far.xlsx").read_bytes()
    for content, words in [("x,y\n1,2\n", "is not a workbook"), (whole[:3000], "cannot be read")]:
        with pytest.raises(dalang.DaError, match=words):
            read("excel", content)
    with zipfile.ZipFile("far.xlsx", "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", b" " * 2_000_000)
    monkeypatch.setattr("dalang.base.memory._installed_bytes", lambda: 1e6)
    with pytest.raises(dalang.DaError, match=r"unpacking far\.xlsx needs"):
        run('read_excel("far.xlsx")')


@pytest.mark.parametrize("width", [1, 3])
def test_a_remark_far_down_beside_the_table_is_named(sheet, width):
    rows = [list("abc"[:width])] + [[row] * width for row in range(3000)]
    rows[2999] += [None, "check this"]
    with pytest.raises(dalang.DaError, match=r"row 3000 .* has 'check this' to the right"):
        sheet(rows)
