"""Noticing that fuzzy centres have merged, and choosing an exponent at which they do not.

Above a data-dependent m the overall mean attracts every centre (Yu, Cheng and Huang 2004), and some
centres can merge well below it. So m is found by trial, on a sample.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from swarmclust.backends.base import Backend
from swarmclust.engines.base import Descent
from swarmclust.engines.tiled import TiledEngine
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.sums import MASS
from swarmclust.objectives import SSE, FuzzyObjective
from swarmclust.search.local_search import Assignment
from swarmclust.search.summary import summarise

LADDER = (2.0, 1.75, 1.5, 1.4, 1.3, 1.2, 1.15, 1.1, 1.07, 1.05, 1.03, 1.02, 1.01, 1.005)

_APART = 0.25  # of the variance within clusters: centres half a radius apart have not merged
_MERGED = 0.3  # of the gap between their rows' means; centres that stay apart keep most of it
_CRISP_TRIAL = Descent(passes=400, tolerance=1e-3, moves=2)
_FUZZY_TRIAL = Descent(passes=400, tolerance=1e-6)  # centres slide together slowly


def sample_size(k: int) -> int:
    """Return the rows that a trial needs."""
    return max(2048, 32 * k)


def _has_close_pair(centers: Array, limits: Array | float) -> bool:
    """Whether two different centres are within `limits`. For a few, `pdist` is much slower."""
    return bool(np.count_nonzero(cdist(centers, centers) <= limits) > len(centers))


def are_plainly_apart(result: Assignment) -> bool:
    """Whether all gaps are near a cluster's radius, so that none need a closer look."""
    variance = result.cost / result.sums.totals[:, MASS].sum()
    return not _has_close_pair(result.centers, np.sqrt(_APART * variance))


def have_merged(sample: Backend, centers: Array) -> bool:
    """Whether two centres are much closer together than the means of the rows nearest to each.

    That holds in any units and dimension, and for close clusters beside wide ones.
    """
    means, _ = SSE.step(sample.sums(SSE, centers), centers)
    return _has_close_pair(centers, _MERGED * cdist(means, means))


def promising_fuzziness(sample: Backend, k: int, rng: np.random.Generator) -> Iterator[float]:
    """Yield each m of the ladder that keeps `k` centres apart in a trial, and the lowest anyway."""
    seeds = rng.integers(2**63, size=2).tolist()
    summary = summarise(sample, SSE, k, sample.n_rows, seeds[0])
    if len(summary) <= k or k == 1:
        yield from LADDER
        return
    engine = TiledEngine.build(summary, SSE, k, sample.workers, seeds[0])
    crisp = engine.restart(k, _CRISP_TRIAL._replace(seed=seeds[1])).centers
    for m in LADDER[:-1]:
        centers = engine.with_objective(FuzzyObjective(m)).descend(crisp, _FUZZY_TRIAL).centers
        if not have_merged(sample, engine.to_data(centers)):
            yield m
    yield LADDER[-1]
