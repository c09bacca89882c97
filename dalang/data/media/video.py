"""A film as a stream of moments: each frame with the sound that goes with it."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.data.media.opening import open_track
from dalang.data.media.pictures import Converter
from dalang.data.media.sound import Sound

Moment = dict[str, Any]


def read_video(
    path: Path, size: tuple[int, int] | None, gray: bool, audio_above: float | None
) -> Iterator[Moment]:
    """Opens the film now, so that a bad one is refused here, and closes it when dropped or done."""
    moments = _moments(path, size, gray, audio_above)
    next(moments)
    return moments


def _moments(
    path: Path, size: tuple[int, int] | None, gray: bool, audio_above: float | None
) -> Iterator[Moment]:
    with open_track(path, "video") as pictures, open_track(path, "audio") as sound_track:
        if pictures is None:
            raise DalangError(f"{path} has no moving picture", "read_audio reads a sound file")
        if sound_track is None and audio_above is not None:
            raise DalangError(
                f"{path} has no sound, so no frame could pass `audio_above`",
                "leave out `audio_above`",
            )
        frames = pictures.frames()
        origin, first = next(frames)
        convert = Converter(first, size, gray)
        sound = Sound(sound_track, origin) if sound_track else None
        length = max(1, round(sound.rate / pictures.frame_rate)) if sound else 0
        check_fits([length], "one frame's sound")
        yield {}  # all is open and checked

        for stamp, frame in itertools.chain([(origin, first)], frames):
            time = stamp - origin
            audio, level = np.zeros(0), 0.0
            if sound:
                audio = sound.window(round(time * sound.rate), length)
                level = math.sqrt(np.square(audio).sum() / length)
            picture = convert(frame) if audio_above is None or level > audio_above else None
            yield {"time": time, "frame": picture, "audio": audio, "level": level}
