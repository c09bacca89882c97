"""Telling from its own bookkeeping that a file is cut off. FFmpeg just stops where it ends."""

import io
import re
from collections.abc import Callable
from typing import BinaryIO, Literal

Order = Literal["little", "big"]

_LONGEST_PACKET = 66_000  # in Ogg and in MPEG
_LONGEST_RAW_FRAME = 1 << 25
_OGG_LAST_PAGE = 4
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MXF_PARTITION = bytes.fromhex("060e2b34020501010d0102010102")
# What programs put for the length when they write to a pipe, and so cannot go back.
_UNKNOWN_LENGTHS = range(0x7F000000, 0x80001000), range(0xFFFFFF00, 1 << 32)
_UNKNOWN_LONG_LENGTH = 1 << 62


def is_cut_off(file: BinaryIO, format_name: str) -> bool:
    """Whether a file in the format that FFmpeg knows by this name ends before it should."""
    check = _CHECKS.get(format_name.partition(",")[0])
    if check is None:
        return False
    position = file.tell()
    try:
        return check(file, file.seek(0, io.SEEK_END))
    finally:
        file.seek(position)


def _at(file: BinaryIO, start: int, count: int) -> bytes:
    file.seek(max(start, 0))
    return file.read(count)


def _number(file: BinaryIO, start: int, count: int, order: Order = "big") -> int:
    return int.from_bytes(_at(file, start, count), order)


def _boxes(file: BinaryIO, size: int) -> bool:
    """MP4 and QuickTime files are a row of boxes, each with its length."""
    start = 0
    while start < size:
        header = _at(file, start, 16)
        length = int.from_bytes(header[:4])
        if length == 1:
            length = int.from_bytes(header[8:])
        if length < 8:  # it runs to the end of the file
            return False
        start += length
        if start > size:  # phones append notes of their own, which are not boxes
            return header[4:8] in (b"mdat", b"moof", b"moov")
    return header[4:8] == b"moof"


def _chunks(file: BinaryIO, size: int) -> bool:
    """WAV, AVI and AIFF files are one chunk, or a row of them, each with its length."""
    if _at(file, 0, 4) in (b"RF64", b"BW64"):  # a WAV with its length further on, in 64 bits
        return _number(file, 20, 8, "little") > size
    start = 0
    while (header := _at(file, start, 8))[:4] in (b"RIFF", b"FORM"):
        order: Order = "little" if header[:4] == b"RIFF" else "big"
        length = int.from_bytes(header[4:], order)
        if any(length in lengths for lengths in _UNKNOWN_LENGTHS):
            return False
        if start + length > size:  # some programs count the header too
            return True
        start += 8 + length
    return False


def _elements(file: BinaryIO, size: int) -> bool:
    """Matroska and WebM files are nested elements. A live one omits the outer ones' lengths."""
    end = 0
    while end < size and (header := _at(file, end, 12))[0]:
        name = 9 - header[0].bit_length()
        width = 9 - int.from_bytes(header[name : name + 1]).bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(header[name : name + width]) & unknown
        end += name + width + (0 if length == unknown else length)
        if length != unknown and header.startswith(_MATROSKA_SEGMENT):
            break
    return end > size


def _core_audio(file: BinaryIO, size: int) -> bool:
    """A CAF file is a row of chunks, each with its length; the last may give -1."""
    end = 8
    while end < size:
        if (length := _number(file, end + 4, 8)) >> 63:
            return False
        end += 12 + length
    return end > size


def _sun_audio(file: BinaryIO, size: int) -> bool:
    """An AU file gives the start and the length of its sound."""
    length = _number(file, 8, 4)
    return length != 0xFFFFFFFF and _number(file, 4, 4) + length > size


def _ivf_frames(file: BinaryIO, size: int) -> bool:
    """An IVF file is a header and a row of frames, each with its length."""
    end = _number(file, 6, 2, "little")
    while end < size:
        end += 12 + _number(file, end, 4, "little")
    return end > size


def _y4m_frames(file: BinaryIO, size: int) -> bool:
    """A Y4M file is a line of text and a row of marked frames, all of one length."""
    file.seek(0)
    marks = (mark.start() for mark in re.finditer(rb"FRAME\n", file.read(_LONGEST_RAW_FRAME)))
    first, second = next(marks, 0), next(marks, size)
    return (size - first) % (second - first) != 0


def _partitions(file: BinaryIO, size: int) -> bool:
    """An MXF file's first partition gives the place of its last."""
    key, _, rest = _at(file, 0, 64).partition(_MXF_PARTITION)
    if key or len(rest) < 3:
        return False
    start = 3 + (rest[2] & 0x7F if rest[2] >> 7 else 0)  # after the partition's own length
    return int.from_bytes(rest[start + 24 : start + 32]) >= size


def _pages(file: BinaryIO, size: int) -> bool:
    """An Ogg file's last page is marked as such, and lists the lengths of its parts."""
    page = _at(file, size - _LONGEST_PACKET, _LONGEST_PACKET).rpartition(b"OggS\0")[2]
    if len(page) < 22 or not page[0] & _OGG_LAST_PAGE:
        return True
    parts = page[21]
    return len(page) < 22 + parts + sum(page[22 : 22 + parts])


def _tags(file: BinaryIO, size: int) -> bool:
    """An FLV file ends with the length of its last tag, which that tag's header repeats."""
    length = _number(file, size - 4, 4)
    return length > size or _number(file, size - 3 - length, 3) + 11 != length


def _objects(file: BinaryIO, size: int) -> bool:
    """WMV and WMA files are a header and the data, each with its length."""
    header = min(_number(file, 16, 8, "little"), size)
    return header + _number(file, header + 16, 8, "little") > size


def _packets(file: BinaryIO, size: int) -> bool:
    """An MPEG program stream is a row of marked packets, each with its length."""
    tail = _at(file, size - _LONGEST_PACKET, _LONGEST_PACKET)
    marks = re.finditer(rb"\0\0\x01[\xbb-\xef](..)", tail, re.DOTALL)
    ends = [mark.end() + int.from_bytes(mark[1]) for mark in marks]
    return not any(
        end <= len(tail) and tail[end:].strip(b"\0") in (b"", b"\x01\xb9") for end in ends
    )


def _xing_header(file: BinaryIO, size: int) -> bool:
    """After any tag, most MP3 files start with a frame that gives the length of the sound."""
    tag, start = _at(file, 0, 10), 0
    if tag.startswith(b"ID3"):
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1]))
    header = re.search(
        rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", _at(file, start, 60), re.DOTALL
    )
    return header is not None and start + int.from_bytes(header[1]) > size


_CHECKS: dict[str, Callable[[BinaryIO, int], bool]] = {
    "mov": _boxes,
    "wav": _chunks,
    "avi": _chunks,
    "aiff": _chunks,
    "w64": lambda file, size: size < _number(file, 16, 8, "little") < _UNKNOWN_LONG_LENGTH,
    "caf": _core_audio,
    "au": _sun_audio,
    "matroska": _elements,
    "ivf": _ivf_frames,
    "yuv4mpegpipe": _y4m_frames,
    "mxf": _partitions,
    "dv": lambda _, size: all(size % frame for frame in (120_000, 144_000)),
    "ogg": _pages,
    "mp3": _xing_header,
    "flv": _tags,
    "asf": _objects,
    "mpeg": _packets,
    "mpegts": lambda _, size: all(size % packet for packet in (188, 192, 204)),
    "apng": lambda file, size: b"IEND" not in _at(file, size - _LONGEST_PACKET, _LONGEST_PACKET),
    "gif": lambda file, size: b"\0;" not in _at(file, size - 16, 16),
}
