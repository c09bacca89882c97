"""examples/film.da, from a film's path to its verdict."""

import io
import re
from pathlib import Path

import numpy as np
import pytest

import dalang

pytestmark = pytest.mark.usefixtures("quick_compilation")

EXAMPLE = Path(__file__).parents[3] / "examples/film.da"


@pytest.fixture
def play(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for display in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(display, raising=False)

    def play(path):
        output = io.StringIO()
        engine = dalang.Engine(stdout=output)
        engine.interpreter.context.script_args = (str(path),)
        engine.run_file(EXAMPLE)
        return output.getvalue()

    return play


def test_it_gains_from_a_picture_that_tells_what_comes(make, play):
    """Bursts of noise. A bar shows how much of each is left, or else is of a random length."""
    random, left = np.random.default_rng(0), [0]
    while len(left) < 600:
        left += [*range(random.integers(1, 4), 0, -1), *[0] * random.integers(1, 3)]
    sound = np.repeat(np.where(left, 0.01, 0.001), 320) * random.normal(size=320 * len(left))

    def errors(bars):
        frames = np.zeros((len(bars), 4, 4, 3), np.uint8)
        frames[:] = 255 * (np.arange(4) < np.reshape(bars, (-1, 1, 1)))[..., None]
        output = play(make("film.mkv", frames, sound, fps=25))
        return [float(number) for number in re.findall(r"  (\d+\.\d\d)\n", output)]

    (naive, telling), (_, idle) = errors(left), errors(random.integers(1, 4, len(left)))
    assert telling < 0.8 * min(naive, idle)
