"""How strongly flags and categories go with the other columns of a table."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, xlogy
from scipy.stats import false_discovery_control

from swarmclust.common.arrays import Array

_BINS = 4  # of a measurement, by rank
_SMALL_EFFECT = 0.01  # the square of Cramér's V; Cohen's bound
_FALSE_DISCOVERIES = 0.01  # the share of the relations found that may be chance
_BLOCK_COLUMNS = 256
_CAPPED_COPIES = 0.9  # the quantile of the rows' numbers of copies past which more do not count
_MANY_VALUES = 50  # rows that agree in a measurement with more are copies, and no new evidence


def levels_of(block: Array) -> Array:
    """Return an encoded column as a row of 0 and 1 for each level. A gap is at no level.

    A single column of numbers is cut into bins by its mid-ranks, which parts any two values.
    """
    if block.shape[1] > 1:
        return block.T == 1
    values = block[:, 0]
    ordered = np.sort(values[~np.isnan(values)])
    distinct, starts, counts = np.unique(ordered, return_index=True, return_counts=True)
    bins = (2 * starts + counts) * _BINS // max(2 * len(ordered), 1)
    edges = distinct[np.unique(bins, return_index=True)[1]] if len(ordered) else np.zeros(1)
    is_above = values >= edges[:, None]
    is_above[:-1] &= ~is_above[1:]
    return is_above


def independent_share(measured: Sequence[Array], others: Sequence[Array]) -> float:
    """Return the share of the rows that count as evidence, which is less where rows are copies.

    It is Kish's effective share. The commonest rows are capped, since they may agree by nature.
    """
    if not any(len(np.unique(block)) > _MANY_VALUES for block in measured):
        return 1.0
    rows = np.ascontiguousarray(np.hstack([*measured, *others]))
    copies = np.unique(rows.view(f"V{rows[0].nbytes}"), return_counts=True)[1]
    copies = copies.clip(max=np.quantile(copies, _CAPPED_COPIES, method="higher"))
    return float(copies.sum() ** 2 / np.square(copies).sum() / len(rows))


def _tests(first: Sequence[Array], second: Sequence[Array], share: float) -> tuple[Array, Array]:
    """Return Cramér's V squared and its p-value for each pair, on the rows that have both."""
    down, across = ([len(levels) for levels in side] for side in (first, second))
    tops, lefts = np.cumsum([0, *down[:-1]]), np.cumsum([0, *across[:-1]])

    def pair_sums(cells: Array) -> Array:
        return np.add.reduceat(np.add.reduceat(cells, tops), lefts, axis=1)

    counts = np.vstack(first, dtype=np.float32) @ np.vstack(second, dtype=np.float32).T
    counts = counts.astype(float)
    row_sums, column_sums = np.add.reduceat(counts, lefts, axis=1), np.add.reduceat(counts, tops)
    totals = pair_sums(counts).clip(1)
    expected = row_sums.repeat(across, axis=1) * column_sums.repeat(down, axis=0)
    expected /= totals.repeat(down, axis=0).repeat(across, axis=1)
    ratios = counts / np.where(expected, expected, 1)
    pearson = pair_sums(expected * np.square(ratios - 1))
    # Pearson's statistic overrates a coincidence of rare values, and the G-test small counts.
    statistic = np.minimum(pearson, 2 * pair_sums(xlogy(counts, ratios))).clip(0)
    heights = np.add.reduceat(row_sums > 0, tops, dtype=int).clip(2) - 1
    widths = np.add.reduceat(column_sums > 0, lefts, axis=1, dtype=int).clip(2) - 1
    effects = (pearson - heights * widths / share) / totals / np.minimum(heights, widths)
    return effects, chdtrc(heights * widths, share * statistic)


def relations(tested: Sequence[Array], partners: Sequence[Array], share: float = 1.0) -> Array:
    """Return Cramér's V squared of each tested column with each partner, or 0 if it is not clear.

    Parameters:
        tested: The `levels_of` some columns.
        partners: Those of the columns to test against. A column has no relation with itself.
        share: The `independent_share` of the rows.
    """
    starts = range(0, len(tested), _BLOCK_COLUMNS)
    blocks = [_tests(tested[start : start + _BLOCK_COLUMNS], partners, share) for start in starts]
    effects, p_values = map(np.vstack, zip(*blocks, strict=True))
    is_pair = np.array(list(map(id, tested)))[:, None] != np.array(list(map(id, partners)))
    is_clear = np.zeros_like(is_pair)
    if is_pair.any():
        is_clear[is_pair] = false_discovery_control(p_values[is_pair]) < _FALSE_DISCOVERIES
    return np.where(is_clear & (effects > _SMALL_EFFECT), effects, 0.0)
