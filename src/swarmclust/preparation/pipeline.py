"""A model together with its columns and scaling."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import normalize
from sklearn.utils.metaestimators import available_if

from swarmclust.common.arrays import Array
from swarmclust.common.notices import notice
from swarmclust.estimators.sizes import has_size_limits
from swarmclust.preparation.completion import completed_in_metric
from swarmclust.preparation.dataset import fitted_rows, scale_rows, wild_remarks
from swarmclust.preparation.encoding import Columns
from swarmclust.preparation.kinds import Quantity
from swarmclust.preparation.remarks import sentences
from swarmclust.preparation.scaling import Scaler

UNLABELLED = -1
_MOST_DONORS = 2000
_BLOCK_PAIRS = 2**20


def _partial_squares(rows: Array, donors: Array) -> Array:
    """Return the squared distance from each row to each donor, over the columns that it has."""
    origin = donors.mean(axis=0)
    known = ~np.isnan(rows)
    donors = donors - origin
    rows = np.where(known, rows - origin, 0.0)
    squares = np.square(rows).sum(axis=1, keepdims=True) - 2 * rows @ donors.T
    return np.maximum(squares + known @ np.square(donors).T, np.finfo(float).tiny)


class TablePipeline(Pipeline):
    """The steps ``columns``, ``scale`` and ``cluster``, for raw rows that may have gaps.

    A row with gaps is labelled from the columns that it has, and a row with none gets -1, as
    DBSCAN's noise does.

    Attributes:
        sample_: For clusters of any shape, a sample of the scaled rows. Otherwise empty.
        names_: The name that the user gave each cluster, or None.
        baseline_: What ``swarmclust predict`` compares new rows with, or None.
    """

    sample_: Array
    names_: list[str] | None = None
    baseline_: Any = None

    @classmethod
    def of(cls, columns: Any, scaler: Any, estimator: Any, X: Array) -> Self:
        """Join steps that are already fitted. `X` is the scaled rows, or a sample of them."""
        pipeline = cls([("columns", columns), ("scale", scaler), ("cluster", estimator)])
        pipeline._keep_sample(X)
        return pipeline

    @classmethod
    def unscaled(cls, names: list[str], estimator: Any, X: Array) -> Self:
        """Put steps that change nothing before an estimator that was fitted on the rows `X`."""
        columns = Columns(list(map(Quantity, names)))
        return cls.of(columns, Scaler("none").fit(X[:1]), estimator, X)

    def __getitem__(self, index: Any) -> Any:
        """Return a step, or a slice of the steps as a plain pipeline."""
        if isinstance(index, slice):
            return Pipeline(super().__getitem__(index).steps)
        return super().__getitem__(index)

    @property
    def encoder(self) -> Columns:
        """The step ``columns``, which turns raw rows into values in their original units."""
        return self.steps[0][1]

    @property
    def scaler(self) -> Scaler:
        """The step ``scale``, which turns those values into the rows that are clustered."""
        return self.steps[1][1]

    @property
    def estimator(self) -> Any:
        """The step ``cluster``."""
        return self.steps[-1][1]

    def forget(self, *attributes: str) -> None:
        """Remove those of these results of the fit that the estimator has."""
        for name in vars(self.estimator).keys() & attributes:
            delattr(self.estimator, name)

    @property
    def by_centers(self) -> bool:
        """Whether a row belongs to its nearest centre, as it does not in clusters by density."""
        return hasattr(self.estimator, "transform")

    @property
    def by_angle(self) -> bool:
        """Whether rows count by their direction alone."""
        return getattr(self.estimator, "metric_", None) == "cosine"

    @property
    def _whitening(self) -> Array | None:
        return getattr(self.estimator, "whitening_", None)

    def in_metric(self, rows: Array) -> Array:
        """Return prepared rows or centres so that plain distances between them are the model's."""
        if self.by_angle:
            return normalize(rows)
        return rows if self._whitening is None else rows @ self._whitening

    @property
    def has_size_limits(self) -> bool:
        """Whether the fit's labels obey a least or greatest size, as those of `predict` do not."""
        return has_size_limits(self.estimator)

    @property
    def donors_(self) -> Array:
        """The centres and `sample_`. A row with gaps is completed from the nearest of these."""
        return np.concatenate([self.estimator.cluster_centers_, self.sample_])

    def _keep_sample(self, X: Array) -> None:
        rng = np.random.default_rng(0)
        self.sample_ = X[[] if self.by_centers else rng.permutation(len(X))[:_MOST_DONORS]]

    def treatments(self) -> dict[str, str]:
        """Return what is done to each column, in words."""
        return self.encoder.treatments(self.scaler)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the scaling and the clusters again, on the same columns of `X`."""
        values = self.encoder.read(X)
        scaler = clone(self.scaler)  # the old scale must outlast a fit that fails
        _, scaled = scale_rows(scaler, values, self.has_size_limits)
        self.estimator.fit(scaled)
        self.steps[1] = ("scale", scaler)
        self.encoder.remember_ranges(values)
        self._keep_sample(scaled)
        self.names_ = self.baseline_ = None  # they were those of other clusters
        return self

    def _read(self, X: Any) -> Array:
        values = self.encoder.transform(X)
        numbers = np.arange(len(values))
        notice(*sentences(wild_remarks(self.encoder, self.scaler, values, numbers)))
        return values

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit, and return a label for every row of `X`."""
        return self.fit(X).label(self._read(X), fitted=True)

    @available_if(lambda self: self.by_centers)
    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit, and return each row's distance to each centre."""
        return self.fit(X).transform(X)

    def predict(self, X: Any) -> Array:
        """Return each raw row's cluster, or -1 if it has none of the columns."""
        return self.label(self._read(X))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """Return each raw row's memberships, or NaN if it has none of the columns."""
        return self.memberships(self._read(X))

    def _gappy_blocks(self, values: Array) -> tuple[Array, list[Array]]:
        """Return which rows are complete, and the positions of those that have some columns."""
        gaps = np.isnan(self.scaler.tamed(values))
        complete = np.asarray(~gaps.any(axis=1))
        some = np.flatnonzero(~complete & ~gaps.all(axis=1))
        step = max(_BLOCK_PAIRS // max(len(self.donors_), 1), 1)
        return complete, [some[start : start + step] for start in range(0, len(some), step)]

    def _scaled(self, values: Array, rows: Array) -> Array:
        return self.scaler.transform(values if rows.all() else values[rows])

    def _completed(self, rows: Array) -> Array:
        """Fill the gaps of scaled rows from the nearest of `donors_`."""
        donors = self.donors_
        if self._whitening is not None:
            return completed_in_metric(rows, donors, self._whitening)
        return np.where(np.isnan(rows), donors[_partial_squares(rows, donors).argmin(axis=1)], rows)

    def has_wild_cell(self, values: Array) -> Array:
        """Return which rows have a cell so far out that the scaling sets it aside."""
        return np.bincount(self.scaler.wild(values)[0], minlength=len(values)) > 0

    def prepare(self, values: Array) -> Array:
        """Return the first step's output as the last step sees it, with no gaps."""
        rows = self.scaler.transform(values)
        for block in self._gappy_blocks(values)[1]:
            rows[block] = self._completed(rows[block])
        return np.nan_to_num(rows, copy=False)

    def fitted_rows(self, values: Array) -> Array:
        """Return which rows of the first step's output take part in a fit."""
        return fitted_rows(self.scaler.kind, values, self.has_size_limits)[0]

    def label(self, values: Array, fitted: bool = False) -> Array:
        """Label the first step's output. If `fitted`, these are the rows that the fit was given."""
        estimator = self.estimator
        complete, blocks = self._gappy_blocks(values)
        labels = np.full(len(values), UNLABELLED, np.int32)
        donors = self.donors_
        if fitted:
            taken = complete if complete.all() else self.fitted_rows(values)
            labels[taken] = estimator.labels_
            if self.has_size_limits:  # the rows with gaps were fitted too, and must stay
                return labels
        elif complete.any():
            labels[complete] = estimator.predict(self._scaled(values, complete))
        for block in blocks:
            rows = self.scaler.transform(values[block])
            if self.by_angle and self.by_centers:
                lengths = np.sqrt(~np.isnan(rows) @ np.square(donors).T)
                cosines = np.nan_to_num(rows) @ donors.T / np.where(lengths, lengths, 1)
                has_direction = np.nan_to_num(rows).any(axis=1)
                labels[block] = np.where(has_direction, cosines.argmax(axis=1), UNLABELLED)
            else:
                labels[block] = estimator.predict(self._completed(rows))
        return labels

    def memberships(self, values: Array, fitted: bool = False) -> Array:
        """Return the memberships of the rows that `label` takes."""
        estimator = self.estimator
        complete, blocks = self._gappy_blocks(values)
        if fitted and complete.all():
            return estimator.membership_
        shares = np.full((len(values), estimator.n_clusters_), np.nan)
        if complete.any():
            shares[complete] = estimator.predict_proba(self._scaled(values, complete))
        for block in blocks:
            squares = _partial_squares(self.scaler.transform(values[block]), self.donors_)
            shares[block] = softmax(np.log(squares) / (1 - estimator.fuzziness_), axis=1)
        return shares

    def assign(self, values: Array, fitted: bool = False) -> tuple[Array, Array | None]:
        """Return the labels, and the memberships if the model is fuzzy."""
        fuzzy = hasattr(self.estimator, "predict_proba")
        return self.label(values, fitted), self.memberships(values, fitted) if fuzzy else None
