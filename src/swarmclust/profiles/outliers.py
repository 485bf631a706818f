"""How far each row is from the centre of its cluster, and whether that is unusually far."""

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.preparation.pipeline import TablePipeline
from swarmclust.profiles.rows import positions_by_label
from swarmclust.tables.table import blank_rows

_FENCE_RANGES = 3  # Tukey's outer fence, in interquartile ranges above the upper quartile
_LARGE_CLUSTER = 10  # Where the average cluster has so many rows, a row alone is an outlier.
_ROUNDING = 1e-6  # distances that differ by less than this share are the same
_BLOCK_VALUES = 2**18


def center_distances(model: TablePipeline, values: Array, labels: Array) -> Array:
    """Return each row's distance to its own centre, once prepared, or NaN if it has no cluster."""
    distances = np.full(len(values), np.nan)
    step = max(_BLOCK_VALUES // values.shape[1], 1)
    centers = model.in_metric(model.estimator.cluster_centers_)
    clustered = np.flatnonzero(labels >= 0)
    for start in range(0, len(clustered), step):
        block = clustered[start : start + step]
        rows = model.in_metric(model.prepare(values[block]))
        distances[block] = np.linalg.norm(rows - centers[labels[block]], axis=1)
    return distances


def _fence(distances: Array) -> float:
    lower, upper = np.quantile(distances, [0.25, 0.75])
    return (upper + _FENCE_RANGES * (upper - lower)) * (1 + _ROUNDING)


def find_fences(model: TablePipeline, values: Array, labels: Array, sizes: Array) -> Array:
    """Return, for clusters of these `sizes`, the distances beyond which rows are outliers.

    An outlier is far both for its own cluster and for the table. Otherwise a cluster of repeated
    rows would call every other row an outlier. A row that is alone in its cluster, where the others
    are large, is an outlier at any distance. The rows may be a sample.
    """
    distances = center_distances(model, values, labels)
    fences = np.full(len(sizes), _fence(distances[labels >= 0]) if labels.max() >= 0 else 0.0)
    for label, rows in positions_by_label(labels).items():
        if label >= 0:
            fences[label] = max(fences[label], _fence(distances[rows]))
    return np.where((sizes == 1) & (sizes.mean() >= _LARGE_CLUSTER), -1, fences)


def detail_columns(
    model: TablePipeline, values: Array, labels: Array, fences: Array
) -> list[pl.Series]:
    """Return each row's distance to its centre, and whether it is far, noise or has a wild cell."""
    distances = center_distances(model, values, labels)
    outliers = model.has_wild_cell(values) | (labels < 0) | (distances > fences[labels])
    return [
        pl.Series("cluster_distance", distances, nan_to_null=True),
        pl.Series("cluster_outlier", outliers).scatter(blank_rows(values, labels), None),
    ]
