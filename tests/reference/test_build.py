"""The builder, on a small library of its own."""

import html
import inspect
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import dalang
from dalang.interp.binding.context import context
from dalang.interp.binding.registry import Builtin
from dalang.reference import markdown
from dalang.reference.build import main

render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


class Library:
    """Builtins that each print `self.number`, with docstrings that a test writes."""

    def __init__(self, folder):
        self.root = folder
        self.folder = folder / "stdlib_docs"
        self.data = folder / "examples/data"
        self.data.mkdir(parents=True)
        (self.data / "small.csv").write_text("a,b\n1,2\n")
        self.docstrings = {}
        self.number = 0.9916

    def add(self, name, examples=None, summary="Say a number.", args="word: Any word.", more=""):
        sections = {"Args": args, "Returns": "Nothing.", "Examples": examples or f'{name}("loss")'}
        parts = [f"{h}:\n" + re.sub("(?m)^", "    ", text) for h, text in sections.items() if text]
        self.docstrings[name] = "\n\n".join([summary, *parts, more])

    def interpreter(self):
        interpreter = dalang.Engine().interpreter
        for name in self.docstrings:
            interpreter.declare(self._builtin(name))
        return interpreter

    def _builtin(self, name):
        def body(word: str) -> None:
            context().stdout.write(f"{word} {self.number}\n")

        body.__name__, body.__doc__ = name, inspect.cleandoc(self.docstrings[name])
        return Builtin(body)

    def run(self, *arguments):
        builtins = {name: self._builtin(name) for name in self.docstrings}
        return main(builtins, self.interpreter, self.root, arguments)

    def files(self):
        return {p.name: p.read_bytes() for p in self.folder.rglob("*") if p.is_file()}

    def page(self, name):
        return (self.folder / f"{name}.md").read_text("utf-8")


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path)


def test_a_page_holds_what_its_examples_printed_and_drew_in_order(library):
    examples = (
        'x = 2\nsay("a")\n\n# Then *draw*.\nprint(x)\nshow(plot([1, x], title = "Up"))\nprint(3)'
    )
    library.add("say", examples, more="Reference:\n    arXiv:1502.01852.\n\nSee also:\n    other")
    library.add("other")
    assert library.run() == 0
    assert library.files().keys() == {"README.md", "say.md", "other.md", "say-1.png"}
    page = library.page("say")
    assert "| `word` | a String | required | Any word. |" in page
    assert '```da\nx = 2\nsay("a")\n```\n\n```text\na 0.9916\n```\n\nThen \\*draw\\*.\n' in page
    assert re.search(r"text\n2\n```\n\n!\[Up; .*\]\(figures/say-1.png\)\n\n```text\n3\n", page)
    assert "(https://arxiv.org/abs/1502.01852)" in page
    assert "[`other`](other.md)" in page
    assert "| [`say`](say.md) | Say a number. |" in library.page("README")


def test_each_page_has_its_own_variables_and_copies_of_the_data(library, capsys):
    library.add("first", 'x = 1\nwrite_text("spoilt", "small.csv")\nprint(x)')
    library.add("second", 'print(read_text("small.csv"))')
    library.add("third", "print(x)")
    assert library.run() == 1
    assert "a,b\n1,2" in library.page("second")
    assert (library.data / "small.csv").read_text() == "a,b\n1,2\n"
    assert "unknown name `x`" in capsys.readouterr().err


def test_exit_ends_only_its_example(library):
    library.add("say", 'print("one")\nexit()\nprint("never")\n\nprint("two")')
    assert library.run() == 0
    assert re.findall(r"```text\n(.*)", library.page("say")) == ["one", "two"]


def test_every_fault_is_listed_at_once(library, capsys):
    library.add("fine")
    library.add("failing", "print(1)\n\nprint([1][5])")
    library.add("exiting", "exit(3)")
    library.add("silent", "x = 1")
    library.add("misnamed", args="wrod: A word.")
    library.add("doubled", args="word: A word.\nword: Again.")
    library.add("odd", more="Notes:\n    Some.\n\nSee also:\n    fien, odd")
    library.docstrings["bare"] = ""
    assert library.run() == 1
    reported = capsys.readouterr().err
    for name, fault in [
        ("failing", "an example fails: .*\n.*example 2:1:"),
        ("exiting", "an example fails: example 1 exits with status 3"),
        ("silent", "no example prints"),
        ("misnamed", "the argument `word` is not documented"),
        ("misnamed", "`Args:` documents `wrod`, .*did you mean `word`"),
        ("doubled", "the argument `word` is documented twice"),
        ("odd", "`Notes:` is not a section"),
        ("odd", "`See also:` names `fien`, .*did you mean `fine`"),
        ("odd", "`See also:` names the builtin itself"),
        ("bare", "there is no summary"),
        ("bare", "there is no `Returns:`"),
        ("bare", "there is no example"),
    ]:
        assert re.search(rf"^{name} \(\S+\): {fault}", reported, re.MULTILINE), (name, fault)
    assert library.files().keys() == {"README.md", "fine.md"}


def test_a_fault_does_not_cost_the_page_that_is_there(library):
    library.add("say")
    library.run()
    before = library.files()
    library.add("say", 'error("no")')
    assert library.run() == 1
    assert library.files() == before


def test_last_digits_neither_fail_the_check_nor_touch_a_file(library):
    library.add("say", 'say("loss")\nshow(plot([1, 2, 3.0001]))')
    library.run()
    before = library.files()
    library.number = 0.9917
    assert (library.run("--check"), library.run()) == (0, 0)
    assert library.files() == before


CHANGES = {
    "say.md is stale": lambda library: setattr(library, "number", 0.97),
    "README.md is stale": lambda library: library.add("say", summary="Say two."),
    "new.md is missing": lambda library: library.add("new"),
    "say.md is left over": lambda library: library.docstrings.pop("say"),
    "draw-1.png is left over": lambda library: library.add("draw"),
    "draw-1.png is missing": lambda library: (library.folder / "figures/draw-1.png").unlink(),
    "draw-1.png is stale": lambda library: (library.data / "small.csv").write_text("a,b\n2,1\n"),
}


@pytest.mark.parametrize("complaint", CHANGES)
def test_the_check_finds_a_change_and_a_build_mends_it(library, capsys, complaint):
    library.add("say")
    library.add("draw", 'show(plot(flatten(read_csv("small.csv").to_matrix())))')
    library.run()
    CHANGES[complaint](library)
    before = library.files()
    assert library.run("--check") == 1
    assert complaint in capsys.readouterr().err
    assert library.files() == before
    assert (library.run(), library.run("--check")) == (0, 0)


def test_building_some_pages_leaves_the_others(library):
    library.add("say")
    library.add("other")
    library.run()
    library.number = 5
    assert library.run("say") == 0
    assert "loss 5" in library.page("say")
    assert "loss 0.9916" in library.page("other")
    with pytest.raises(SystemExit, match="2"):
        library.run("sya")


def test_text_stays_text(library):
    hostile = "<script>alert(1)</script> | *a* _b_ [c](d) &amp; $e$"
    examples = f'print("```\\n{hostile}\\n````")\nshow(plot([1, 2], title = "]({hostile})"))'
    library.add("say", examples, summary=hostile, args=f"word: {hostile} `x |> f` `<b>`")
    assert library.run() == 0
    page, escaped = render(library.page("say")), html.escape(hostile)
    assert f"<p>{escaped}</p>" in page
    assert f"<td>{escaped} <code>x |&gt; f</code> <code>&lt;b&gt;</code></td>" in page
    assert f'<code class="language-text">```\n{escaped}\n````\n</code>' in page
    assert '<img src="figures/say-1.png"' in page
    assert "<script" not in page + render(library.page("README"))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("ab1 _*`[]()<>&|\\#+-.!~$=", min_size=1).map(str.strip).filter(bool))
def test_any_plain_text_renders_as_itself(text):
    assert render(markdown.plain(text)) == f"<p>{html.escape(text)}</p>\n"
    assert f"<td>{html.escape(text)}</td>" in render(
        markdown.table(["h"], [[markdown.plain(text)]])
    )
