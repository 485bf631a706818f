"""Noticing that new data are not like those of the fit."""

from collections.abc import Sequence

import numpy as np

from swarmclust.common.arrays import Array

_USUAL = (0.01, 0.99)  # quantiles, so that a wild cell does not widen the range
_SHRUNK = 10  # a positive value this many times below the least suggests a larger unit
_FAR_SHARE = 0.1  # well above the 2% that lay outside the range at the fit


def usual_ranges(rows: Array) -> Array:
    """Return each column's usual least value, usual greatest value and mean absolute value."""
    counts = (~np.isnan(rows)).sum(axis=0)
    ordered = np.nan_to_num(np.sort(rows, axis=0))  # gaps sort last
    shares = np.array([0, *_USUAL, 1])[:, None]
    places = np.rint(shares * (counts - 1).clip(0)).astype(np.intp)
    least, low, high, most = np.take_along_axis(ordered, places, axis=0)
    low, high = np.where(low < high, [low, high], [least, most])
    return np.column_stack([low, high, (np.abs(ordered) / counts.clip(1)).sum(axis=0)])


def far_note(name: str, values: Array, usual: Sequence[float]) -> str | None:
    """Return a warning if many of a column's values are far outside its `usual_ranges`."""
    low, high, _ = usual
    far = (values > 2 * high - low) | (values < 2 * low - high)  # by the width of the range
    if low > 0:
        far |= (values > 0) & (values < low / _SHRUNK)
    share = far.sum() / max((~np.isnan(values)).sum(), 1)
    if share <= _FAR_SHARE:
        return None
    return (
        f"Column {name!r} is far outside its fitted range of {low:.6g} to {high:.6g} in "
        f"{share:.0%} of the rows, whose clusters are doubtful. Check its unit, or fit again."
    )
