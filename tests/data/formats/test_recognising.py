import bz2
import pickle
import shutil
import zipfile
from pathlib import Path

import pytest
from PIL import Image

import dalang
from dalang.data.formats.recognising import format_of

DATA = Path(dalang.__file__).parents[1] / "examples/data"
READERS = ["excel", "npz", "mat", "json", "arff", "parquet", "npy", "image"]


@pytest.mark.parametrize("right", READERS)
def test_every_reader_names_the_right_one(run, right):
    for name, ending in [("excel", "xlsx"), ("npz", "npz"), ("mat", "mat")]:
        shutil.copy(DATA / f"orchard.{ending}", name)
    Path("arff").write_text("% a, b\n@relation r\n@attribute x real\n@data\n1\n")
    Image.new("L", (2, 2)).save("image", "png")
    run('t = table({x = [1, 2]}); write_parquet(t, "parquet"); write_json(t, "json")')
    run('write_npy([1], "npy")')
    run(f'read_{right}("{right}")')
    for wrong in {*READERS, "csv", "rows"} - {right}:
        with pytest.raises(dalang.DaError, match=f"{right} is ") as caught:
            run(f'read_{wrong}("{right}")')
        assert caught.value.hint == f"use read_{right}"


@pytest.mark.parametrize(
    ("head", "noun"),
    [
        (b'{"a": 1}\r\n{"a"', "JSON Lines"),
        (b'{"a": "a first line that is longer than the he', "JSON Lines"),
        ('{"a": 1}\r\n'.encode("utf_16"), "JSON Lines"),
        (b'\xef\xbb\xbf{\n "a": 1\n}', "JSON"),
        (b'{"a": [\n1]}', "JSON"),
        (b"[[1, 2], [3, 4]]", "JSON"),
        (pickle.dumps([1]), "a Python pickle"),
        (bz2.compress(b"x"), "compressed, but not with gzip"),
    ],
)
def test_formats(head, noun):
    assert format_of(head).noun == noun


def test_a_zipped_table_is_not_taken_for_a_workbook():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("xxl/sizes.csv", "size,file\nxl/xxl,a.npy\n")
    assert format_of(Path("a.zip").read_bytes()).noun == "a zip archive"


@pytest.mark.parametrize(
    "names", ["BMI,age", "ID3,x", "PAR1,PAR2", "[s],[m]", "{a},b", "% done,n", "II*,x"]
)
@pytest.mark.parametrize("encoding", ["utf_8", "utf_16", "utf_32"])
def test_a_table_of_text_is_no_other_format(names, encoding):
    assert format_of(f"{names}\n1,2\n".encode(encoding)) is None
