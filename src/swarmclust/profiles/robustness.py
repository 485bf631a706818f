"""How far the clusters can be relied on: their stability, and how the runner-up k nests in them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from swarmclust.common.arrays import Array
from swarmclust.common.checks import holding_warnings
from swarmclust.common.words import listed, percent
from swarmclust.objectives import OBJECTIVES
from swarmclust.profiles.findings import FitSummary
from swarmclust.profiles.rows import LabelledRows
from swarmclust.profiles.statistics import FEWEST_PROFILED, Profile, ratio
from swarmclust.profiles.traits import Traits

RESAMPLES = 10
RESAMPLED_SHARE = 0.8
# What a refit sets aside, so that it is quick and shows the data's doubt, not an optimiser's.
_QUICK_SEARCH = {
    "effort": "fast",
    "optimizer": "memetic",
    "refine": "each",
    "init": "auto",
    "max_time": None,
    "max_evaluations": None,
    "max_iter": None,
}
_MOST_REFITTED_CLUSTERS = 300  # ten fits of more would take longer than the rest of the command
_REFITTED_ROWS = 5000  # Refits use a sample, so that their cost does not grow with the table.
_ROWS_OF_A_CLUSTER = 30  # The sample grows until the average cluster has this many rows.
_REFITTED_VALUES = 2**22  # A very wide table gives fewer rows, so as to stay within this.
_VERDICTS = {"Stable": 0.85, "Fairly stable": 0.7, "Unstable": 0.0}  # from these Jaccard indices
_NEARLY_ALL = 0.9  # This share of a cluster is called nearly all of it.
_LEAST_SHARED = 0.1  # An overlap of less than this share of both clusters is not mentioned.


class Alternative(NamedTuple):
    """A cluster of the runner-up k, with the share of all rows that it takes from each of ours."""

    name: str
    parts: dict[int, float]
    origin: str

    @property
    def share(self) -> float:
        """Its share of the rows."""
        return sum(self.parts.values())


class RunnerUp(NamedTuple):
    """The second best number of clusters, and the share of rows that nest as its clusters do."""

    n_clusters: int
    nested: float
    alternatives: list[Alternative]


def verdict(jaccard: float) -> str:
    """Return a cluster's stability in a word or two."""
    return next((word for word, least in _VERDICTS.items() if jaccard >= least), "Not tested")


def _origin(taken: Array, sizes: Array) -> str:
    """Say which of our clusters a new one is made of, from the rows `taken` of each."""
    parts = []
    for label in np.argsort(-taken, kind="stable"):
        share = taken[label] / (sizes[label] or 1)
        if share >= _NEARLY_ALL:
            parts.append(f"{'nearly all' if share < 1 else 'all'} of cluster {label}")
        elif max(share, taken[label] / taken.sum()) >= _LEAST_SHARED:
            parts.append(f"{percent(share)} of cluster {label}")
    return listed(parts, most=4).capitalize() or "A little of many"


def _overlaps(rows: LabelledRows, others: Array, n_clusters: int) -> Array:
    """Return the weight that cluster i shares with cluster j of the `others`. Noise comes last."""
    width = others.max() + 2
    cells = rows.labels.astype(np.intp) % (n_clusters + 1) * width + others % width
    return np.bincount(cells, rows.weights, (n_clusters + 1) * width).reshape(-1, width)


class Refits:
    """Quick fits of a sample of a summary's rows."""

    def __init__(self, summary: FitSummary) -> None:
        self.summary = summary
        rows = summary.profile.rows
        k = summary.profile.n_clusters
        count = min(_REFITTED_ROWS, _REFITTED_VALUES // rows.values.shape[1])
        self.rows = rows.take(rows.sample(max(count, _ROWS_OF_A_CLUSTER * k)))
        self.X = summary.model.prepare(self.rows.values)

    def refit(self, drawn: Array, **changes: Any) -> Array:
        """Return the labels of the `drawn` rows, with these changes to the parameters."""
        estimator = self.summary.estimator
        n_rows = self.summary.profile.totals.weights.sum()
        given = estimator.get_params(deep=False)
        if "optimizer" in given and hasattr(estimator, "cost_"):
            # Any other objective is beyond the memetic optimiser.
            is_ours = given.get("objective", "sse") in OBJECTIVES
            changes |= _QUICK_SEARCH if is_ours else {"effort": "fast"}
            changes.setdefault("n_clusters", estimator.n_clusters_)
        changes |= {"verbose": False, "fuzziness": getattr(estimator, "fuzziness_", None)}
        for limit in ("min_cluster_size", "max_cluster_size"):
            if (given.get(limit) or 0) >= 1:  # a count of all rows becomes their share
                changes[limit] = given[limit] / n_rows if given[limit] < n_rows else None
        fresh = clone(estimator).set_params(**{k: v for k, v in changes.items() if k in given})
        weights = {} if self.rows.weights is None else {"sample_weight": self.rows.weights[drawn]}
        with holding_warnings():  # they are about the sample, not the fit
            return np.asarray(fresh.fit(self.X[drawn], **weights).labels_)

    def stability(self) -> Array:
        """Return each cluster's mean Jaccard index with its best match in fits of resampled rows.

        It is NaN for a cluster that cannot be tested, and for all if the rows are too few to refit.
        """
        profile = self.summary.profile
        labels = self.rows.labels
        rng = np.random.default_rng(0)
        k = profile.n_clusters
        if not 1 < k <= _MOST_REFITTED_CLUSTERS:
            return np.full(k, np.nan)
        sums = np.zeros(k)
        seen = np.zeros(k)
        size = int(RESAMPLED_SHARE * len(labels))
        for seed in range(RESAMPLES):
            drawn = np.sort(rng.choice(len(labels), size, replace=False))
            try:
                shared = _overlaps(self.rows.take(drawn), self.refit(drawn, random_state=seed), k)
            except ValueError:  # the method needs more rows
                return np.full(k, np.nan)
            either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
            sums += (shared / np.where(either, either, 1))[:-1, :-1].max(axis=1, initial=0)
            seen += shared[:-1].any(axis=1)
        sampled = np.bincount(labels[labels >= 0], minlength=k)
        enough = np.minimum(profile.totals.sizes[:k], FEWEST_PROFILED)
        return np.where(sampled >= enough, ratio(sums, seen), np.nan)

    def runner_up(self) -> RunnerUp | None:
        """Return the clusters of the second best k, if k was chosen by score."""
        summary = self.summary
        k = self.summary.profile.n_clusters
        other = next(iter(summary.choice.runners_up), 0)
        if not 1 < other <= _MOST_REFITTED_CLUSTERS or k > _MOST_REFITTED_CLUSTERS:
            return None
        try:
            labels = self.refit(np.arange(len(self.X)), random_state=0, n_clusters=other)
        except ValueError:  # limits on sizes, or the rows of the sample, do not allow so many
            return None
        shared = _overlaps(self.rows, labels, k)[:-1, :-1]
        columns = replace(summary.profile.columns, unused=(), described_categories=())
        profile = Profile.of(
            replace(self.rows, labels=labels, described=None), columns, shared.shape[1]
        )
        names = Traits(profile).names()
        alternatives = [
            Alternative(
                names[j],
                {int(i): shared[i, j] / shared.sum() for i in np.flatnonzero(shared[:, j])},
                _origin(shared[:, j], shared.sum(axis=1)),
            )
            for j in np.lexsort((-shared.sum(axis=0), shared.argmax(axis=0)))
            if shared[:, j].any()
        ]
        nested = shared.max(axis=0 if other > k else 1).sum() / shared.sum()
        return RunnerUp(other, nested, alternatives)
