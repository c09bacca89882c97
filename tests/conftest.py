import gc
import importlib
import os
import sys
import tempfile

import pytest

os.environ["JAX_NUM_CPU_DEVICES"] = "4"  # however many cores there are
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"  # only the test of real weights may download
# Tests neither read nor fill the user's cache. JAX is told its folder as `dalang.nn` is imported.
if "PYTEST_XDIST_WORKER" not in os.environ:  # the workers share one, and so what they compile
    _CACHE = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    os.environ["DALANG_CACHE"] = _CACHE.name


def pytest_collection_finish():
    """Sweeping the objects of PyTorch and JAX again and again would take a tenth of the time."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def _first_pace():
    """A fit's calls do not depend on how fast an earlier test's were."""
    if epochs := sys.modules.get("dalang.nn.train.epochs"):
        epochs._pace_of.cache_clear()


@pytest.fixture(autouse=True)
def _no_label_orders():
    """An engine does not doubt the order of probabilities for an earlier test's sake."""
    if border := sys.modules.get("dalang.host.border"):
        border._LABEL_ORDERS.clear()


@pytest.fixture(scope="module")
def quick_compilation():
    """For programs that run only a few times, polishing the machine code is wasted time."""
    importlib.import_module("dalang.nn")  # before JAX, so that it is tuned
    import jax
    from jax._src import compiler

    from dalang.nn.backend import programs

    for program in list(programs._COMPILED):  # a polished one would round otherwise than a new one
        programs.evict(program)
    gc.collect()
    options = compiler.get_compile_options

    def with_older_emitters(*given, env_options_overrides=None, **named):
        older = {**(env_options_overrides or {}), "xla_cpu_use_fusion_emitters": False}
        return options(*given, env_options_overrides=older, **named)

    jax.config.update("jax_disable_most_optimizations", True)
    with pytest.MonkeyPatch.context() as patch:
        if jax.__version_info__ < (
            0,
            11,
        ):  # they take 40% of the time, and later releases lack them
            patch.setattr(compiler, "get_compile_options", with_older_emitters)
        yield
    jax.config.update("jax_disable_most_optimizations", False)
    jax.clear_caches()  # other modules test the code that users get
