import subprocess
import sys
from pathlib import Path

import pytest

import dalang

READERS = ["csv", "rows", "parquet", "npy", "npz", "mat", "text", "lines", "json", "excel", "arff"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "code",
    [
        *[f'read_{kind}("a")' for kind in READERS],
        'read_lines("-")',
        'list_files(".")',
        'list_sheets("a")',
        'write_json(1, "a")',
        'write_text("x", "a", append = true)',
        'read_rows("-")',
        'file_exists("a")',
        'write_csv(table({a = 1}), "a")',
        'write_parquet(table({a = 1}), "a")',
        'write_npy([1], "a")',
        'write_text("x", "a")',
        'save_plot(plot([1]), "a.png")',
    ],
)
def test_an_engine_without_files_touches_none(code, tmp_path):
    with pytest.raises(dalang.DaError, match="may not read or write files"):
        dalang.Engine(files=False).run(code)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", READERS)
def test_a_missing_file_is_reported_where_it_is_named(kind, evaluate):
    with pytest.raises(dalang.DaError, match="there is no file a") as caught:
        evaluate(f'x = 1\ndata = read_{kind}("a")\nx = 2')
    assert caught.value.line == 2


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("csv", 'table({s = ("=A1", none, "NA"), x = [0.1, nan, 1e-9], b = [true, false, true]})'),
        ("parquet", 'table({s = (" 1", none), x = [inf, nan]})'),
        ("npy", "rand(2, 3, 4)"),
        ("npy", "[true, false]"),
        ("text", '"né {{x}}\\n"'),
    ],
)
def test_values_read_back(kind, value, evaluate):
    assert evaluate(f'x = {value}; write_{kind}(x, "a"); equal(read_{kind}("a"), x)')


def test_options_reach_both_readers(evaluate):
    Path("a").write_bytes("x:y\n007:1,250\n名:2\n".encode("shift_jis"))
    options = (
        'separator = ":", decimal = ",", header = false, skip = 1, '
        'encoding = "shift_jis", text = "c0"'
    )
    rows = [{"c0": "007", "c1": 1.25}, {"c0": "名", "c1": 2}]
    assert evaluate(f'collect(read_rows("a", {options}))') == rows
    assert list(evaluate(f'read_csv("a", {options})').rows()) == rows


def test_a_script_answers_each_row_of_a_live_pipe():
    code = 'for row in read_rows("-", bad_rows = "skip"); print(2 * row.x); end'
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-m", "dalang", "-e", code]
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as script:
        for sent, answer in [("t,x\n0,1\n", "2\n"), ("1,oops\n2,4\n", "8\n")]:
            script.stdin.write(sent)
            assert script.stdout.readline() == answer
        _, errors = script.communicate()
    assert errors.startswith('skipped: line 3 of standard input has "oops"')
    assert script.returncode == 0


def test_a_function_sees_each_bad_row_in_its_turn(capsys):
    Path("a").write_text("t,x\n0,1\n1,oops\n2\n3,4\n")
    dalang.Engine().run("""
        function warn(bad); print(bad.line, bad.text); end
        for row in read_rows("a", bad_rows = warn, types = {x = "number"}); print(row.x); end
    """)
    assert capsys.readouterr() == ("1\n3 1,oops\n4 2\n4\n", "")
