"""Image decoding and its errors."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from nmt.data.captions.images import UnreadableImageError, load_square_pixels


def encode_image(image, image_format, **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def make_test_image():
    """Gray, with a black top left corner and a white right half."""
    image = Image.new("RGB", (96, 64), (128, 128, 128))
    image.paste("black", (0, 0, 48, 32))
    image.paste("white", (48, 0, 96, 64))
    return image


def encode_rotated(image_format):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encode_image(make_test_image().rotate(90, expand=True), image_format, exif=exif)


def make_transparent(mode):
    image = make_test_image().convert("RGBA")
    image.paste((0, 0, 0, 0), (48, 0, 96, 64))
    return image.convert(mode)


ENCODED_IMAGES = {
    "rotated JPEG": encode_rotated("JPEG"),
    "rotated WebP": encode_rotated("WEBP"),
    "rotated TIFF": encode_rotated("TIFF"),
    "large JPEG": encode_image(
        make_test_image().resize((1920, 1280), Image.Resampling.NEAREST), "JPEG"
    ),
    "grayscale": encode_image(make_test_image().convert("L"), "JPEG"),
    "CMYK": encode_image(make_test_image().convert("CMYK"), "JPEG"),
    "16 bits": encode_image(
        Image.fromarray(np.array(make_test_image().convert("L"), np.uint16) * 257), "PNG"
    ),
    "transparent": encode_image(make_transparent("RGBA"), "PNG"),
    "transparent grayscale": encode_image(make_transparent("LA"), "PNG"),
    "transparent palette": encode_image(make_transparent("P"), "PNG"),
    "transparent WebP": encode_image(make_transparent("RGBA"), "WEBP"),
}


@pytest.mark.parametrize("variant", ENCODED_IMAGES)
def test_image_variants_decode_to_the_same_pixels(variant):
    corners = load_square_pixels(ENCODED_IMAGES[variant], 16)[3::9, 3::9].astype(int)
    assert np.abs(corners - np.array([[0, 255], [128, 255]])[:, :, None]).max() < 8


def make_png_with_declared_size(side):
    """A small PNG whose header declares `side` as width and height."""
    png = encode_image(make_test_image(), "PNG")
    header = png[12:16] + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "cannot be read: No such file"),
        (b"", "is not a JPEG"),
        (encode_image(make_test_image(), "EPS"), "is not a JPEG"),
        (encode_image(make_test_image(), "JPEG")[:-60], "is damaged"),
        (make_png_with_declared_size(9000), "would unpack to over"),
        (make_png_with_declared_size(50_000), "would unpack to over"),
    ],
    ids=["missing", "empty", "PostScript", "truncated", "bomb", "larger bomb"],
)
def test_unreadable_image_error_names_the_file(tmp_path, content, problem):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(UnreadableImageError, match=f"a.jpg {problem}"):
        load_square_pixels(tmp_path / "a.jpg", 16)
