"""Image loading: decoding, EXIF orientation and conversion to RGB."""

import hashlib
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from nmt.errors import NmtError, make_missing_extra_error

try:
    from PIL import Image, ImageOps, UnidentifiedImageError
except ImportError:
    raise make_missing_extra_error("Captioning", "caption") from None

ImageSource = str | os.PathLike[str] | bytes  # a path, or the encoded image
PixelArray = NDArray[np.uint8]  # [height, width, 3]

MAX_PIXELS = 80_000_000  # after decoding, which can downscale a JPEG by up to 8 per side
# An allowlist: Pillow decodes some other formats by running external programs.
_FORMATS = "JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"
# Includes the unsupported HEIF and AVIF, so that such files are reported instead of ignored.
IMAGE_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|webp|gif|bmp|tiff?|hei[cf]|avif)", re.I)


class UnreadableImageError(NmtError):
    """An image cannot be read or decoded. Callers may skip it and continue."""


def load_square_pixels(source: ImageSource, size: int, name: str | None = None) -> PixelArray:
    """Return the image `source` resized to `[size, size, 3]`. `name` labels bytes in errors.

    The aspect ratio is not preserved, since cropping would discard the image's borders.
    """
    image = load_image(source, size, name)
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC, reducing_gap=3))


def load_image(source: ImageSource, size: int, name: str | None = None) -> Image.Image:
    """Return the image `source` as RGB, with its EXIF orientation applied.

    A large image may be downscaled, but no side to less than `size`. `name` labels bytes in errors.
    """
    with _open_image_source(source, name) as file:
        image = Image.open(file, formats=_FORMATS)
        image.draft(None, (2 * size, 2 * size))
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        image.load()
        return _convert_to_rgb(ImageOps.exif_transpose(image))


def compute_image_digest(path: Path) -> bytes:
    """Return the SHA-256 digest of the image file at `path`."""
    with _open_image_source(path) as file:
        return hashlib.sha256(file.read()).digest()


def _convert_to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grayscale, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image.convert("RGB")


@contextmanager
def _open_image_source(source: ImageSource, name: str | None = None) -> Iterator[BinaryIO]:
    try:
        if isinstance(source, bytes):
            name = name or "The image"
            yield io.BytesIO(source)
        else:
            name = os.fspath(source)
            with Path(source).open("rb") as file:
                yield file
    except Exception as error:  # Each of Pillow's decoders raises different exception types.
        raise UnreadableImageError(f"{name} {_describe_error(error)}.") from None


def _describe_error(error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return f"would unpack to over {MAX_PIXELS // 10**6} million pixels; save a smaller copy"
    if isinstance(error, UnidentifiedImageError):
        return "is not a JPEG, PNG, WebP, GIF, BMP or TIFF image; save it as one"
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror}"
    return f"is damaged ({error}); get a new copy"
