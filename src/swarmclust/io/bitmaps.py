"""Reading PNG, JPEG, BMP and WebP files, with Pillow wherever it gives the stored values."""

from contextlib import closing
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin

from swarmclust.io.cells import Array
from swarmclust.io.raster import (
    GREY,
    RGB,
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


def _decode(image: Any, file: BinaryIO, depth: int) -> Array:
    """Return grey or RGB, followed by any opacity. Both libraries make that of a colour key."""
    # Pillow cuts 16 bits to 8, and misses the transparent value of 2-bit and 4-bit grey.
    if depth == 16 or (depth < 8 and image.mode == "L"):
        from imagecodecs import png_decode

        file.seek(0)
        return png_decode(file.read())
    image.load()
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
    return np.asarray(image if image.mode == mode else image.convert(mode))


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
        pixels, alpha = np.atleast_3d(_decode(image, file, depth)), None
        if pixels.shape[2] not in (len(GREY), len(RGB)):
            pixels, alpha = pixels[..., :-1], opacity(pixels[..., -1], np.iinfo(pixels.dtype).max)
        profile = None if image.mode == "CMYK" else image.info.get("icc_profile")
        metadata = Metadata(GREY if pixels.shape[2] == 1 else RGB, profile)
        # Pillow turns a TIFF as it loads it, and then drops the tag.
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        return Raster(pixels, metadata, alpha, orientation, pages)
