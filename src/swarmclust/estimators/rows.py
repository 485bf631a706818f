"""From a user's rows, weights and centres to checked arrays and the back end that holds them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import validate_data

from swarmclust.backends.base import (
    LARGEST_VALUE,
    NO_WEIGHT,
    WEIGHT_REMEDY,
    Backend,
    heaviest_weight,
    lanes_type,
    refuse_heavier,
)
from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.sparse import SparseBackend
from swarmclust.backends.workers import Workers
from swarmclust.common import checks
from swarmclust.common.missing import finite_floats, holds_numbers, plain_numbers, refuse_missing
from swarmclust.estimators.sparse import DENSE_REMEDY, as_sparse_rows
from swarmclust.kernels.arrays import Array


def is_lazy(X: Any) -> bool:
    """Whether `X` is a Dask collection. Dask is not imported to find out."""
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(X)


def check_rows(estimator: BaseEstimator, X: Any, *, reset: bool) -> Array:
    """Return `X` as a numeric matrix, uncopied, and record or check its columns.

    Back ends check that the values are finite, in a pass that they make anyway.
    """
    if isinstance(X, list):
        refuse_missing(X, "X")  # while its rows still have their masks
        X = np.asarray(X)
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and holds_numbers(X.dtype)
    if plain and "feature_names_in_" not in vars(estimator):
        # scikit-learn's search for column names takes longer than a small prediction.
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == getattr(estimator, "n_features_in_", None):
            return X
    refuse_missing(X, "X")
    rows: Array = plain_numbers(X, 2)
    if rows is not None:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        return rows
    rows = validate_data(estimator, X, reset=reset, ensure_all_finite=False)
    refuse_missing(rows, "X")  # the null dates of other kinds of frame have become NaT
    return rows


def check_centers(name: str, centers: Any, n_features: int) -> Array:
    """Return `centers` as a finite float64 matrix with `n_features` columns."""
    is_plain = type(centers) is np.ndarray and centers.dtype == np.float64 and centers.ndim == 2
    # The sum of squares is the quickest test of all values, which a one-row prediction notices.
    if not (is_plain and len(centers) and np.vdot(centers, centers) <= LARGEST_VALUE**2):
        refuse_missing(centers, name, "Give each centre a value in every column.")
        centers = finite_floats(centers, name)
        if np.abs(centers).max() > LARGEST_VALUE * (1 + 1e-9):  # a mean may be rounded upwards
            raise ValueError(
                f"{name} holds a value past {LARGEST_VALUE:g}. Give centres in the data's range."
            )
    if centers.shape[1] != n_features:
        raise ValueError(
            f"{name} has shape {centers.shape}, but X has {n_features} columns. Give one centre a "
            "row, with the columns of X."
        )
    checked: Array = centers
    return checked


def check_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """Return float64 weights, one a row, or None for equal ones."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    refuse_missing(sample_weight, "sample_weight", WEIGHT_REMEDY)
    weights: Array = finite_floats(sample_weight, "sample_weight", ensure_2d=False)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}. Give one for each of the {n_rows} rows."
        )
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight is negative at row {weights.argmin()}. Use weights of zero or more."
        )
    if not (heaviest := weights.max()):
        raise ValueError(NO_WEIGHT)
    if heaviest < np.finfo(np.float64).smallest_normal:
        raise ValueError(f"sample_weight is at most {heaviest:.3g}, too small to sum. Scale it up.")
    return weights


@contextmanager
def open_rows(
    estimator: Any,
    X: Any,
    sample_weight: Any = None,
    *,
    reset: bool,
    unit: bool = False,
    check: bool = True,
) -> Iterator[Backend]:
    """Check the input against `estimator`, or `reset` its columns and type, and hold threads.

    With `unit`, rows are seen at length 1. Values in memory are checked here, unless `check` is
    false because the caller's own pass will. Lazy ones are checked when they are first computed.
    """
    with Workers(checks.check_optional_count("n_threads", estimator.n_threads)) as workers:
        backend: Backend
        weights = None  # lazy ones are checked with their rows
        if is_lazy(X):
            from swarmclust.backends.dask import DaskBackend

            backend = DaskBackend(X, sample_weight, workers, unit=unit)
            blank = X._meta if hasattr(X, "columns") else np.empty((0, backend.n_features))
            validate_data(estimator, blank, reset=reset, skip_check_array=True)
        elif sparse.issparse(X):
            if not get_tags(estimator).input_tags.sparse:
                raise TypeError(
                    "Sparse rows are supported only for k-means, with objective='sse'. Use that, "
                    + DENSE_REMEDY
                )
            matrix = as_sparse_rows(X)
            validate_data(estimator, X, reset=reset, skip_check_array=True)
            weights = check_weights(sample_weight, len(matrix))
            backend = SparseBackend(matrix, weights, workers, unit=unit, dtype=lanes_type(X.dtype))
        else:
            rows = check_rows(estimator, X, reset=reset)
            weights = check_weights(sample_weight, len(rows))
            backend = MemoryBackend(rows, weights, workers, unit=unit)
            if check:
                backend.limits()
        if weights is not None:
            refuse_heavier(weights, heaviest_weight(backend.n_rows, backend.limits()))
        if reset:
            estimator._rows_type = backend.dtype.__name__
        yield backend
