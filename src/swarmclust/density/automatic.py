"""Density peaks with no cutoff: neighbours, peaks, the hierarchy of their merges, and its cut."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.common.labels import members
from swarmclust.density import (
    borders,
    counts,
    curves,
    few_rows,
    gaps,
    islands,
    modularity,
    necks,
    noise,
    persistence,
    pieces,
    projections,
    resolution,
)
from swarmclust.density.decision import PeakClusters, densest, nearest_denser
from swarmclust.density.graph import MOST_FLAT_COLUMNS, SMALLEST_CLUSTER, STRAY_SHARE, NeighborGraph
from swarmclust.density.points import IndexedRows
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.sums import EXP_RANGE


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


def _by_saddles(graph: NeighborGraph, count: int | None) -> tuple[Array, int]:
    needed = persistence.list_length(len(graph))
    if graph.n_neighbors < min(needed, len(graph) - 1):
        graph = NeighborGraph.of(graph.tree, graph.counts, needed, graph.workers)
    hierarchies = persistence.hierarchies(graph)
    labels, size = persistence.cut(graph, hierarchies, None)
    labels = gaps.separate(graph, labels)
    is_noise = noise.is_noise(graph, labels)
    labels = curves.rejoin(graph, labels, is_noise)
    labels = pieces.regroup(graph, labels, is_noise)
    labels = noise.dissolve_clumps(graph, labels, is_noise)
    labels = noise.dissolve_background(graph, labels)
    labels = necks.split(graph, labels, is_noise)
    if count and labels.max() < count - 1:
        labels = max(labels, persistence.cut(graph, hierarchies, count)[0], key=np.max)
    return borders.straighten(graph, labels), size


def _by_edges(graph: NeighborGraph, count: int | None) -> tuple[Array, int]:
    edges = modularity.adjacency(graph)
    levels = modularity.hierarchy(graph, edges)
    if not (labels := modularity.cut(graph, edges, levels)).any():
        labels = projections.bisect(graph)
    labels = noise.dissolve_background(graph, labels)
    if count and labels.max() != count - 1:
        labels = modularity.coarsest_with(levels, count)
    return labels, modularity.n_neighbors(graph)


def _by_peaks(graph: NeighborGraph, count: int | None) -> tuple[Array, int]:
    """Return the clusters that the density shows, and a neighbourhood size that shows them.

    They come near to a given `count`, but may be more or fewer.
    """
    labels, size = (_by_edges if graph.is_wide else _by_saddles)(graph, count)
    labels = borders.fit_mixtures(graph, counts.merged(graph, labels, count, 0))
    if len(graph) <= few_rows.MOST_POINTS and labels.max() + 1 != count:
        labels = max(labels, few_rows.cut_at_gaps(graph), key=np.max)
    return labels, size


def _worth_searching(graph: NeighborGraph, parts: Array) -> Array:
    """Return which parts may hold several clusters. All but the first are islands.

    Chance divides one small cloud in a few hundred, and so some of any thousand islands. A search
    therefore takes room for two clusters for each island that is as large, or else a second peak
    beyond what chance gives in all of those. The largest island is searched just as if alone.
    """
    sizes = np.bincount(parts)
    as_large = len(sizes) - 1 - np.sort(sizes[1:]).searchsorted(sizes)
    room = sizes // (2 * SMALLEST_CLUSTER)
    is_searched = room >= as_large
    is_searched[0] = True
    if room[~is_searched].any():
        has_peaks = ~persistence.have_one_peak(graph, parts, 1 + sizes * as_large)
        is_searched |= has_peaks & (room > 0)
    return is_searched


def _part_by_part(graph: NeighborGraph, found: Array, repeats: Array) -> Array:
    """Cluster the rest and each island alone, and then give the strays to the nearest cluster."""
    labels = np.maximum(found, islands.REST)
    is_stray = found == islands.STRAY
    is_searched = _worth_searching(graph, labels)
    for points, searched in zip(members(found + 1)[1:], is_searched, strict=True):
        if searched and len(points) > 1:
            part, places = graph.part(points)
            part_repeats = np.bincount(places, repeats[points])
            within, _ = _clusters(part, part_repeats, None)
            if not within.any():
                within = few_rows.part_repeats(part, part_repeats)
            is_island = found[points[0]] != islands.REST
            if not is_island or within.max() < len(part) - 1:  # an island never falls into points
                labels[points] = labels.max() + 1 + within[places]
    labels = graph.filled(labels, is_stray)
    if (found == islands.REST).any():
        return noise.dissolve_background(graph, labels)
    return labels


def _clusters(graph: NeighborGraph, repeats: Array, count: int | None) -> tuple[Array, int]:
    """Return clusters that no gap round an island divides, and the neighbourhood size for them.

    `repeats` are the rows at each point, whatever their weights.
    """
    if not count and resolution.has_independent_flags(graph):
        return np.zeros(len(graph), np.int32), SMALLEST_CLUSTER - 1
    if len(graph) < few_rows.FEWEST_FOR_DENSITY:
        return few_rows.cut_at_gaps(graph), 2
    narrowed, places = resolution.narrow_coarse_columns(graph)
    found = islands.find(narrowed)
    if found.any() and not count:
        labels = _part_by_part(narrowed, found, np.bincount(places, repeats))
        return labels[places], SMALLEST_CLUSTER - 1
    labels, size = _by_peaks(narrowed, count)
    if found.any() and count:
        parts = narrowed.tree.labelled_from_nearest(found, found == islands.STRAY, graph.workers)
        # An island that is mere strays beside the mean cluster is not worth one of the count.
        parts[(np.bincount(parts) < STRAY_SHARE * len(parts) / count)[parts]] = islands.REST
        labels = np.unique(parts * len(parts) + labels, return_inverse=True)[1].astype(np.int32)
    return labels[places], size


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
    tree = points.tree
    n = len(tree.rows)
    if n == 1:
        first = np.zeros(1, np.int32)
        clusters = PeakClusters(labels=first, centers=first, density=np.ones(1), delta=np.zeros(1))
        return DensityFit(clusters, 0, np.zeros(1, bool), np.ones(1), np.zeros(1))
    tell("Finding neighbours")
    n_varying = np.count_nonzero(np.ptp(tree.boxes[0], axis=0))
    listed = (persistence if n_varying <= MOST_FLAT_COLUMNS else modularity).list_length(n)
    whole = NeighborGraph.of(tree, points.weights, listed, workers)
    graph, places = resolution.simplified(whole)

    tell("Merging peaks")
    repeats = np.bincount(places[points.places])
    found, size = _clusters(graph, repeats, count)
    if not found.any():
        # The scale of weights says nothing, unless the points are too few to show anything else.
        is_tiny = len(graph) < few_rows.FEWEST_FOR_DENSITY
        found = few_rows.part_repeats(graph, graph.counts if is_tiny else repeats)
    if not count:
        found = resolution.part_isolated_repeats(graph, found)
    labels = counts.merged(graph, found, count, least_size)

    tell("Measuring the decision graph")
    halo, strength = noise.membership(graph, labels, found, least_size)
    size = min(size, graph.n_neighbors)
    labels, halo = labels[places], halo[places]
    sparsity = graph.sparsity(size)[places]
    density = np.exp((sparsity.min() - sparsity).clip(-EXP_RANGE))
    parents, delta = nearest_denser(tree, whole.near, sparsity.argsort(kind="stable"), workers)
    if count and labels.max() < count - 1:
        peaks = densest(labels, -sparsity)
        labels = counts.with_more_centers(labels, peaks, parents, density * delta, count)
    centers = densest(labels, np.where(halo, -np.inf, -sparsity))
    halo[centers] = False
    reaches = noise.reaches(graph, places, labels, halo)
    clusters = PeakClusters(labels, centers, density, delta)
    return DensityFit(clusters, size, halo, strength[places], reaches)
