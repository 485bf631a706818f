"""Redraw the borders between convex clusters that touch.

A border that follows the edges of the graph is ragged, since only the points beside it bear on it.
Where clusters are convex all their points can: through their means, or a Gaussian mixture.
"""

import numpy as np
from scipy.special import softmax

from swarmclust.common.axes import principal_axes
from swarmclust.common.labels import means_of, members, renumbered
from swarmclust.density.convexity import is_hollow
from swarmclust.density.graph import EDGES, RIDGE, NeighborGraph
from swarmclust.density.tree import Tree
from swarmclust.kernels.arrays import Array

MOST_AXES = 16  # principal axes; a covariance along more is slow to find, and noisy
_ROWS_PER_AXIS = 8  # so that a covariance rests on several times more rows than it has axes
_MOST_MEMBERSHIPS = 2e5  # points times clusters; with more points, the edges draw a good border
_ROUNDS = 10  # of EM, which starts from good labels and only has to move their borders
_MEAN_STEPS = 2  # ragged borders shift the first means; a third step gains little
_MOST_MOVED = 0.15  # of the points; clusters that change more are not round
_MOST_CUT = 1.2  # times the edges that the ragged borders cut, having picked their way between them


def leading_coordinates(rows: Array, weights: Array, steps: Array) -> tuple[Array, Array]:
    """Return the rows along their leading axes, and the least variance to allow along each."""
    n, d = rows.shape
    shares = weights / weights.sum()
    offsets = rows - shares @ rows
    count = min(MOST_AXES, max(n // _ROWS_PER_AXIS, 2))
    lengths, axes = principal_axes(offsets * np.sqrt(shares)[:, None], count)
    variances = shares @ offsets**2
    unit = lengths[0] or 1.0
    floor = axes**2 @ np.minimum(steps**2 / 12, variances) + RIDGE * variances.sum() / min(n, d)
    return offsets @ axes.T / unit, floor / unit**2 + 1e-12


def _mixture_labels(rows: Array, floor: Array, weights: Array, labels: Array) -> Array:
    """Run a few EM steps for Gaussians whose covariances are shrunk towards the pooled one."""
    memberships = np.eye(labels.max() + 1)[labels].T
    prior = 2 * rows.shape[1]  # the points that the pooled covariance counts as
    for _ in range(_ROUNDS):
        memberships *= weights / weights.mean()
        sizes = memberships.sum(axis=1) + 1e-9
        gaps = rows - (memberships @ rows / sizes[:, None])[:, None]
        scatters = (gaps * memberships[..., None]).transpose(0, 2, 1) @ gaps
        pooled = scatters.sum(axis=0) / sizes.sum()
        covariances = (scatters + prior * pooled) / (sizes + prior)[:, None, None]
        covariances += np.diag(np.minimum(floor, pooled.diagonal() + 1e-12))
        roots = np.linalg.cholesky(np.linalg.inv(covariances))
        heights = np.log(sizes) + np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
        gaps = gaps @ roots
        memberships = softmax(heights[:, None] - np.vecdot(gaps, gaps) / 2, axis=0)
    return memberships.argmax(axis=0)


def straighten(graph: NeighborGraph, labels: Array) -> Array:
    """Give each point to the nearest mean, if that cuts hardly more edges than `labels` do."""
    rows = graph.tree.rows
    k = labels.max() + 1
    n_cut_edges = len(graph.borders(labels))
    if n_cut_edges < EDGES * k:  # they do not touch
        return labels
    moved = labels
    for _ in range(_MEAN_STEPS):
        means, order = Tree.build(means_of(rows, moved, graph.weights), graph.workers)
        moved = order[means.nearest(rows, 1, graph.workers).indices[:, 0]].astype(np.int32)
        if np.count_nonzero(np.bincount(moved)) < k or (moved != labels).mean() > _MOST_MOVED:
            return labels
    return moved if len(graph.borders(moved)) <= _MOST_CUT * n_cut_edges else labels


def fit_mixtures(graph: NeighborGraph, labels: Array) -> Array:
    """Fit a mixture to each small group of solid clusters that touch. No cluster is lost."""
    if not graph.is_solid:  # the saddles of curves and surfaces are accurate
        return labels
    parts = members(labels)
    labels = labels.copy()
    for group in graph.touching_groups(labels):
        points = np.concatenate([parts[number] for number in group])
        has_axes = 2 * len(group) <= MOST_AXES  # enough to tell the clusters apart
        is_small = has_axes and len(points) * len(group) <= _MOST_MEMBERSHIPS
        if is_small and not any(is_hollow(graph, parts[number]) for number in group):
            weights = graph.weights[points]
            rows, floor = leading_coordinates(graph.tree.rows[points], weights, graph.steps)
            redrawn = _mixture_labels(rows, floor, weights, renumbered(labels[points]))
            if np.bincount(redrawn, minlength=len(group)).all():
                labels[points] = group[redrawn]
    return labels
