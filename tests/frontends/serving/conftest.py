import contextlib
import shutil
from pathlib import Path

import pytest

import dalang

STORED = Path(__file__).parents[2] / "nn"


@pytest.fixture
def saved(tmp_path):
    """Gives the file of a model: a copy of a stored one, or what some code makes."""

    def save(what="mlp_regressor(2, [4], seed = 1)", name="model.safetensors"):
        if what.startswith("version_"):
            shutil.copy(STORED / f"{what}.safetensors", tmp_path / name)
        else:
            dalang.Engine().run(what).save_model(tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def open_service(stack):
    def open_service(path, learn=False, **settings):
        from dalang.frontends.serving.service import Learning, opened

        return stack.enter_context(opened(path, Learning(**settings) if learn else None))

    return open_service
