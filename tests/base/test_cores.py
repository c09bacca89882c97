import numpy as np
import pytest

import dalang
from dalang.base.cores import on_all_cores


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
        return len(np.ones(1 << 16)) / n

    with pytest.raises(ZeroDivisionError):
        on_all_cores(work, range(100_000))
    assert len(begun) < 100_000
