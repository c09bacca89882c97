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
        ("a,b\n1.234,2\n", {"a": [1.234], "b": [2]}),
        ('a\n"1,234"\n"1,234,567"\n', {"a": [1234, 1234567]}),
    ],
)
def test_reads(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    ("content", "cause", "option", "expected"),
    [
        ('a,b\n"1,234",2\n', "1,234 .* may be 1234 or 1.234", {"decimal": ","}, {"a": [1.234]}),
        ("a;b\n1.234;2\n", "1.234 .* may be 1.234 or 1234", {"decimal": ","}, {"a": [1234]}),
        ("a\n1,5\n2,25\n", "one number or several", {"separator": ";"}, {"a": [1.5, 2.25]}),
        ("2019,2020\n1.5,2\n", "names or data", {"header": True}, {"2019": [1.5]}),
        ("0,1,2\n1.5,2.5,3.5\n", "names or data", {"header": False}, {"c0": [0, 1.5]}),
        (
            "id,400,410,425\nA,.5,.9,.7\nB,.8,.6,.1\n",
            "names or data",
            {"header": True},
            {"400": [0.5, 0.8]},
        ),
        ("0,1,2,3\n9,4,7,7\n", "names or data", {"header": True}, {"0": [9]}),
        ("?,?,a\n1,2,b\n3,4,c\n", "names or data", {"header": False}, {"c0": [None, 1, 3]}),
        ('"a,b"\n"1,2"\n', "one number or several", {"decimal": ","}, {"a,b": [1.2]}),
        ("7,2x,5\n1,2,3\n4,5,6\n", "names or data", {"header": True}, {"7": [1, 4]}),
        ("a,b\nx,y,z\np,q,r\n", "line 2 .* has 3 cells", {"skip": 1}, {"x": ["p"]}),
        ("# who,city\nAnn,Oslo\nBo,Lima\n", "in the comment", {"skip": 0}, {"who": ["Ann", "Bo"]}),
        ("# so, then\nwho,city\nBo,Lima\n", "in the comment", {"header": True}, {"who": ["Bo"]}),
        ("who,,\nAnn,x,p\nBo,y,q\n", "title, or the", {"skip": 0}, {"who": ["Ann", "Bo"]}),
        ("Rain, May\n\nwho,a\nBo,y\n", "title, or the", {"skip": 1}, {"who": ["Bo"]}),
        (
            "say\nok\nno, sir\nso\n",
            "line 3 .* 2 cells",
            {"separator": "\t"},
            {"say": ["ok", "no, sir", "so"]},
        ),
        ("Title,,\nwho,a,b\nBo,y,q\n", "title, or the", {"skip": 1}, {"who": ["Bo"]}),
        ("who\nLee, A\nEk, B\n", "one text", {"separator": "\t"}, {"who": ["Lee, A", "Ek, B"]}),
        ("at\n1, Elm St\n", "one text", {"separator": "\t"}, {"at": ["1, Elm St"]}),
        ("Title\nwho,city\nBo,Lima\n", "one text or several", {"skip": 1}, {"who": ["Bo"]}),
        ("1,a|2\n3,b|4\n", 'either "," or "\\|"', {"separator": ","}, {"c1": ["a|2", "b|4"]}),
        (
            "Logger\nTIME,T,RH\nTS,hot,wet\n,Avg,Smp\nMon,1,2\nTue,3,4\n",
            "line 4 .* last of 3 rows of names",
            {"skip": 1, "header": 3},
            {"TIME TS": ["Mon", "Tue"], "T hot Avg": [1, 3]},
        ),
        (
            "land,gdp,gdp\n,2019,2020\n,USD,USD\nPeru,1,2\nMali,3,4\n",
            "last of 3 rows of names",
            {"header": 3},
            {"land": ["Peru", "Mali"], "gdp 2020 USD": [2, 4]},
        ),
        (
            ",a,a\n,x,y\nwho,,\nAnn,1,2\nBo,3,4\n",
            "line 3 .* rows of names",
            {"header": 3},
            {"who": ["Ann", "Bo"], "a y": [2, 4]},
        ),
        ("a\n名\n".encode("utf-16-le"), "is not text", {"encoding": "utf-16-le"}, {"a": ["名"]}),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(read, content, cause, option, expected):
    with pytest.raises(DalangError, match=cause) as caught:
        read(content)
    assert next(iter(option)) in caught.value.hint
    assert read(content, **option).items() >= expected.items()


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
