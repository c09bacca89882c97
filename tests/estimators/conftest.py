import os

import pytest


@pytest.fixture(scope="session")
def all_checks():
    """Whether to run the libraries' whole suites at the default settings, which takes minutes."""
    return bool(os.getenv("DALANG_ALL_CHECKS"))
