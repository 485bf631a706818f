"""Wild cells and long tails, which would otherwise decide a column's scale and get clusters."""

import numpy as np

from swarmclust.common.arrays import Array

# Wild cells lie beyond an empty stretch this many times the range of the others. A slipped decimal
# point in an age is about 4; the largest of 100 log-normal values reaches it once in 100 draws.
_WILD_GAP = 3
# More than this are a group. A code such as 9999 may repeat, so values count as well as cells.
_WILD_CELLS = 0.05
_WILD_VALUES = 0.01
_FEW_WILD_VALUES = 3
_LONG_TAIL = 1.0  # skewness; the customary bound of "highly skewed"
# The logarithm bends at this share of the median distance from the short end. Real tables score
# alike from 0.3 to 1, and worse with a sharper bend, which turns zero or not into two clusters.
_BEND = 0.5
# Standard scores are kept up to the knee, and then bend towards 3. Unlike a clip at 3, this keeps
# their order, can be undone, and piles no rows on one value.
KNEE = 2.5
PAST_KNEE = 0.5
_GROUP_GAP = 0.25  # deviations; a normal column of 500 rows has gaps of 0.1 within its outer 1%


def suspect_columns(rows: Array) -> Array:
    """Return which columns may have wild cells or a long tail, which spares sorting the others."""
    scores = rows - np.nanmean(rows, axis=0)
    scores /= np.sqrt(np.nanmean(scores * scores, axis=0)).clip(np.finfo(float).tiny)
    skewed = np.abs(np.nanmean(scores * scores * scores, axis=0)) > _LONG_TAIL
    return skewed | (np.abs(scores) > _WILD_GAP).any(axis=0)


def _wild_at_top(ordered: Array) -> int:
    """Return how many of the greatest of some sorted values are wild."""
    most = int(_WILD_CELLS * len(ordered))
    top = ordered[len(ordered) - most - 1 :]
    steps = np.diff(top)
    ranges = top[:-1] - ordered[most]
    values_above = np.cumsum(steps[::-1] > 0)[::-1]
    few = values_above <= max(_FEW_WILD_VALUES, _WILD_VALUES * len(ordered))
    starts = np.flatnonzero(few & (ranges > 0) & (steps > _WILD_GAP * ranges))
    return most - int(starts[0]) if len(starts) else 0


def without_wild(ordered: Array) -> Array:
    """Return a column's sorted values less the wild ones at either end."""
    return ordered[_wild_at_top(-ordered[::-1]) : len(ordered) - _wild_at_top(ordered)]


def wild_beyond(low: Array, high: Array) -> tuple[Array, Array]:
    """Return the bounds past which a cell is wild, given the range of the others."""
    margin = _WILD_GAP / 2 * (high - low)  # half way across the least empty stretch
    return low - margin, high + margin


def _squares_within(values: Array, groups: Array) -> float:
    means = np.bincount(groups, values) / np.bincount(groups)
    return float(np.square(values - means[groups]).sum())


def long_tail(ordered: Array) -> tuple[float, float]:
    """Return the `end` and `unit` with which `straighten` should take a column, or a unit of 0.

    The end is the short end, and the unit is the distance from it to the bend, signed as the tail.
    """
    centred = (ordered - ordered.mean()) / (np.ptp(ordered) or 1)
    squares = centred * centred
    third = (squares * centred).mean()
    has_two_values = np.count_nonzero(np.diff(ordered)) < 2
    if has_two_values or abs(third) <= _LONG_TAIL * squares.mean() ** 1.5:
        return 0.0, 0.0
    end, sign = (ordered[0], 1) if third > 0 else (ordered[-1], -1)
    distances = np.abs(ordered - end)
    median = np.median(distances[distances > 0])
    distances /= median
    # Small groups far from a large one skew a column too, and a logarithm would push them together.
    # So it must also make the spreads within groups more alike, by Box and Cox's likelihood.
    gaps = np.abs(np.diff(distances)) > max(_GROUP_GAP * distances.std(), _WILD_GAP)
    groups = np.append(0, np.cumsum(gaps))
    logs = np.log1p(distances)
    squares_of_logs = _squares_within(logs, groups) * np.exp(2 * logs.mean())
    if squares_of_logs < _squares_within(distances, groups):
        return end, sign * median * _BEND
    return 0.0, 0.0


def knee(ordered: Array) -> float:
    """Return the standard score up to which a column without a long tail is kept as it is.

    That is as far as its outlying groups, if it has any, or `limit` would draw them together.
    """
    ordered = (ordered - ordered[0]) / (np.ptp(ordered) or 1)
    fewest = max(int(_WILD_VALUES * len(ordered)), _FEW_WILD_VALUES + 1)
    inner = ordered[fewest - 1 : len(ordered) - fewest + 1]
    steps = np.diff(ordered)
    deviation = ordered.std()
    resolution = steps[steps > 0].min(initial=np.inf)
    if np.diff(inner).max(initial=0) <= max(_GROUP_GAP * deviation, _WILD_GAP * resolution):
        return KNEE
    return max(KNEE, np.abs(inner[[0, -1]] - ordered.mean()).max() / deviation)


def straighten(values: Array, end: Array, unit: Array) -> Array:
    """Return log(1 + distance from the end), in the values' order. Past the end it is linear."""
    distances = (values - end) / unit
    return np.sign(unit) * (np.log1p(distances.clip(0)) + distances.clip(None, 0))


def unstraighten(logs: Array, end: Array, unit: Array) -> Array:
    """Undo `straighten`."""
    logs = logs * np.sign(unit)
    return end + unit * (np.expm1(logs.clip(0)) + logs.clip(None, 0))


def limit(scores: Array, knees: Array) -> None:
    """Draw in the standard scores that are past their column's knee, in place."""
    rows, columns = np.nonzero(np.abs(scores) > knees)
    far = scores[rows, columns]
    drawn = PAST_KNEE - PAST_KNEE**2 / (np.abs(far) - knees[columns] + PAST_KNEE)
    scores[rows, columns] = np.sign(far) * (knees[columns] + drawn)


def unlimit(scores: Array, knees: Array) -> Array:
    """Undo `limit`."""
    drawn = (np.abs(scores) - knees).clip(0, PAST_KNEE * (1 - np.finfo(float).eps))
    return scores + np.sign(scores) * drawn * drawn / (PAST_KNEE - drawn)
