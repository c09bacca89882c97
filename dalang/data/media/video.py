"""A film as a stream of moments: each frame with the sound that goes with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dalang.base import forks
from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.data.media.opening import open_track
from dalang.data.media.pictures import Converter
from dalang.data.media.sound import Sound, level_of

Moment = dict[str, Any]


def read_video(
    path: Path, size: tuple[int, int] | None, gray: bool, audio_above: float | None
) -> Iterator[Moment]:
    """Opens the film now, so that a bad one is refused here, and closes it when dropped or done."""
    moments = _moments(path, size, gray, audio_above)
    next(moments)
    return forks.kept_to_this_process(moments, f"the video {path}")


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

        for stamp, until, frame in _with_ends((origin, first), frames):
            time = stamp - origin
            audio, level = np.zeros(0), 0.0
            if sound:
                start, stop = round(time * sound.rate), round((until - origin) * sound.rate)
                audio = sound.window(start, length)
                # A frame may last far longer than its `audio`, and no sound may pass unnoticed.
                level = max(level_of(audio), sound.greatest_level(start + length, stop, length))
            picture = convert(frame) if audio_above is None or level > audio_above else None
            yield {"time": time, "frame": picture, "audio": audio, "level": level}


def _with_ends(
    first: tuple[float, Any], others: Iterator[tuple[float, Any]]
) -> Iterator[tuple[float, float, Any]]:
    """Each frame with its own time and the next one's. The last has its own time twice."""
    stamp, frame = first
    try:
        for following, next_frame in others:
            yield stamp, following, frame
            stamp, frame = following, next_frame
    except DalangError:
        yield stamp, stamp, frame  # it came before the damage
        raise
    yield stamp, stamp, frame
