"""Filling gaps, so that their rows can take part in a fit."""

from typing import Any

import numpy as np
from sklearn import config_context

from swarmclust.common.arrays import Array

_NEIGHBORS = 3
_FEWEST_DONORS = 100
_MOST_DONORS = 2000
_PAIRS = 2**25  # of a gap and a donor, which take about a second
_WORKING_MEGABYTES = 16


def fit_filler(rows: Array, n_gaps: float) -> Any:
    """Return an imputer that fills a gap from the nearest of some of these scaled rows.

    A column's mean would put rows between the clusters, where they become clusters of their own.
    """
    from sklearn.impute import KNNImputer

    size = int(np.clip(_PAIRS / max(n_gaps, 1), _FEWEST_DONORS, _MOST_DONORS))
    donors = rows[np.random.default_rng(0).permutation(len(rows))[:size]]
    return KNNImputer(n_neighbors=_NEIGHBORS, keep_empty_features=True).fit(donors)


def fill(rows: Array, filler: Any = None) -> Array:
    """Fill the gaps of scaled rows in place, by default from the rows themselves."""
    gaps = np.isnan(rows)
    if gaps.any():
        filler = filler or fit_filler(rows, gaps.sum())
        gappy = gaps.any(axis=1)
        with config_context(working_memory=_WORKING_MEGABYTES, transform_output="default"):
            rows[gappy] = filler.transform(rows[gappy])
    return rows
