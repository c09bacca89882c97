import io

import lark
import pytest

import dalang
from dalang.interp.diagnostics.errors import IncompleteInput
from dalang.interp.diagnostics.source import Source
from dalang.interp.syntax.parser import GRAMMAR, parse


def error_of(code):
    with pytest.raises(dalang.DaError) as caught:
        dalang.Engine(stdout=io.StringIO()).run(code)
    return caught.value


class NoLexer(lark.lexer.Lexer):
    def __init__(self, configuration):
        pass

    def lex(self, text):
        return iter(())


def test_the_grammar_has_no_conflicts():
    def build(grammar):
        return lark.Lark(grammar, parser="lalr", lexer=NoLexer, strict=True)

    assert build(GRAMMAR.read_text(encoding="utf-8")).rules
    with pytest.raises(lark.GrammarError, match="Shift/Reduce"):
        build(GRAMMAR.read_text(encoding="utf-8").replace("sum SIGN product", "sum SIGN sum"))


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("2 ** 3", "write `^`"),
        ("5 % 2", "a mod b"),
        ("true && true", "write `and`"),
        ("1 ~= 2", "write `!=`"),
        ("print('text')", "double quotes"),
        ("print(“text”)", "straight double quotes"),
        ("len([1])", "length(x)"),
        ('x = 1; x.save("a")', "save_model(model, path)"),
        ("x = True", "write `true`"),
        ("None = 1", "write `none`"),
        ("for i in range(3)\nend", "0 to n - 1"),
        ("for i = 1:3\nend", "a to b"),
        ("if true:\n    print(1)\n", "needs no `:`"),
        ("if true\n    print(1)\n", "this `if` has no `end`"),
        ("if true\nelse if false\nend", "elseif"),
        ("if true\nelif false\nend", "elseif"),
        ("if 1 = 1\nend", "compare with `==`"),
        ("for i = 0 to 1\nend if", "does not match the open `for`"),
        ("end", "no block to close"),
        ("def f(x):\n    return x", "function name"),
        ("function y = f(x)\nend", "`return` the result"),
        ("f = lambda x: x", "x => "),
        ('x = 1; print(f"{x}")', "no `f` is needed"),
        ('print "a"', "with brackets"),
        ("import numpy as np", "need no import"),
        ("{a: 1}", "{name = value}"),
        ("a, b = 1, 2", "(a, b)"),
        ("x := 1", "assign with `=`"),
        ("f(x) = x", "f(x) :="),
        ("x = 2x", "write 2 * x"),
        ("x = 1. + 2", "1.0"),
        ("x++", "x += 1"),
        ("[1 2]", "a comma is missing"),
        ("[1 -2]", "a comma is missing"),
        ("v = [1]; [v [0]]", "a comma is missing"),
        ("1 < 2 < 3", "do not chain"),
        ("1 in [1]", "contains"),
        ("1 |> sqrt + 1", "right side of `|>`"),
        ("print(a = 1, 2)", "must come before"),
        ("{a = 1, a = 2}", "given twice"),
        ("print(1\nx = 2", "still open on line 2"),
        ('"abc', "not closed"),
        ('"a{b"', "{{"),
        ('"{}"', "{{"),
        (r'"C:\data"', "raw string"),
        ("x = (end)", "belongs inside x[…]"),
        ('import "a\\u0000"', "not the path of a file"),
        ("try\nend", "no `catch` or `finally`"),
    ],
)
def test_a_mistake_or_a_habit_gets_the_right_spelling(code, words):
    error = error_of(code)
    assert words in f"{error.message} {error.hint}"


@pytest.mark.parametrize("code", ["if true", "f(1,", "[1, 2\n3", "x = 1 +", "try\ncatch\n", "x ="])
def test_unfinished_code_is_told_apart(code):
    with pytest.raises(IncompleteInput):
        parse(Source(code, "entry"))
