"""Reading PNG, JPEG, BMP and WebP files, with Pillow wherever it gives the stored values."""

from contextlib import closing
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin

from swarmclust.io.raster import (
    BLOCK_PIXELS,
    GREY,
    RGB,
    Array,
    Metadata,
    Raster,
    UnsupportedPictureError,
    check_size,
    opacity,
)

_FORMATS = ("PNG", "TIFF", "BMP", "WEBP")
_JPEG_SIGNATURE = b"\xff\xd8\xff"
_PNG_DEPTH_OFFSET = 24  # The bits of one value, in the header that opens every PNG file.


def _open(source: str, file: BinaryIO, header: bytes) -> Any:
    if not header.startswith(_JPEG_SIGNATURE):
        return Image.open(file, formats=_FORMATS)
    # `Image.open` would hide why a JPEG is refused, and take a camera's previews for pages.
    try:
        return JpegImagePlugin.JpegImageFile(file)
    except SyntaxError as error:
        if "cannot handle" not in str(error):
            raise
        raise UnsupportedPictureError(
            f"{source} is an unsupported kind of JPEG ({error}). Save it as TIFF or PNG."
        ) from None


def _padded_rgb(image: Any) -> Array:
    """Return red, green, blue and a zero. It goes by strips, as Pillow's bytes are two copies."""
    width, height = image.size
    codes, step = np.empty((height, width), "<u4"), max(BLOCK_PIXELS // width, 1)
    for top in range(0, height, step):
        strip = image.crop((0, top, width, min(top + step, height))).convert("RGB")
        own = np.frombuffer(strip.tobytes("raw", "RGBX"), "<u4").reshape(-1, width)
        codes[top : top + step] = own & 0xFFFFFF
    return codes.view(np.uint8).reshape(height, width, 4)


def _decode_with_pillow(image: Any) -> tuple[Array, Array | None]:
    """Return 8-bit grey or RGB, and the opacity."""
    image.load()
    alpha, grey = None, image.mode in ("1", "L", "LA")
    if image.has_transparency_data:
        image = image.convert("LA" if grey else "RGBA")
        alpha = np.asarray(image.getchannel("A"))
    return np.atleast_3d(image.convert("L")) if grey else _padded_rgb(image), alpha


def _decode_with_libpng(file: BinaryIO) -> tuple[Array, Array | None]:
    """Return grey or RGB at full depth, and the opacity. libpng makes alpha of a colour key."""
    from imagecodecs import png_decode

    file.seek(0)
    pixels = np.atleast_3d(png_decode(file.read()))
    if pixels.shape[2] in (len(GREY), len(RGB)):
        return pixels, None
    return pixels[..., :-1], opacity(pixels[..., -1], np.iinfo(pixels.dtype).max)


def read_bitmap(source: str, file: BinaryIO) -> Raster:
    """Return the first page of an open file."""
    file.seek(0)
    header = file.read(_PNG_DEPTH_OFFSET + 1)
    file.seek(0)
    # Pillow's own `with` keeps the pixels.
    with closing(_open(source, file, header)) as image:
        check_size(source, *image.size)
        pages = getattr(image, "n_frames", 1)
        depth = header[_PNG_DEPTH_OFFSET] if image.format == "PNG" else 8
        # Pillow cuts 16 bits to 8, and misses the transparent value of 2-bit and 4-bit grey.
        if depth == 16 or (depth < 8 and image.mode == "L"):
            pixels, alpha = _decode_with_libpng(file)
        else:
            pixels, alpha = _decode_with_pillow(image)
        profile = None if image.mode == "CMYK" else image.info.get("icc_profile")
        metadata = Metadata(GREY if pixels.shape[2] == 1 else RGB, profile)
        # Pillow turns a TIFF as it loads it, and then drops the tag.
        return Raster(
            pixels, metadata, alpha, image.getexif().get(ExifTags.Base.Orientation), pages
        )
