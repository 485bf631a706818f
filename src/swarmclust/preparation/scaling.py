"""Putting columns on one scale."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.common.checks import check_choice
from swarmclust.preparation import tails
from swarmclust.preparation.sampling import sample_of, sample_size
from swarmclust.preparation.steps import ArrayTransformer

SCALES = ("auto", "standard", "minmax", "robust", "none")
_BLOCK_VALUES = 2**15  # 256 kB, which stays in the cache
_FEWEST_BLOCK_ROWS = 64  # fewer would use only a part of each cache line of a column
_SCALINGS = {
    "auto": "standardised",
    "standard": "standardised",
    "minmax": "scaled from 0 to 1",
    "robust": "scaled by its quartiles",
    "none": "not scaled",
}


def _ends(rows: Array) -> Array:
    return np.array([np.fmin.reduce(rows), np.fmax.reduce(rows)])


def _unit_range(rows: Array) -> tuple[Array, Array]:
    """Return the offset and spread that bring each column to 0 to 1, whatever its magnitude.

    The squares of huge or tiny values would overflow or vanish, as those in this range do not.
    """
    low, high = np.nan_to_num(_ends(rows))
    return low, np.where(high > low, high - low, 1.0)


def _standard(rows: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Return each column's mean and standard deviation, without its gaps.

    `StandardScaler` swaps the process's warning filters as it checks rows, which threads can see.
    """
    low, span = _unit_range(rows)
    values = (rows - low) / span
    gaps = np.isnan(rows)
    weights = np.ones(len(rows)) if weights is None else weights
    totals = np.einsum("i,ij->j", weights, ~gaps)
    values[gaps] = 0
    with np.errstate(invalid="ignore"):  # a column of gaps has neither
        mean = np.einsum("i,ij->j", weights, values) / totals
        values -= mean
        values[gaps] = 0
        variance = np.einsum("i,ij,ij->j", weights, values, values) / totals
    return low + span * mean, span * np.sqrt(variance)


def _typical_sizes(rows: Array) -> Array:
    """Return each column's median absolute value, without its zeros and gaps."""
    sizes = np.sort(np.where(rows == 0, np.nan, np.abs(rows)), axis=0)  # gaps sort last
    middles = (~np.isnan(sizes)).sum(axis=0, keepdims=True) // 2
    return np.take_along_axis(sizes, middles.clip(max=len(rows) - 1), axis=0)[0]


class Digest(NamedTuple):
    """A few weighted rows with the means, deviations and ranges of many. Digests can be stacked.

    Two rows of no weight hold the ends. Two more, a deviation either side of the mean, share the
    weight of all.
    """

    rows: Array
    weights: Array

    @classmethod
    def of(cls, X: Array, weights: Array | None = None) -> "Digest":
        """Return the digest of one or more rows. With gaps, only its ranges hold."""
        total = len(X) if weights is None else weights.sum()
        if np.isnan(X).any() or not total:
            mean, deviation = X[0], np.zeros(X.shape[1])
        else:
            mean, deviation = _standard(X, weights)
        rows = np.array([*_ends(X), mean - deviation, mean + deviation])
        return cls(rows, np.array([0, 0, total / 2, total / 2]))

    @classmethod
    def stack(cls, digests: Sequence["Digest"]) -> "Digest":
        """Return the digest of all their rows."""
        return cls(*map(np.concatenate, zip(*digests, strict=True)))

    @property
    def ends(self) -> Array:
        """Each column's least and greatest value."""
        return _ends(self.rows[self.weights == 0])


class Scaler(ArrayTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Maps each column to ``(x - offset_) / spread_``. Gaps stay gaps.

    ``"auto"`` first sets wild cells aside, puts places on a sphere and straightens long tails. It
    then standardises, and draws far values in. Columns of two values come last, in an order and a
    direction that the rows decide, so that no spelling of the same answers changes the output.

    Parameters:
        kind: ``"auto"``, ``"standard"`` (mean and deviation), ``"minmax"`` (0 to 1), ``"robust"``
            (median and interquartile range) or ``"none"``.
        unscaled: Positions of columns to leave as they are. A standardised one-hot column would
            put a rare category far from everything.
        embedded: Positions of an embedding's columns, which are left as they are too.
        spheres: Positions of each latitude and its longitude, in degrees. Under ``"auto"`` they
            become x and y on a sphere, and z follows the last column.
        flags: The position, the two numbers and the weight of each flag. Under ``"auto"`` its
            values become 0 and that weight.
        shared: Groups of positions that get one spread under ``"auto"``, and so keep their shape.
        centered: If false, ``"auto"`` only divides each column by its typical size, which keeps
            the rows' directions apart for the cosine.

    Attributes:
        tame_: Under ``"auto"``, the least and greatest other value of each column that has wild
            cells, and NaN for the rest.
        tails_: Under ``"auto"``, each column's end and unit for `tails.straighten`, or zeros.
        knees_: Under ``"auto"``, the standard score past which each column is drawn in.
        weight_: Under ``"auto"``, the factor by which a column beside an embedding counts as much
            as one of the embedding's own.
        signs_: 1 or -1, by which each scaled column is multiplied. A flag's commoner value is 0.
        order_: Which of the scaled columns each column of the output is.
    """

    def __init__(
        self,
        kind: str = "standard",
        unscaled: Sequence[int] = (),
        embedded: Sequence[int] = (),
        spheres: Sequence[Sequence[int]] = (),
        flags: Sequence[Sequence[float]] = (),
        shared: Sequence[Sequence[int]] = (),
        centered: bool = True,
    ) -> None:
        self.kind = kind
        self.unscaled = unscaled
        self.embedded = embedded
        self.spheres = spheres
        self.flags = flags
        self.shared = shared
        self.centered = centered

    @property
    def _axes(self) -> list[list[int]]:
        """The positions of each sphere's x, y and z in the output."""
        pairs = self.spheres if self.kind == "auto" else ()
        return [[*pair, self.n_features_in_ + place] for place, pair in enumerate(pairs)]

    @property
    def _flagged(self) -> list[int]:
        """The positions of the flags, which the other scales treat as any number."""
        return [int(flag[0]) for flag in self.flags] if self.kind == "auto" else []

    @property
    def _scaled(self) -> Array:
        """Which columns are scaled by what they hold."""
        scaled = np.ones(self.n_features_in_ + len(self._axes), bool)
        scaled[[*self.unscaled, *self.embedded, *self._flagged]] = False
        return scaled

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the output's column names."""
        numbered = [f"x{j}" for j in range(self.n_features_in_)]
        names = list(numbered if input_features is None else input_features)
        for x, y, _ in self._axes:
            names[x], names[y], z = (f"{names[x]}, {names[y]}: {axis}" for axis in "xyz")
            names.append(z)
        return np.array(names, object)[self.order_]

    def describe(self) -> list[list[str]]:
        """Return what is done to each column of the input, as phrases."""
        phrases = [[_SCALINGS[self.kind]] for _ in range(self.n_features_in_)]
        special: dict[str, Iterable[int]] = {"an embedding, not scaled": self.embedded}
        if self.kind == "auto":
            if not self.centered:
                phrases = [["divided by its typical size"] for _ in phrases]
            special["placed on a sphere"] = chain(*self.spheres)
            special["scaled together"] = chain(*self.shared)
        for phrase, positions in special.items():
            for j in positions:
                phrases[j] = [phrase]
        for j in (*self.unscaled, *self._flagged):
            phrases[j] = []
        if self.kind == "auto":
            for j in np.flatnonzero(self.tails_[1]).tolist():
                phrases[j].insert(0, "long tail straightened")
            for j in np.flatnonzero(~np.isnan(self.tame_[0])).tolist():
                phrases[j].insert(0, "wild cells set aside")
        return phrases

    def fit(
        self, X: Any, y: Any = None, sample_weight: Array | None = None, whole: Digest | None = None
    ) -> Self:
        """Learn the scale. If the rows are a sample, `whole` is the digest of them all."""
        X, weights = np.asarray(X, np.float64), sample_weight
        if weights is not None:
            X, weights = X[weights > 0], weights[weights > 0]
        self.n_features_in_ = X.shape[1]
        ends = _ends(X) if whole is None else whole.ends
        moments_of = (X, weights) if whole is None else (whole.rows, whole.weights)
        offset, spread = np.zeros(X.shape[1]), np.ones(X.shape[1])
        match check_choice("scale", self.kind, SCALES):
            case "auto":
                rows = sample_of(X, weights)
                is_part = whole is not None or len(rows) == sample_size(X)
                # A part of the rows would miss a lone wild cell.
                offset, spread = self._fit_auto(np.vstack([rows, ends]) if is_part else rows, ends)
            case "standard":
                offset, spread = _standard(*moments_of)
            case "minmax":
                offset, spread = ends[0], ends[1] - ends[0]
            case "robust":
                rows = X if weights is None else sample_of(X, weights)
                lower, offset, upper = np.nanquantile(rows, [0.25, 0.5, 0.75], axis=0)
                deviations = _standard(*moments_of)[1]
                spread = np.where(lower < upper, upper - lower, deviations)
        self.offset_ = np.where(self._scaled, offset, 0.0)
        self.spread_ = np.where(self._scaled & (spread > 0), spread, 1.0)
        self.signs_ = np.ones(len(self.offset_))
        self.order_ = np.arange(len(self.offset_))
        if self.kind == "auto":
            self._fit_flags(rows)
        return self

    def _fit_flags(self, rows: Array) -> None:
        """Scale and turn the flags, and put them and the one-hot columns in their order."""
        for position, low, high, weight in self.flags:
            j = int(position)
            is_high = rows[~np.isnan(rows[:, j]), j] == high
            # Of two values that are equally common, the first row's counts as the commoner.
            lead = 2 * np.count_nonzero(is_high) - len(is_high)
            is_turned = self.centered and (lead > 0 or (lead == 0 and is_high[:1].any()))
            self.offset_[j], self.signs_[j] = (high, -1) if is_turned else (low, 1)
            self.spread_[j] = (high - low) / weight
        last = np.array([*self._flagged, *self.unscaled], int)
        # The commonest come first, and of equals, the one that is set in the earliest row.
        is_set = (np.abs(rows[:, last] - self.offset_[last]) > 0).T
        keys = [(-column.sum(), np.packbits(~column).tobytes()) for column in is_set]
        ranked = sorted(range(len(last)), key=keys.__getitem__)
        self.order_ = np.concatenate([np.delete(self.order_, last), last[ranked]])

    def _fit_auto(self, rows: Array, ends: Array) -> tuple[Array, Array]:
        """Find the wild cells, tails and knees. Return the offset and spread of what is left."""
        rows = np.where(np.isnan(ends[0]), 0.0, rows)  # a column of gaps becomes a constant
        self.tame_ = np.full(ends.shape, np.nan)
        self.tails_ = np.zeros(ends.shape)
        self.knees_ = np.where(self._scaled, tails.KNEE, np.inf)
        if not self.centered:
            self.knees_[:] = np.inf
            self.weight_ = 1.0
            return np.zeros(rows.shape[1]), self._pooled(_typical_sizes(rows))
        numbers = np.flatnonzero(self._scaled[: rows.shape[1]])
        # A longitude that spans more than half the globe may only seem to jump, at 180 degrees.
        wrapped = {j for _, j in self.spheres if ends[1, j] - ends[0, j] > 180}
        places = {*chain(*self.spheres, *self.shared)}
        low, span = _unit_range(rows)
        for j in numbers[tails.suspect_columns(((rows - low) / span)[:, numbers])]:
            ordered = np.sort(rows[~np.isnan(rows[:, j]), j])
            tame = ordered if j in wrapped else tails.without_wild(ordered)
            if len(tame) < len(ordered):
                self.tame_[:, j] = tame[0], tame[-1]
                rows[(rows[:, j] < tame[0]) | (rows[:, j] > tame[-1]), j] = np.nan
            if j not in places:
                self.tails_[:, j] = tails.long_tail(tame)
                self.knees_[j] = tails.KNEE if self.tails_[1, j] else tails.knee(tame)
        offset, spread = _standard(self._reshaped(rows))
        for axes in self._axes:  # one spread keeps the shape, and the place counts as two columns
            self.knees_[axes] = np.inf
            spread[axes] = np.sqrt(np.square(spread[axes]).sum() / 2)
        self.knees_[list(chain(*self.shared))] = np.inf
        variances = np.square(spread[list(self.embedded)])
        self.weight_ = float(np.sqrt(variances.mean())) if variances.any() else 1.0
        return offset, self._pooled(spread)

    def _pooled(self, spread: Array) -> Array:
        """Give each `shared` group the root mean square of its spreads."""
        for group in map(list, self.shared):
            spread[group] = np.hypot.reduce(spread[group]) / np.sqrt(len(group))
        return spread

    def wild(self, X: Array) -> tuple[Array, Array]:
        """Return the row and the column of each wild cell."""
        columns = np.flatnonzero(~np.isnan(self.tame_[0]) if self.kind == "auto" else [])
        if not len(columns):
            return columns, columns
        low, high = tails.wild_beyond(*self.tame_[:, columns])
        rows, places = np.nonzero((X[:, columns] < low) | (X[:, columns] > high))
        return rows, columns[places]

    def tamed(self, X: Array) -> Array:
        """Return the rows with gaps for their wild cells.

        In a long tail a huge value is credible, so it takes the nearest of the others instead. So
        does a cell whose row has nothing else to go by.
        """
        rows, columns = self.wild(X)
        if not len(rows):
            return X
        cells = X[rows, columns]
        X = X.astype(float, order="K")
        nearest = cells.clip(*self.tame_[:, columns])
        X[rows, columns] = np.nan
        is_only_value = np.isnan(X[rows]).all(axis=1)
        is_in_tail = np.sign(self.tails_[1, columns]) == np.sign(cells - nearest)
        X[rows, columns] = np.where(is_only_value | is_in_tail, nearest, np.nan)
        return X

    def _reshaped(self, rows: Array) -> Array:
        """Return a copy with straightened tails and with places on the unit sphere."""
        shaped = np.empty((len(rows), rows.shape[1] + len(self.spheres)))
        shaped[:, : rows.shape[1]] = rows
        if len(bent := np.flatnonzero(self.tails_[1])):
            shaped[:, bent] = tails.straighten(rows[:, bent], *self.tails_[:, bent])
        for x, y, z in self._axes:
            latitude, longitude = np.radians(rows[:, x]), np.radians(rows[:, y])
            shaped[:, x] = np.cos(latitude) * np.cos(longitude)
            shaped[:, y] = np.cos(latitude) * np.sin(longitude)
            shaped[:, z] = np.sin(latitude)
        return shaped

    @property
    def factors(self) -> Array:
        """Under ``"auto"``, what each column is multiplied by once it has been drawn in."""
        weights = np.full(len(self.offset_), self.weight_)
        weights[list(self.embedded)] = 1.0
        return weights * self.signs_

    def transform(self, X: Any) -> Array:
        """Return the scaled rows."""
        rows = self.tamed(np.asarray(X))
        auto = self.kind == "auto"
        width = len(self.offset_)
        scaled = np.empty((len(rows), width))
        step = max(_BLOCK_VALUES // width, _FEWEST_BLOCK_ROWS)
        factors = None  # as long as the last step would change nothing
        if auto and (self.weight_ != 1 or self.flags or self.unscaled):
            factors = self.factors
        for start in range(0, len(rows), step):  # columns turn into rows within the cache
            block = scaled[start : start + step]
            given = rows[start : start + step]
            np.subtract(self._reshaped(given) if auto else given, self.offset_, out=block)
            block /= self.spread_
            if auto:
                tails.limit(block, self.knees_)
                if factors is not None:
                    block[:] = (block * factors + 0.0)[:, self.order_]  # adding turns -0 into 0
        return scaled

    def inverse_transform(self, X: Any) -> Array:
        """Return scaled rows, such as centres, in the original units."""
        if self.kind != "auto":
            return np.asarray(X) * self.spread_ + self.offset_
        rows = np.asarray(X)[..., np.argsort(self.order_)]
        rows = tails.unlimit(rows / self.factors, self.knees_)
        rows = rows * self.spread_ + self.offset_
        for axes in self._axes:
            x, y, z = (rows[..., axis].copy() for axis in axes)
            rows[..., axes[0]] = np.degrees(np.arctan2(z, np.hypot(x, y)))
            rows[..., axes[1]] = np.degrees(np.arctan2(y, x))
        bent = np.flatnonzero(self.tails_[1])
        rows[..., bent] = tails.unstraighten(rows[..., bent], *self.tails_[:, bent])
        return rows[..., : self.n_features_in_]
