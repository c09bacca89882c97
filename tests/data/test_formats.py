import datetime
import decimal
import gzip
import random
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dalang.base.errors import DalangError
from dalang.data.formats import arrays, formats, sources
from dalang.data.table.frames import from_frame
from dalang.data.table.table import Table

MIXED = Table(
    {
        "n": np.array([1, np.nan]),
        "x": np.array([0.1, -1e-300]),
        "ok": np.array([True, False]),
        "s": np.array(["=cmd()", None], object),
    }
)


def test_csv_is_plain_and_holds_no_formula(tmp_path):
    formats.write_csv(MIXED, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "n,x,ok,s\n1,0.1,true,'=cmd()\n,-1e-300,false,\n"


def test_parquet_round_trips_under_any_name(tmp_path):
    formats.write_parquet(MIXED, tmp_path / "[a]*.parquet")
    assert formats.read_parquet(tmp_path / "[a]*.parquet").equals(MIXED)


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame])
def test_frames_become_tables(make):
    frame = make(
        {
            "n": [1, None],
            "ok": [True, None],
            "s": ["a", None],
            "id": [2**53 + 1, 1],
            "day": [datetime.date(2024, 1, 31), None],
            "wait": [datetime.timedelta(seconds=1.5), None],
            "cost": [decimal.Decimal("2.5"), None],
        }
    )
    table = from_frame(frame)
    assert table.row(0) == {
        "n": 1,
        "ok": 1,
        "s": "a",
        "id": "9007199254740993",
        "day": "2024-01-31",
        "wait": 1.5,
        "cost": 2.5,
    }
    assert str(list(table.row(1).values())) == "[nan, nan, None, '1', None, nan, nan]"


@pytest.mark.parametrize("make", [pl.DataFrame, lambda data: pd.DataFrame(data, copy=False)])
def test_a_table_does_not_follow_the_hosts_array(make):
    numbers = np.zeros(3)
    table = from_frame(make({"x": numbers}))
    numbers[0] = 1
    assert table.column("x").tolist() == [0, 0, 0]


def test_a_named_pandas_index_is_a_column():
    frame = pd.DataFrame({"k": pd.Categorical(["a"]), "x": [1]}).set_index("k")
    assert from_frame(frame).row(0) == {"k": "a", "x": 1}


def test_npy_agrees_with_numpy(tmp_path):
    array = np.arange(24.0).reshape(2, 3, 4).T
    arrays.write_npy(array, tmp_path / "a")
    np.testing.assert_array_equal(np.load(tmp_path / "a"), array)
    np.testing.assert_array_equal(arrays.read_npy(tmp_path / "a"), array)
    arrays.write_npy(array, tmp_path / "a.npy.gz")
    np.testing.assert_array_equal(arrays.read_npy(tmp_path / "a.npy.gz"), array)


def test_npy_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(DalangError, match="Python objects"):
        arrays.read_npy(tmp_path / "a.npy")


def test_npy_that_claims_a_huge_size_is_refused(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(DalangError, match="GB of memory"):
        arrays.read_npy(tmp_path / "a.npy")


@pytest.mark.parametrize("keep", [0, 20, -5])
def test_files_cut_short_are_errors(tmp_path, keep):
    path = tmp_path / "a"
    for write, value, read in [
        (arrays.write_npy, np.ones(9), arrays.read_npy),
        (formats.write_parquet, MIXED, formats.read_parquet),
    ]:
        write(value, path)
        path.write_bytes(path.read_bytes()[:keep])
        with pytest.raises(DalangError, match="is not a"):
            read(path)


@pytest.mark.parametrize(
    ("write", "value", "read"),
    [
        (arrays.write_npy, np.ones((2, 3)), arrays.read_npy),
        (formats.write_parquet, MIXED, formats.read_parquet),
        (formats.write_text, "Zoë\n" * 9, lambda path: sources.read_text(path, None)),
    ],
    ids=["npy", "parquet", "text"],
)
@pytest.mark.parametrize("name", ["a", "a.gz"])
def test_a_damaged_file_is_read_or_refused(tmp_path, write, value, read, name):
    draw, path, refused = random.Random(0), tmp_path / name, 0
    write(value, path)
    whole = path.read_bytes()
    for _ in range(150):
        at = draw.randrange(len(whole))
        path.write_bytes(whole[:at] + bytes([draw.choice(b"\0\x81\xff(-,'9")]) + whole[at + 1 :])
        try:
            read(path)
        except DalangError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("write", "value"),
    [
        (formats.write_csv, MIXED),
        (formats.write_parquet, MIXED),
        (arrays.write_npy, np.ones(9999)),
        (formats.write_text, "x" * 99),
    ],
    ids=["csv", "parquet", "npy", "text"],
)
def test_a_full_disk_is_named_and_leaves_the_old_file(tmp_path, monkeypatch, write, value):
    path, opened = tmp_path / "a", Path.open
    path.write_text("old")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda _, mode: opened(Path("/dev/full"), mode))
        with pytest.raises(DalangError, match=r"cannot write .*a: no space left on device$"):
            write(value, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_is_the_same_however_it_was_saved(tmp_path, encoding, pack):
    (tmp_path / "a").write_bytes(pack("Zoë\r\n€5\r".encode(encoding)))
    assert sources.read_text(tmp_path / "a", None) == "Zoë\n€5\n"


@pytest.mark.parametrize(
    ("encoding", "message"), [("utf-8", "not text in"), ("hex", "no encoding")]
)
def test_a_wrong_encoding_is_an_error(tmp_path, encoding, message):
    (tmp_path / "a").write_bytes(b"caf\xe9")
    with pytest.raises(DalangError, match=message):
        sources.read_text(tmp_path / "a", encoding)
