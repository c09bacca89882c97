import subprocess
import sys

import numpy as np
import pytest

import dalang
from dalang.base import cores
from dalang.base.cores import on_all_cores


@pytest.fixture(params=[1e-12, 1e12], ids=["threads", "alone"])
def with_and_without_threads(request, monkeypatch):
    monkeypatch.setattr(cores, "_SECONDS_A_THREAD", request.param)
    monkeypatch.setattr(cores, "usable_cores", lambda: 3)


pytestmark = pytest.mark.usefixtures("with_and_without_threads")


def test_results_keep_their_order_and_the_callers_error_settings():
    with np.errstate(divide="raise"):
        assert on_all_cores(lambda n: (n, np.geterr()["divide"]), range(50)) == [
            (n, "raise") for n in range(50)
        ]


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        on_all_cores(lambda n: 1 / (n - 40), range(50))


def test_a_prediction_of_many_chunks_has_each_row_in_its_place_and_checked():
    X = np.random.default_rng(0).normal(size=(60_001, 250))
    net = dalang.Engine().run("sequential(dense_layer(250, 2), seed = 1)")
    assert np.allclose(net.predict(X), X @ net.params[0]["w"], atol=1e-4)
    X[-1, 3] = np.nan
    with pytest.raises(dalang.DaError, match="NaN at row 60000, column 3"):
        net.predict(X)


def test_after_an_error_the_other_items_are_dropped():
    begun = []

    def work(n):
        begun.append(n)
        return len(np.ones(1 << 16)) / (n - 5)

    with pytest.raises(ZeroDivisionError):
        on_all_cores(work, range(100_000))
    assert len(begun) < 100_000


def test_a_thread_that_outlives_the_main_one_can_use_all_cores():
    code = """if True:
        import threading
        from dalang.base import cores
        cores._SECONDS_A_THREAD = 1e-12
        def serve():
            threading.main_thread().join()
            print(sum(cores.on_all_cores(abs, range(50))))
        threading.Thread(target=serve).start()
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1225\n"
