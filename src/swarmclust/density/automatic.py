"""Density peaks with no cutoff: neighbours, peaks, the hierarchy of their merges, and its cut."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.density import (
    borders,
    counts,
    curves,
    few_rows,
    gaps,
    modularity,
    noise,
    persistence,
    projections,
    resolution,
)
from swarmclust.density.decision import PeakClusters, densest, nearest_denser
from swarmclust.density.graph import EDGES, NeighborGraph
from swarmclust.density.points import IndexedRows
from swarmclust.kernels.arrays import Array

_MOST_FOR_SADDLES = 3  # columns; in more, a solid's neighbourhoods are too wide to show a saddle


class DensityFit(NamedTuple):
    """The result of a fit.

    Attributes:
        n_neighbors: The neighbours that the density is measured over, or None with a cutoff.
        halo: Whether each point is noise.
        strength: How firmly each point belongs to its cluster, from 0 to 1.
        reaches: For each cluster, how far a new row may lie from its points and not be noise.
    """

    clusters: PeakClusters
    n_neighbors: int | None
    halo: Array
    strength: Array
    reaches: Array


def _by_saddles(graph: NeighborGraph, count: int | None, workers: Workers) -> tuple[Array, int]:
    if graph.n_neighbors < min(needed := persistence.list_length(len(graph)), len(graph) - 1):
        graph = NeighborGraph(graph.tree, graph.counts, needed, workers)
    hierarchies = persistence.hierarchies(graph, workers)
    labels, size = persistence.cut(graph, hierarchies, None, workers)
    labels = curves.rejoin(graph, gaps.separate(graph, labels))
    labels = noise.dissolve_background(graph, labels, workers)
    if count and labels.max() < count - 1:
        labels = max(labels, persistence.cut(graph, hierarchies, count, workers)[0], key=np.max)
    return borders.straighten(graph, labels, workers), size


def _by_edges(graph: NeighborGraph, count: int | None, workers: Workers) -> tuple[Array, int]:
    edges = modularity.adjacency(graph)
    levels = modularity.hierarchy(graph, edges)
    if not (labels := modularity.cut(graph, edges, levels)).any():
        labels = projections.bisect(graph)
    labels = noise.dissolve_background(graph, labels, workers)
    if count and labels.max() != count - 1:
        labels = modularity.coarsest_with(levels, count)
    return labels, modularity.n_neighbors(graph)


def _clusters(graph: NeighborGraph, count: int | None, workers: Workers) -> tuple[Array, int]:
    """Return the clusters that the graph shows, and a neighbourhood size that shows them.

    They come near to a given `count`, but may be more or fewer.
    """
    if len(graph) < few_rows.FEWEST_FOR_DENSITY:
        return few_rows.cut_at_gaps(graph), 2
    narrowed, places = resolution.narrow_coarse_columns(graph, workers)
    is_wide = narrowed.is_solid and narrowed.tree.rows.shape[1] > _MOST_FOR_SADDLES
    find = _by_edges if is_wide else _by_saddles
    labels, size = find(narrowed, count, workers)
    labels = borders.fit_mixtures(narrowed, counts.merged(narrowed, labels, count, 0))[places]
    if not count:
        labels = resolution.part_isolated_repeats(graph, labels)
    if len(graph) <= few_rows.MOST_POINTS and labels.max() + 1 != count:
        at_gaps = few_rows.cut_at_gaps(narrowed, has_peaks=bool(labels.any()))
        labels = max(labels, at_gaps[places], key=np.max)
    return labels, size


def automatic_clusters(
    points: IndexedRows,
    count: int | None,
    least_size: float,
    workers: Workers,
    tell: Callable[[str], None],
) -> DensityFit:
    """Find `count` clusters, or as many as there are, of `least_size` rows or more.

    `tell` hears of each stage.
    """
    tree, (n, d) = points.tree, points.tree.rows.shape
    if n == 1:
        zero, one = np.zeros(1, np.int32), np.ones(1)
        return DensityFit(PeakClusters(zero, zero, one, 0 * one), 0, zero > 0, one, 0 * one)
    tell("Finding neighbours")
    listed = (persistence if d <= _MOST_FOR_SADDLES else modularity).list_length(n)
    whole = NeighborGraph(tree, points.weights, listed, workers)
    graph, places = resolution.merge_near_copies(whole, workers)

    tell("Merging peaks")
    found, size = _clusters(graph, count, workers)
    labels = counts.merged(graph, found, count, least_size)

    tell("Measuring the decision graph")
    halo, strength = noise.membership(graph, labels, found, least_size)
    size = min(size, graph.n_neighbors)
    labels, halo, sparsity = labels[places], halo[places], graph.sparsity(size)[places]
    density = np.exp((sparsity.min() - sparsity).clip(-700))
    parents, delta = nearest_denser(tree, whole.near, sparsity.argsort(kind="stable"), workers)
    if count and labels.max() < count - 1:
        peaks = densest(labels, -sparsity)
        labels = counts.with_more_centers(labels, peaks, parents, density * delta, count)
    centers = densest(labels, np.where(halo, -np.inf, -sparsity))
    halo[centers] = False
    radii = np.sqrt(graph.squares[:, min(EDGES, graph.n_neighbors)] * graph.tree.unit)[places]
    reaches = np.zeros(len(centers))
    np.maximum.at(reaches, labels[~halo], radii[~halo])
    clusters = PeakClusters(labels, centers, density, delta)
    return DensityFit(clusters, size, halo, strength[places], reaches)
