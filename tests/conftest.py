import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache."""
    os.environ["DALANG_CACHE"] = str(tmp_path_factory.mktemp("cache"))
