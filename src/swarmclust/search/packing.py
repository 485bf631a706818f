"""Making whole weighted rows obey size limits.

The cheapest assignment splits a few rows, and giving each to one cluster leaves some clusters too
heavy or too light. Meeting limits with whole rows is bin packing, so this is a heuristic. It
prefers a *chain*, in which each cluster hands one row to the next until one has room, since those
rows lie on borders. Where no chain helps, it exchanges two rows, or moves one, across any distance.
"""

import heapq

import numpy as np
from scipy.spatial.distance import cdist

from swarmclust.engines.limits.sizes import SizeLimits
from swarmclust.kernels.arrays import Array

MOST_PACKED_CLUSTERS = 4096  # the rows that may move are priced in every cluster, which takes 2 GB
_MOST_PAIRS = 2**22  # of rows and centres, measured at once
# Only the rows of a cluster that are nearest to a border may move, and there are so many of them.
_FEWEST_MOVABLE = 8
_MOST_MOVABLE = 256
_MOST_REPAIRS = 64  # for each cluster; a few are usual, and more only creep towards an exact tie


def heaviest_first(weights: Array, k: int) -> Array:
    """Return labels that give each row, from the heaviest down, to the lightest cluster."""
    labels, clusters = np.empty(len(weights), np.int32), [(0.0, c) for c in range(k)]
    for i in np.argsort(-weights, kind="stable").tolist():
        size, labels[i] = clusters[0]
        heapq.heapreplace(clusters, (size + weights[i], clusters[0][1]))
    return labels


def _margins(rows: Array, labels: Array, centers: Array, prices: Array) -> Array:
    """Return how much more each row would pay in its next best cluster, for a unit of weight."""
    priced = cdist(rows, centers, "sqeuclidean") + prices
    assigned = np.arange(len(rows)), labels
    paid = priced[assigned]
    priced[assigned] = np.inf
    return np.asarray(priced.min(axis=1) - paid)


def _near_borders(rows: Array, labels: Array, centers: Array, prices: Array) -> Array:
    """Return the positions of the rows that may move."""
    k = len(centers)
    blocks = np.array_split(np.arange(len(rows)), 1 + len(rows) * k // _MOST_PAIRS)
    margins = [_margins(rows[b], labels[b], centers, prices) for b in blocks]
    order = np.lexsort((np.concatenate(margins), labels))
    ranks = np.arange(len(rows)) - labels[order].searchsorted(labels[order])
    return order[ranks < np.clip(_MOST_PAIRS // k**2, _FEWEST_MOVABLE, _MOST_MOVABLE)]


class _Packing:
    """The rows that may move, and the sizes of the clusters."""

    def __init__(
        self, priced: Array, weights: Array, labels: Array, sizes: Array, limits: SizeLimits
    ) -> None:
        self.costs, self.weights = priced * weights[:, None], weights
        self.labels, self.sizes, self.violation = labels, sizes, limits.violation
        self.high = limits.high

    def _regrets(self, rows: Array, clusters: Array | int) -> Array:
        return np.asarray(self.costs[rows, clusters] - self.costs[rows, self.labels[rows]])

    def _move(self, row: int, cluster: int) -> None:
        self.sizes[self.labels[row]] -= self.weights[row]
        self.sizes[cluster] += self.weights[row]
        self.labels[row] = cluster

    def chain(self, start: int) -> bool:
        """Make the cheapest chain found that improves `start` and worsens no other cluster.

        This is Dijkstra's search over clusters. Rows go outwards if `start` is too heavy, and
        inwards if it is too light.
        """
        k, sizes, before = len(self.sizes), self.sizes, self.violation(self.sizes)
        sign = 1 if sizes[start] > self.high else -1
        pending, is_open = np.full(k, np.inf), np.ones(k, bool)
        steps: dict[int, tuple[int, int]] = {}  # how each cluster is reached: whence, and which row
        pending[start] = 0.0
        best, last = np.inf, None  # the cost of the cheapest whole chain, and its last step
        while pending[c := int(pending.argmin())] < best:
            distance = pending[c]
            pending[c], is_open[c] = np.inf, False
            rows = np.flatnonzero(self.labels == c if sign > 0 else is_open[self.labels])
            handed = self.weights[steps[c][1]] if c != start else 0.0
            after = self.violation(sizes[c] + sign * (handed - self.weights[rows]))
            rows = rows[after < before[c] if c == start else after <= before[c]]
            others = self.labels[rows]
            if sign > 0:
                rows, others = (a.ravel() for a in np.meshgrid(rows, np.flatnonzero(is_open)))
            costs = distance + self._regrets(rows, others if sign > 0 else c).clip(0)
            ends = self.violation(sizes[others] + sign * self.weights[rows]) <= before[others]
            if ends.any() and costs[end := np.where(ends, costs, np.inf).argmin()] < best:
                best, last = costs[end], (others[end], c, rows[end])
            np.minimum.at(pending, others, costs)
            for i in np.flatnonzero(costs == pending[others]):
                steps[others[i]] = c, rows[i]
        if last is None:
            return False
        far, near, row = last
        self._move(row, far if sign > 0 else near)
        while near != start:
            far, (near, row) = near, steps[near]
            self._move(row, far if sign > 0 else near)
        return True

    def exchange(self, c: int) -> bool:
        """Trade a row of `c` for another cluster's, or for none, to lower the squared violation."""
        k, sizes = len(self.sizes), self.sizes
        inside, rest = np.flatnonzero(self.labels == c), np.flatnonzero(self.labels != c)
        # The last line gives no row, and each of the last k columns takes none from its cluster.
        others = np.append(self.labels[rest], np.arange(k))
        given = np.append(self.weights[inside], 0)[:, None]
        change = np.append(self.weights[rest], np.zeros(k)) - given
        before = self.violation(sizes[c]) ** 2 + self.violation(sizes[others]) ** 2
        after = self.violation(sizes[c] + change) ** 2 + self.violation(sizes[others] - change) ** 2
        helps = (after < before * (1 - 1e-9)) & (others != c)
        if not helps.any():
            return False
        costs = np.vstack([self._regrets(inside[:, None], others), np.zeros(len(others))])
        costs += np.append(self._regrets(rest, c), np.zeros(k))
        rates = np.divide(costs, before - after, out=np.full(costs.shape, np.inf), where=helps)
        i, j = divmod(int(rates.argmin()), len(others))
        if i < len(inside):
            self._move(inside[i], others[j])
        if j < len(rest):
            self._move(rest[j], c)
        return True


def pack(
    rows: Array, weights: Array, labels: Array, centers: Array, prices: Array, limits: SizeLimits
) -> Array | None:
    """Return labels close to `labels` that obey `limits`, or None if none were found."""
    sizes = np.bincount(labels, weights, len(centers))
    if not limits.violation(sizes).any():
        return labels
    free = _near_borders(rows, labels, centers, prices)
    priced = cdist(rows[free], centers, "sqeuclidean") + prices
    packing = _Packing(priced, weights[free], labels[free], sizes, limits)
    for _ in range(_MOST_REPAIRS * len(centers)):
        violations = limits.violation(sizes)
        worst = np.argsort(-violations, kind="stable")[: np.count_nonzero(violations)].tolist()
        if not worst:
            labels = labels.copy()
            labels[free] = packing.labels
            return labels
        if not any(packing.chain(c) or packing.exchange(c) for c in worst):
            break
    return None
