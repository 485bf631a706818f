"""Friedman ranks and Wilcoxon's tests. Scores are blocks by methods, lower being better."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from swarmclust.common.arrays import Array

ALPHA = 0.05
TIE = 1e-8  # the relative gap left by rounding and stopping rules when methods find one optimum
_MOST_PERMUTED = 13  # pairs; up to here SciPy's test tries every choice of signs if gaps tie
_GAP_DIGITS = 10  # gaps that agree to so many digits tie, so that rounding decides no rank


class Ranking(NamedTuple):
    """Each method's mean rank over `blocks`, and Friedman's test where it applies."""

    ranks: Array
    blocks: int
    statistic: float | None
    p_value: float | None


class PairwiseTest(NamedTuple):
    """Two methods, by position, and the blocks that the first won, tied and lost.

    Attributes:
        a12: Vargha and Delaney's effect size: the chance that the first is better, a tie counting
            as half. It sets every run against every run, but a data set only against itself.
        rank_biserial: The first's share of the signed ranks less the second's, from -1 to 1.
    """

    first: int
    second: int
    wins: int
    ties: int
    losses: int
    a12: float | None
    rank_biserial: float
    p_value: float
    p_holm: float
    better: int | None


def with_ties(scores: Array) -> Array:
    """Return `scores` with the values of a block that differ only by rounding made equal."""
    order = scores.argsort(axis=1)
    ordered = np.take_along_axis(scores, order, axis=1)
    for column in range(1, scores.shape[1]):
        tied = np.isclose(ordered[:, column], ordered[:, column - 1], rtol=TIE, atol=0)
        ordered[tied, column] = ordered[tied, column - 1]
    return np.take_along_axis(ordered, order.argsort(axis=1), axis=1)


def friedman(scores: Array) -> Ranking:
    """Rank the methods in each block. The test needs three methods and two blocks."""
    ranks = stats.rankdata(with_ties(scores), axis=1)
    statistic = p_value = None
    if ranks.shape[0] >= 2 and ranks.shape[1] >= 3:
        all_tie = (ranks == ranks[0, 0]).all()  # SciPy would divide by zero
        statistic, p_value = (
            (0.0, 1.0) if all_tie else map(float, stats.friedmanchisquare(*ranks.T))
        )
    return Ranking(ranks.mean(axis=0), len(ranks), statistic, p_value)


def critical_difference(n_methods: int, blocks: int) -> float:
    """Return the least gap in mean rank that Nemenyi's test finds significant."""
    quantile = stats.studentized_range.ppf(1 - ALPHA, n_methods, np.inf)
    return float(quantile * np.sqrt(n_methods * (n_methods + 1) / (12 * blocks)))


def holm(p_values: Array) -> Array:
    """Return p-values adjusted for being one family of tests.

    Examples:
        >>> holm(np.array([0.01, 0.04, 0.03])).round(2).tolist()
        [0.03, 0.06, 0.06]
    """
    order = p_values.argsort()
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[order.argsort()]


def _wilcoxon(signed_ranks: Array) -> float:
    """Return the two-sided p-value of the signed-rank test."""
    if len(signed_ranks) < 2:
        return 1.0
    if len(signed_ranks) > _MOST_PERMUTED:
        return float(stats.wilcoxon(signed_ranks).pvalue)
    # `wilcoxon` makes this same test, but ranks each permutation anew at 30 times the cost.
    return float(stats.permutation_test([signed_ranks], np.sum, permutation_type="samples").pvalue)


def rank_sum_test(first: Array, second: Array) -> tuple[float, float]:
    """Return the chance that a run of `first` is the better, and the two-sided p-value."""
    pooled = with_ties(np.r_[first, second][None])[0]
    if pooled.min() == pooled.max():  # SciPy would divide by zero
        return 0.5, 1.0
    worse = stats.mannwhitneyu(pooled[len(first) :], pooled[: len(first)])
    # Where runs tie, SciPy approximates, and can go below the least p of any exact test.
    least_p = 2 / math.comb(len(pooled), len(first))
    return float(worse.statistic / (len(first) * len(second))), max(float(worse.pvalue), least_p)


def can_be_significant(n_tests: int, runs: int) -> bool:
    """Whether a rank-sum test of runs that do not overlap passes Holm's correction."""
    ranks = np.arange(2.0 * runs)
    return n_tests * rank_sum_test(ranks[:runs], ranks[runs:])[1] < ALPHA


def pairwise_tests(
    scores: Array, across_sets: bool = False, relative: bool = False
) -> list[PairwiseTest]:
    """Test each pair of methods on the blocks where both have a score, leaving ties out.

    Parameters:
        scores: Blocks by methods.
        across_sets: Whether the blocks are data sets rather than runs.
        relative: Divide each gap by the size of its two scores, as each block has its own unit.
    """
    scores = with_ties(scores)
    found = []
    for first, second in itertools.combinations(range(scores.shape[1]), 2):
        pair = scores[:, [first, second]]
        pair = pair[~np.isnan(pair).any(axis=1)]
        gaps = pair[:, 1] - pair[:, 0]
        wins, ties, losses = (int(hits.sum()) for hits in (gaps > 0, gaps == 0, gaps < 0))
        a12 = None
        if len(pair):
            a12 = (wins + ties / 2) / len(pair) if across_sets else rank_sum_test(*pair.T)[0]
        pair, gaps = pair[gaps != 0], gaps[gaps != 0]
        units = np.abs(pair).sum(axis=1) if relative else np.abs(gaps).max(initial=0)
        signed = np.sign(gaps) * stats.rankdata(np.abs(gaps / units).round(_GAP_DIGITS))
        lead = float(signed.sum() / max(np.abs(signed).sum(), 1))
        p_value = _wilcoxon(signed)
        leader = first if lead > 0 else second
        found.append(
            PairwiseTest(first, second, wins, ties, losses, a12, lead, p_value, p_value, leader)
        )
    # Only the whole family gives the adjusted p-values, and so says which leaders are better.
    adjusted = holm(np.array([test.p_value for test in found]))
    return [
        test._replace(p_holm=float(p), better=test.better if p < ALPHA else None)
        for test, p in zip(found, adjusted, strict=True)
    ]
