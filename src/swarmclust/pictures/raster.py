"""A picture's pixels as every reader gives them, and the limits on their number."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.files.limits import MOST_PIXELS

GREY = ("grey",)
RGB = ("red", "green", "blue")
_MOST_VALUES = 5 * MOST_PIXELS  # The largest picture may be CMYK with opacity.


class UnsupportedPictureError(ValueError):
    """The file may be sound, but it is too large or of a kind that is not read."""


@dataclass
class Metadata:
    """What a picture's values mean. Its outputs carry the same meaning.

    Attributes:
        channels: The name of each value in a pixel.
        profile: The ICC profile of the colours.
        no_data: The value that marks pixels without data, if there are any.
        white_is_zero: Whether larger values are darker.
        georeference: The GeoTIFF tags that place the pixels on a map, as tifffile writes them.
    """

    channels: tuple[str, ...]
    profile: bytes | None = None
    no_data: float | None = None
    white_is_zero: bool = False
    georeference: tuple[Any, ...] = ()


@dataclass
class Raster:
    """The pixels of one page, in the order in which the file stores them.

    Attributes:
        pixels: Shape (height, width, channels).
        metadata: What the values mean.
        alpha: Each pixel's opacity from 0 to 255, if the file has any. It is 0 without data.
        orientation: The EXIF code, from 1 to 8, that says how to turn the picture upright.
        pages: The pages in the file, of which this is the first.
        notes: What was left out, as sentences.
    """

    pixels: Array
    metadata: Metadata
    alpha: Array | None = None
    orientation: object = 1
    pages: int = 1
    notes: list[str] = field(default_factory=list)

    def upright(self, plane: Array) -> Array:
        """Turn an array with one entry for each pixel the way that a viewer shows it."""
        if self.orientation in (5, 6, 7, 8):
            plane = plane.T
        if self.orientation in (2, 3, 6, 7):
            plane = plane[:, ::-1]
        if self.orientation in (3, 4, 7, 8):
            plane = plane[::-1]
        return np.ascontiguousarray(plane)


def check_size(source: str, width: int, height: int, values_per_pixel: int = 1) -> None:
    """Refuse a picture that is past the limits. Call it before anything is decoded."""
    if width * height > MOST_PIXELS:
        raise UnsupportedPictureError(
            f"{source} is {width:,} by {height:,} pixels, and the limit is "
            f"{MOST_PIXELS // 10**6} megapixels. Shrink it, or cut it into tiles."
        )
    if width * height * values_per_pixel > _MOST_VALUES:
        raise UnsupportedPictureError(
            f"{source} is {width:,} by {height:,} pixels with {values_per_pixel:,} values each, "
            f"and the limit is {_MOST_VALUES // 10**6} million values. Cut it into tiles."
        )


def opacity(alpha: Array, opaque: float) -> Array:
    """Return alpha from 0 to 255. It is rounded up, so that a faint pixel is still clustered."""
    if alpha.dtype == np.uint8 and opaque == 255:
        return alpha.copy()
    return np.ceil(np.nan_to_num(alpha * 255.0 / opaque)).clip(0, 255).astype(np.uint8)


def alpha_in_type(alpha: Array, kind: np.dtype[Any]) -> Array:
    """Return opacity on the scale of a type: up to 1 for floats, else up to its largest value."""
    if kind.kind == "f":
        return (alpha / 255).astype(kind)
    opaque = np.iinfo(kind).max
    return np.array([(level * opaque + 254) // 255 for level in range(256)], kind)[alpha]
