"""Drawing positions by weight."""

import numpy as np

from swarmclust.common.arrays import Array


def draw_evenly(weights: Array, count: int, rng: np.random.Generator | None = None) -> Array:
    """Return a position from each of `count` equal stretches of `weights`, in rising order.

    That has less variance than free draws. Without `rng`, it is the middle of each stretch.
    """
    ends = weights.cumsum()
    offsets = 0.5 if rng is None else rng.random(count)
    return ends.searchsorted((np.arange(count) + offsets) / count * ends[-1])
