from fractions import Fraction

import av
import numpy as np
import pytest

import dalang


@pytest.fixture
def run():
    """Runs code in a new engine, with the variable `path` and any others."""

    def run(code, path, **variables):
        engine = dalang.Engine()
        for name, value in {"path": str(path), **variables}.items():
            engine[name] = value
        return engine.run(code)

    return run


@pytest.fixture
def watch(run):
    """All the moments of a film."""
    return lambda path, options="": run(f"collect(read_video(path, {options}))", path)


@pytest.fixture
def make(tmp_path):
    """Writes a film or a sound file. `frames` are arrays, and `sound` is channels × samples."""

    def make(
        name="film.mkv",
        frames=(),
        sound=None,
        *,
        codec="ffv1",
        pixels="bgr0",
        fps=10,
        times=None,
        prepare=None,
        audio_codec="pcm_f32le",
        rate=8000,
        layout="mono",
        starts=(0,),
        options=None,
    ):
        path = tmp_path / name
        with av.open(path, "w", options=options) as file:
            video = audio = None
            if len(frames):
                height, width = _as_frame(frames[0]).height, _as_frame(frames[0]).width
                video = file.add_stream(codec, fps, height=height, width=width, pix_fmt=pixels)
                if times is not None:
                    video.codec_context.time_base = Fraction(1, 1000)
                if prepare:
                    prepare(video)
            if sound is not None:
                audio = file.add_stream(audio_codec, rate, layout=layout)
            if video:
                _write_frames(file, video, frames, times)
            if audio:
                _write_sound(file, audio, np.atleast_2d(sound), starts)
        return path

    return make


def _as_frame(frame):
    return frame if isinstance(frame, av.VideoFrame) else av.VideoFrame.from_ndarray(frame)


def _write_frames(file, stream, frames, times):
    for index, frame in enumerate(map(_as_frame, frames)):
        if times is not None:
            frame.pts, frame.time_base = round(times[index] * 1000), Fraction(1, 1000)
        file.mux(stream.encode(frame))
    file.mux(stream.encode())


def _write_sound(file, stream, sound, starts):
    """The sound is split evenly into runs that begin at these seconds."""
    coder = stream.codec_context
    for start, part in zip(starts, np.split(sound, len(starts), axis=1), strict=True):
        for at in range(0, part.shape[1], 1000):
            packed = np.ascontiguousarray(part[:, at : at + 1000].T, np.float32).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(packed, "flt", coder.layout.name)
            frame.sample_rate, frame.time_base = coder.sample_rate, Fraction(1, coder.sample_rate)
            frame.pts = round(start * coder.sample_rate) + at
            file.mux(stream.encode(frame))
    file.mux(stream.encode())


@pytest.fixture
def noise():
    """Seeded frames of 16 × 24, and seeded samples."""

    class Noise:
        random = np.random.default_rng(0)

        def frames(self, count):
            return self.random.integers(0, 256, (count, 16, 24, 3), np.uint8)

        def sound(self, *shape):
            return self.random.uniform(-0.5, 0.5, shape).astype(np.float32)

    return Noise()
