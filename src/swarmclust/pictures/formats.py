"""Picture files in and out: which library takes each format, and what is said when it fails."""

import struct
import zlib
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from swarmclust.common.arrays import Array
from swarmclust.common.notices import notice
from swarmclust.common.words import listed
from swarmclust.files.atomic import whole_file
from swarmclust.pictures.bitmaps import read_bitmap
from swarmclust.pictures.raster import (
    GREY,
    RGB,
    Metadata,
    Raster,
    UnsupportedPictureError,
    alpha_in_type,
)

_TIFF_SIGNATURES = (b"II", b"MM")  # Its two byte orders.
_TIFF_SUFFIXES = (".tif", ".tiff")
_LONGEST_SIDES = {".jpg": 65_500, ".jpeg": 65_500, ".webp": 16_383}  # in pixels, by their encoders
# What the decoders raise on a broken file. Those of imagecodecs are kinds of RuntimeError.
_DECODING_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    EOFError,
    RuntimeError,
    LookupError,
    ArithmeticError,
    struct.error,
    zlib.error,
)


def read_raster(source: str) -> Raster:
    """Return the pixels of a file, or of ``demo:china`` or ``demo:flower``."""
    path = Path(source)
    if source.startswith("demo:"):
        path = Path(str(files("sklearn")), "datasets", "images", f"{source[5:].lower()}.jpg")
    if not path.is_file():
        raise ValueError(f"There is no file {source}. Check the path.")
    with path.open("rb") as file:
        try:
            if file.read(2) not in _TIFF_SIGNATURES:
                return read_bitmap(source, file)
            from swarmclust.pictures.tiff import read_tiff  # tifffile is slow to import

            return read_tiff(source, file)
        except UnsupportedPictureError:
            raise
        except _DECODING_ERRORS as error:
            cause = "" if isinstance(error, UnidentifiedImageError) else f" ({error})"
            raise ValueError(
                f"{source} is damaged, or not a PNG, JPEG, TIFF, BMP or WebP picture{cause}. "
                "Save it as one of those."
            ) from None


def check_sides(path: Path, height: int, width: int) -> None:
    """Refuse a picture that is too long for the format of `path`."""
    longest = _LONGEST_SIDES.get(path.suffix.lower())
    if longest and max(height, width) > longest:
        raise ValueError(
            f"{path} cannot hold {width:,} by {height:,} pixels, since its format allows "
            f"{longest:,} on a side. End the name in .png or .tif."
        )


def keeps_own_type(path: Path, kind: np.dtype[Any], metadata: Metadata) -> bool:
    """Whether `write_picture` takes these values in the format of `path`."""
    if path.suffix.lower() == ".png":
        return metadata.channels == GREY and kind == np.uint16
    return path.suffix.lower() in _TIFF_SUFFIXES


def notice_losses(path: Path, kind: np.dtype[Any], metadata: Metadata) -> None:
    """Say what is lost when values of this type are written in the format of `path`."""
    exact, bands = keeps_own_type(path, kind, metadata), len(metadata.channels)
    losses = {
        f"{8 * kind.itemsize}-bit values": not exact and kind != np.uint8,
        f"{bands} bands": not exact and metadata.channels not in (GREY, RGB),
        "georeferencing": metadata.georeference and path.suffix.lower() not in _TIFF_SUFFIXES,
    }
    if lost := [what for what, is_lost in losses.items() if is_lost]:
        notice(f"{path} does not keep the input's {listed(lost)}. A name that ends in .tif does.")


def pillow_image(pixels: Array, alpha: Array | None) -> Image.Image:
    """Return grey or RGB pixels of shape (height, width, channels), with any opacity."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if alpha is not None:
        image.putalpha(Image.fromarray(alpha))
    return image


def _write_bitmap(path: Path, image: Image.Image, profile: bytes | None) -> None:
    suffix = path.suffix.lower()
    settings: dict[str, Any] = {"compress_level": 2, "lossless": True}
    if suffix in (".jpg", ".jpeg", ".bmp") and image.mode in ("LA", "RGBA"):
        clear, image = image, Image.new(image.mode[:-1], image.size, "white")
        image.paste(clear.convert(image.mode), mask=clear.getchannel("A"))
    if suffix in (".jpg", ".jpeg"):
        settings = {"quality": 95, "subsampling": 0}
    elif image.mode == "L":
        settings["compress_type"] = zlib.Z_RLE  # both quicker and smaller for labels and maps
    image.save(path, icc_profile=profile, **settings)


def write_picture(path: Path, pixels: Array, metadata: Metadata, alpha: Array | None) -> None:
    """Write pixels of shape (height, width, channels) in the format that the suffix names.

    They are 8-bit grey or RGB as a screen shows it, unless the format keeps their own type.
    """
    with whole_file(path) as draft:
        if path.suffix.lower() in _TIFF_SUFFIXES:
            from swarmclust.pictures.tiff import write_tiff

            write_tiff(draft, pixels, metadata, alpha)
            return
        if pixels.dtype == np.uint16 and metadata.white_is_zero:
            pixels = np.invert(pixels)
        if pixels.dtype == np.uint16 and alpha is not None:  # Pillow has no such mode
            from imagecodecs import png_encode

            pixels = np.dstack([pixels, alpha_in_type(alpha, pixels.dtype)])
            draft.write_bytes(png_encode(pixels, level=2))
        else:
            _write_bitmap(draft, pillow_image(pixels, alpha), metadata.profile)
