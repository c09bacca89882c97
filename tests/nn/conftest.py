import pytest

from dalang.nn import runtime


@pytest.fixture(scope="module")
def quick_compilation():
    """For programs that run only a few times, polishing the machine code is wasted time."""
    runtime.start()
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
