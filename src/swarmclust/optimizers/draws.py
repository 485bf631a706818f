"""Random choices that several families share."""

import numpy as np

from swarmclust.optimizers.problem import Array


def positive(cost: Array) -> Array:
    """Return costs that can be divided by: unchanged if all are finite and above zero.

    The papers assume that. Other costs are shifted and capped, in the same order.
    """
    if cost.min() > 0 and cost.max() < np.inf:
        return cost
    finite = cost[np.isfinite(cost)]
    low, high = (finite.min(), finite.max()) if len(finite) else (1.0, 1.0)
    span = high - low or abs(low) or 1.0
    capped = np.clip(cost, low, high + span)
    return capped if low > 0 else capped - low + span / len(cost)


def brightness(cost: Array) -> Array:
    """Return the lowest cost over each cost, which is in proportion to 1 / cost."""
    cost = positive(cost)
    return cost.min() / cost


def indices(rng: np.random.Generator, n: int, size: int | tuple[int, ...]) -> Array:
    """Draw from ``range(n)``. For a few dozen draws this is four times as quick as `integers`."""
    return (rng.random(size) * n).astype(np.intp)


def roulette(rng: np.random.Generator, weights: Array, size: int) -> Array:
    """Draw `size` indices with replacement, in proportion to `weights`."""
    marks = weights.cumsum()
    return marks[:-1].searchsorted(rng.random(size) * marks[-1], side="right")


def distinct(rng: np.random.Generator, n: int, count: int, size: int) -> Array:
    """Return `count` rows of `size` draws from ``range(n)``, with no repeat in a column."""
    picks = np.array([indices(rng, n - row, size) for row in range(count)])
    # Each row drew from one value fewer than the row before, and now skips that row's value.
    for row in range(count - 2, -1, -1):
        picks[row + 1 :] += picks[row + 1 :] >= picks[row]
    return picks


def others(rng: np.random.Generator, members: Array, n: int, count: int) -> Array:
    """Return `count` rows that give each of `members` different partners among `n`."""
    return (members + 1 + distinct(rng, n - 1, count, len(members))) % n
