"""Opening the picture or the sound of one local file, and decoding it with its times."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from dalang.base.errors import DalangError
from dalang.base.files import explain_os_error
from dalang.data.media.endings import is_cut_off

Kind = Literal["video", "audio", "image"]

# FFmpeg also reads text as a film, and playlists, which name other files and addresses.
_FORMATS = (
    "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,mxf,dv,nut,ivf,h264,hevc,m4v,mjpeg,"
    "yuv4mpegpipe,wav,w64,aiff,au,caf,flac,mp3,aac,ac3,eac3,ogg,amr,ape,wv,nistsphere,"
    "gif,apng,png_pipe,jpeg_pipe,webp_pipe,bmp_pipe,tiff_pipe,j2k_pipe,"
    "pbm_pipe,pgm_pipe,ppm_pipe,pam_pipe"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
_ADDRESSES = ("http:", "https:", "ftp:", "s3:", "rtsp:", "rtmp:", "tcp:", "udp:")
_NOUNS = {"video": "a film", "audio": "a sound file", "image": "a picture"}
_AGAIN = "copy, download or export it again"


@dataclass(frozen=True)
class Track:
    """One stream of a file. It has its own place in the file, so no other has to be buffered."""

    path: Path
    container: InputContainer
    stream: Any

    def frames(self) -> Iterator[tuple[float, Any]]:
        """Each decoded frame, at least one, with its time in seconds on the file's own clock."""
        first = time = None
        end = shift = 0.0
        try:
            for frame in self.container.decode(self.stream):
                if frame.is_corrupt:
                    raise self._damaged(end - (first or 0))
                stamp = end if frame.pts is None else frame.time + shift
                if time is not None and stamp < time:  # recordings joined end to end
                    shift, stamp = shift + end - stamp, end
                time, end = stamp, stamp + self._duration(frame)
                first = time if first is None else first
                yield time, frame
        except av.FFmpegError as error:
            raise self._damaged(end - (first or 0)) from error
        if first is None or end < self._promised_end():
            raise self._damaged(end - (first or 0))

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
        """The least time that the header vouches for, in formats that give no length in bytes."""
        name, stream = self.container.format.name, self.stream
        # An MP3 has a start time just if it has a header. Without one, its duration is a guess.
        if stream.duration and (name == "flac" or (name == "mp3" and stream.start_time)):
            padding = 0.1 if name == "mp3" else 1e-6
            return float(stream.duration * stream.time_base) - padding * (stream.type == "audio")
        return float("-inf")

    def _damaged(self, seconds: float) -> DalangError:
        place = f" after {seconds:.2f} s" if seconds else ""
        return DalangError(f"{self.path} is damaged or cut off{place}", _AGAIN)


@contextlib.contextmanager
def open_track(path: Path, kind: Kind) -> Iterator[Track | None]:
    """The file's main stream of this kind, or None if it has none."""
    with _open_file(path) as file, _open_container(file, path, kind) as container:
        if is_cut_off(file, container.format.name):
            raise DalangError(f"{path} is cut off: its end is missing", _AGAIN)
        stream = _main_stream(container, kind)
        if stream is None:
            yield None
            return
        if stream.codec_context is None:
            raise DalangError(f"the {kind} in {path} is in a coding that FFmpeg cannot decode")
        if stream.disposition & Disposition.dependent:
            raise DalangError(
                f"{path} is stored as tiles, which cannot be read", "export it as JPEG or PNG"
            )
        for other in container.streams:
            if other is not stream:
                other.discard = Discard.all
        if kind == "video":
            stream.thread_type = "AUTO"
        if kind == "image":  # otherwise what is missing of a JPEG is made up
            stream.codec_context.options = {"err_detect": "explode"}
        yield Track(path, container, stream)


def _open_file(path: Path) -> BinaryIO:
    if path.parts[:1] and path.parts[0].lower() in _ADDRESSES and not path.exists():
        raise DalangError("only local files can be read, not addresses", "download the file first")
    try:
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "a pipe or a device"
            raise DalangError(f"{path} is {what}, not a file")
        if path.stat().st_size == 0:
            raise DalangError(f"{path} is empty")
        # By descriptor, so that FFmpeg sees no name to take for an address, a pattern or a format.
        return os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb", buffering=0)
    except OSError as error:
        raise explain_os_error(error) from error


def _open_container(file: BinaryIO, path: Path, kind: Kind) -> InputContainer:
    try:
        return av.open(file, "r", container_options=_OPTIONS, metadata_errors="replace")
    except (av.FFmpegError, OSError) as error:
        raise DalangError(
            f"{path} is not {_NOUNS[kind]} in a known format, or is damaged or cut off",
            "formats such as MP4, WebM, WAV, MP3, PNG and JPEG are read; playlists are not",
        ) from error


def _main_stream(container: InputContainer, kind: Kind) -> Any:
    streams = container.streams.audio if kind == "audio" else container.streams.video
    # Cover art is a picture, but not a film.
    fitting = [
        s for s in streams if kind != "video" or not s.disposition & Disposition.attached_pic
    ]
    return max(fitting, key=lambda s: bool(s.disposition & Disposition.default), default=None)
