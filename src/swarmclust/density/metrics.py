"""Cosine and great-circle distances, as straight lines between points on the unit sphere.

Both grow with that chord, so the neighbours are the same and the Euclidean search finds them.
"""

import numpy as np

from swarmclust.backends.base import make_block
from swarmclust.kernels.arrays import Array

METRICS = ("euclidean", "cosine", "haversine")
_DECIMALS = 12  # so that multiples of a row, or longitudes 360 degrees apart, become equal


def _on_globe(rows: Array, start: int) -> Array:
    if rows.shape[1] != 2:
        raise ValueError(
            "metric='haversine' takes two columns, latitude and longitude in degrees, and X has "
            f"{rows.shape[1]}. Pass those two alone."
        )
    if (is_outside := (np.abs(rows) > [90, 360]).any(axis=1)).any():
        latitude, longitude = rows[row := is_outside.argmax()]
        raise ValueError(
            f"Row {start + row} of X has latitude {latitude:g} and longitude {longitude:g}. With "
            "metric='haversine', give the latitude first, and both in degrees."
        )
    north, east = np.radians(rows.T)
    return np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )


def n_coordinates(n_features: int, metric: str) -> int:
    """Return the columns of the points: a place on the globe takes three."""
    return n_features + 1 if metric == "haversine" else n_features


def coordinates(X: Array, metric: str, start: int = 0) -> Array:
    """Return the float64 points for rows that are numbered from `start`."""
    rows = np.asarray(X, np.float64)
    if metric == "cosine":
        return make_block(rows, np.empty(0), start, unit=True).X.round(_DECIMALS)
    return _on_globe(rows, start).round(_DECIMALS) if metric == "haversine" else rows


def has_place(points: Array, metric: str) -> Array:
    """Return which of the points from `coordinates` count: a row of zeros has no direction."""
    return np.ones(len(points), bool) if metric != "cosine" else np.asarray(points.any(axis=1))


def to_chord(distance: float, metric: str) -> float:
    """Return the chord of one less a cosine, or of an arc in degrees."""
    if metric == "haversine":
        return float(2 * np.sin(np.radians(min(distance, 180)) / 2))
    return float(np.sqrt(2 * distance)) if metric == "cosine" else distance


def from_chords(chords: Array, metric: str) -> Array:
    """Undo `to_chord`."""
    if metric == "haversine":
        return np.degrees(2 * np.arcsin((chords / 2).clip(max=1)))
    return chords**2 / 2 if metric == "cosine" else chords
