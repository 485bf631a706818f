"""The best partition that can be put together from all the clusters that a search has seen.

With a few points a cluster, different solutions get different regions right, and crossing tends to
lose the rare good ones. Choosing k clusters that cover each point once is a set-partitioning
problem, and its linear relaxation is nearly always whole.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from swarmclust.engines.base import Engine
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.sums import COST, SIZE
from swarmclust.objectives import SSE

_MOST_POINTS = 4096  # each is a constraint, and more make the solver slower than the search
_LARGEST_MEAN_SIZE = 32  # larger clusters seldom recur exactly, so they cannot be put together
_MOST_CLUSTERS = 1500  # beyond k; this keeps the solver well under a second
_MOST_NODES = 50  # of branch and bound, which a nearly whole relaxation hardly needs


def is_worth_recombining(n_points: int, k: int) -> bool:
    """Whether clusters are small enough for solutions to share many of them."""
    return n_points <= min(_MOST_POINTS, _LARGEST_MEAN_SIZE * k)


def _distinct_clusters(engine: Engine, solutions: list[Array]) -> list[tuple[Array, float, Array]]:
    """Return the members, SSE and mean of each cluster, the first solution's first."""
    # The sum of its members' random tags identifies a cluster.
    tags = np.random.default_rng(0).integers(1, 2**40, len(engine)).astype(np.float64)
    found = {}
    for centers in solutions:
        sums, labels = engine.assign(centers)
        means, sizes = SSE.step(sums, centers)[0], sums.totals[:, SIZE]
        costs = sums.totals[:, COST] - sizes * ((means - centers) ** 2).sum(axis=1)
        for c, tag in enumerate(np.bincount(labels, tags).tolist()):
            if tag and tag not in found:
                found[tag] = np.flatnonzero(labels == c), costs[c], means[c]
        if len(found) > len(centers) + _MOST_CLUSTERS:
            break
    return list(found.values())


def recombine(engine: Engine, solutions: list[Array]) -> Array:
    """Return centres chosen among the clusters of `solutions`, which come best first."""
    members, costs, means = zip(*_distinct_clusters(engine, solutions), strict=True)
    n, k = len(engine), len(solutions[0])
    prices = np.array(costs) / (sum(costs[:k]) or 1.0) * k
    lines = np.concatenate([np.append(rows, n) for rows in members])  # line n counts the clusters
    starts = np.cumsum([0, *(len(rows) + 1 for rows in members)])
    cover = sparse.csc_array((np.ones(len(lines)), lines.astype(np.int32), starts.astype(np.int32)))
    wanted = np.append(np.ones(n), k)
    relaxed = linprog(prices, A_eq=cover, b_eq=wanted, method="highs-ipm")
    if not relaxed.success:
        return solutions[0]
    kept = np.flatnonzero((relaxed.x > 1e-6) | (np.arange(len(prices)) < k))
    whole = milp(
        prices[kept],
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(cover[:, kept], wanted, wanted),
        options={"node_limit": _MOST_NODES, "mip_rel_gap": 1e-7},
    )
    return solutions[0] if whole.x is None else np.array(means)[kept[whole.x > 0.5]]
