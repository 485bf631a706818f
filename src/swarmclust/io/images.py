"""Pictures in and out. A picture is clustered as its distinct colours, with their counts."""

import io
import re
import sys
import warnings
import zlib
from contextlib import closing
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from swarmclust.io.atomic import whole_file
from swarmclust.io.limits import MOST_PIXELS

Array = NDArray[Any]

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
_DEEP_COLOUR = re.compile(r"(RGB[AX]?;16)([BLN])")
_BLOCK_PIXELS = 2**18
_PREVIEW_SIDE = 900


@dataclass
class Picture:
    """An upright picture.

    Attributes:
        colors: The distinct colours of its visible pixels, one a row, in the file's own units.
        counts: The pixels of each colour.
        index: Each pixel's row in `colors`, or one past the last if it is wholly transparent.
        alpha: Each pixel's opacity from 0 to 255, if the file has any.
        profile: The ICC profile that gives the colours their meaning.
        frames: The pages in the file, of which this is the first.
    """

    colors: Array
    counts: Array
    index: Array
    alpha: Array | None
    profile: bytes | None
    frames: int

    @property
    def channels(self) -> list[str]:
        """The names of the columns of `colors`."""
        return ["grey"] if self.colors.shape[1] == 1 else ["red", "green", "blue"]

    def _spread(self, values: Array, blank: int = 0) -> Array:
        """Give each pixel its colour's entry in `values`."""
        padding = np.full((1, *values.shape[1:]), blank, values.dtype)
        return _look_up(np.concatenate([values, padding]), self.index)

    def _paints(self, palette: Array, deep: bool = False) -> Array:
        """Return colours in 8 bits, or if `deep` and grey, in the picture's own type."""
        kind, grey = self.colors.dtype, self.colors.shape[1] == 1
        if kind != np.uint8 and not (grey and deep and self.alpha is None):
            low, high = float(self.colors.min()), float(self.colors.max())
            low, high = (0, 65535) if kind == np.uint16 and high > 4095 else (min(low, 0), high)
            palette, kind = (palette - low) * 255 / (high - low or 1), np.dtype(np.uint8)
        if kind.kind != "f":
            palette = np.rint(palette).clip(np.iinfo(kind).min, np.iinfo(kind).max)
        return palette.astype(kind)

    def hex_codes(self, palette: Array) -> list[str]:
        """Return colours as ``#rrggbb``."""
        return [f"#{np.resize(paint, 3).tobytes().hex()}" for paint in self._paints(palette)]

    def recolored(self, palette: Array, labels: Array, deep: bool = False) -> Image.Image:
        """Paint each pixel in its cluster's colour. Grey keeps its depth if `deep`."""
        painted, grey = self._paints(palette, deep)[labels], self.colors.shape[1] == 1
        image = Image.fromarray(self._spread(painted[:, 0] if grey else painted))
        if self.alpha is not None:
            image.putalpha(Image.fromarray(self.alpha))
        image.info["icc_profile"] = self.profile
        return image

    def preview(self, palette: Array, labels: Array) -> bytes:
        """Return the recoloured picture as a small PNG file."""
        thin = (slice(None, None, max(max(self.index.shape) // (2 * _PREVIEW_SIDE), 1)),) * 2
        alpha = None if self.alpha is None else self.alpha[thin]
        image = replace(self, index=self.index[thin], alpha=alpha).recolored(palette, labels)
        image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
        image.save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    def label_image(self, labels: Array) -> Image.Image:
        """Return each pixel's cluster number. Transparent pixels get the largest value."""
        kind = np.uint8 if labels.max() < 255 else np.uint16
        return Image.fromarray(self._spread(labels.astype(kind), np.iinfo(kind).max))

    def membership_map(self, shares: Array) -> Image.Image:
        """Return each pixel's membership of one cluster, from black for 0 to white for 1."""
        return Image.fromarray(self._spread(np.rint(255 * shares).astype(np.uint8)))


def _look_up(table: Array, index: Array) -> Array:
    """Return ``table[index]``, in blocks because NumPy first widens an index to 64 bits."""
    out = np.empty(index.shape + table.shape[1:], table.dtype)
    step = max(_BLOCK_PIXELS // index.shape[1], 1)
    for top in range(0, len(index), step):
        table.take(index[top : top + step], axis=0, out=out[top : top + step], mode="clip")
    return out


def _locate(source: str) -> Path:
    if not source.startswith("demo:"):
        return Path(source)
    package = find_spec("sklearn")
    assert package is not None
    return Path(str(package.origin)).parent / "datasets" / "images" / f"{source[5:].lower()}.jpg"


def _open(source: str) -> Any:
    """Open a picture under our own limit on pixels, which is above Pillow's for a warning."""
    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        return Image.open(_locate(source), formats=_FORMATS)
    finally:
        Image.MAX_IMAGE_PIXELS = limit


def _low_bytes(source: str) -> Array | None:
    """Pillow keeps only the high byte of 16-bit colour; told the other byte order, the low one."""
    with _open(source) as image:
        tiles = []
        for tile in image.tile:
            plain = isinstance(tile.args, str)
            if not (deep := _DEEP_COLOUR.fullmatch(str(tile.args if plain else tile.args[0]))):
                return None
            big = deep[2] == "B" or (deep[2] == "N" and sys.byteorder == "big")
            swapped = deep[1] + ("L" if big else "B")
            tiles.append(tile._replace(args=swapped if plain else (swapped, *tile.args[1:])))
        image.tile = tiles
        return np.asarray(ImageOps.exif_transpose(image))[..., :3] if tiles else None


def _padded_rgb(image: Any) -> Array:
    """Return red, green, blue and a zero. It goes by strips, as Pillow's bytes are two copies."""
    width, height = image.size
    codes, step = np.empty((height, width), "<u4"), max(_BLOCK_PIXELS // width, 1)
    for top in range(0, height, step):
        strip = image.crop((0, top, width, min(top + step, height))).convert("RGB")
        own = np.frombuffer(strip.tobytes("raw", "RGBX"), "<u4").reshape(-1, width)
        codes[top : top + step] = own & 0xFFFFFF
    return codes.view(np.uint8).reshape(height, width, 4)


def _decode(source: str, image: Any) -> tuple[Array, Array | None]:
    """Return upright grey values, 8-bit RGB with a spare byte, or 16-bit RGB; and the opacity."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        pixels = np.asarray(image)
        pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
        seen = np.isfinite(pixels) & (pixels != image.info.get("transparency", np.nan))
        return pixels, None if seen.all() else seen.astype(np.uint8) * 255
    alpha, grey = None, image.mode in ("1", "L", "LA")
    if image.has_transparency_data:
        image = image.convert("LA" if grey else "RGBA")
        alpha = np.asarray(image.getchannel("A"))
    if grey:
        return np.asarray(image.convert("L")), alpha
    pixels = _padded_rgb(image)
    if (low := _low_bytes(source)) is not None:
        pixels = pixels[..., :3].astype(np.uint16) << 8 | low
    return pixels, alpha


def _distinct(pixels: Array, seen: Array | None) -> tuple[Array, Array, Array]:
    """Return the distinct colours, their counts, and each pixel's place among them."""
    codes = pixels
    if pixels.ndim == 3 and pixels.dtype == np.uint8:
        codes = pixels.view("<u4")[..., 0]
    elif pixels.ndim == 3:
        codes = np.pad(pixels.astype("<u2"), [(0, 0), (0, 0), (0, 1)]).view("<u8")[..., 0]
    distinct, counts = np.unique(codes if seen is None else codes[seen], return_counts=True)
    # A table of every possible code beats sorting, unless it is far larger than the picture.
    if codes.dtype.kind == "u" and (top := int(codes.max())) < min(2**24, 16 * codes.size):
        places = np.zeros(top + 1, np.uint32)
        places[distinct] = np.arange(len(distinct))
        index = _look_up(places, codes)
    else:
        every, inverse = np.unique(codes, return_inverse=True)
        index = _look_up(
            np.searchsorted(distinct, every).astype(np.uint32), inverse.reshape(codes.shape)
        )
    if seen is not None:
        index[~seen] = len(distinct)
    if pixels.ndim == 2:
        return distinct[:, None], counts, index
    return distinct.view(pixels.dtype).reshape(-1, 4)[:, :3], counts, index


def read_picture(source: str) -> Picture:
    """Return the picture in a file, or ``demo:china`` or ``demo:flower``."""
    if not _locate(source).is_file():
        raise ValueError(f"There is no file {source}. Check the path.")
    try:
        # Pillow's own `with` closes the file but keeps the pixels.
        with closing(_open(source)) as image, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow's, about size and odd metadata
            width, height = image.size
            if width * height <= MOST_PIXELS:
                frames = getattr(image, "n_frames", 1) if image.format != "MPO" else 1
                profile = None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile")
                pixels, alpha = _decode(source, image)
    except (OSError, SyntaxError, ValueError, TypeError, EOFError) as error:
        raise ValueError(
            f"{source} is damaged, or not a PNG, JPEG, TIFF, BMP or WebP picture ({error}). "
            "Save it as one of those."
        ) from None
    if width * height > MOST_PIXELS:
        raise ValueError(
            f"{source} is {width:,} by {height:,} pixels, and the limit is "
            f"{MOST_PIXELS // 10**6} megapixels. Shrink it, or cut it into tiles."
        )
    if alpha is not None and not alpha.any():
        raise ValueError(f"{source} is wholly transparent, so it has no colours to cluster.")
    seen = None if alpha is None or alpha.all() else alpha > 0
    return Picture(*_distinct(pixels, seen), alpha, profile, frames)


def holds_depth(path: Path, picture: Picture) -> bool:
    """Whether the format of `path` holds the picture's grey values as they are."""
    suffix = path.suffix.lower()
    return suffix in (".tif", ".tiff") or (suffix == ".png" and picture.colors.dtype == np.uint16)


def write_picture(path: Path, image: Image.Image) -> None:
    """Write a picture in the format that the suffix of `path` names."""
    suffix, profile = path.suffix.lower(), image.info.get("icc_profile")
    settings: dict[str, Any] = {"compress_level": 2, "lossless": True}
    if suffix in (".jpg", ".jpeg", ".bmp") and image.mode in ("LA", "RGBA"):
        clear, image = image, Image.new(image.mode[:-1], image.size, "white")
        image.paste(clear.convert(image.mode), mask=clear.getchannel("A"))
    if suffix in (".jpg", ".jpeg"):
        settings = {"quality": 95, "subsampling": 0}
    elif suffix in (".tif", ".tiff"):
        settings = {"compression": "tiff_lzw"}
    elif image.mode == "L":
        settings["compress_type"] = zlib.Z_RLE  # both quicker and smaller for labels and maps
    with whole_file(path) as draft:
        image.save(draft, icc_profile=profile, **settings)
