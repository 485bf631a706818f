"""A picture is clustered as its distinct colours, with their counts, and painted from them."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.pictures.formats import keeps_own_type, notice_losses, pillow_image, write_picture
from swarmclust.pictures.raster import GREY, Metadata, Raster

_PREVIEW_SIDE = 900  # pixels, which is about the width of a report


@dataclass
class IndexedPicture:
    """An upright picture, as a table of colours and each pixel's place in it.

    Attributes:
        colors: The distinct colours of its visible pixels, one a row, in the file's own units.
        counts: The pixels of each colour.
        index: Each pixel's row in `colors`, or one past the last if it is wholly transparent.
        alpha: Each pixel's opacity from 0 to 255, if the file has any.
        metadata: What the values mean.
    """

    colors: Array
    counts: Array
    index: Array
    alpha: Array | None
    metadata: Metadata

    @classmethod
    def of(cls, source: str, raster: Raster) -> Self:
        """Count the colours of the pixels that were read from `source`."""
        alpha = raster.alpha
        if alpha is not None and not alpha.any():
            raise ValueError(
                f"{source} is wholly transparent or without data, so it has no colours to cluster."
            )
        seen = None if alpha is None or alpha.all() else alpha > 0
        distinct, counts, index = _distinct(_codes(raster.pixels), seen)
        colors = distinct.view(raster.pixels.dtype).reshape(len(distinct), -1)
        return cls(
            colors[:, : len(raster.metadata.channels)],
            counts,
            raster.upright(index),
            None if alpha is None else raster.upright(alpha),
            raster.metadata,
        )

    @property
    def channels(self) -> list[str]:
        """The names of the columns of `colors`."""
        return list(self.metadata.channels)

    def _spread(self, values: Array, blank: int = 0) -> Array:
        """Give each pixel its colour's entry in `values`."""
        padding = np.full((1, *values.shape[1:]), blank, values.dtype)
        return np.concatenate([values, padding])[self.index]

    def _screen_colors(self, palette: Array) -> Array:
        """Return colours as 8-bit grey or RGB. The first three bands stand for RGB."""
        palette = palette[:, :3]
        if self.colors.dtype != np.uint8:
            shown = self.colors[:, :3]
            low, high = min(float(shown.min()), 0), float(shown.max())
            if shown.dtype == np.uint16 and high > 4095:  # more than a 12-bit camera gives
                high = 65535
            palette = (palette - low) * 255 / (high - low or 1)
        if self.metadata.white_is_zero:
            palette = 255 - palette
        if palette.shape[1] == 2:
            palette = np.pad(palette, [(0, 0), (0, 1)])
        return _cast(palette, np.dtype(np.uint8))

    def hex_codes(self, palette: Array) -> list[str]:
        """Return colours as ``#rrggbb``."""
        return [f"#{np.resize(color, 3).tobytes().hex()}" for color in self._screen_colors(palette)]

    def write_recolored(self, path: Path, palette: Array, labels: Array) -> None:
        """Write each pixel in its cluster's colour."""
        notice_losses(path, self.colors.dtype, self.metadata)
        exact = keeps_own_type(path, self.colors.dtype, self.metadata)
        palette = _cast(palette, self.colors.dtype) if exact else self._screen_colors(palette)
        write_picture(path, self._spread(palette[labels]), self.metadata, self.alpha)

    def preview(self, palette: Array, labels: Array) -> bytes:
        """Return the recoloured picture as a small PNG file."""
        # Skipping pixels is quick, and twice the final size leaves enough to smooth over.
        step = max(max(self.index.shape) // (2 * _PREVIEW_SIDE), 1)
        thinned = replace(self, index=self.index[::step, ::step])
        pixels = thinned._spread(self._screen_colors(palette)[labels])
        image = pillow_image(pixels, None if self.alpha is None else self.alpha[::step, ::step])
        image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
        image.save(file := io.BytesIO(), "PNG", icc_profile=self.metadata.profile)
        return file.getvalue()

    def _write_plane(self, path: Path, values: Array, blank: int | None, quiet: bool) -> None:
        """Write each pixel's entry in `values` as grey, at the input's place on the map."""
        no_data = None if self.alpha is None else blank
        metadata = Metadata(GREY, no_data=no_data, georeference=self.metadata.georeference)
        if not quiet:
            notice_losses(path, values.dtype, metadata)
        write_picture(path, self._spread(values, blank or 0)[..., None], metadata, None)

    def write_labels(self, path: Path, labels: Array, n_clusters: int) -> None:
        """Write each pixel's cluster number. Transparent pixels get the largest value."""
        kind = np.uint8 if n_clusters <= 255 else np.uint16
        self._write_plane(path, labels.astype(kind), np.iinfo(kind).max, quiet=False)

    def write_memberships(self, path: Path, shares: Array, quiet: bool = False) -> None:
        """Write each pixel's membership of one cluster, from black for 0 to white for 1."""
        self._write_plane(path, np.rint(255 * shares).astype(np.uint8), None, quiet)


def _cast(values: Array, kind: np.dtype[np.generic]) -> Array:
    """Return the nearest values that a type holds."""
    if kind.kind == "f":
        return values.astype(kind)
    limits = np.iinfo(kind.name)
    # As a float, the largest 64-bit integer rounds up to one that the type cannot hold.
    top = np.nextafter(limits.max + 1.0, 0)
    return np.rint(values.astype(np.float64)).clip(limits.min, top).astype(kind)


def _codes(pixels: Array) -> Array:
    """Return one sortable item for each pixel: its bytes, padded to an integer if they fit one."""
    if pixels.dtype.kind == "f":
        pixels = pixels + 0  # -0.0 becomes 0.0, which has other bytes
    if (count := pixels.shape[2]) == 1:
        return pixels[..., 0]
    size = count * pixels.itemsize
    kind = next((f"u{length}" for length in (2, 4, 8) if size <= length), f"V{size}")
    codes = np.zeros((*pixels.shape[:2], 1), kind)
    codes.view(pixels.dtype)[..., :count] = pixels
    return codes[..., 0]


def _distinct(codes: Array, seen: Array | None) -> tuple[Array, Array, Array]:
    """Return the distinct codes that are seen, their counts, and each pixel's place among them."""
    visible = codes.ravel() if seen is None else codes[seen]
    # A table of every possible code beats sorting, unless it is far larger than the picture.
    if codes.dtype.kind == "u" and (top := int(codes.max())) < min(2**24, 16 * codes.size):
        table = np.zeros(top + 1, np.uint32)
        np.add.at(table, visible, np.uint32(1))
        distinct = np.flatnonzero(table).astype(codes.dtype)
        counts = table[distinct].astype(np.intp)
        table[distinct] = np.arange(len(distinct))  # it now gives each code's place
        index = table[codes]
    else:
        distinct, inverse, counts = np.unique(visible, return_inverse=True, return_counts=True)
        index = np.empty(codes.shape, np.uint32)
        index.ravel()[... if seen is None else seen.ravel()] = inverse
    if seen is not None:
        index[~seen] = len(distinct)
    return distinct, counts, index
