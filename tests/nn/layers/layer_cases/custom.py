"""A layer written in a script, with nested parameters and two inputs."""

import numpy as np

import dalang
from dalang.interp.tracing.traced import Traced
from dalang.nn.layers import Custom
from dalang.nn.layers.custom import FirstValues

ENGINE = dalang.Engine()
ENGINE.run("mix(x, p) := p.by * tanh(x[0] * p.inner[0].w) .* x[1]")
MIX = Traced(ENGINE.interpreter.variables["mix"])
FIRST = FirstValues({"by": 2.0, "inner": [{"w": np.eye(3, 2)}]})

CASES = {
    "custom": {
        "layer": Custom(MIX, FIRST),
        "inputs": [(3,), (2,)],
        "reference": lambda p, a, b: p["by"] * (a @ p["inner"][0]["w"]).tanh() * b,
    },
}
