import os
import sys

import pytest

os.environ["JAX_NUM_CPU_DEVICES"] = "4"  # however many cores there are
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache."""
    os.environ["DALANG_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _first_pace():
    """A fit's calls do not depend on how fast an earlier test's were."""
    if epochs := sys.modules.get("dalang.nn.train.epochs"):
        epochs._pace_of.cache_clear()


@pytest.fixture(scope="module")
def quick_compilation():
    """For programs that run only a few times, polishing the machine code is wasted time."""
    from dalang.nn.backend import runtime

    runtime.start()
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
    jax.clear_caches()  # other modules test the code that users get
