"""Where a file could mean two things, each option that the error offers gives that meaning."""

import re

import pytest

import dalang

OPTION = r'\w+ = (?:\{.*?\}(?= or|$)|"[^"]*"|\w+)'
TABS = "geo\t2020 \t2021 \nAA\t: \t2 \nBB\t5 p\t3 \nCC\t7 \t4 be\n"

# A file, the cause, and for each choice in the hint some columns of the table that it gives.
CASES = [
    ('a,b\n"1,234",2\n', "may be 1234 or 1.234", {"a": [1234]}, {"a": [1.234]}),
    ("a;b\n1.234;2\n", "may be 1.234 or 1234", {"a": [1.234]}, {"a": [1234]}),
    ("a\n1,5\n2,25\n", "one number or several", {"a": [1.5, 2.25]}, {"c1": [5, 25]}),
    ('"a,b"\n"1,2"\n', "one number or several", {"a,b": [1.2]}),
    ("2019,2020\n1.5,2\n", "names or data", {"2019": [1.5]}, {"c0": [2019, 1.5]}),
    ("0,1,2\n1.5,2.5,3.5\n", "names or data", {"0": [1.5]}, {"c0": [0, 1.5]}),
    ("0,1,2,3\n9,4,7,7\n", "names or data", {"0": [9]}, {"c0": [0, 9]}),
    (
        "id,400,410,425\nA,.5,.9,.7\nB,.8,.6,.1\n",
        "names or data",
        {"400": [0.5, 0.8]},
        {"c1": [400, 0.5, 0.8]},
    ),
    ("?,?,a\n1,2,b\n3,4,c\n", "names or data", {"a": ["b", "c"]}, {"c0": [None, 1, 3]}),
    ("7,2x,5\n1,2,3\n4,5,6\n", "names or data", {"7": [1, 4]}, {"c0": [7, 1, 4]}),
    ("Ann,,\nBo,1,2\nCy,3,4\n", "names or data", {"Ann": ["Bo", "Cy"]}, {"c1": [None, 1, 3]}),
    ("p,x\ne,x\np,b\n", "names or data", {"p": ["e", "p"]}, {"c0": ["p", "e", "p"]}),
    ("s1,offline\ns2,4\ns3,5\n", "names or data", {"offline": [4, 5]}, {"c0": ["s1", "s2", "s3"]}),
    (",0\n0,1.5\n1,2.5\n", "names or data", {"0": [1.5, 2.5]}, {"c1": [0, 1.5, 2.5]}),
    ("net mass\n2 kg\n3 g\n", "the spaces in", {"net": [2, 3]}, {"net mass": ["2 kg", "3 g"]}),
    ("a,b\nx,y,z\np,q,r\n", "line 2 .* has 3 cells", {"x": ["p"]}),
    ("# who,city\nAnn,Oslo\nBo,Lima\n", "in the comment", {"who": ["Ann", "Bo"]}, {"Ann": ["Bo"]}),
    ("who,,\nAnn,x,p\nBo,y,q\n", "title, or the", {"Ann": ["Bo"]}, {"who": ["Ann", "Bo"]}),
    ("Rain, May\n\nwho,a\nBo,y\n", "title, or the", {"who": ["Bo"]}, {"Rain": ["who", "Bo"]}),
    ("say\nok\nno, sir\nso\n", "line 3 .* 2 cells", {"say": ["ok", "no, sir", "so"]}),
    ("who\nLee, A\nEk, B\n", "one text", {"who": ["Lee, A", "Ek, B"]}, {"Lee": ["Ek"]}),
    ("at\n1, Elm St\n", "one text", {"at": ["1, Elm St"]}, {"c1": ["Elm St"]}),
    ("a,b\n1,2\n3,4\n\nc,d\n5,6\n7,8\n", "line 5 .* a second table", {"c": [5, 7]}),
    ("k,a,b\nx,N,N\ny,3,4\nz,4,5\n", "last of 2 rows", {"a N": [3, 4]}, {"k": [*"xyz"]}),
    ("1,a|2\n3,b|4\n", 'either "," or', {"c1": ["a|2", "b|4"]}, {"c1": [2, 4]}),
    ("a\tb\n" + "1\t2\n" * 250 + "3\t\t4\n", "has 3 cells", {"b": [2] * 250 + [4]}),
    (
        "id,mark\n,declined\n2,4.5\n3,5\n4,6\n",
        "last of 2 rows",
        {"mark declined": [4.5, 5, 6]},
        {"id": [None, 2, 3, 4]},
    ),
    (
        "k,a,b\n,sick,away\nx,1,2\ny,3,4\n",
        "last of 2 rows",
        {"a sick": [1, 3]},
        {"k": [None, "x", "y"]},
    ),
    (
        "Log\nTIME,T,RH\nTS,hot,wet\n,Avg,Smp\nMon,1,2\nTue,3,4\n",
        "line 4 .* last of 3 rows",
        {"T hot Avg": [1, 3]},
        {"TIME": ["TS", None, "Mon", "Tue"]},
    ),
    (
        "Site,East,\nUnit,4,\n,,\nN,Sun,\n,RAW,CAL\n,,\n1,20,2\n2,30,3\n3,9,1\n",
        "last of 2 rows",
        {"Sun RAW": [20, 30, 9]},
        {"N": [None, 1, 2, 3]},
    ),
    (
        "land,gdp,gdp\n,2019,2020\n,USD,USD\nPeru,1,2\nMali,3,4\n",
        "last of 3 rows",
        {"gdp 2020 USD": [2, 4]},
        {"land": [None, None, "Peru", "Mali"]},
    ),
    (
        ",a,a\n,x,y\nwho,,\nAnn,1,2\nBo,3,4\n",
        "line 3 .* rows of names",
        {"who": ["Ann", "Bo"], "a y": [2, 4]},
        {"c0": ["who", "Ann", "Bo"]},
    ),
    (
        "Price,High,Low\nTicker,QQ,QQ\nDate,,\n2024-01-02,2,1\n2024-01-03,4,3\n",
        "last of 3 rows",
        {"High QQ": [2, 4]},
        {"High": ["QQ", None, "2", "4"]},
    ),
    (
        TABS,
        "number with a flag",
        {"2020": [None, 5, 7], "2021": [2, 3, 4]},
        {"2021": ["2", "3", "4 be"]},
    ),
    (
        '"a ""{x}""",b\n1 p,1\n2,2\n3,3\n4,4\n',
        "number with a flag",
        {'a "{x}"': [1, 2, 3, 4]},
        {'a "{x}"': ["1 p", *"234"]},
    ),
    ("a\n名\n".encode("utf-16-le"), "is not text", {"a": ["名"]}),
]


@pytest.mark.parametrize("call", ['read_csv("t.csv"{})', 'collect(read_rows("t.csv"{}))'])
@pytest.mark.parametrize("case", CASES, ids=lambda case: repr(case[0])[:30])
def test_following_a_hint_gives_the_table_that_it_describes(tmp_path, monkeypatch, call, case):
    content, cause, *tables = case
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    run = dalang.Engine().run
    with pytest.raises(dalang.DaError, match=cause) as caught:
        run(call.format(""))
    choices = re.findall(f"{OPTION}(?:, {OPTION})*", caught.value.hint)
    # Where a row of words is said to be data, it is a bad row to read_rows.
    count = 1 if "read_rows" in call and "header" in choices[0] else None
    for choice, expected in [*zip(choices, tables, strict=True)][:count]:
        rows = list(run(call.format(f", {choice}")))
        found = {name: [r[name] if r[name] == r[name] else None for r in rows] for name in expected}
        assert found == expected, choice
