import gzip
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import dalang


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines(run, encoding, end):
    lines = ['{"né": 1}', "", " b\f "]
    for last in ("", end):
        Path("a").write_bytes((end.join(lines) + last).encode(encoding))
        assert run('collect(read_lines("a"))') == lines


def test_no_lines_and_a_late_bad_byte(run):
    Path("a").write_bytes(b"")
    assert run('collect(read_lines("a"))') == []
    Path("a").write_bytes(b"plain text\n" * 9000 + b"\xe9\n")
    with pytest.raises(dalang.DaError, match="line 9001 of a is not text"):
        run('collect(read_lines("a"))')
    assert run('collect(read_lines("a", "cp1252"))[end]') == "é"


def test_a_script_answers_each_line_of_a_live_pipe():
    code = 'for line in read_lines("-"); write_json(parse_json(line).x, "-", append = true); end'
    command = [sys.executable, "-m", "dalang", "-e", code]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as script:
        for number in "12":
            script.stdin.write(f'{{"x": {number}}}\n')
            assert script.stdout.readline() == f"{number}\n"
        script.communicate()
    assert script.returncode == 0


@pytest.mark.parametrize("ending", ["", ".gz"])
def test_appending(run, ending):
    for row in ('{n = 1, s = "=a"}', '{s = "b,c", n = 2.5}'):
        run(f'write_text("é", "a.txt{ending}", append = true)')
        run(f'write_json({row}, "a.json{ending}", append = true)')
        run(f'write_csv(table({row}), "a.tsv{ending}", append = true)')
    assert run(f'read_text("a.txt{ending}")') == "éé"
    expected = {"n": [1, 2.5], "s": ["=a", "b,c"]}
    assert run(f'read_json("a.json{ending}")') == run(f'read_csv("a.tsv{ending}")') == expected
    assert pd.read_json(f"a.json{ending}", lines=True).to_dict("list") == expected


def test_a_row_is_not_glued_to_an_unfinished_line(run):
    Path("a.csv").write_bytes(b"\xef\xbb\xbfn\r\n1")
    Path("a.jsonl").write_text('{"n": 1}')
    run('t = table({n = 2}); write_csv(t, "a.csv", append = true)')
    run('write_json({n = 2}, "a.jsonl", append = true)')
    assert run('read_csv("a.csv")') == run('read_json("a.jsonl")') == {"n": [1, 2]}


@pytest.mark.parametrize(
    ("call", "old", "words"),
    [
        ("write_csv(table({x = 1})", b"x,y\n1,2\n", "its first line names 'x' and 'y'"),
        ("write_csv(table({x = 1, y = 2})", b"x;y\n1;2\n", "its first line names 'x;y'"),
        ("write_json({x = 1}", b'[{"x": 0}]', "not JSON Lines"),
        ("write_json({x = 1}", b'{\n"x": 0}', "not JSON Lines"),
        ('write_text("é"', "é".encode("utf_16"), "not in UTF-8"),
        ('write_text("é"', gzip.compress(b"x", mtime=0), r"\.gz"),
    ],
)
def test_appending_never_spoils_a_file(run, call, old, words):
    Path("a").write_bytes(old)
    with pytest.raises(dalang.DaError, match=words):
        run(f'{call}, "a", append = true)')
    assert Path("a").read_bytes() == old


def test_a_full_disk_leaves_no_half_of_what_is_added(run):
    resource = pytest.importorskip("resource")
    run('write_text("old", "a", append = true)')
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(dalang.DaError, match="cannot write a: file too large"):
            run('write_text(text, "a", append = true)', text="x" * (2 << 20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Path("a").read_text() == "old"


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*", "2.JPG 10.jpg b[1].txt"),
        ("*.jpg", "2.JPG 10.jpg"),
        ("?.jpg", "2.JPG"),
        ("b[1].txt", "b[1].txt"),
        ("*/*.jpg", "cat/1.jpg cat 2/1.jpg"),
        ("**/1*.jpg", "10.jpg cat/1.jpg cat/old/1.jpg cat 2/1.jpg"),
        ("cat/**", "cat/1.jpg cat/old/1.jpg"),
        ("*/", "cat cat 2"),
        (".*", "._2.jpg"),
        ("*.png", ""),
    ],
)
def test_list_files(run, pattern, found):
    names = "10.jpg,2.JPG,._2.jpg,b[1].txt,cat/1.jpg,cat/old/1.jpg,cat 2/1.jpg,.git/1.jpg"
    for name in names.split(","):
        Path("d[0]", name).parent.mkdir(parents=True, exist_ok=True)
        Path("d[0]", name).touch()
    Path("d[0]/cat/old/up").symlink_to("../..")
    paths = run(f'list_files("d[0]", "{pattern}")')
    assert all(Path(path).exists() for path in paths)
    assert " ".join(path.removeprefix("d[0]/") for path in paths) == found


@pytest.mark.parametrize(
    ("arguments", "words"),
    [('"*.csv"', "there is no folder"), ('".", "../*"', "inside a"), ('".", "/*"', "inside a")],
)
def test_a_wrong_folder_or_pattern(run, arguments, words):
    with pytest.raises(dalang.DaError, match=words):
        run(f"list_files({arguments})")
