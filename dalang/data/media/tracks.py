"""Decoding one stream of a file, with each frame's time, and noticing where it is damaged."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from dalang.base.errors import DalangError
from dalang.data.media.files import DAMAGE_HINT

_RESTART_SECONDS = 0.5  # a clock that goes back further marks recordings joined end to end


@dataclass(frozen=True)
class Track:
    """One stream of a file. It has its own place in the file, so no other has to be buffered."""

    path: Path
    container: InputContainer
    stream: Any

    def frames(self) -> Iterator[tuple[float, Any]]:
        """Each decoded frame with its time on the file's own clock, which never goes back."""
        first: float | None = None
        time: float | None = None
        end = shift = 0.0
        try:
            for ticks, frame in self._stamped():
                if frame.is_corrupt:
                    raise self._damaged(end - (first or 0))
                stamp = end if ticks is None else float(ticks * self.stream.time_base) + shift
                if time is not None and stamp < time - _RESTART_SECONDS:
                    shift, stamp = shift + end - stamp, end
                if time is None:
                    first = time = stamp
                time = max(time, stamp)
                end = time + self._duration(frame)
                yield time, frame
        except av.FFmpegError as error:
            raise self._damaged(end - (first or 0)) from error
        if (first is None and self.stream.type == "video") or end < self._promised_end():
            raise self._damaged(end - (first or 0))

    def _decoded(self) -> Iterator[Any]:
        name, started, junk = self.container.format.name, False, None
        for packet in self.container.demux(self.stream):
            try:
                frames: list[Any] = packet.decode()
            except av.InvalidDataError as error:
                if name == "mp3":  # tags may lie anywhere, and anything at the end
                    junk = junk if bytes(packet).startswith((b"TAG", b"ID3", b"APE")) else error
                elif started or name != "mpegts":  # a broadcast is recorded from mid-picture
                    raise
                continue
            if frames and junk:
                raise junk
            started = started or bool(frames)
            yield from frames

    def _stamped(self) -> Iterator[tuple[int | None, Any]]:
        """Each frame with its timestamp, in the stream's own units."""
        # AVI keeps only the times of decoding, which trail by the frames that a decoder holds.
        by_decoding = self.container.format.name == "avi" and self.stream.type == "video"
        lag = None
        for frame in self._decoded():
            if by_decoding and frame.dts is not None:
                lag = frame.dts - (self.stream.start_time or 0) if lag is None else lag
                yield frame.dts - lag, frame
            else:
                yield None if by_decoding else frame.pts, frame

    @property
    def frame_rate(self) -> float:
        """The nominal rate, or the mean one where the frames do not keep to that."""
        nominal, mean = self.stream.guessed_rate or 25, self.stream.average_rate
        return float(mean if mean and abs(nominal / mean - 1) > 0.05 else nominal)

    def _duration(self, frame: Any) -> float:
        if isinstance(frame, av.AudioFrame):
            return frame.samples / frame.sample_rate
        return float(frame.duration * self.stream.time_base) or 1 / self.frame_rate

    def _promised_end(self) -> float:
        """These formats give their exact length in samples, and none in bytes."""
        stream, name = self.stream, self.container.format.name
        if name in ("flac", "wv", "nistsphere") and stream.type == "audio" and stream.duration:
            return float((stream.duration - 0.5) * stream.time_base)
        return float("-inf")

    def _damaged(self, seconds: float) -> DalangError:
        # At the first frame, FFmpeg gives one error for all of these.
        more = (
            f" after {seconds:.2f} s" if seconds else ", too large, or of a kind that is not read"
        )
        return DalangError(f"{self.path} is damaged or cut off{more}", DAMAGE_HINT)
