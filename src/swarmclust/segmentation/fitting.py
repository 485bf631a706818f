"""From a method's name and parameters to a fitted estimator."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sklearn.utils.validation import has_fit_parameter

from swarmclust.common.arrays import Array
from swarmclust.common.words import counted
from swarmclust.estimators.named import method, methods
from swarmclust.preparation.names import Names
from swarmclust.preparation.scaling import Scaler

_LONG_FIT_VALUES = 500_000  # A fit of more values is long enough for a progress bar.
# The shortest word vectors in use have this length. A shorter list is likelier to be measurements.
_SHORTEST_EMBEDDING = 50
_MOST_LEARNT_COLUMNS = 256  # A wider table is likely to be an embedding, and slow to learn from.


def make_estimator(name: str, /, n_clusters: int | str, random_state: Any, **given: Any) -> Any:
    """Return the named method with these parameters. One that it does not take is an error."""
    estimator = method(name)
    taken = estimator.get_params()
    if n_clusters != "auto" or "n_clusters" in taken:
        given["n_clusters"] = n_clusters
    if "random_state" in taken:
        given["random_state"] = random_state
    if given.get("metric") == "euclidean" and "metric" not in taken:
        del given["metric"]
    elif "metric" not in given and taken.get("metric") == "euclidean":
        given["metric"] = None  # for `fit_rows` to settle
    for key in given.keys() - taken.keys():
        takers = [other for other in methods() if key in method(other).get_params()]
        if not takers:
            raise ValueError(f"No method has the parameter {key!r}. Check its spelling.")
        raise ValueError(
            f"`{key}` does not apply to {name}. "
            f"Leave it out, or pass a `method` that takes it, such as {', '.join(takers[:3])}."
        )
    return estimator.set_params(**given)


def check_weighted(name: str, estimator: Any) -> None:
    """Refuse weights for a method that cannot count a row as several."""
    if not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(
            f"`weights` does not apply to {name}. Leave it out, or pass a `method` that takes it, "
            "such as swarm-kmeans, swarm-fcm or density-peaks."
        )


def read_names(given: Names) -> list[str]:
    """Return the names for the clusters, from a list, a dictionary or a text with commas."""
    if given is None:
        return []
    if isinstance(given, str):
        given = given.split(",")
    elif isinstance(given, Mapping):
        by_label: Mapping[Any, str] = given
        if set(by_label) != set(range(len(by_label))):
            raise ValueError(f"`names` has the keys {list(given)}. Number the clusters from 0.")
        given = [by_label[label] for label in range(len(by_label))]
    elif not isinstance(given, Iterable):
        raise ValueError(f"`names` is {given!r}. Give a list with a name for each cluster.")
    names = [str(name).strip() for name in given]
    if not all(names) or len(set(names)) < len(names):
        raise ValueError(f"`names` must all differ, and none may be blank; got {names}.")
    return names


def check_name_count(names: Sequence[str], n_clusters: int) -> None:
    """Refuse names that are not one for each cluster."""
    if len(names) != n_clusters:
        raise ValueError(
            f"`names` has {counted(len(names), 'name')} for {counted(n_clusters, 'cluster')}. "
            "Fit without it first, and then name each cluster in the order of their numbers."
        )


def _default_metric(estimator: Any, scaler: Scaler | None) -> str:
    """Return the cosine for an embedding, and a learnt metric where the scale was only a guess."""
    if scaler is None:
        return "euclidean"
    if len(scaler.embedded) == scaler.n_features_in_ >= _SHORTEST_EMBEDDING:
        return "cosine"
    given = estimator.get_params(deep=False)
    is_kmeans = (given.get("objective"), given.get("optimizer")) == ("sse", "memetic")
    has_own_shape = any(map(len, [scaler.embedded, scaler.spheres, scaler.shared]))
    is_guess = scaler.kind == "auto" and not has_own_shape
    if is_kmeans and is_guess and scaler.n_features_in_ <= _MOST_LEARNT_COLUMNS:
        return "mahalanobis"
    return "euclidean"


def fit_rows(estimator: Any, X: Any, scaler: Scaler | None = None, **weights: Array) -> None:
    """Settle the metric and fit, with a progress bar if the job is long and someone is watching."""
    if getattr(estimator, "metric", "") is None:
        estimator.set_params(metric=_default_metric(estimator, scaler))
    k = getattr(estimator, "n_clusters", "auto")
    if isinstance(k, int) and k > len(X):
        rows = counted(len(X), "usable row")
        raise ValueError(f"`n_clusters={k}` is more than the {rows}. Ask for fewer clusters.")
    if hasattr(estimator, "verbose") and X.size > _LONG_FIT_VALUES and sys.stderr.isatty():
        estimator.set_params(verbose=True).fit(X, **weights).set_params(verbose=False)
    else:
        estimator.fit(X, **weights)
    if not estimator.n_clusters_:
        raise ValueError("This method found only noise. Try another `method`, or more rows.")
