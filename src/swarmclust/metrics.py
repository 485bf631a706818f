"""Scores for a clustering that scikit-learn does not have, and its indices as objectives."""

import math
from typing import Any, NamedTuple

import numpy as np
import sklearn  # it imports `metrics` on first use, which spares a plain fit 70 ms
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist
from scipy.special import entr
from sklearn.utils import check_consistent_length

from swarmclust.common.missing import finite_floats, refuse_missing

__all__ = ["error_rate", "partition_coefficient", "partition_entropy", "xie_beni"]

SILHOUETTE_ROWS = 3000  # its time is quadratic; a sample of this size errs by about 0.005


class ValidityIndex(NamedTuple):
    """One of scikit-learn's scores of a partition that need no known classes.

    Attributes:
        function: Its name in `sklearn.metrics`.
        rewards_tiny_clusters: Whether it improves without end as clusters shrink to single rows.
    """

    function: str
    higher_is_better: bool
    most_rows: float = math.inf
    rewards_tiny_clusters: bool = False

    def score(self, X: NDArray[Any], labels: NDArray[Any]) -> float:
        """Return the index, on a fixed sample past `most_rows`, or NaN where it is undefined."""
        if len(X) > self.most_rows:
            rows = np.random.default_rng(0).choice(len(X), int(self.most_rows), replace=False)
            X, labels = X[rows], labels[rows]
        # No index depends on origin or unit, but scikit-learn's rounding and tolerances do.
        X = X - X.mean(axis=0, dtype=np.float64)
        if not (1 < len(np.unique(labels)) < len(X) and (size := np.abs(X).max())):
            return math.nan
        return float(getattr(sklearn.metrics, self.function)(X / size, labels))


INDICES = {
    "silhouette": ValidityIndex("silhouette_score", True, SILHOUETTE_ROWS),
    "davies_bouldin": ValidityIndex("davies_bouldin_score", False, rewards_tiny_clusters=True),
    "calinski_harabasz": ValidityIndex("calinski_harabasz_score", True),
}


def index_named(objective: object) -> str | None:
    """Return the key in `INDICES` that an objective names, with a hyphen or an underscore."""
    name = objective.replace("-", "_") if isinstance(objective, str) else None
    return name if name in INDICES else None


class IndexCost:
    """A validity index as an objective to minimise, for one X.

    Many positions of a swarm give the same partition, so each partition is scored once.
    """

    def __init__(self, name: str) -> None:
        self._index = INDICES[name]
        self._costs: dict[int, float] = {}

    def most_clusters(self, n_rows: int) -> int:
        """Return the largest k worth trying. The root of the rows is the customary limit."""
        return math.isqrt(n_rows) if self._index.rewards_tiny_clusters else n_rows

    def __call__(self, X: NDArray[Any], labels: NDArray[Any], centers: NDArray[Any]) -> float:
        if (key := hash(labels.tobytes())) not in self._costs:
            score = self._index.score(X, labels)
            self._costs[key] = -score if self._index.higher_is_better else score
        return self._costs[key]


def error_rate(labels_true: ArrayLike, labels: ArrayLike) -> float:
    """Return the percentage of rows misassigned once clusters are matched to classes one to one.

    Parameters:
        labels_true: Each row's known class.
        labels: Each row's cluster.

    Examples:
        >>> error_rate(["a", "a", "b", "b"], [1, 1, 0, 1])
        25.0
    """
    check_consistent_length(labels_true, labels)
    for name, values in {"labels_true": labels_true, "labels": labels}.items():
        array = np.asanyarray(values)
        if array.ndim != 1 or not len(array):
            raise ValueError(f"{name} has shape {array.shape}. Give one label for each row.")
        as_masked = np.ma.masked_invalid(array) if array.dtype.kind == "f" else values
        refuse_missing(as_masked, name, "Leave out the rows that have no label.")
    counts = sklearn.metrics.cluster.contingency_matrix(labels_true, labels)
    matched = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return float(100 * (counts.sum() - matched) / counts.sum())


def _matrix(values: ArrayLike, name: str) -> NDArray[Any]:
    refuse_missing(values, name)
    matrix: NDArray[Any] = finite_floats(values, name)
    return matrix


def _checked(membership: ArrayLike) -> NDArray[Any]:
    shares = _matrix(membership, "membership")
    if shares.min() < 0 or not np.allclose(shares.sum(axis=1), 1):
        raise ValueError(
            "Each row of membership must be non-negative and sum to 1. "
            "Pass rows by clusters, as in SwarmFuzzyCMeans.membership_."
        )
    return shares


def partition_coefficient(membership: ArrayLike) -> float:
    """Return the mean sum of squared memberships: 1 when crisp, 1 / k when wholly fuzzy."""
    return float((_checked(membership) ** 2).sum(axis=1).mean())


def partition_entropy(membership: ArrayLike) -> float:
    """Return the mean entropy of the memberships in nats: 0 when crisp, log k when wholly fuzzy."""
    return float(entr(_checked(membership)).sum(axis=1).mean())


def xie_beni(
    X: ArrayLike, membership: ArrayLike, centers: ArrayLike, fuzziness: float = 2.0
) -> float:
    """Return the Xie-Beni index of a fuzzy clustering. Lower is better.

    It is the cost Jm for each row, divided by the least squared distance between two centres, so it
    is infinite if two centres coincide.

    Parameters:
        X: The rows, of shape (n_samples, n_features).
        membership: Each row's memberships, of shape (n_samples, n_clusters).
        centers: The centres, of shape (n_clusters, n_features).
        fuzziness: The exponent m of the fit.
    """
    shares, rows, means = _checked(membership), _matrix(X, "X"), _matrix(centers, "centers")
    if not 1 <= fuzziness < np.inf:
        raise ValueError(f"fuzziness must be a finite number of at least 1; got {fuzziness!r}.")
    if means.shape[1] != rows.shape[1]:
        raise ValueError(f"centers has {means.shape[1]} columns, but X has {rows.shape[1]}.")
    if shares.shape != (len(rows), len(means)) or len(means) < 2:
        raise ValueError(
            f"membership has shape {shares.shape}. It needs one row for each of the {len(rows)} in "
            f"X and one column for each of the {len(means)} centres, which must be at least 2."
        )
    cost = (shares**fuzziness * cdist(rows, means, "sqeuclidean")).sum()
    separation = pdist(means, "sqeuclidean").min()
    return float(cost / (len(rows) * separation)) if separation else np.inf
