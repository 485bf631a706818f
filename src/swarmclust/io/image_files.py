"""Picture files in and out: which library takes each format, and what is said when it fails."""

import logging
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from swarmclust.io.atomic import whole_file
from swarmclust.io.bitmaps import read_bitmap
from swarmclust.io.cells import listed
from swarmclust.io.notices import notice
from swarmclust.io.raster import GREY, RGB, Array, Metadata, Raster, UnsupportedPictureError

_TIFF_SIGNATURES = (b"II", b"MM")  # Its two byte orders.
_TIFF_SUFFIXES = (".tif", ".tiff")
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


def _locate(source: str) -> Path:
    if not source.startswith("demo:"):
        return Path(source)
    package = find_spec("sklearn")
    assert package is not None
    return Path(str(package.origin)).parent / "datasets" / "images" / f"{source[5:].lower()}.jpg"


@contextmanager
def _quiet_decoders() -> Iterator[None]:
    """Silence remarks on odd metadata, and lift Pillow's limit on pixels in favour of ours."""
    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    level = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        Image.MAX_IMAGE_PIXELS = limit
        logging.disable(level)


def read_raster(source: str) -> Raster:
    """Return the pixels of a file, or of ``demo:china`` or ``demo:flower``."""
    if not _locate(source).is_file():
        raise ValueError(f"There is no file {source}. Check the path.")
    with _locate(source).open("rb") as file, _quiet_decoders():
        try:
            if file.read(2) not in _TIFF_SIGNATURES:
                return read_bitmap(source, file)
            from swarmclust.io.tiff import read_tiff  # tifffile is slow to import

            return read_tiff(source, file)
        except UnsupportedPictureError:
            raise
        except _DECODING_ERRORS as error:
            cause = "" if isinstance(error, UnidentifiedImageError) else f" ({error})"
            raise ValueError(
                f"{source} is damaged, or not a PNG, JPEG, TIFF, BMP or WebP picture{cause}. "
                "Save it as one of those."
            ) from None


def keeps_own_type(path: Path, kind: np.dtype[Any], metadata: Metadata) -> bool:
    """Whether `write_exact` takes these values in the format of `path`."""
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


def write_exact(path: Path, pixels: Array, metadata: Metadata, alpha: Array | None) -> None:
    """Write pixels of shape (height, width, channels) in their own type."""
    is_tiff = path.suffix.lower() in _TIFF_SUFFIXES
    if metadata.white_is_zero and not is_tiff:
        pixels = np.iinfo(pixels.dtype).max - pixels
    if alpha is None and not is_tiff:
        write_bitmap(path, Image.fromarray(pixels[..., 0]), metadata.profile)
        return
    if alpha is not None and is_tiff and _can_mark_no_data(pixels, metadata, alpha):
        pixels = np.where(alpha[..., None], pixels, np.array(metadata.no_data, pixels.dtype))
    elif alpha is not None:
        pixels = np.dstack([pixels, _widened(alpha, pixels.dtype)])
        metadata = replace(metadata, no_data=None)
    with whole_file(path) as draft:
        if is_tiff:
            from swarmclust.io.tiff import write_tiff

            write_tiff(draft, pixels, metadata)
        else:  # Pillow has no 16-bit grey with opacity.
            from imagecodecs import png_encode

            draft.write_bytes(png_encode(pixels, level=2))


def _can_mark_no_data(pixels: Array, metadata: Metadata, alpha: Array) -> bool:
    """Whether there is a no-data value that no visible pixel has. A centre may fall on it."""
    return metadata.no_data is not None and not (pixels[alpha > 0] == metadata.no_data).any()


def _widened(alpha: Array, kind: np.dtype[Any]) -> Array:
    """Return opacity on the scale of a type: up to 1 for floats, else up to its largest value."""
    if kind.kind == "f":
        return (alpha / 255).astype(kind)
    opaque = np.iinfo(kind).max
    return np.array([(level * opaque + 254) // 255 for level in range(256)], kind)[alpha]


def write_bitmap(path: Path, image: Image.Image, profile: bytes | None = None) -> None:
    """Write a picture in the format that the suffix of `path` names, which is not TIFF."""
    suffix = path.suffix.lower()
    settings: dict[str, Any] = {"compress_level": 2, "lossless": True}
    if suffix in (".jpg", ".jpeg", ".bmp") and image.mode in ("LA", "RGBA"):
        clear, image = image, Image.new(image.mode[:-1], image.size, "white")
        image.paste(clear.convert(image.mode), mask=clear.getchannel("A"))
    if suffix in (".jpg", ".jpeg"):
        settings = {"quality": 95, "subsampling": 0}
    elif image.mode == "L":
        settings["compress_type"] = zlib.Z_RLE  # both quicker and smaller for labels and maps
    with whole_file(path) as draft:
        image.save(draft, icc_profile=profile, **settings)
