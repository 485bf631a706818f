"""Density peaks with no cutoff: neighbourhoods of several sizes vote on the number of clusters."""

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.density.decision import Clusters, classic_clusters, follow, nearest_denser
from swarmclust.density.points import Points
from swarmclust.kernels.density.peaks import climb, flood, list_borders

SCALES = (4, 6, 8, 11, 16, 23, 32, 45, 64)


def automatic_clusters(points: Points, count: int | None, workers: Workers) -> tuple[Clusters, int]:
    """Return the clusters, and the number of neighbours that gave them."""
    n, d = points.tree.rows.shape
    scales = [k for k in SCALES if k <= n / 3]
    near = points.neighbors(max([10, *scales]), workers)
    if not scales:
        sums = points.weights[near.indices[:, :3]].sum(axis=1)
        density = sums / (near.squares[:, :3].sum(axis=1) + 1e-300)
        return classic_clusters(points, near, density, np.arange(n), count, workers), min(n - 1, 2)
    squares = np.maximum(near.squares, 1e-300)
    dimension = np.clip(2 / (np.log(squares[:, 10:11] / squares[:, 1:10]).mean() + 1e-9), 1, d)
    votes, views = np.zeros((len(scales), n + 1)), []
    for row, k in zip(votes, scales, strict=True):
        h = np.log(squares[:, 1 : k + 1].mean(axis=1)) / 2
        h -= np.log(points.weights[near.indices[:, : k + 1]].mean(axis=1)) / dimension
        order, g = h.argsort(), min(max(k, 6), 10)
        basins, peaks = np.empty(n, np.int32), np.empty(n, np.intp)
        peaks = peaks[: climb(near.indices, g, order, basins, peaks)]
        ends = np.empty((n * g + 1, 2), np.int32)
        ends = ends[: list_borders(near.indices, g, basins, ends)]
        heights = np.append(np.maximum(h[ends[:, 0]], h[ends[:, 1]]), np.inf)
        across, saddles = np.zeros(len(peaks), np.intp), np.full(len(peaks), -1)
        flood(basins[ends], heights[:-1].argsort(), np.arange(len(peaks)), across, saddles)
        ratio = np.log(squares[:, k] / squares[:, k // 2]) / 2
        noise = 1.4826 * np.median(np.abs(ratio - np.median(ratio))) * dimension * k**0.5
        z = (heights[saddles] - h[peaks]) * dimension * k**0.5 / np.clip(noise, 0.5, 1.5)
        ranking = np.argsort(-z, kind="stable")
        row[1 : len(z) + 1] = -np.diff(1 - 4 / (z[ranking] ** 2 + 4), append=0)
        views.append((h, order, basins, peaks, across, ranking))
    totals = np.power(scales, -1 / 3) @ votes
    c = count or 2 + int(totals[2:].argmax())
    options = []
    for k, vote, (h, order, basins, peaks, across, ranking) in zip(
        scales, votes[:, c], views, strict=True
    ):
        if vote >= votes[:, c].max() / 3:
            labels = follow(across, ranking[:c])[basins]
            cut = labels[near.indices[:, 1:11]] != labels[:, None]
            options.append((cut[:, :5].sum(), cut.sum(), k, labels, peaks[ranking[:c]], h, order))
    _, cut, k, labels, centers, h, order = min(options, key=lambda option: option[:3])
    density = np.exp(dimension * (h.min() - h))
    if count is None and (not totals[c] or (totals[1] > 2 * totals[c] and cut > 10 * (c - 1))):
        labels, centers = np.zeros_like(labels), centers[:1]
    if count and len(centers) < count:
        return classic_clusters(points, near, density, np.arange(n), count, workers), k
    _, delta = nearest_denser(points.tree, near, order, workers)
    return Clusters(labels, centers, density, delta), k
