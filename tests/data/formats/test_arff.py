import io
import random

import pytest
import scipy.io.arff

import dalang

HEAD = "% by hand, in spring\n@relation pots\n@attribute x numeric\n@attribute k {a,'b c'}\n@data\n"


@pytest.mark.parametrize("separator", [",", ", ", "\t"])
def test_agrees_with_scipy(read, separator):
    draw = random.Random(0)
    rows = [[draw.choice([repr(draw.gauss(0, 9)), "?"]), draw.choice("a?")] for _ in range(50)]
    text = HEAD + "".join(separator.join(row) + "\n" for row in rows)
    data, _ = scipy.io.arff.loadarff(io.StringIO(text))
    assert read("arff", text) == {
        "x": [x if x == x else None for x in data["x"]],
        "k": [None if k == b"?" else k.decode() for k in data["k"]],
    }


def test_quotes_comments_and_every_kind(read):
    text = r"""@RELATION 'a b'
    @ATTRIBUTE "body mass"	REAL % in kg
    @attribute 'it\'s' string
    @attribute day date "yyyy-MM-dd HH:mm"
    @attribute class{ 0 , 1 }
    @attribute id integer [1, 9]
    @DATA
    1.5 , naïve,?,0,9007199254740993
    % a comment
    '2','5%, "or"\n\'so\'', "2024-01-02 03:04" ,1,2 % another

    ?,'?',?,?,?
    """
    assert read("arff", text.replace("\n", "\r\n").encode("utf_8_sig")) == {
        "body mass": [1.5, 2, None],
        "it's": ["naïve", "5%, \"or\"\n'so'", "?"],
        "day": [None, "2024-01-02 03:04", None],
        "class": ["0", "1", None],
        "id": ["9007199254740993", "2", None],
    }


def test_sparse_rows(read):
    expected = {"x": [3, 0, 0, None], "k": ["a", "b c", "a", "a"]}
    assert read("arff", HEAD + "{0 3}\n{ 1 'b c' }\n{}\n{0 ?, 1 a}\n") == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEAD + "1,a\n2,a,3\n", "line 7 of a has 3 values, not 2"),
        (HEAD + "1\n", "line 6 of a has 1 value, not 2"),
        (HEAD + "1,'b c\n", "line 6 .* quote"),
        (HEAD + "'1,a\n", "line 6 .* quote"),
        (HEAD + "{1 'a}\n", "line 6 .* quote"),
        (HEAD + "{0 1, 0 2}\n", "line 6 .* attribute 0 twice"),
        (HEAD + "1_0,a\n", "not a number"),
        pytest.param(HEAD + "{" + "9" * 5000 + " 1}", "not an attribute's index", id="long index"),
        (HEAD + "1,b\n", 'line 6 of a has "b", which is not a label of `k`'),
        (HEAD + "{2 1}\n", "line 6 .* not an attribute's index"),
        (HEAD + "{0 1, 1\n", "line 6 .* sparse row"),
        (HEAD + "{0 1}, {2}\n", "line 6"),
        (HEAD + "1,a\nlow,a\n", 'line 7 of a has "low", which is not a number'),
        (HEAD.replace(" k ", " x "), "declares `x` a second time"),
        (HEAD.replace("numeric", "relational"), "a Table cannot hold"),
        (HEAD.replace("@data", ""), "has no @data"),
        ("x,y\n1,2\n", "line 1 of a is not an ARFF"),
    ],
)
def test_errors(read, text, words):
    with pytest.raises(dalang.DaError, match=words):
        read("arff", text)


def test_an_apostrophe_inside_a_cell_hides_no_comment(read):
    text = "@relation r\n@attribute s string\n@data\nit's % isn't\n'5%'\n"
    assert read("arff", text) == {"s": ["it's", "5%"]}


def test_declared_gaps(read):
    expected = {"x": [None, None, 1], "k": ["a", None, "a"]}
    assert read("arff", HEAD + "low,a\n-9,low\n1,a\n", 'missing = ("low", -9)') == expected
