"""Reading a film, against a plain PyAV loop, and the time that `audio_above` saves."""

import math
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np

from benchmarks.harness import Result, script, side_by_side

HEIGHT, WIDTH, FRAMES, FRAME_RATE, SAMPLE_RATE = 720, 1280, 100, 25, 48_000


def make_film(path: Path) -> None:
    """A pan over coloured blocks, with sound in every tenth frame."""
    random = np.random.default_rng(0)
    blocks = random.integers(0, 256, (HEIGHT // 20, WIDTH // 20, 3), np.uint8)
    scene = blocks.repeat(20, axis=0).repeat(20, axis=1)
    samples = np.zeros((FRAMES, SAMPLE_RATE // FRAME_RATE), np.float32)
    samples[5::10] = 0.5 * np.sin(np.arange(samples.shape[1]) / 10)
    with av.open(path, "w") as film:
        video = film.add_stream("libx264", FRAME_RATE, height=HEIGHT, width=WIDTH)
        audio = film.add_stream("aac", SAMPLE_RATE, layout="mono")
        for index in range(FRAMES):
            film.mux(video.encode(av.VideoFrame.from_ndarray(np.roll(scene, 3 * index, axis=1))))
        sound = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "fltp", "mono")
        sound.sample_rate, sound.pts = SAMPLE_RATE, 0
        film.mux([*audio.encode(sound), *audio.encode(), *video.encode()])


def plain_loop(path: Path, size: tuple[int, int], gray: bool) -> float:
    """The same frames and sound as floats, on threads too, but not matched to each other."""
    brightness = 0.0
    with av.open(path) as film:
        film.streams.video[0].thread_type = "AUTO"
        for frame in film.decode():
            if isinstance(frame, av.AudioFrame):
                frame.to_ndarray().astype(float).mean(axis=0)
            elif isinstance(frame, av.VideoFrame):
                scaled = frame.reformat(
                    size[1], size[0], "gray" if gray else "rgb24", interpolation="AREA"
                )
                brightness += float((scaled.to_ndarray() / 255).mean())
    return brightness


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "film.mp4")
        make_film(path)
        for size, gray, words in [
            ((36, 64), True, "as grey 36 x 64"),
            ((HEIGHT, WIDTH), False, "in full"),
        ]:
            reader = partial(script, "read_video.da", path=str(path), size=size, gray=gray)
            ours, gated = reader(above=None), reader(above=0.2)
            peer = partial(plain_loop, path, size, gray)
            assert math.isclose(ours(), peer(), rel_tol=0.02)
            assert math.isclose(gated(), ours() / 10, rel_tol=0.02)
            name = f"read_video, {FRAMES} frames of 720p {words}"
            yield Result(name, "a PyAV loop", *side_by_side(ours, peer, 3))
            yield Result(f"{name}, 90% quiet", "without audio_above", *side_by_side(gated, ours, 3))
