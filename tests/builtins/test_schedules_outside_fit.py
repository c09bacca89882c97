"""A schedule that needs the epochs of a `fit` is refused where there are none."""

import re

import pytest

from dalang import DaError, Engine

pytestmark = pytest.mark.usefixtures("quick_compilation")

START = 'net = sequential(dense_layer(1, 1, init = "zeros")).compile(loss = "mae")\n'


@pytest.mark.parametrize("schedule", ["cosine_decay(0.1)", "reduce_on_plateau(0.1)"])
@pytest.mark.parametrize(
    "call",
    [
        "net.learn_one([1], 2)",
        "net.prequential([1, 2], [1, 2])",
        "start_learner(net)",
        "optimizer_step(net.backward([1], [2]))",
    ],
)
def test_it_is_an_error(evaluate, schedule, call):
    with pytest.raises(DaError, match="follows the epochs of a `fit`"):
        evaluate(f"{START}net = net.compile(sgd({schedule})); {call}")


def test_the_hint_goes_on_at_the_rate_that_the_fit_reached():
    engine = Engine()
    engine.run(f"{START}model = net.fit([0], [0], epochs = 4, lr = reduce_on_plateau(1, 0.5, 2))")
    with pytest.raises(DaError) as raised:
        engine.run("model.learn_one([0], 99)")
    advice = re.search(r"model\.compile\(.*?\)", raised.value.hint)[0]
    moved = engine.run(f"{advice}.learn_one([0], 99).params[0].b[0] - model.params[0].b[0]")
    assert moved == pytest.approx(0.5)
