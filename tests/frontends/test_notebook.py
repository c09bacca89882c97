import base64
import json
import sys

import nbformat
import numpy as np
import pytest
from IPython.core.completer import provisionalcompleter
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient

from dalang.base.errors import DalangError
from dalang.frontends.notebook.install import install_command

PATIENCE = 120  # seconds, after which the kernel is taken to have hung


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the kernelspec, and all else that Jupyter writes."""
    folder = tmp_path_factory.mktemp("jupyter")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_PATH", "IPYTHONDIR"):
            patch.setenv(name, str(folder))
        assert install_command([]).endswith(str(folder / "kernels" / "dalang"))
        yield folder


@pytest.fixture(scope="module")
def client(folder):
    manager, client = start_new_kernel(PATIENCE, kernel_name="dalang", cwd=folder)
    reply = client.execute("point = {width = 3}", reply=True, timeout=PATIENCE)
    assert reply["content"]["status"] == "ok"
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_notebook_runs_through_the_kernel(folder):
    (folder / "random.py").write_text("raise SystemExit")
    cells = [
        'x = [1, 4, 9]\nprint("before")\nshow(plot(x))\nprint("after")',
        "kept = 2\nx[5]",
        'table({name = ("<script>", "$a$"), n = [1, kept]})',
        "exit()",
        "sum(ans.n)",
        "linspace?",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, kernel_name="dalang", allow_errors=True).execute(cwd=folder)
    nbformat.validate(notebook)
    outputs = [cell.outputs for cell in notebook.cells]
    (before, figure, after), (error,), (table,), (), (total,), (page, *_) = outputs
    assert page.text.startswith("linspace(")
    assert (before.text, after.text) == ("before\n", "after\n")
    assert base64.b64decode(figure.data["image/png"]).startswith(b"\x89PNG")
    assert (error.ename, "out of range" in error.evalue) == ("DaError", True)
    assert "<cell 2>:2:1" in error.traceback[1]
    assert "&lt;script&gt;" in table.data["text/html"]
    assert (total.data, total.execution_count) == ({"text/plain": "3"}, 5)


def test_a_silent_cell_runs_and_shows_nothing(client):
    shown = []
    code = 'quiet = 7; print("text"); show(plot([1, 2])); quiet'
    client.execute_interactive(code, silent=True, output_hook=shown.append, timeout=PATIENCE)
    client.execute_interactive("print(quiet)", output_hook=shown.append, timeout=PATIENCE)
    outputs = [x["content"] for x in shown if x["msg_type"] not in ("status", "execute_input")]
    assert outputs == [{"name": "stdout", "text": "7\n"}]


def test_completion(client):
    reply = client.complete('print("é😀", point.wi) + 1', 20, reply=True, timeout=PATIENCE)[
        "content"
    ]
    assert (reply["matches"], reply["cursor_start"], reply["cursor_end"]) == (["width"], 18, 20)


@pytest.mark.parametrize(
    ("code", "start"),
    [
        ("net.learn|_one(x, y)", "learn_one(model, x"),
        ("linspace(0, |", "linspace("),
        ("sum(point.wid|th)", "3"),
        ("unknown|", None),
        ("|", None),
    ],
)
def test_help_at_the_cursor(client, code, start):
    reply = client.inspect(code.replace("|", ""), code.index("|"), reply=True, timeout=PATIENCE)
    text = reply["content"]["data"].get("text/plain")
    assert (text and text[: len(start)]) == start


@pytest.mark.parametrize(
    ("code", "answer"),
    [
        ("x = 1", {"status": "complete"}),
        ("x = )", {"status": "complete"}),
        ("for i = 1 to 2\n    if i > 1", {"status": "incomplete", "indent": " " * 8}),
    ],
)
def test_whether_a_console_should_wait_for_more(client, code, answer):
    client.is_complete(code)
    assert client.get_shell_msg(timeout=PATIENCE)["content"] == answer


def test_an_interrupt_loses_no_variable(client):
    def interrupt(message):
        if message["msg_type"] == "stream":
            client.parent.interrupt_kernel()

    code = 'n = 0; while true; n += 1; if n == 5; print("busy"); end; end'
    reply = client.execute_interactive(code, output_hook=interrupt, timeout=PATIENCE)
    assert reply["content"]["ename"] == "KeyboardInterrupt"
    reply = client.execute("assert(n >= 5 and point.width == 3)", reply=True, timeout=PATIENCE)
    assert reply["content"]["status"] == "ok"


def test_a_slow_fit_shows_its_progress_and_wipes_it(client):
    code = """function slow(y, out); sleep(0.6); return (y - out) .^ 2; end
    net = sequential(dense_layer(1, 1)).fit([1, 2], [1, 2], epochs = 3, loss = slow)"""
    messages = []
    client.execute_interactive(code, output_hook=messages.append, timeout=PATIENCE)
    drawn = "".join(m["content"]["text"] for m in messages if m["msg_type"] == "stream")
    assert "/3 |" in drawn and drawn.endswith(" \r")


def test_the_kernel_can_be_installed_for_one_environment(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    install_command(["--sys-prefix"])
    spec = json.loads((tmp_path / "share/jupyter/kernels/dalang/kernel.json").read_text())
    assert spec["argv"][0] == sys.executable
    with pytest.raises(DalangError, match="cannot take `--global`"):
        install_command(["--global"])


def test_a_missing_extra_gives_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    with pytest.raises(DalangError, match="`notebook` extra") as caught:
        install_command([])
    assert "ipykernel" in caught.value.hint


@pytest.fixture
def shell(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it
    shell = InteractiveShell.instance()
    shell.run_line_magic("load_ext", "dalang")
    yield shell
    InteractiveShell.clear_instance()


def test_the_magic_passes_variables_both_ways_and_keeps_its_own(shell):
    shell.user_ns.update(A=np.eye(2), k=3)
    with capture_output() as shown:
        shell.run_cell_magic("da", "-i A, k", 'B = k * A\nprint("made")\ntable({b = B[0]})')
        shell.run_cell_magic("da", "-o B -o total", "total = sum(B)")
    assert (shell.user_ns["B"].tolist(), shell.user_ns["total"]) == ([[3, 0], [0, 3]], 6)
    assert (shown.stdout, set(shown.outputs[0].data)) == ("made\n", {"text/plain", "text/html"})
    for line in ("-i absent", "-o absent"):
        with pytest.raises(UsageError, match="`absent`"):
            shell.run_cell_magic("da", line, "x = 1")


def test_the_magic_shows_a_diagnostic_and_no_traceback(shell):
    with capture_output() as shown:
        assert not shell.run_cell("%%da\nx = [1, 2]\nx[2]").success
    assert "<cell 1>:2:1" in shown.stdout
    assert "Traceback" not in shown.stdout


@pytest.mark.parametrize(
    ("cell", "whole"),
    [
        ("%%da -i x\ny = 1\nprint(point.wi", "print(point.width"),
        ("%%da\ny = linsp", "y = linspace"),
        ("y = 1\nisinsta", "isinstance"),
    ],
)
def test_the_magics_cells_complete_as_dalang_and_others_as_python(shell, cell, whole):
    shell.run_cell_magic("da", "", "point = {width = 3}")
    shell.Completer.use_jedi = False
    with provisionalcompleter():
        (found,) = shell.Completer.completions(cell, len(cell))
    assert (cell[: found.start] + found.text).endswith("\n" + whole)
