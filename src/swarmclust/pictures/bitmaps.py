"""Reading PNG, JPEG, BMP and WebP files, with Pillow wherever it gives the stored values."""

from contextlib import closing
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError
from PIL.BmpImagePlugin import BmpImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from swarmclust.common.arrays import Array
from swarmclust.pictures.jpeg import read_jpeg
from swarmclust.pictures.raster import (
    GREY,
    RGB,
    Metadata,
    Raster,
    UnsupportedPictureError,
    check_size,
    opacity,
)

# `Image.open` would apply the process's limit on pixels and its registry of formats.
_READERS: dict[bytes, Any] = {
    b"\x89PNG": PngImageFile,
    b"BM": BmpImageFile,
    b"RIFF": WebPImageFile,
    b"II": TiffImageFile,
    b"MM": TiffImageFile,
}
_JPEG_SIGNATURE = b"\xff\xd8\xff"
_PNG_DEPTH_OFFSET = 24  # The bits of one value, in the header that opens every PNG file.


def _open(source: str, file: BinaryIO, header: bytes) -> Any:
    if header.startswith(_JPEG_SIGNATURE):
        return read_jpeg(source, file)
    reader = next((_READERS[start] for start in _READERS if header.startswith(start)), None)
    if reader is None:
        raise UnidentifiedImageError
    try:
        return reader(file)
    except Image.DecompressionBombError as error:  # the readers of WebP and TIFF check this
        raise UnsupportedPictureError(f"{source}: {error} Shrink it, or save it as PNG.") from None


def _check_whole(image: Any, file: BinaryIO) -> None:
    """Decode a BMP file in a way that fails on damage, whatever Pillow was told."""
    codec, _, offset, arguments = image.tile[0]
    file.seek(offset)
    Image.frombytes(image.mode, image.size, file.read(), codec, arguments)


def _decode(image: Any, file: BinaryIO, depth: int) -> Array:
    """Return grey or RGB, followed by any opacity, which a PNG's transparent colour also gives."""
    forgives_damage = ImageFile.LOAD_TRUNCATED_IMAGES
    # Pillow cuts 16 bits to 8, misses the transparent value of 2-bit and 4-bit grey, and pads a
    # damaged file if the process has told it to.
    if (
        depth == 16
        or (depth < 8 and image.mode == "L")
        or (forgives_damage and image.format == "PNG")
    ):
        from imagecodecs import png_decode

        file.seek(0)
        return png_decode(file.read())
    if forgives_damage and image.format == "BMP":
        _check_whole(image, file)
    if image.format == "TIFF":  # Pillow applies its limit on pixels if it has to make room itself
        image.im = Image.new(image.mode, (image.tag_v2[IMAGEWIDTH], image.tag_v2[IMAGELENGTH])).im
    image.load()
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def read_bitmap(source: str, file: BinaryIO) -> Raster:
    """Return the first page of an open file."""
    file.seek(0)
    header = file.read(_PNG_DEPTH_OFFSET + 1)
    file.seek(0)
    # Pillow's own `with` would close the file but keep its copy of the pixels.
    with closing(_open(source, file, header)) as image:
        check_size(source, *image.size)
        pages = getattr(image, "n_frames", 1)
        depth = header[_PNG_DEPTH_OFFSET] if image.format == "PNG" else 8
        pixels = np.atleast_3d(_decode(image, file, depth))
        alpha = None
        if pixels.shape[2] not in (len(GREY), len(RGB)):
            alpha = opacity(pixels[..., -1], np.iinfo(pixels.dtype).max)
            pixels = pixels[..., :-1]
        profile = None if image.mode == "CMYK" else image.info.get("icc_profile")
        metadata = Metadata(GREY if pixels.shape[2] == 1 else RGB, profile)
        # Pillow turns a TIFF as it loads it, and then drops the tag.
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        return Raster(pixels, metadata, alpha, orientation, pages)
