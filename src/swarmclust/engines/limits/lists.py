"""Limits on the sizes of many clusters: each point needs the prices of only a few near ones."""

import math

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.engines.limits.sizes import SizeLimits
from swarmclust.engines.limits.transport import FLOAT64_COST, MassPoints, Transport
from swarmclust.kernels.access import ABORT, HURRY
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.bytes.screening import is_worth_screening, make_screen
from swarmclust.kernels.sums import Sums
from swarmclust.kernels.transport.annealing import anneal, still_centers
from swarmclust.kernels.transport.borders import Members, add_members, empty_borders
from swarmclust.kernels.transport.frontier import empty_frontier
from swarmclust.kernels.transport.lists import (
    Centers,
    Lists,
    count_own_pull,
    first_lists,
    lay_out_centers,
    measure_lists,
    relist,
)
from swarmclust.kernels.transport.near_pairs import TIE, Graph, fit_sizes

_WIDTH = 8  # clusters on a list, which nearly always hold the one that a point ends in
# A search lists some of the points afresh in each pass, for about as long as the rest of the pass
# takes. Each has its turn within this many passes.
FEWEST_TURNS = 4
_MOST_TURNS = 16
_ROUNDS_A_WIDTH = 16  # lists that have not held the optimum after so many renewals are widened
_SCREENED = 64  # rows: enough for a screen, and too few for its projection, which lists do not use
_ENTRY_COLUMNS = 24  # an entry costs as much as this many columns more
_BYTE_COST = 0.3  # a multiply-add in bytes, beside one in a pass without limits

# Annealing begins with pushes of this share of a cluster's radius, times a power of its rows, since
# the mean of a few rows is already shaken by each that comes or goes.
_NOISE = 0.125
_NOISE_POWER = 0.2
_NOISIEST_SIZE = 400  # rows: pushes of more than the 0.4 radii that this gives undo a good start
_RELISTING_DIVISOR = 4  # annealing renews its lists sqrt(sweeps / this) times


def measuring_work(d: int) -> float:
    """Estimate measuring a point against its list, in multiply-adds."""
    return FLOAT64_COST * _WIDTH * (2 * d + _ENTRY_COLUMNS)


def listing_work(n: int, d: int, k: int) -> float:
    """Estimate listing one of `n` points afresh."""
    if is_worth_screening(n, d, k):
        return measuring_work(d) + k * (_BYTE_COST * d + _ENTRY_COLUMNS)
    return measuring_work(d) + k * FLOAT64_COST * (d + 1)


def measure_all_lists(lists: Lists, centers: Centers, workers: Workers) -> None:
    """Measure every point against the clusters on its list."""
    workers.for_spans(
        lambda start, stop: measure_lists(centers.means, lists, start, stop),
        len(lists.places),
        measuring_work(lists.rows.shape[1]),
    )


def relist_all(
    points: Array, lists: Lists, centers: Centers, prices: Array, workers: Workers
) -> None:
    """Give the unused entries of `points`, which have been measured, to the cheapest clusters."""
    k, d = len(centers.means), lists.rows.shape[1]
    screen = make_screen(centers.means[:, :d], min(len(points), _SCREENED))
    workers.for_spans(
        lambda start, stop: relist(
            points[start:stop], centers, screen, prices, lists, workers.stop
        ),
        len(points),
        listing_work(len(points), d, k),
    )


def _split(points: MassPoints, most: int) -> MassPoints:
    """Return the same points, with each that is heavier than `most` as several in a row."""
    if points.masses.max() <= most:
        return points
    counts = -(-points.masses // most)
    masses = np.full(counts.sum(), most)
    masses[counts.cumsum() - 1] = points.masses - (counts - 1) * most
    return MassPoints(points.rows, points.places.repeat(counts), masses)


class ListTransport(Transport):
    """For many clusters. A list always keeps the clusters that its point is in.

    Once the limits have been met, the lists therefore always allow a way to meet them.
    """

    stride = 1.0  # a centre that overshoots would hide its points' own pull

    def __init__(self, points: MassPoints, limits: SizeLimits, k: int, workers: Workers) -> None:
        # A point that fills many clusters would not find room for them on one list.
        super().__init__(_split(points, -(-int(points.masses.sum()) // k)), limits, k, workers)
        rows, places, _ = self._points
        self._all = np.arange(len(places))
        self._solved_at: Array | None = None  # the centres for which the floors are true
        self._measuring = measuring_work(rows.shape[1])
        self._listing = listing_work(len(places), rows.shape[1], k)
        self._keep(first_lists(rows, places, min(_WIDTH, k), k))

    def _keep(self, lists: Lists) -> None:
        (n, width), k = lists.clusters.shape, self._k
        links, latest = np.empty(n * width, np.int32), np.empty(k, np.int32)
        lines = lists.clusters.ravel(), lists.costs.ravel(), lists.masses.ravel()
        members, borders = Members(*lines, links, latest, width), empty_borders(n * width, k)
        frontier, is_stuck = empty_frontier(2 * k + 1), np.zeros(k + 1, bool)
        self._lists, self._graph = lists, Graph(members, borders, frontier, self._nodes, is_stuck)

    def _measure(self) -> None:
        measure_all_lists(self._lists, self._centers, self._workers)

    def _relist(self, points: Array, prices: Array) -> None:
        relist_all(points, self._lists, self._centers, prices, self._workers)

    def _renew(self, turn: int) -> None:
        """Measure the lists, and renew those whose turn it is, or at first all."""
        n_turns = int(np.clip(self._listing / self._measuring, FEWEST_TURNS, _MOST_TURNS))
        points = np.arange(turn % n_turns, len(self._all), n_turns) if turn else self._all
        self._measure()
        self._relist(points, self._nodes.prices)

    def _widen(self) -> None:
        """Double the width of the lists. One of all the clusters is sure to hold the optimum."""
        old, width = self._lists, self._graph.members.width
        lists = first_lists(old.rows, old.places, min(2 * width, self._k), self._k)
        # The new entries are the first clusters not yet listed. One more column takes all the rest.
        is_listed = np.zeros((len(self._all), lists.clusters.shape[1] + 1), bool)
        np.put_along_axis(is_listed, old.clusters.clip(max=lists.clusters.shape[1]), True, axis=1)
        unlisted = is_listed[:, :-1].argsort(axis=1, kind="stable")
        lists.clusters[:] = np.hstack([old.clusters, unlisted])[:, : lists.clusters.shape[1]]
        lists.masses[:, :width] = old.masses
        self._keep(lists)
        self._measure()
        self._relist(self._all, self._nodes.prices)

    def _lead_to_room(self) -> None:
        """Give the dearer half of each stuck point's list to clusters that have room."""
        nodes, lists, k = self._nodes, self._lists, self._k
        is_used = lists.masses > 0
        stuck = np.flatnonzero((is_used & self._graph.is_stuck[lists.clusters]).any(axis=1))
        if is_used[stuck].all():
            self._widen()
            return
        priced = np.where(is_used[stuck], -np.inf, self._priced(stuck))
        ranks = priced.argsort(axis=1, kind="stable").argsort(axis=1)
        # Relisting keeps entries that have mass, so the cheaper half gets some until the next fit.
        lists.masses[stuck] |= ranks < priced.shape[1] // 2
        sizes, prices = nodes.quota[:k] + nodes.excess[:k], nodes.prices.copy()
        prices[:k][sizes >= (nodes.high if sizes.max() > nodes.high else nodes.low)] = np.inf
        self._relist(stuck, prices)
        lists.floors[stuck] = -np.inf

    def _fit_sizes(self) -> None:
        stop = self._workers.stop
        while not fit_sizes(self._points.masses, self._graph, self._lists.floors, stop):
            if stop[ABORT]:
                return
            self._lead_to_room()

    def _priced(self, points: Array | slice) -> Array:
        lists = self._lists
        return np.asarray(lists.costs[points] + self._nodes.prices[lists.clusters[points]])

    def _paid(self, points: Array | slice = slice(None)) -> Array:
        """Return the least cost plus price on each list of `points`."""
        return np.asarray(self._priced(points).min(axis=1))

    def _lower_floors(self, before: Array, prices: Array) -> None:
        """Keep the floors true, now that the centres and prices are no longer those of `before`.

        The worst case is a centre of the lowest price that comes straight at the point.
        """
        floors, lowest = self._lists.floors, prices.min()
        moves = self._centers.means - before
        reach = np.sqrt(np.maximum(floors - lowest, 0)) - math.sqrt(np.vecdot(moves, moves).max())
        cut = (self._nodes.prices[: self._k] - prices).min()
        floors[:] = np.where(reach > 0, reach**2, 0) + lowest + cut

    def solve(self, centers: Array, prices: Array | None = None) -> Array:
        """Solve on the lists, and renew those on which a cheaper cluster may be missing."""
        before, earlier = self._solved_at, self._nodes.prices[: self._k].copy()
        self._begin(centers, prices)
        self._measure()
        if before is None:
            self._relist(self._all, self._nodes.prices)
        else:
            self._lower_floors(before, earlier)
            self._renew_doubtful()
        self._solved_at = self._centers.means
        self._fit_sizes()
        rounds = 0
        while not self._workers.stop[ABORT] and self._renew_doubtful():
            rounds += 1
            if rounds % _ROUNDS_A_WIDTH == 0:
                self._widen()
            self._fit_sizes()
        return self._nodes.prices[: self._k].copy()

    def _renew_doubtful(self) -> bool:
        """Renew the lists of points that pay more than their floor. Return whether any gained."""
        paid = self._paid()
        doubtful = np.flatnonzero(paid > self._lists.floors)
        self._relist(doubtful, self._nodes.prices)
        paid = paid[doubtful]
        return bool((self._paid(doubtful) < paid - TIE * np.abs(paid)).any())

    def improve(self, centers: Array, prices: Array | None, turn: int) -> Array:
        """Renew only the lists whose turn it is, and count each point's pull on its centre.

        Without that, a point of many columns would hardly ever leave a small cluster.
        """
        nodes, masses, n = self._nodes, self._points.masses, len(self._all)
        self._begin(centers, prices)
        self._renew(turn)
        if turn:
            lists = self._lists
            self._workers.for_spans(
                lambda start, stop: count_own_pull(masses, nodes.quota, lists, start, stop),
                n,
                measuring_work(0),
            )
        self._fit_sizes()
        self._solved_at = None
        return nodes.prices[: self._k].copy()

    def anneal(self, centers: Array, n_sweeps: int, seed: int) -> tuple[Array, Array]:
        """Return the centres and prices that annealing leads to. They keep the limits roughly."""
        self._begin(centers, np.zeros(self._k))
        shaken, nodes = still_centers(self._centers.means, seed), self._nodes
        stop, size = self._workers.stop, self._limits.n_rows / self._k
        noise = _NOISE * min(size, _NOISIEST_SIZE) ** _NOISE_POWER
        noises = noise * np.sqrt(np.linspace(1, 0, n_sweeps + 1)[1:])
        for stage in np.array_split(noises, math.ceil(math.sqrt(n_sweeps / _RELISTING_DIVISOR))):
            self._renew(0)
            anneal(self._points.masses, self._lists, shaken, nodes, stage, stop)
            centers = (shaken.centers - shaken.pushes)[:, : centers.shape[1]]
            self._centers = lay_out_centers(centers)
            if stop[HURRY]:
                break
        return centers, nodes.prices[: self._k].copy()

    def sums(self) -> Sums:
        (rows, places, _), members = self._points, self._graph.members

        def add(start: int, stop: int) -> None:
            sums = Sums(*(part[start:stop] for part in self._sums))
            means = self._centers.means[start:stop]
            add_members(rows, places, members, self._unit, means, start, sums)

        self._workers.for_spans(add, self._k, len(places) / self._k * self._measuring / 4)
        return self._sums

    def _shares(self) -> tuple[Array, Array]:
        members = self._graph.members
        used = np.flatnonzero(members.masses)
        return members.clusters[used], members.masses[used]
