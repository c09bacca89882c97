"""Still pictures, read by Pillow, as upright arrays of height × width × channels in 0 … 1."""

import math
import warnings
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.data.formats.recognising import FILM, PICTURE, SOUND, refuse_other_format
from dalang.data.media.files import DAMAGE_HINT, open_file

# Not all that Pillow knows: for some of the others it would run another program.
_FORMATS = ["PNG", "JPEG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM"]
_BITS, _WHITE_IS_ZERO = 258, (262, 0)  # a TIFF's tags
BRIGHTNESS = np.array([[0.299], [0.587], [0.114]])


def read_still(path: Path, size: tuple[int, int] | None, gray: bool) -> NDArray[np.float64] | None:
    """None for what only FFmpeg reads well: a film, a vast picture, or colour of over 8 bits."""
    if (levels := read_levels(path, size, gray)) is None:
        return None
    pixels, white = levels
    for axis, length in enumerate(size or ()):
        pixels = _scaled(pixels.swapaxes(0, axis), length).swapaxes(0, axis)
    if gray and pixels.shape[2] == 3:
        pixels = pixels @ BRIGHTNESS
    pixels = np.broadcast_to(pixels, (*pixels.shape[:2], 1 if gray else 3))
    picture: NDArray[np.float64] = np.divide(pixels, white, order="C", dtype=float)
    return picture.clip(0, 1, out=picture) if size or gray else picture  # weights round


def read_levels(
    path: Path, size: tuple[int, int] | None = None, gray: bool = False
) -> tuple[NDArray[Any], float] | None:
    """The pixels at their own size and the level of white, if the picture to be made would fit."""
    with open_file(path) as file, warnings.catch_warnings(action="ignore"):
        head = file.read(1 << 12)
        refuse_other_format(head, str(path), PICTURE, FILM, SOUND)
        is_tiff = head.startswith((b"II", b"MM"))  # FFmpeg misreads some of their compressions
        try:
            if not (image := _opened(file, is_tiff)) or _has_deep_colour(image, head):
                return None
            check_fits([*(size or image.size), 1 if gray else 3], "this picture", item_bytes=10)
            return _levels(image, path)
        except Image.DecompressionBombError:
            raise DalangError(f"{path} is too large: it has over 178 million pixels") from None
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:
            raise DalangError(
                f"{path} is damaged or cut off, or of a kind that is not read", DAMAGE_HINT
            ) from error


def _opened(file: IO[bytes], is_tiff: bool) -> Image.Image | None:
    try:
        return Image.open(file, formats=_FORMATS)
    except (UnidentifiedImageError, Image.DecompressionBombError):
        if is_tiff:
            raise
        return None


def _has_deep_colour(image: Any, head: bytes) -> bool:
    """Whether Pillow would keep only the top 8 bits."""
    if image.mode.startswith(("I", "F")):
        return False
    match image.format:
        case "PNG":
            return head[24] > 8
        case "TIFF":
            return bool(max(image.tag_v2.get(_BITS, [1])) > 8)
        case "PPM":
            return bool(image.mode == "RGB" and image.tile[0].codec_name != "raw")
        case "AVIF":
            return bool(head.partition(b"av1C")[2][2:3].ljust(1, b"\0")[0] & 0x40)
    return False


def _levels(image: Image.Image, path: Path) -> tuple[NDArray[Any], float]:
    """The upright pixels over white, with one channel or three, and the level of white."""
    tags = getattr(image, "tag_v2", {})
    is_deep = image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM")
    if image.mode in ("I", "F") and not is_deep:
        raise DalangError(
            f"{path} holds floats or signed or 32-bit numbers, so no level of it means white",
            "save it with 8 or 16 bits, or as a .npy file",
        )
    ImageOps.exif_transpose(image, in_place=True)
    if is_deep:
        pixels, white = np.asarray(image)[..., None], 2 ** tags.get(_BITS, [16])[0] - 1
        pixels = np.where(pixels == image.info.get("transparency", -1), white, pixels)
        return white - pixels if _WHITE_IS_ZERO in tags.items() else pixels, white
    if image.has_transparency_data:  # before scaling, which would mix in the hidden colours
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    return np.atleast_3d(np.asarray(image)), 255


def _scaled(rows: NDArray[Any], count: int) -> Any:
    """Fewer rows by the mean of each one's area, or more by interpolation.

    Pillow's box filter counts a pixel wholly or not at all, which draws false stripes.
    """
    if count == len(rows):
        return rows
    # A new row is the mean over a span of old ones. A span of one row is linear interpolation.
    step = len(rows) / count
    span = max(step, 1)
    starts = np.clip((np.arange(count)[:, None] + 0.5) * step - span / 2, 0, len(rows) - span)
    touched = starts.astype(int) + np.arange(math.ceil(span) + 1)
    shares = (np.minimum(touched + 1, starts + span) - np.maximum(touched, starts)).clip(0) / span
    return np.einsum("nt,ntwc->nwc", shares, rows.take(touched, axis=0, mode="clip"))
