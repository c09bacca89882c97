"""Feeding a Learner, and waiting for a state, never for a time."""

import time

FEED = "for (x, target) in zip(X, y); learner.submit(x, target); end; "


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def counts(engine):
    status = engine.run("learner.status()")
    found = tuple(status[name] for name in ("learned", "queued", "dropped", "rejected"))
    assert sum(found) == status["submitted"] and min(found) >= 0
    return found


def reasons(engine):
    return {name: n for name, n in engine.run("learner.status().rejections").items() if n}
