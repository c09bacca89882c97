"""Decoded frames as upright arrays of height × width × channels, in 0 … 1."""

from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.data.media.opening import open_track

# Without the last three, colours are off by several levels and shared by neighbouring pixels.
_AVERAGING = (
    Interpolation.AREA
    | Interpolation.ACCURATE_RND
    | Interpolation.FULL_CHR_H_INT
    | Interpolation.FULL_CHR_H_INP
)


class Converter:
    """Gives every frame of a track one shape and orientation, which its first frame settles."""

    def __init__(self, first: av.VideoFrame, size: tuple[int, int] | None, gray: bool) -> None:
        self._transposed, self._down, self._across = _orientation(first)
        if size is None:
            self._height, self._width = first.height, first.width
        else:
            self._height, self._width = size[::-1] if self._transposed else size
        self._shape = (self._height, self._width, 1 if gray else 3)
        check_fits(self._shape, "this picture", item_bytes=10)
        deep = _is_deep(first)
        # Colour in planes is converted faster than packed colour, to the same values.
        self._format = ("gray16le" if deep else "gray") if gray else ("rgb48le" if deep else "gbrp")
        self._white = 65535.0 if deep else 255.0
        self._threads = 1 if self._height * self._width < 100_000 else 0  # 0 is one a core
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> NDArray[np.float64]:
        if frame.format.has_palette or any(part.is_alpha for part in frame.format.components):
            frame = _on_white(frame)
        try:
            scaled = self._reformatter.reformat(
                frame,
                self._width,
                self._height,
                self._format,
                interpolation=_AVERAGING,
                dst_color_range=ColorRange.JPEG,
                threads=self._threads,
            )
        except av.FFmpegError as error:
            raise DalangError(
                f"a picture of {frame.height} x {frame.width} in {frame.format.name} "
                f"cannot be converted to {self._height} x {self._width}"
            ) from error
        pixels = _pixels(scaled).reshape(self._shape)
        if self._transposed:
            pixels = pixels.swapaxes(0, 1)
        return np.divide(pixels[:: self._down, :: self._across], self._white, order="C")


def _pixels(frame: Any) -> NDArray[np.uint8 | np.uint16]:
    """Only a packed frame may go to `to_ndarray`, and with no options.

    Else PyAV uses a converter that it keeps for the thread. A forked child inherits that without
    its workers, and waits for them for ever, at its next picture or as it exits.
    """
    if frame.format.name != "gbrp":
        return np.asarray(frame.to_ndarray())
    green, blue, red = (
        np.ndarray((frame.height, frame.width), np.uint8, plane, strides=(plane.line_size, 1))
        for plane in frame.planes
    )
    return np.stack([red, green, blue], axis=-1)


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """Whether to swap the axes, and then the direction of each, to show a frame as it was meant.

    FFmpeg gives both a film's rotation and a photo's EXIF orientation as a display matrix.
    """
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1


def _is_deep(frame: av.VideoFrame) -> bool:
    return frame.format.components[0].bits > 8


def _on_white(frame: av.VideoFrame) -> av.VideoFrame:
    """Before any scaling, which would mix in the colours that transparent pixels hide."""
    check_fits((frame.height, frame.width, 4), "this picture")
    source, target = ("rgba64le", "rgb48le") if _is_deep(frame) else ("rgba", "rgb24")
    converted = VideoReformatter().reformat(frame, format=source, interpolation=_AVERAGING)
    pixels: Any = _pixels(converted)
    colours, alpha = pixels[..., :3], pixels[..., 3:]
    white = np.iinfo(alpha.dtype.name).max
    if alpha.min() < white:
        ink = (white - colours).astype(np.uint32) * alpha
        colours = (white - (ink + white // 2) // white).astype(pixels.dtype)
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(colours), target)


def read_image(path: Path, size: tuple[int, int] | None, gray: bool) -> NDArray[np.float64]:
    """The first frame of a film, or a picture that `stills` leaves to FFmpeg."""
    with open_track(path, "image") as track:
        if track is None:
            raise DalangError(f"{path} has no picture", "read_audio reads a sound file")
        _, frame = next(track.frames())
        return Converter(frame, size, gray)(frame)
