"""A table of only text gets a note where the file points to another reading, and only there."""

import re

import pytest

# A file, and a column of the table that the note's option gives.
DOUBTFUL = [
    ("id0,red\nid1,blue\n", {"c0": ["id0", "id1"]}),
    ("Oslo\nLima\nOslo\n", {"c0": ["Oslo", "Lima", "Oslo"]}),
    ("north,2020-01-01\nsouth,May\n", {"c0": ["north", "south"]}),
    ("My report\n\nname\nAnn\nBo\n", {"name": ["Ann", "Bo"]}),
    ("who\nLee, A\n", {"who": ["Lee, A"]}),
    ("id day\nk1 2020-01-01\nk2 2020-01-02\n", {"id": ["k1", "k2"]}),
]
ORDINARY = [
    "name,city\nAnn,Oslo\nBo,Oslo\n",
    "q1,q2\nyes,no\n",
    "full name\nAnn Lee\nBo Ek\n",
    "start time\n2020-01-01 10:00\n2020-01-02 11:00\n",
    "id | city\nk1 | Oslo\nk2 | Lima\n",
    "item code,city\nbolt M4,Oslo\nnut M5,Lima\n",
    'name\n""\nAnn\n',
    "colour\n#ff0000\nred\n",
]


@pytest.mark.parametrize(("content", "meant"), DOUBTFUL)
def test_following_a_note_gives_the_other_table(read, capsys, content, meant):
    read(content)
    [(name, value)] = re.findall(r"write (\w+) = (.*)", capsys.readouterr().err)
    table = read(content, **{name: {"false": False, "1": 1, '" "': " ", r'"\t"': "\t"}[value]})
    assert meant.items() <= table.items()
    assert not capsys.readouterr().err


@pytest.mark.parametrize("content", ORDINARY)
def test_an_ordinary_file_gets_none(read, capsys, content):
    first = next(iter(read(content).values()))
    assert (len(first), capsys.readouterr().err) == (content.count("\n") - 1, "")


def test_a_comment_that_fits_the_table_is_kept_and_named(read, capsys):
    assert read("name\n" + "Ann\n" * 300 + "# one\n# two\n")["name"][-2:] == ["# one", "# two"]
    [note] = capsys.readouterr().err.splitlines()
    assert re.search("line 302 .* like a comment", note)


def test_a_mark_inside_aligned_cells_is_no_separator(read):
    table = read('name  tags    city\nAnn   "a, b"  Oslo\nBo    "c, d"  Lima\n')
    assert table == {"name": ["Ann", "Bo"], "tags": ["a, b", "c, d"], "city": ["Oslo", "Lima"]}
