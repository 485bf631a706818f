"""Drawing the rows to learn from, such that whole weights give what repeated rows would."""

import numpy as np

from swarmclust.common.arrays import Array

_SAMPLED_VALUES = 2**19
_FEWEST_SAMPLED = 5000  # rows; a deviation is then known to 1%


def draws(total: float, size: int, is_whole: bool = True) -> Array:
    """Return up to `size` rising places along rows that are laid end to end, each as its weight.

    Whole weights get the places that so many single rows would. Other weights have no natural
    unit, and get evenly spaced places.
    """
    if not is_whole or total >= 2**53:
        return (np.arange(size) + 0.5) * (total / size)
    if total <= size:
        return np.arange(int(total))
    return np.sort(np.random.default_rng(0).choice(int(total), size, replace=False))


def rows_at(places: Array, weights: Array) -> Array:
    """Return the position of the row that covers each of the `draws`."""
    return np.searchsorted(np.cumsum(weights), places, side="right").clip(max=len(weights) - 1)


def are_whole(values: Array) -> bool:
    """Whether all are whole numbers, as weights that are counts are."""
    return bool((values == np.rint(values)).all())


def sample_size(rows: Array) -> int:
    """Return how many rows are enough to learn each column's shape from."""
    return max(_SAMPLED_VALUES // max(rows.shape[1], 1), _FEWEST_SAMPLED)


def sample_of(rows: Array, weights: Array | None = None) -> Array:
    """Return all the rows, as often as their weights say, or `sample_size` of those."""
    if weights is not None:
        return rows[rows_at(draws(weights.sum(), sample_size(rows), are_whole(weights)), weights)]
    size = sample_size(rows)
    return rows if len(rows) <= size else rows[draws(len(rows), size)]
