"""One round of regions: draw their borders, share the clusters out, and search each as a task."""

from typing import NamedTuple

import numpy as np

from swarmclust.backends.base import pass_work
from swarmclust.engines.base import Descent
from swarmclust.engines.tiled import TiledEngine
from swarmclust.kernels.arrays import Array, padded
from swarmclust.kernels.lanes import STRIP
from swarmclust.kernels.local_search import Schedule
from swarmclust.kernels.partition import empty_workspace
from swarmclust.kernels.regions.drawing import Grouping, draw_regions, price_merges
from swarmclust.kernels.regions.searching import Regions, Room, search_regions
from swarmclust.kernels.tiles import empty_points

SWEEP_CENTERS = 384  # a full pass over regions takes as long as a plain one with this many centres
SKIPPING = 3  # a round's first pass takes about as long as this many later ones, which skip more
_USUAL_PASSES = 4  # of a descent
_MOST_GROWTH = 2  # times the mean: the most that one cluster grows, or an outlier would get all
# A point first meets this many centres near its own, and as many more for each column.
_FEWEST_NEIGHBORS = 8
_NEIGHBORS_A_COLUMN = 4
_MOST_NEIGHBORS = 40  # past this, more of them slow a pass more than they add to its gain
_MERGING_PASSES = 2  # a round merges in one go, as soon as new centres have gathered their points


class Round(NamedTuple):
    """What a round is asked for.

    Attributes:
        k: The clusters to end with. Regions are seeded afresh if that more than doubles them.
        region_size: The most clusters in a region.
        descent: The local search of each region.
    """

    k: int
    region_size: int
    descent: Descent


class Outcome(NamedTuple):
    """Clusters, and the passes that a point got on average while they were made."""

    grouping: Grouping
    passes: float


def full_passes(passes: float) -> float:
    """Return the time of a round of `passes`, in passes that copy and measure every point."""
    return 1 + passes / SKIPPING


def _apportion(grouping: Grouping, k: int, rng: np.random.Generator) -> Array:
    """Return how many of `k` clusters each becomes, which is at most one for each of its points.

    They go by cost, since the clusters of an optimum tend to cost the same (Gersho 1979).
    """
    n_clusters = len(grouping.costs)
    if k <= n_clusters:
        return np.ones(n_clusters, np.int64)
    ranks = np.arange(_MOST_GROWTH * k // n_clusters)
    claims = grouping.costs[:, None] / (ranks + 1 - rng.random((n_clusters, 1)))
    claims[ranks + 1 >= grouping.counts[:, None]] = 0.0
    n_granted = min(k - n_clusters, int(np.count_nonzero(claims)))
    granted = np.argpartition(-claims.ravel(), n_granted - 1)[:n_granted]
    return 1 + np.bincount(granted // len(ranks), minlength=n_clusters)


def _cheapest_merges(
    engine: TiledEngine, grouping: Grouping, clusters: Array, starts: Array, count: int
) -> Array:
    """Return up to `count` places in `clusters`, whose merges within their regions cost least."""
    prices = np.full(len(clusters), np.inf)

    def price(first: int, last: int) -> None:
        code = engine.objective.code
        price_merges(code, grouping, clusters, starts[first : last + 1], prices)

    size = len(clusters) // (len(starts) - 1)
    engine.workers.for_spans(
        price, len(starts) - 1, STRIP * pass_work(size, engine.rows.shape[1], size)
    )
    count = min(count, int(np.count_nonzero(prices < np.inf)))
    return np.argpartition(prices, count - 1)[:count]


def _draw(
    engine: TiledEngine, grouping: Grouping, wanted: Round, rng: np.random.Generator
) -> Regions:
    """Draw the borders, and decide how many clusters each region is to end with."""
    n_clusters, loads = len(grouping.costs), _apportion(grouping, wanted.k, rng)
    clusters, starts = np.arange(n_clusters), np.empty(n_clusters + 1, np.int64)
    poles = np.empty((4, grouping.means.shape[1]))
    random = rng.integers(2**63, size=1, dtype=np.uint64)
    count = draw_regions(grouping.means, loads, wanted.region_size, clusters, starts, poles, random)
    starts, loads = starts[: count + 1], loads[clusters]
    if wanted.k < n_clusters:
        loads[_cheapest_merges(engine, grouping, clusters, starts, n_clusters - wanted.k)] = 0
    ends = np.zeros((2, n_clusters + 1), np.int64)
    np.cumsum([loads, grouping.counts[clusters]], axis=1, out=ends[:, 1:])
    seeds = rng.integers(2**63, size=int(count), dtype=np.uint64)
    passes = np.full(count, wanted.descent.passes)
    return Regions(clusters, starts, ends[0, starts], ends[1, starts], seeds, passes)


def _room(engine: TiledEngine, n_points: int, n_slots: int, schedule: Schedule) -> Room:
    d = engine.rows.shape[1]
    points = empty_points(n_points, d, engine.rows.dtype)
    space = empty_workspace(points, n_slots, moves=schedule.moves > 0)
    space.scratch.sphere[:] = engine.sphere
    centers, poles = np.empty((n_slots, d)), np.empty((4, padded(d, STRIP)))
    starts = np.empty(n_slots + 1, np.int64)
    return Room(np.empty(n_points, np.uint32), points, space, centers, poles, starts)


def run_round(
    engine: TiledEngine, old: Grouping, wanted: Round, rng: np.random.Generator
) -> Outcome:
    """Return the clusters after one round.

    There may be fewer than were wanted, or more if a region cannot merge enough. A round of merges
    that is told to hurry returns `old`.
    """
    regions, d = _draw(engine, old, wanted, rng), engine.rows.shape[1]
    n_points, n_regions = np.diff(regions.point_starts), len(regions.seeds)
    size = int(max(np.diff(regions.starts).max(), np.diff(regions.new_starts).max()))
    n_neighbors = min(_FEWEST_NEIGHBORS + _NEIGHBORS_A_COLUMN * d, _MOST_NEIGHBORS)
    if wanted.k > 2 * len(old.costs):
        n_neighbors = 0  # which seeds the regions afresh
    # Other rounds follow, so even one without moves may skip as much as a descent with them.
    schedule = engine.schedule(max(wanted.k // n_regions, 1), wanted.descent._replace(moves=1))
    schedule = schedule._replace(
        moves=wanted.descent.moves,
        start_passes=_MERGING_PASSES,
        resumes=n_neighbors > 0 and engine.objective.is_additive,
    )
    n_slots = size + schedule.growth if schedule.moves else size
    k = regions.new_starts[-1]
    sizes, costs = np.zeros((2, k))
    counts, starts = np.zeros((2, k), np.int64)
    means, members = np.zeros((k, old.means.shape[1])), np.empty_like(old.members)
    new = Grouping(means, sizes, costs, counts, starts, members)

    def search(first: int, last: int) -> None:
        each, ends = slice(first, last), slice(first, last + 1)
        some = Regions(
            regions.clusters,
            regions.starts[ends],
            regions.new_starts[ends],
            regions.point_starts[ends],
            regions.seeds[each],
            regions.passes[each],
        )
        room = _room(engine, int(n_points[first:last].max()), n_slots, schedule)
        code, points, stop = engine.objective.code, engine.layout.points, engine.workers.stop
        search_regions(code, points, old, some, schedule, n_neighbors, room, new, stop)

    passes = full_passes(min(wanted.descent.passes, _USUAL_PASSES * (1 + schedule.moves)))
    work = passes * pass_work(len(old.members) / n_regions, d, SWEEP_CENTERS)
    engine.workers.for_spans(search, n_regions, work)
    made = float(np.average(wanted.descent.passes - regions.passes, weights=n_points))
    if counts.sum() < len(members):
        return Outcome(old, made)
    if counts.all():
        return Outcome(new, made)
    used = np.flatnonzero(counts)
    new = Grouping(means[used], sizes[used], costs[used], counts[used], starts[used], members)
    return Outcome(new, made)
