"""Forms of CSV file that `read_csv` and `read_rows` must both understand."""

import gzip
import re
import unicodedata

import pytest

from dalang.base.errors import DalangError
from dalang.data.formats import sources

CLEAN = "city,rain,days\nOslo,763.5,113\nLima,,2\nMálaga,1524.25,43\n"
TABLE = {"city": ["Oslo", "Lima", "Málaga"], "rain": [763.5, None, 1524.25], "days": [113, 2, 43]}
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)

RESAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "declared separator": "sep=;\n" + SEMICOLONS,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "big-endian utf-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "title": "Rainfall\n" + CLEAN,
    "title with a comma": "Rainfall, 2020\n\n" + CLEAN,
    "padded title": "Rainfall,,\n,,\n" + CLEAN,
    "title with a comma over semicolons": "Rain, by city\n" + SEMICOLONS,
    "details": "Exported,2024-01-31\nRows,3\nBy: the weather office\n\n" + CLEAN,
    "padded details": "Exported,2024-01-31,\nRows,3,\n,,\n" + CLEAN,
    "comments": '# one, two, three\n# a "quote\n' + CLEAN.replace("Lima", "# dry\nLima"),
    "long comments": "# a note\n" * 300 + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "group names": ",weather,\n" + CLEAN,
    "units": f"{HEADER}\n,mm,(days)\n{BODY}",
    "no units": f"{HEADER}\n,-,-\n{BODY}",
    "three rows of names": f"{HEADER}\n,mm,days\n,sum,count\n{BODY}",
    "four rows of names": f",weather,\n{HEADER}\n,mm,days\n---,---,---\n{BODY}",
    "totals": CLEAN + "Total,2287.75,158\n",
    "footnote": CLEAN + "\nSource: the weather office\n",
    "padded footnote": CLEAN + ",,\nSource: the weather office,,\n",
    "underlined names": f"{HEADER}\n:--,--:,--:\n{BODY}",
    "two files joined": "\ufeff" + CLEAN.replace("Lima", f"\ufeff{HEADER}\nLima"),
    "header again": CLEAN.replace("Lima", HEADER + "\nLima"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n") + "  \n,,\n",
    "spaces": CLEAN.replace(",", " , "),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "quotes and spaces": re.sub(r"[^,\n]+", r' "\g<0>" ', CLEAN),
    "last separators": CLEAN.replace("\n", ",\n"),
    "last separators in data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "last separator in header": f"{HEADER},\n{BODY}",
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands": CLEAN.replace("1524.25", '"1,524.25"'),
    "european thousands": SEMICOLONS.replace(".", ",").replace("1524", "1.524"),
    "spaced thousands": SEMICOLONS.replace(".", ",").replace("1524", "1\u202f524"),
    **{gap: CLEAN.replace(",,", f",{gap},") for gap in ["NA", "?", "***", "#N/A", "-", "None"]},
}


@pytest.mark.parametrize("form", RESAVED)
def test_every_form_gives_the_same_table(read, form):
    assert read(RESAVED[form]) == TABLE


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,2\n3,4\n", {"c0": [1, 3], "c1": [2, 4]}),
        ("0,1,2\n3,4,5\n", {"c0": [0, 3], "c1": [1, 4], "c2": [2, 5]}),
        ("1.5\n2\n", {"c0": [1.5, 2]}),
        ("1,\n3,4\n5,6\n", {"c0": [1, 3, 5], "c1": [None, 4, 6]}),
        ("NA,2\n3,4\n", {"c0": [None, 3], "c1": [2, 4]}),
        ("1 2\n3 4\n", {"c0": [1, 3], "c1": [2, 4]}),
        ("100 200\n300 400.5\n4 5\n", {"c0": [100, 300, 4], "c1": [200, 400.5, 5]}),
        ("1,5;2,5\n3,5;4\n", {"c0": [1.5, 3.5], "c1": [2.5, 4]}),
        ("5.1,cat\n4.9,dog\n", {"c0": [5.1, 4.9], "c1": ["cat", "dog"]}),
        ("Ann,1990\nBo,1985\n", {"c0": ["Ann", "Bo"], "c1": [1990, 1985]}),
        ("2020-01-01\n2020-01-02\n", {"c0": ["2020-01-01", "2020-01-02"]}),
        ("Numbers\n1.5,2\n3,4\n", {"c0": [1.5, 3], "c1": [2, 4]}),
        ("# x,y\n1,2\n", {"x": [1], "y": [2]}),
        ("# x y\n1 2\n", {"x": [1], "y": [2]}),
        ("# of rooms,y\n1,2\n", {"# of rooms": [1], "y": [2]}),
        ("Na\n1\n3\n", {"Na": [1, 3]}),
        (",2020-01-01\nPeru,1\n", {"c0": ["Peru"], "2020-01-01": [1]}),
        ("Device,X2\nDate,2020-01-01\nt,v\n1,2\n3,4\n", {"t": [1, 3], "v": [2, 4]}),
        ("a,b\n-,-\n1,2\n3,4\n", {"a": [None, 1, 3], "b": [None, 2, 4]}),
        ('x\n1\n""\n\n3\n', {"x": [1, None, 3]}),
        ("0,1,2,3\n4,5,6,7\n", {"c0": [0, 4], "c1": [1, 5], "c2": [2, 6], "c3": [3, 7]}),
        ("id,n\n-9007199254740993,1\n", {"id": ["-9007199254740993"], "n": [1]}),
        (
            'a,b\n" $1,234.00 "," $-   "\n $(5.00), $2.00 \n$7.5,$3\n',
            {"a": [1234, -5, 7.5], "b": [0, 2, 3]},
        ),
        (
            '"Source","Bank",\n\n"Land","Code","1960","1961",\n"Peru","PE","","5",\n"Mali","ML","3","4",\n',
            {"Land": ["Peru", "Mali"], "Code": ["PE", "ML"], "1960": [None, 3], "1961": [5, 4]},
        ),
        (
            ",a,b\nAnn,2019,2020\nBo,2001,2005\n",
            {"c0": ["Ann", "Bo"], "a": [2019, 2001], "b": [2020, 2005]},
        ),
        ("#,y\n1,2\n", {"#": [1], "y": [2]}),
        ("land,2019,2020\nPeru,1,2\n", {"land": ["Peru"], "2019": [1], "2020": [2]}),
        (",0,1\n0,1.5,2\n1,3,4\n", {"c0": [0, 1], "0": [1.5, 3], "1": [2, 4]}),
        (",a\n0,5\n1,6\n", {"c0": [0, 1], "a": [5, 6]}),
        ("a,a,a_2\n1,2,3\n", {"a": [1], "a_3": [2], "a_2": [3]}),
        ("x^2,Na\n1,2\n", {"x^2": [1], "Na": [2]}),
        ("full name\nAnn Lee\nBo Ek\n", {"full name": ["Ann Lee", "Bo Ek"]}),
        ("price\n1 234\n12 500\n", {"price": [1234, 12500]}),
        ("tags\na;b\nc\nd\n", {"tags": ["a;b", "c", "d"]}),
        ("Rain, May\n\n1,2,3\n4,5,6\n", {"c0": [1, 4], "c1": [2, 5], "c2": [3, 6]}),
        ("Rain, May\n\nn;low, high\n29;7,2\n19;6,7\n", {"n": [29, 19], "low, high": [7.2, 6.7]}),
        ("Rain, May\n\nday,mm\n1,2\n3,4\n", {"day": [1, 3], "mm": [2, 4]}),
        ("k,n\na,NA\nb,3\n\nk,n\nc,4\nd,5\n", {"k": [*"abcd"], "n": [None, 3, 4, 5]}),
        ("1,a|b\n2,c|d\n", {"c0": [1, 2], "c1": ["a|b", "c|d"]}),
        ("a|b|c,1\nd|e|f,2\n", {"c0": ["a|b|c", "d|e|f"], "c1": [1, 2]}),
        ("tags,n\n" + "a;b;c,1\n" * 99, {"tags": ["a;b;c"] * 99, "n": [1] * 99}),
        ("id,tags\n1,2|3|4\n5,6|7|8\n", {"id": [1, 5], "tags": ["2|3|4", "6|7|8"]}),
        ("who;n\nLee, A, B;1\nEk, C, D;2\n", {"who": ["Lee, A, B", "Ek, C, D"], "n": [1, 2]}),
        ("# id,city\nA1,Oslo\nA2,Lima\n", {"id": ["A1", "A2"], "city": ["Oslo", "Lima"]}),
        ("# one, two\nid,city\nA1,Oslo\nA2,Lima\n", {"id": ["A1", "A2"], "city": ["Oslo", "Lima"]}),
        ("id,,\nA1,x,p\nA2,y,q\n", {"id": ["A1", "A2"], "c1": ["x", "y"], "c2": ["p", "q"]}),
        (
            "Title,,\nid,a,b\nA1,x,p\nA2,y,q\n",
            {"id": ["A1", "A2"], "a": ["x", "y"], "b": ["p", "q"]},
        ),
        (
            ",group,\nid,a,b\nA1,x,p\nA2,y,q\n",
            {"id": ["A1", "A2"], "a": ["x", "y"], "b": ["p", "q"]},
        ),
        ("Title\nid,city\nA1,Oslo\nA2,Lima\n", {"id": ["A1", "A2"], "city": ["Oslo", "Lima"]}),
        ("tags,n\na;b;c,1\nd;e;f,2\n", {"tags": ["a;b;c", "d;e;f"], "n": [1, 2]}),
        ('a,b\n"x\r\ny ""z""",1\n5" nail,2\n', {"a": ['x\ny "z"', '5" nail'], "b": [1, 2]}),
        ('a\tb\n"Hi" I said\t1\n', {"a": ['"Hi" I said'], "b": [1]}),
        ("hex,n\n#fff,1\n# of legs,2\n", {"hex": ["#fff", "# of legs"], "n": [1, 2]}),
        ("firm,n\nBP,5\nEni,3\nTotal,4\n", {"firm": ["BP", "Eni", "Total"], "n": [5, 3, 4]}),
        ("pain,ok\nnone,TRUE\n-,false\n", {"pain": ["none", "-"], "ok": [True, False]}),
        ("id,n\n2020_01,1\n2020_02,2\n", {"id": ["2020_01", "2020_02"], "n": [1, 2]}),
        ("id,n\n9007199254740993,1e300\n", {"id": ["9007199254740993"], "n": [1e300]}),
        ("ip,n\n192.168.100.200,1\n", {"ip": ["192.168.100.200"], "n": [1]}),
        ("ip,n\n10.100.200.110,1\n NA,2\n", {"ip": ["10.100.200.110", None], "n": [1, 2]}),
        ("ip,n\n10.100.200.110,1\n-,2\n", {"ip": ["10.100.200.110", "-"], "n": [1, 2]}),
        ("a,b\n1,2,,\n3,4,\n5,6,,\n", {"a": [1, 3, 5], "b": [2, 4, 6]}),
        ("p,n\n$5,1\n€5,2\n", {"p": ["$5", "€5"], "n": [1, 2]}),
        ('a,b\n"1,234",2.5\n', {"a": [1234], "b": [2.5]}),
        ("a;b\n1.234;2,5\n", {"a": [1234], "b": [2.5]}),
        ('a\tb\n"5\t1\nx\t2\n', {"a": ['"5', "x"], "b": [1, 2]}),
        ('1.5  8\t"a b"\n2.5  6\t"c"\n', {"c0": [1.5, 2.5], "c1": [8, 6], "c2": ["a b", "c"]}),
        ("1\t2\n3\t\t4\n5\t6\n", {"c0": [1, 3, 5], "c1": [2, 4, 6]}),
        ("1\t2\t3\n4\t\t6\n", {"c0": [1, 4], "c1": [2, None], "c2": [3, 6]}),
        ("1\t2\n3\t4\n\nSource: me\n", {"c0": [1, 3], "c1": [2, 4]}),
        (
            "Nr;1;\nOrt;Zahl;Wert\nAu;3;1,5\nEck;4;2\n",
            {"Ort": ["Au", "Eck"], "Zahl": [3, 4], "Wert": [1.5, 2]},
        ),
        (
            "'a, b','1'\n'it''s','2'\n'it''s','3'\n'a, b','4'\n",
            {"c0": ["a, b", "it's", "it's", "a, b"], "c1": [1, 2, 3, 4]},
        ),
        (
            "who,n\n't Hart,1\nO'Neil,2\n'Al',3\n",
            {"who": ["'t Hart", "O'Neil", "'Al'"], "n": [1, 2, 3]},
        ),
        ("# Rain\n# ID, MM\n#\n\n 7, 2\n", {"ID": [7], "MM": [2]}),
        (
            "zip,month,v\n90210,01,007.5\n06010,12,012\n",
            {"zip": ["90210", "06010"], "month": [1, 12], "v": [7.5, 12]},
        ),
        ("land,n\nZA,1\nNA,2\n,3\n", {"land": ["ZA", "NA", None], "n": [1, 2, 3]}),
        ("state,n\nCA,NA\nNA,2\nNY,3\n", {"state": ["CA", None, "NY"], "n": [None, 2, 3]}),
        (
            "sex,ok,n\nMALE,NO,1\nNA,NA,2\n",
            {"sex": ["MALE", None], "ok": ["NO", None], "n": [1, 2]},
        ),
        (
            "vol,seat,n\n950K,1B,1\n1.1M,2B,2\n-,3K,3\n",
            {"vol": [95e4, 11e5, None], "seat": ["1B", "2B", "3K"], "n": [1, 2, 3]},
        ),
        ("w,n\n12 kg,1\n13 kg,:\n", {"w": ["12 kg", "13 kg"], "n": [1, None]}),
        ("k,n\na,1\n\nEast\nk,n\nb,2\n", {"k": ["a", "b"], "n": [1, 2]}),
        ("k,n\na,1\n\nEast,\nb,2\n", {"k": ["a", "East", "b"], "n": [1, None, 2]}),
        (
            '"X1","a","b","c"\n"T","N","Air"\n"TS","RN","hPa"\n"","","Avg"\n"2024-05-01",0,9.5\n',
            {"T": ["2024-05-01"], "N": [0], "Air": [9.5]},
        ),
        ("a,b\n1.234,2\n", {"a": [1.234], "b": [2]}),
        ('a\n"1,234"\n"1,234,567"\n', {"a": [1234, 1234567]}),
    ],
)
def test_reads(read, content, expected):
    assert read(content) == expected


def test_cells_of_many_lines_do_not_hide_the_layout(read):
    essay = "One, two, three\n" * 70 + "The end"
    assert read("essay,mark\n" + f'"{essay}",1\n' * 5) == {"essay": [essay] * 5, "mark": [1] * 5}


@pytest.mark.parametrize("first", ["<0.1,<0.2", "ERR,ERR", "not tested,", "OL,OL"])
def test_a_first_row_without_readings_is_not_taken_for_units(read, first):
    table = read(f"a,b\n{first}\nOL,1\n" + "1,2\n" * 6, types={"a": "text", "b": "text"})
    assert table["a"] == [first.split(",")[0], "OL", *"111111"]


def test_a_character_that_holds_the_byte_of_a_line_end(read):
    assert read("a,b\n1,上不".encode("utf-16")) == {"a": [1], "b": ["上不"]}


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(sources, "LONGEST_LINE", 1000)
    with pytest.raises(DalangError, match="a line of 1,000 characters or more"):
        read("a,b\n" + "1," * 999)


def test_text_columns_keep_their_cells(read):
    table = read("zip,land,n\n00501,NA,NA\n02134,US,2\n", types={"zip": "text", "land": "text"})
    assert table == {"zip": ["00501", "02134"], "land": ["NA", "US"], "n": [None, 2]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3\n4,5\n", "line 3 .* has 1 cell, but the table has 2 columns"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", "line 4 .* has 3 cells"),
        ("a,b\n1,2\n3\n,\n", "line 3 .* has 1 cell"),
        ("post,n\n#fine,1\n#bad, very bad,0\nok,1\n", "line 3 .* has 3 cells"),
        ("a,b,c\n1,2\n3,4\n", "line 2 .* has 2 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 .* has 3 cells"),
        ("1,2\n3,4,5\n6,7,8\n", "line 2 .* has 3 cells"),
        ('a,b\n"x\ny",2\nz\n', "line 4 .* has 1 cell"),
        ('a,b\nw,1\n"x,2\ny,3\n', "line 3 .* has a quote that does not close"),
        ("a,b\n" + "1,2\n" * 500 + "3\n" + "4,\n" * 9, "line 502 .* has 1 cell"),
        ("a,b\n" + "1,2\n" * 500 + "3,4,", "line 502 .* has 3 cells"),
        ("a,b\n" + "1,2\n" * 500 + "3,4,5\n", "line 502 .* has 3 cells"),
        ("a,b\n" + "x,2\n" * 500 + '"say \\"hi\\"",3\n', "line 502 .* has a quote"),
        ("a,b\n" + "1,2\n" * 500 + '3,"', "line 502 .* has a quote"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged or cut-off gzip"),
        (b"PK\x03\x04rest", "is a zip archive"),
        (b"a,b\n\x81\x8d,2\n", "is not text in"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(DalangError, match=message):
        read(content)


def test_lines_left_out_below_the_names_get_one_note(read, capsys):
    read("Title\nk,n\n,kg\na,1\n# dry\nk,n\nb,2\nTotal,3\n")
    [note] = capsys.readouterr().err.splitlines()
    assert re.match(r"note: left out of .* as not data: line 3 \(',kg'\)", note)
    read("Title\nk,n\na,1\n\nb,2\n")
    assert not capsys.readouterr().err


def test_declared_types_hold(read):
    table = read("a,b,c\n007,1,TRUE\n8,NA,\n", types={"a": "number", "b": "text", "c": "bool"})
    assert table == {"a": [7, 8], "b": ["1", "NA"], "c": [True, None]}
    with pytest.raises(DalangError, match='has "oops" in the column `a`, which holds numbers'):
        read("a,b\n" + "1,2\n" * 300 + "oops,3\n", types={"a": "number"})
    with pytest.raises(DalangError, match="has no column `z`"):
        read("a,b\n1,2\n", types={"z": "number"})


@pytest.mark.parametrize(
    ("top", "rows"), [("1,,\n2,,\nx,y,z\n", 9), (",a,b\nAnn,ERR,OL\n", 7), ("a,b,c\n1,ERR,OL\n", 7)]
)
def test_a_row_of_words_in_the_body_does_not_make_titles_of_those_above(routes, top, rows):
    assert [*map(len, routes["polars"](top + "3,4,5\n" * 6).values())] == [rows] * 3


def test_a_row_of_numbers_that_equals_the_names_is_data(read):
    assert read("0,1\n5,6\n0,1\n", header=True) == {"0": [5, 0], "1": [6, 1]}


@pytest.mark.parametrize(
    "text",
    [
        "year  heat\n----------\n1880  -0.5\n1881  0.25\n==========\n",
        " year | heat\n------+------\n 1880 | -0.5\n 1881 | 0.25\n",
        "# means\nyear heat\n1880 -0.5\n# revised\n1881 0.25\n",
        "  year  heat \r\n\t1880 \t -0.5\r\n \r\n  year  heat \r\n  1881  0.25  ",
        "Oxford\nyear  heat  rain\n      degC    mm\n1880  -0.5     1\n1881  0.25     2\n",
        "year  heat  by   at\n1880  -0.5  Ann  sea\n1881  0.25  Bo   Kew\n",
        '"year" "heat" "by" "at"\n1880 -0.5 "Ann Lee" "sea"\n1881 0.25 "Bo" "Kew"\n',
        '"year" "heat"\n"1" 1880 -0.5\n"2" 1881 0.25\n',
        "year\theat\nfirst\t1880\t-0.5\nsecond\t1881\t0.25\n",
    ],
)
def test_tables_as_agencies_and_r_print_them(read, text):
    table = read(text)
    assert (table["year"], table["heat"]) == ([1880, 1881], [-0.5, 0.25])


def test_the_words_of_a_block_of_comments_are_not_names(read):
    assert read("# NOAA\n#    decimal\n#       date\n1  1958.2\n2  1958.3\n") == {
        "c0": [1, 2],
        "c1": [1958.2, 1958.3],
    }


@pytest.mark.parametrize("first", ["0.5\t1\t2\n0.6", "2024-01-01\t1\t2\n2024-01-02"])
def test_times_are_not_taken_for_row_names(read, first):
    with pytest.raises(DalangError):
        read(f"time\tx\n{first}\t3\t4\n")


def test_fortran_exponents(read):
    table = read(" 1.0D+02  2.5D-01  1D2\n-3.0D+00  5.0D-01  3D4\n")
    assert table == {"c0": [100, -3], "c1": [0.25, 0.5], "c2": ["1D2", "3D4"]}
