"""Respect the resolution of the data: copies of a row, and columns with few values.

Both leave empty space between the points, which would pass for valleys in the density.
"""

import math

import numpy as np

from swarmclust.common.labels import renumbered
from swarmclust.density.graph import (
    CLEAR_GAP,
    EDGES,
    MOST_FLAT_COLUMNS,
    SMALLEST_CLUSTER,
    NeighborGraph,
    linked_groups,
    median,
    spread_sample,
)
from swarmclust.density.points import collect
from swarmclust.kernels.arrays import Array

_COPY_RATIO = 30.0  # points are near-copies if all else is this many times farther than they are
_COPIED_SHARE = 0.1  # chance gives 3% of the points of a line such a close neighbour
_WIDEST = 0.9  # the quantile that stands for the widest of some distances, outliers aside
_COARSE = 1.1  # neighbourhood radii; on an even lattice, a step is one or less
_WIDEST_RADIUS = 2.7  # times the nearest distance; the 5th neighbour on a random surface is at 2.6
_FEWEST_FLAGS = 8  # fewer have so few patterns that each may well be a cluster
_FIRST_ROWS = 9  # that are tested for yes/no values before all are, as most tables fail at once
_SIGNIFICANT = 6.0  # deviations of a chi-square, whose tail is long where answers are rare
_FINEST_SHARE = 1e-140  # of the data's span; its square stays within the range of float64
_FINEST_STEP = 1e-150  # the same for a distance in the data's own units


def _groups_within(graph: NeighborGraph, radius: float) -> tuple[Array, Array, Array]:
    """Link neighbours within `radius`. Return each point's group, and each group's first and width.

    The width is the distance from the group's first point to its farthest.
    """
    points, ranks = np.nonzero(graph.squares[:, : EDGES + 1] <= radius**2 / graph.tree.unit)
    groups = linked_groups(points, graph.indices[points, ranks], len(graph))
    firsts = np.unique(groups, return_index=True)[1]
    widths = np.zeros(len(firsts))
    distances = graph.tree.distances(graph.tree.rows, firsts[groups], graph.workers)
    np.maximum.at(widths, groups, distances)
    return groups, firsts, widths


def _width_of_copies(graph: NeighborGraph) -> float:
    """Return how far apart copies lie, if many points' distances to neighbours jump suddenly."""
    squares = graph.squares[spread_sample(len(graph)), 1:SMALLEST_CLUSTER]
    before_jump = np.where(squares[:, 1:] > _COPY_RATIO**2 * squares[:, :-1], squares[:, :-1], 0)
    widths = np.sqrt(before_jump.max(axis=1) * graph.tree.unit)
    widths = widths[widths > 0]
    if len(widths) < _COPIED_SHARE * len(squares) + math.sqrt(len(squares)):  # and sampling error
        return 0.0
    return float(np.quantile(widths, _WIDEST))


def _merge_near_copies(graph: NeighborGraph) -> tuple[NeighborGraph, Array]:
    """Return a graph with one point for each group of near-copies, and each old point's new one.

    The groups that clearly stand apart show how much copies differ. Any group of about that width
    is then taken for copies, even if it lies close to another.
    """
    if graph.n_neighbors < 2:
        return graph, np.arange(len(graph))
    radius = 2 * _width_of_copies(graph)
    if not radius:
        return graph, np.arange(len(graph))
    groups, firsts, widths = _groups_within(graph, radius)
    is_chain = widths[groups] > 2 * radius  # a dense region, whose points stay apart
    is_large = np.bincount(groups)[groups] >= SMALLEST_CLUSTER
    if is_large.mean() >= _COPIED_SHARE:  # fewer are the copies of two rows that happen to be close
        is_chain |= is_large
    groups = renumbered(np.where(is_chain, np.arange(len(graph)), firsts[groups]))
    rows = graph.tree.rows[np.unique(groups, return_index=True)[1]]
    merged, places = graph.rebuilt(rows, np.bincount(groups, graph.counts), graph.n_neighbors)
    return merged, places[groups]


def _graph_of_distinct(graph: NeighborGraph, rows: Array) -> tuple[NeighborGraph, Array]:
    """Return the graph of new `rows`, of which some may be equal, and each old point's new one."""
    points = collect(rows, graph.workers, graph.counts)
    distinct = NeighborGraph.of(points.tree, points.weights, graph.n_neighbors, graph.workers)
    return distinct, points.places


def _merge_unmeasurable(graph: NeighborGraph) -> tuple[NeighborGraph, Array]:
    """Return a graph in which no squared distance underflows, and each old point's new one.

    Probabilities such as 1e-200 and 1e-250 differ, but float64 cannot square their difference.
    """
    root_unit = math.sqrt(graph.tree.unit)
    finest = max(_FINEST_SHARE * root_unit, _FINEST_STEP)
    if graph.squares[:, 1].min() >= (finest / root_unit) ** 2:
        return graph, np.arange(len(graph))
    step = 2.0 ** math.ceil(math.log2(finest))  # a power of two leaves large values as they are
    return _graph_of_distinct(graph, np.round(graph.tree.rows / step) * step)


def _drop_constant_columns(graph: NeighborGraph) -> tuple[NeighborGraph, Array]:
    """Return a graph of the columns that vary, and each old point's new one, if they are few.

    The rules for few columns count them and measure volumes. Among more, constant columns are
    kept, which saves a second search for neighbours and seldom changes a label.
    """
    low, high = graph.tree.boxes[0]
    varying = np.flatnonzero(low < high)
    if len(varying) == len(low) or len(varying) > MOST_FLAT_COLUMNS:
        return graph, np.arange(len(graph))
    return _graph_of_distinct(graph, graph.tree.rows.take(varying, axis=1))


def simplified(graph: NeighborGraph) -> tuple[NeighborGraph, Array]:
    """Return a graph without copies or constant columns, and each old point's new one."""
    places = np.arange(len(graph))
    for simplify in _merge_unmeasurable, _drop_constant_columns, _merge_near_copies:
        graph, new_places = simplify(graph)
        places = new_places[places]
    return graph, places


def narrow_coarse_columns(graph: NeighborGraph) -> tuple[NeighborGraph, Array]:
    """Return a graph whose edges cross the steps of every column, and each old point's new one.

    Where the step of a rounded or yes/no column is longer than a neighbourhood's radius, the points
    lie in sheets that no edge joins. Such a column is scaled down until its step is half the
    radius. Sheets that are farther apart than they are long are left as they are, being clusters by
    any account.
    """
    squares = graph.squares[spread_sample(len(graph))]
    # In a sheet of very few points the 5th neighbour lies beyond it, so the nearest sets a limit.
    square = min(median(squares[:, EDGES // 2]), _WIDEST_RADIUS**2 * median(squares[:, 1]))
    radius = math.sqrt(square * graph.tree.unit)
    is_coarse = graph.steps > _COARSE * radius
    if is_coarse.any():
        # Tight clusters that lie far apart have long steps too, but their values never repeat.
        rows, nearest = graph.tree.rows[graph.indices[spread_sample(len(graph)), :2].T]
        is_coarse &= (rows == nearest).mean(axis=0) > 0.5
        in_sheets = rows[(rows == nearest)[:, is_coarse].all(axis=1)][:, ~is_coarse]
        is_coarse &= graph.steps < (np.ptp(in_sheets, axis=0).max() if in_sheets.size else 0)
    if not is_coarse.any():
        return graph, np.arange(len(graph))
    rows = graph.tree.rows.copy()
    rows[:, is_coarse] *= radius / graph.steps[is_coarse] / 2
    return graph.rebuilt(rows, graph.counts, graph.n_neighbors)


def has_independent_flags(graph: NeighborGraph) -> bool:
    """Whether the columns are all yes/no, eight or more, and no more correlated than by chance.

    Each pattern of answers is then a step from the next, and common ones would pass for peaks.
    """
    rows, (low, high) = graph.tree.rows, graph.tree.boxes[0]
    d = np.count_nonzero(low < high)
    if len(low) < _FEWEST_FLAGS:
        return False
    for tested in rows[:_FIRST_ROWS], rows:
        if not ((tested == low) | (tested == high)).all():
            return False
    flags = (rows == high)[:, low < high]
    shares = graph.counts / graph.counts.sum()
    scores = (flags - shares @ flags) * np.sqrt(shares)[:, None]
    scores /= np.linalg.norm(scores, axis=0).clip(1e-300)
    products = scores.T @ scores if d < len(rows) else scores @ scores.T  # their squares sum alike
    n_pairs = d * (d - 1) / 2
    n_rows = 1 / shares.min()
    chi_square = (n_rows - 1) * (np.square(products).sum() - d) / 2
    return bool(d == 1 or chi_square < n_pairs + _SIGNIFICANT * math.sqrt(2 * n_pairs))


def part_isolated_repeats(graph: NeighborGraph, labels: Array) -> Array:
    """Give a cluster of its own to each much repeated point that lies far from all others."""
    if not np.ptp(graph.counts) or graph.n_neighbors < EDGES:
        return labels
    radii = graph.squares[graph.indices[:, 1], EDGES]
    is_alone = graph.squares[:, 1] > CLEAR_GAP**2 * radii
    is_alone &= graph.counts > EDGES * median(graph.counts)
    return renumbered(np.where(is_alone, labels.max() + is_alone.cumsum(), labels))
