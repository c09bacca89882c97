"""`da lsp` as an editor meets it: pygls' client, on the server's standard input and output."""

import asyncio
import json
import os
import random
import re
import runpy
import sys
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

from dalang.frontends.lsp.focus import Focus
from dalang.frontends.lsp.symbols import Script
from dalang.interp.diagnostics.source import Source
from dalang.interp.syntax import words

ROOT = Path(__file__).parents[2]
PATIENCE = 120  # seconds; only a failure waits this long
CURSOR = "‸"


def position(before, encoding="utf-16-le"):
    lines = before.split("\n")
    unit = len("a".encode(encoding))
    return types.Position(len(lines) - 1, len(lines[-1].encode(encoding)) // unit)


class Editor:
    def __init__(self, folder, encoding="utf-16"):
        self.folder, self.encoding = folder, encoding + "-le" * (encoding != "utf-8")
        self.loop, self.version = asyncio.new_event_loop(), 0
        self.uri = (folder / "my script é.da").as_uri()
        self.client, self.published, self.complaints = LanguageClient("test", "1"), {}, []

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def _(params):
            self.published[params.version] = params.diagnostics

        @self.client.feature(types.WINDOW_SHOW_MESSAGE)
        def _(params):
            self.complaints.append(params.message)

        self.wait(self.client.start_io(sys.executable, "-m", "dalang", "lsp", cwd=folder))
        general = types.GeneralClientCapabilities(position_encodings=[encoding])
        hello = types.InitializeParams(types.ClientCapabilities(general=general))
        self.wait(self.client.initialize_async(hello))
        opened = types.TextDocumentItem(self.uri, "dalang", 0, "")
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(opened))

    def wait(self, work):
        return self.loop.run_until_complete(asyncio.wait_for(work, PATIENCE))

    def write(self, text):
        self.version += 1
        document = types.VersionedTextDocumentIdentifier(self.version, self.uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def problems(self, text=None):
        async def arrival():
            while self.version not in self.published:
                await asyncio.sleep(0.01)

        if text is not None:
            self.write(text)
        self.wait(arrival())
        return list(self.published[self.version])

    def ask(self, request, text, **more):
        self.write(text.replace(CURSOR, ""))
        if CURSOR in text:
            more["position"] = position(text.partition(CURSOR)[0], self.encoding)
        params = getattr(types, f"{request.title().replace('_', '')}Params")
        send = getattr(self.client, f"text_document_{request}_async")
        return self.wait(send(params(types.TextDocumentIdentifier(self.uri), **more)))

    def close(self):
        self.wait(self.client.shutdown_async(None))
        self.client.exit(None)
        self.wait(self.client.stop())
        self.loop.close()
        assert not self.complaints


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "units.da").write_text(
        'write_text("ran", "ran.txt")\n# To kelvin.\nkelvin(celsius, offset = 273.15) := celsius\n'
    )
    editor = Editor(folder)
    yield editor
    editor.close()
    assert not (folder / "ran.txt").exists()


def span(before, marked, encoding="utf-16-le"):
    return types.Range(position(before, encoding), position(before + marked, encoding))


@pytest.mark.parametrize("earlier", ["", "a = 1\r\n", 'a = "\u2028\x0c"\n'])
def test_problems_come_and_go_as_you_type(editor, earlier):
    before = earlier + 'print("😀é", '
    [problem] = editor.problems(before + "zeroes(2))")
    assert problem.range == span(before, "zeroes")
    assert problem.message == "unknown name `zeroes`\nhelp: did you mean `zeros`?"
    assert editor.problems(before + "zeros(2))") == []
    found = editor.ask("hover", before + "zeros‸(2))")
    assert found.contents.value.startswith("```dalang\nzeros(")


def test_a_client_that_counts_bytes(tmp_path):
    editor, before = Editor(tmp_path, "utf-8"), 'größe = 1; print("😀", '
    [problem] = editor.problems(before + "zeroes)")
    assert problem.range == span(before, "zeroes", "utf-8")
    assert editor.ask("definition", before + "‸größe)").range == span("", "größe", "utf-8")
    editor.close()


def test_nothing_is_run(editor):
    code = 'import "units.da"\nr = {f = write_text("ran", "ran.txt")}\nwhile true; end\nr.f'
    assert editor.problems(code) == []
    for request in ("completion", "hover", "definition", "signature_help"):
        editor.ask(request, code + CURSOR)
    assert not (editor.folder / "ran.txt").exists()


def test_a_mistake_in_an_import_shows_at_the_import_until_it_is_saved_mended(editor):
    (editor.folder / "outer.da").write_text('import "inner.da"')
    (editor.folder / "inner.da").write_text("\nx = nothing_here")
    [problem] = editor.problems('\n\nimport "outer.da"')
    assert problem.range == span("\n\n", 'import "outer.da"')
    assert problem.message.startswith("inner.da:2: unknown name")
    assert problem.related_information[0].location.uri == (editor.folder / "inner.da").as_uri()
    (editor.folder / "inner.da").write_text("x = 1")
    editor.published.clear()
    saved = types.TextDocumentIdentifier((editor.folder / "inner.da").as_uri())
    editor.client.text_document_did_save(types.DidSaveTextDocumentParams(saved))
    assert editor.problems() == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_an_imported_pipe_is_not_waited_for(editor):
    os.mkfifo(editor.folder / "pipe.da")
    assert "not an ordinary file" in editor.problems('import "pipe.da"')[0].message
    assert editor.ask("definition", 'import "pi‸pe.da"') is None


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("mlp_cl‸", ["mlp_classifier"]),
        ("x = 1 $ 2\nlearning = 1\ny = (learni‸\nlearnings = 2", ["learning", "learnings"]),
        ("function f(quota)\n    if quo‸", ["quota"]),
        ("function f(quota)\n    if quo‸ >\n    end\nend", ["quota"]),
        ("function f(quota)\n    return 1\nend\nquo‸", []),
        ("x = 1 + quo‸ *\nfunction quotient()\nend", ["quotient"]),
        ("r = {inner = {quota = 1}}\nr.inner.quo‸", ["quota"]),
        ('import "units.da" as u\nu.kel‸', ["kelvin"]),
        ('import "units.da"\nkelvin(1, off‸', ["offset ="]),
        ('import "un‸', ["units.da"]),
        ('dense_layer(\n    1, 2,\n    activation = "ta‸', ["tanh"]),
        ("# mlp_cl‸", []),
    ],
)
def test_completion_in_unfinished_code(editor, text, offered):
    assert [item.label for item in editor.ask("completion", text).items] == offered


def test_completion_replaces_what_was_typed(editor):
    [item] = editor.ask("completion", 'größe = 1\nprint("😀", grö‸)').items
    assert item.text_edit == types.TextEdit(span('\nprint("😀", ', "grö"), "größe")
    slash = types.CompletionContext(types.CompletionTriggerKind.TriggerCharacter, "/")
    assert not editor.ask("completion", "x = 1 /‸", context=slash).items


@pytest.mark.parametrize(
    ("text", "current"),
    [
        ("net = 1\nnet.fit(X, ‸", "Y ="),
        ("fit(net, X, [1, 2], lr = ‸)", "lr ="),
        ('f(a = "😀", b = 2) := a\nf(1, ‸', "b = 2"),
        ('import "units.da" as u\nu.kelvin(‸', "celsius"),
    ],
)
def test_the_signature_marks_the_current_argument(editor, text, current):
    [shown] = editor.ask("signature_help", text).signatures
    start, end = shown.parameters[shown.active_parameter].label
    assert shown.label.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le") == current


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("net.f‸it(X, y)", "Train a model on rows of data"),
        ("net.fit(X, y, epo‸chs = 3)", "How many times to go through the data"),
        ("rows = ro‸ws(X)", "rows("),
        ('import "units.da"\nkel‸vin(1)', "# To kelvin.\nkelvin(celsius, offset = 273.15)"),
        ("# ``` <b>\nx = 1\n‸x", "``````dalang\n# ``` <b>\nx = 1\n``````"),
        ("p‸i", "pi = 3.141593"),
        ("x = fit # fi‸t", None),
        ('print("fi‸t")', None),
        ("r = {me‸an = 1}", None),
    ],
)
def test_hover(editor, text, shown):
    found = editor.ask("hover", text)
    assert shown in found.contents.value if shown else found is None


@pytest.mark.parametrize(
    "text",
    [
        "«x» = 1\nx = 2\nprint(‸x)",
        "x = 1\nfunction f(«x»)\n    return ‸x\nend",
        "«x» = 1\nfunction f()\n    global x\n    x = 2\n    return x‸\nend",
        "x = 1\nmap(xs, «x» => 2 * ‸x)",
        "‸f(1)\nwhile (\nfunction «f»(f)\nend",
        'for (i, «k») in pairs\n    print("😀 {‸k}")',
        "«twice»(x) := 2 * x\n[1].tw‸ice()",
        "try\ncatch «e»\n    print(‸e.message)\nend",
    ],
)
def test_go_to_definition(editor, text):
    before, name, _ = text.replace(CURSOR, "").replace("»", "«").split("«")
    found = editor.ask("definition", text.replace("«", "").replace("»", ""))
    assert (found.uri, found.range) == (editor.uri, span(before, name))


def test_go_to_definition_in_another_file(editor):
    uri = (editor.folder / "units.da").as_uri()
    for text in ('import "units.da"\nkel‸vin(1)', 'import "units.da" as u\nu.kel‸vin(1)'):
        assert editor.ask("definition", text) == types.Location(uri, span("\n\n", "kelvin"))
    assert editor.ask("definition", 'import "un‸its.da"').uri == uri


def test_the_outline_of_a_script_with_mistakes(editor):
    text = 'import "units.da"\nrate =\nfunction f(x)\n    y = 1\n    z = (y\nend\nlast = f(1)\nif'
    function, last = editor.ask("document_symbol", text)
    assert (function.name, function.detail, last.name) == ("f", "f(x)", "last")
    assert (function.range.start.line, function.range.end.line) == (2, 5)
    assert [child.name for child in function.children] == ["y"]


def test_any_place_in_damaged_code_gets_an_answer():
    chance, whole = random.Random(0), (ROOT / "tests/scripts/functions.da").read_text()
    for _ in range(150):
        start = chance.randrange(len(whole))
        text = whole[start : start + 300]
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice(['"', "(", "end ", "\n", "$", "{", ".", ""]) + text[at:]
        script = Script(Source(text, ""))
        focus = Focus(script, chance.randrange(len(text) + 1))
        focus.completions(), focus.open_call(), focus.explanation(), focus.definition()
        for name, symbol in focus.symbols.items():
            assert text[symbol.name.start : symbol.name.end] == name


def test_the_textmate_grammar_has_the_languages_words():
    maker = runpy.run_path(str(ROOT / "editors/grammar.py"))
    assert maker["GRAMMAR"].read_text() == maker["grammar"](), "run python editors/grammar.py"
    settings = json.loads((ROOT / "editors/vscode/language-configuration.json").read_text())
    opening = re.compile(settings["indentationRules"]["increaseIndentPattern"])
    assert all(opening.match(word) for word in words.BLOCK_OPENERS)
