"""Completion, signature hints and highlighting."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String

import dalang
from dalang.frontends.assist.completion import complete
from dalang.frontends.assist.cursor import Cursor
from dalang.frontends.lexer import DalangLexer
from dalang.reference.docstrings import doc_of

SCRIPT = """
net = sequential(dense_layer(2, 1))
data = table({width = [1], "a column" = [2]})
options = {rate = 1, inner = {depth = 2}, apply = (a, b) => print("ran")}
größe = [1, 2]
scaled(x, by = 2) := print("ran")
"""


@pytest.fixture(scope="module")
def interpreter():
    engine = dalang.Engine(stdout=io.StringIO())
    engine.run(SCRIPT)
    return engine.interpreter


def offered(before, interpreter):
    length, candidates = complete(before, interpreter)
    assert all(c.text.startswith(before[len(before) - length :]) for c in candidates)
    return [candidate.text for candidate in candidates]


@pytest.mark.parametrize(
    ("before", "first"),
    [
        ("x = grö", "größe"),
        ("sequen", "sequential"),
        ("elsei", "elseif"),
        ('print("a {opti', "options"),
        ("function f(amount)\n    return amo", "amount"),
        ("options.", "rate"),
        ("options.inner.", "depth"),
        ("net.params[0].", "w"),
        ("net.loss_", "loss_history"),
        ("net.learn_o", "learn_one"),
        ("größe.scal", "scaled"),
        ("data.wi", "width"),
        ('data["a c', "a column"),
        ("net.fit(X, y).predict_cl", "predict_class"),
        ("net.fit(X, y, ", "epochs = "),
        ("fit(net, X, y, epochs = max(1, 2),\n    ", "batch_size = "),
        ("net |> fit(", "X = "),
        ("scaled(1, b", "by = "),
        ('dense_layer(1, 2, activation = "lea', "leaky_relu"),
        (":va", ":vars"),
        (":help sequen", "sequential"),
        (":time sequen", "sequential"),
    ],
)
def test_the_first_choice(interpreter, before, first):
    assert offered(before, interpreter)[0] == first


@pytest.mark.parametrize(
    ("before", "absent"),
    [
        ("data.", "fit"),
        ("data.", "a column"),
        ("net.", "sqrt"),
        ("net.", "index_of"),
        ("options.", "index_of"),
        ("net.fit(X, y, epochs = 1, ep", "epochs = "),
        ("net.fit(X, y, lr = ep", "epochs = "),
        ("net.fit(X, [ep", "epochs = "),
        ("x = 1  # sequen", "sequential"),
        ('print("sequen', "sequential"),
    ],
)
def test_what_does_not_fit_is_not_offered(interpreter, before, absent):
    assert absent not in offered(before, interpreter)


@pytest.mark.parametrize(
    ("value", "methods", "others"),
    [
        ("true", {"all", "any", "find", "where"}, {"index_of", "sort"}),
        ("[2, 3]", {"zeros", "randn", "index_of", "all", "sort"}, {"upper"}),
        ("[1, 2; 3, 4]", {"inv", "sum"}, {"zeros"}),
        ('"text"', {"index_of", "upper"}, {"sqrt"}),
    ],
)
def test_methods_follow_the_type(value, methods, others):
    engine = dalang.Engine()
    engine.run(f"x = {value}")
    assert set(offered("x.", engine.interpreter)) & (methods | others) == methods


def test_files(interpreter, tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/iris.csv").touch()
    monkeypatch.chdir(tmp_path)
    assert offered('read_csv("da', interpreter) == ["data/"]
    assert offered(":load data/i", interpreter) == ["iris.csv"]
    assert offered('read_csv("absent/', interpreter) == []
    assert offered('read_csv("da', dalang.Engine(files=False).interpreter) == []


@pytest.mark.parametrize(
    ("before", "function", "current"),
    [
        ("fit(", "fit", "model"),
        ("net.fit(X, ", "fit", "Y"),
        ("net |> fit([1, 2", "fit", "X"),
        ("net.fit(X, sqrt(", "sqrt", "x"),
        ('net.fit(X, sqrt(y), loss = "a, (', "fit", "loss"),
        ("net.fit(X, y, lr = 1, ", "fit", None),
        ("print(1, 2, ", "print", "items"),
        ("größe.scaled(", "scaled", "by"),
        ("options.apply(", "", "a"),
    ],
)
def test_the_open_call(interpreter, before, function, current):
    call = Cursor(before, interpreter).open_call()
    assert (call.signature.name, call.current and call.current.name) == (function, current)


@pytest.mark.parametrize("before", ["sqrt(1)", "unknown(", "größe(", "(1, "])
def test_no_open_call(interpreter, before):
    assert Cursor(before, interpreter).open_call() is None


PIECES = ["net", "options", "scaled", "apply", "data", "fit", "params", "0", "true", "if", "end"]
CODE = st.lists(st.sampled_from([*PIECES, *'.()[]{}",=:#\\\n %', "|>", "scaled(1)"])).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(CODE)
def test_any_text_is_taken_and_no_code_runs(interpreter, before):
    offered(before, interpreter)
    Cursor(before, interpreter).open_call()
    assert interpreter.context.stdout.getvalue() == ""
    tokens = list(DalangLexer().get_tokens_unprocessed(before))
    assert "".join(text for _, _, text in tokens) == before


@pytest.mark.parametrize(
    ("code", "text", "kind"),
    [
        ("for i = 0 to 9", "for", Keyword),
        ("for i = 0 to 9", "to", Operator.Word),
        ("step = 3", "step", Name),
        ("print(step)", "step", Name),
        ("r.end", "end", Name),
        ("f(if = 1)", "if", Name),
        ("x == none", "none", Keyword.Constant),
        ("1_000.5e-3.*x", "1_000.5e-3", Number),
        ("A' * B'", "B", Name),
        ('"a # b"', "a # b", String),
        ('"{f("}", x[0:1]):.2f} b" # c', " b", String),
        ('"{f("}", x[0:1]):.2f} b" # c', "# c", Comment.Single),
        ('r"C:\\" + x', "x", Name),
        ('"open\nif', "if", Keyword),
    ],
)
def test_highlighting(code, text, kind):
    assert (kind, text) in DalangLexer().get_tokens(code)


def test_every_example_in_the_reference_is_highlighted_without_error(interpreter):
    for builtin in interpreter.builtins.values():
        for example in doc_of(builtin).examples:
            assert Error not in {kind for kind, _ in DalangLexer().get_tokens(example.code)}
