import json
import re

import pytest

from dalang.base.errors import DalangError
from dalang.base.extras import import_extra


def test_an_installed_library_is_imported():
    assert import_extra("json", "media", "reading a film") is json


@pytest.mark.parametrize(
    ("extra", "package"),
    [("media", r"av\S*>="), ("onnx", "jax2onnx=="), ("notebook", "ipykernel>=")],
)
def test_a_missing_library_gives_the_command_that_installs_its_extra(extra, package):
    with pytest.raises(DalangError, match=f"this needs Dalang's `{extra}` extra") as caught:
        import_extra("no_such_library", extra, "this")
    assert "-m pip install" in caught.value.hint
    assert re.search(package, caught.value.hint)
    assert "torch" not in caught.value.hint
