"""A track's sound as one channel of samples in −1 … 1, placed by its timestamps."""

import collections
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.data.media.opening import open_track
from dalang.data.media.tracks import Track

Samples = NDArray[np.float64]

# Timestamps are rounded, and recorders' clocks jitter. Within this, sound is taken as unbroken.
_JITTER_SECONDS = 0.015


class Sound:
    """A track's samples. Position 0 is at the time `origin`, or else is the first sample."""

    def __init__(self, track: Track, origin: float | None = None) -> None:
        frames = track.frames()
        first = list(itertools.islice(frames, 1))
        # The header's rate is half the true one in some AAC.
        self.rate: int = (
            first[0][1].sample_rate if first else track.stream.codec_context.sample_rate
        )
        self._path = track.path
        self.pieces = self._placed(itertools.chain(first, frames), origin)
        """Each run of samples that is still unread, with the position of its first."""
        self._held: collections.deque[tuple[int, Samples]] = collections.deque()

    def window(self, start: int, length: int) -> Samples:
        """The samples from `start` on, with zeros where there are none. `start` never goes back."""
        held, stop = self._held, start + length
        while True:
            while held and held[0][0] + len(held[0][1]) <= start:
                held.popleft()
            if (held and held[-1][0] >= stop) or (piece := next(self.pieces, None)) is None:
                break
            held.append(piece)
        window = np.zeros(length)
        for position, samples in held:
            low, high = max(position, start), min(position + len(samples), stop)
            if low < high:
                window[low - start : high - start] = samples[low - position : high - position]
        return window

    def greatest_level(self, start: int, stop: int, length: int) -> float:
        """The greatest level of the windows, end to end, that lie mostly between these places."""
        greatest = 0.0
        while start + length // 2 < stop:
            greatest = max(greatest, level_of(self.window(start, length)))
            start = max(start + length, self._held[0][0] if self._held else stop)  # past a silence
        return greatest

    def _placed(
        self, frames: Iterator[tuple[float, av.AudioFrame]], origin: float | None
    ) -> Iterator[tuple[int, Samples]]:
        position = None
        for time, frame in frames:
            origin = time if origin is None else origin
            if frame.sample_rate != self.rate:
                raise DalangError(
                    f"the sound in {self._path} changes from {self.rate} to {frame.sample_rate} "
                    f"samples a second after {time - origin:.2f} s",
                    "export it again at one rate",
                )
            stamped = round((time - origin) * self.rate)
            if position is None or abs(stamped - position) > _JITTER_SECONDS * self.rate:
                position = stamped
            yield position, _mono(frame)
            position += frame.samples


def level_of(samples: Samples) -> float:
    """The root mean square."""
    return math.sqrt(np.square(samples).sum() / len(samples))


def _mono(frame: av.AudioFrame) -> Samples:
    data: Any = frame.to_ndarray()
    channels = data if frame.format.is_planar else data.reshape(frame.samples, -1).T
    total: Samples = np.add.reduce(channels, axis=0, dtype=np.float64)
    full_scale = 1 if data.dtype.kind == "f" else 2 ** (8 * data.itemsize - 1)
    total /= len(channels) * float(full_scale)
    return total - 1 if data.dtype.kind == "u" else total


def read_audio(path: Path) -> tuple[Samples, int]:
    """All of a file's samples, and how many make a second."""
    with open_track(path, "audio") as track:
        if track is None:
            raise DalangError(f"{path} has no sound")
        sound = Sound(track)
        samples, length = np.zeros(0), 0
        for position, piece in sound.pieces:
            length = position + len(piece)
            if length > len(samples):
                check_fits([length * 1.25], f"the sound of {path}")
                samples.resize(int(length * 1.25), refcheck=False)  # in place, with zeros
            samples[position:length] = piece
        samples.resize(length, refcheck=False)
        return samples, sound.rate
