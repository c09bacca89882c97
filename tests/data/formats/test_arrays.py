import io
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_equal

import dalang
from dalang.base.errors import DalangError
from dalang.data.formats.matlab import read_mat


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(run, save):
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(3, 4, 2)).astype(">f4"))
    ids, names = np.array([2**53 + 1, 2]), np.array([b"a", b"bc"])
    save("a.npz", X=X, n=7, on=[True, False], ids=ids, names=names, **{"a/b": "é"})
    expected = {"X": X, "n": 7, "on": [True, False], "names": ["a", "bc"], "a/b": "é"}
    assert_equal(run('read_npz("a.npz")'), {**expected, "ids": ["9007199254740993", "2"]})
    assert np.isnan(run('read_npz("a.npz", "n", missing = 7)'))
    with pytest.raises(dalang.DaError, match="has no `x`"):
        run('read_npz("a.npz", "x")')


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_a_pickle_is_never_loaded_and_does_not_hide_the_other_arrays(run):
    np.savez("a.npz", X=[1, 2], notes=np.array([Trap()]))
    with pytest.raises(dalang.DaError, match=r"`notes` in a\.npz holds Python objects"):
        run('read_npz("a.npz")')
    assert run('read_npz("a.npz", "X")').tolist() == [1, 2]
    assert not Path("unpickled").exists()


@pytest.mark.parametrize("kind", ["npz", "mat"])
def test_arrays_that_together_would_not_fit_are_refused(run, monkeypatch, kind):
    arrays = {name: np.zeros(80_000, np.uint8) for name in "ab"}
    np.savez_compressed("a.npz", **arrays)
    scipy.io.savemat("a.mat", arrays, do_compression=True)
    monkeypatch.setattr("dalang.base.memory._installed_bytes", lambda: 1e6)
    with pytest.raises(dalang.DaError, match=f"reading a.{kind} needs"):
        run(f'read_{kind}("a.{kind}")')
    assert len(run(f'read_{kind}("a.{kind}", "b")')) == 80_000


@pytest.mark.parametrize("options", [{"format": "4"}, {}, {"do_compression": True}])
def test_mat_shapes(run, options):
    X = np.arange(6.0).reshape(2, 3)
    scipy.io.savemat("a.mat", {"X": X, "row": X[:1], "column": X[:, :1], "n": 4.0}, **options)
    read = run('read_mat("a.mat")')
    assert_equal(read, {"X": X, "row": [0, 1, 2], "column": [0, 3], "n": 4})
    assert [np.ndim(item) for item in read.values()] == [2, 1, 1, 0]


def test_mat_kinds(run):
    cube = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    same = {"cube": cube, "word": "é b ", "site": {"name": "", "inner": {"n": 2}}}
    others = {
        "mask": np.array([True, False]),
        "padded": np.array(["one  ", "three"]),
        "cells": np.array(["a", np.eye(2)], object),
        "lone": np.array(["a"], object),
        "structs": np.array([(1, "x"), (2, "y")], [("n", object), ("s", object)]),
        "sparse": scipy.sparse.eye_array(2).tocsc(),
        "ids": np.array([2**53 + 1, 2]),
    }
    scipy.io.savemat("a.mat", same | others)
    read = run('read_mat("a.mat")')
    expected = {
        "mask": [True, False],
        "padded": ["one", "three"],
        "cells": ["a", np.eye(2)],
        "lone": ["a"],
        "structs": [{"n": 1, "s": "x"}, {"n": 2, "s": "y"}],
        "sparse": np.eye(2),
        "ids": ["9007199254740993", "2"],
    }
    assert_equal(read, same | expected)
    assert read["mask"].dtype == bool


def test_what_a_script_cannot_hold_is_named(run, read):
    handle = scipy.io.matlab.MatlabObject(np.array([(1,)], [("n", object)]), "inline")
    scipy.io.savemat("a.mat", {"z": {"z": [1 + 2j]}, "f": handle, "n": 1})
    for name, words in [("z", "`z` .* complex numbers"), ("f", "`f` .* holds a MATLAB object")]:
        with pytest.raises(dalang.DaError, match=words):
            run(f'read_mat("a.mat", "{name}")')
    assert run('read_mat("a.mat", "n")') == 1
    with pytest.raises(dalang.DaError, match=r"format 7\.3") as caught:
        read("mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM".ljust(388, b"\0") + b"\x89HDF")
    assert "-v7" in caught.value.hint


def test_a_matlab_table_does_not_hide_the_other_variables(read):
    def element(kind, *parts):
        data = b"".join(parts)
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def matrix(kind, *parts):
        return element(14, element(6, struct.pack("<II", kind, 0)), *parts)

    one = struct.pack("<i", 1)
    nameless = matrix(13, element(5, one, one), element(1), element(6, one))
    table = matrix(17, *(element(1, word) for word in (b"T", b"MCOS", b"table")), nameless)
    scipy.io.savemat(file := io.BytesIO(), {"n": 4.0})
    assert read("mat", file.getvalue() + table + nameless, '"n"') == 4
    with pytest.raises(dalang.DaError, match="`T` in a holds a MATLAB object"):
        read("mat", file.getvalue() + table + nameless)


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.95])
def test_a_cut_off_file_is_an_error(read, share):
    arrays = {name: np.arange(300.0) for name in "ab"}
    np.savez(npz := io.BytesIO(), **arrays)
    scipy.io.savemat(mat := io.BytesIO(), arrays)
    for kind, file in [("npz", npz), ("mat", mat)]:
        with pytest.raises(dalang.DaError, match="damaged"):
            read(kind, file.getvalue()[: int(len(file.getvalue()) * share)])


def test_no_damaged_byte_of_a_mat_file_crashes_the_process(monkeypatch):
    monkeypatch.setattr("dalang.base.memory._installed_bytes", lambda: 1e7)
    scipy.io.savemat(
        "a.mat", {"s": {"x": np.eye(2), "word": "abcde", "y": scipy.sparse.eye_array(2)}}
    )
    whole, refused = Path("a.mat").read_bytes(), 0
    for at in range(128, len(whole)):
        for byte in (0, 2, 14, 0xF8):
            Path("a.mat").write_bytes(whole[:at] + bytes([byte]) + whole[at + 1 :])
            try:
                read_mat(Path("a.mat"), None)
            except DalangError:
                refused += 1
    assert refused > 100


@pytest.mark.parametrize("order", "<>")
def test_bytes_that_are_no_character_are_damage(read, order):
    np.save(file := io.BytesIO(), np.array(["é😀", "z"], f"{order}U2"))
    assert read("npy", file.getvalue()) == ["é😀", "z"]
    with pytest.raises(dalang.DaError, match="damaged"):
        read("npy", file.getvalue()[:-4] + b"\xff" * 4)


def test_endless_empty_rows_are_refused(read):
    header = {"descr": "<U1", "fortran_order": False, "shape": (10**14, 0)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    with pytest.raises(dalang.DaError, match=r"needs .* of memory"):
        read("npy", file.getvalue())


def test_another_zip_file_is_not_npz(run):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("table.csv", "x,y\n1,2\n")
    with pytest.raises(dalang.DaError, match=r"not a \.npz file"):
        run('read_npz("a.zip")')
