import errno
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dalang.base.errors import DalangError
from dalang.base.files import decode, explain_os_error, replacing


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_unicode_text_is_decoded(text, encoding):
    assert decode(text.encode(encoding), "f") == text


@pytest.mark.parametrize("text", ["x\n€5\n", "é", "t,°C\n1,2\n", "“Zoë”", "# coding: koi8-r\né"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_short_texts_are_decoded(text, encoding):
    assert decode(text.encode(encoding), "f") == text


@pytest.mark.parametrize("data", [b"\x81\x8d\x8f", b"\xff\xfea\0b", b"\xef\xbb\xbfcaf\xe9"])
def test_other_bytes_are_refused(data):
    with pytest.raises(DalangError, match="f is not text"):
        decode(data, "f")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(DalangError, match=r"cannot write .*no space"), replacing(path) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_replacing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "a.txt", tmp_path / "link"
    target.touch(mode=0o600)
    link.symlink_to(target)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_keeps_what_it_holds(capfd, name):
    os.write(1, b"before ")  # which pytest sends to a file
    with replacing(Path(name)) as scratch:
        scratch.write_text("new")
    assert capfd.readouterr().out == "before new"


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with replacing(pipe) as scratch:
        scratch.write_text("new")
    assert os.read(reader, 9) == b"new"
    os.close(reader)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent/a.txt", "there is no folder"), (".", "is a directory"), ("n" * 300, "too long")],
)
def test_an_impossible_path_is_explained(tmp_path, name, cause):
    with pytest.raises(DalangError, match=cause), replacing(tmp_path / name) as scratch:
        scratch.write_text("new")


def test_a_misspelt_name_gets_the_nearest_one(tmp_path):
    (tmp_path / "iris.csv").touch()
    with pytest.raises(FileNotFoundError) as caught:
        (tmp_path / "irs.csv").read_bytes()
    assert explain_os_error(caught.value).hint == f"did you mean {tmp_path / 'iris.csv'}?"


def test_a_backslash_that_became_a_tab_is_pointed_out(tmp_path):
    path = tmp_path / "data\train" / "a.csv"
    with pytest.raises(OSError) as reading:
        path.read_bytes()
    with pytest.raises(DalangError) as writing, replacing(path):
        pass
    assert "a tab" in explain_os_error(reading.value).hint
    assert "a tab" in writing.value.hint


def test_a_file_that_windows_will_not_replace_is_kept_and_gets_a_hint(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    (path := tmp_path / "a.csv").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr("sys.platform", "win32")
    with pytest.raises(DalangError) as caught, replacing(path) as scratch:
        scratch.write_text("new")
    assert "has the file open" in caught.value.hint
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
