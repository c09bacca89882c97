"""Opening the picture or the sound of one local file, and nothing else."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from dalang.base.errors import DalangError
from dalang.data.media.endings import is_cut_off
from dalang.data.media.files import DAMAGE_HINT, open_file
from dalang.data.media.tracks import Track

Kind = Literal["video", "audio", "image"]

# FFmpeg also reads text as a film, and playlists, which name other files and addresses.
_FORMATS = (
    "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,mxf,dv,nut,ivf,h264,hevc,m4v,mjpeg,"
    "yuv4mpegpipe,wav,w64,aiff,au,caf,flac,mp3,aac,ac3,eac3,ogg,amr,ape,wv,nistsphere,"
    "gif,apng,png_pipe,jpeg_pipe,webp_pipe,bmp_pipe,tiff_pipe,j2k_pipe,"
    "pbm_pipe,pgm_pipe,ppm_pipe,pam_pipe"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
_NOUNS = {"video": "a video", "audio": "a sound file", "image": "a picture"}


@contextlib.contextmanager
def open_track(path: Path, kind: Kind) -> Iterator[Track | None]:
    """The file's main stream of this kind, or None if it has none."""
    with open_file(path) as file, _open_container(file, path, kind) as container:
        if is_cut_off(file, container.format.name):
            raise DalangError(f"{path} is cut off: its end is missing", DAMAGE_HINT)
        if kind == "video" and container.format.name == "tiff_pipe":  # FFmpeg misreads some
            raise DalangError(f"{path} is a picture, not a video", "use read_image")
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
            stream.codec_context.thread_type = "AUTO"
        bare = kind == "image" or container.format.name == "mjpeg"
        if bare and stream.codec_context.name == "mjpeg":  # or what is missing is made up
            stream.codec_context.options = {"err_detect": "explode"}
        yield Track(path, container, stream)


def _open_container(file: BinaryIO, path: Path, kind: Kind) -> InputContainer:
    try:
        container: InputContainer = av.open(file, "r", container_options=_OPTIONS)
    except (av.FFmpegError, OSError) as error:
        raise DalangError(
            f"{path} is not {_NOUNS[kind]} in a known format, or is damaged, cut off or too large",
            "formats such as MP4, WebM, WAV, MP3, PNG and JPEG are read; playlists are not",
        ) from error
    return container


def _main_stream(container: InputContainer, kind: Kind) -> Any:
    streams = container.streams.audio if kind == "audio" else container.streams.video
    # Cover art is a picture, but not a film.
    fitting = [
        s for s in streams if kind != "video" or not s.disposition & Disposition.attached_pic
    ]
    return max(fitting, key=lambda s: bool(s.disposition & Disposition.default), default=None)
