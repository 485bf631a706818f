"""How new rows differ from those of the fit: in the clusters' shares, and in each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, rel_entr

from swarmclust.common.arrays import Array
from swarmclust.common.words import counted, number, percent, shortened
from swarmclust.preparation.kinds import Flag, Kind, Ordered
from swarmclust.preparation.pipeline import TablePipeline
from swarmclust.profiles.features import places_by_column
from swarmclust.profiles.findings import FitSummary
from swarmclust.profiles.statistics import Profile, ratio
from swarmclust.profiles.traits import NOISE_NAME

_DECILES = np.arange(1, 10) / 10
_COMPARED_VALUES = 2**20  # sorting them takes about 20 ms
_FEWEST_COMPARED_ROWS = 1000
_MOST_COMPARED_ROWS = 20_000  # a share of so many is known to within a point
_FALSE_ALARMS = 0.001  # the chance that rows from the same source raise any warning
_NOTABLE = 0.2  # Cohen's h for a small effect, such as from 50% to 60% or from 5% to 10%
_MOST_WARNINGS = 8


def compared_rows(width: int) -> int:
    """Return how many rows of this many values show their distributions well enough."""
    return int(np.clip(_COMPARED_VALUES // width, _FEWEST_COMPARED_ROWS, _MOST_COMPARED_ROWS))


def _cuts(values: Array) -> Array:
    """Return a point near each decile of each column, of shape (deciles, columns).

    Each lies half way between two values, so that rounding moves no repeated value across it.
    """
    ordered = np.sort(values, axis=0)  # gaps sort last
    counts = (~np.isnan(ordered)).sum(axis=0)

    def at(positions: Array) -> Array:
        return ordered[positions.clip(0, len(ordered) - 1), np.arange(values.shape[1])]

    below_greatest = (ordered < at(counts - 1)).sum(axis=0)
    cuts = []
    for share in _DECILES:
        decile = at((share * (counts - 1)).astype(int))
        above = np.minimum((ordered <= decile).sum(axis=0), below_greatest)
        cuts.append(at(above - 1) / 2 + at(above) / 2)
    return np.nan_to_num(cuts)


def _counts(values: Array, cuts: Array) -> Array:
    """Count each column's values up to each cut, and then all its values that are not gaps."""
    return np.array([(values <= cut).sum(axis=0) for cut in (*cuts, np.inf)], np.int64)


@dataclass
class Baseline:
    """What a model keeps of its fit, to compare new rows with.

    Attributes:
        sizes: The rows of each cluster, and then those of the noise.
        titles: Each cluster's name, as made from the clustered columns.
        fences: The distances beyond which rows are outliers.
        n_sampled: How many rows the counts are of.
        cuts: For each decile and each of the model's values, a point near that decile.
        counts: The values up to each cut, and in a last row all that are not gaps.
        weights: The column that weighted the fit, if one did.
        weighted_shares: The clusters' shares of those weights, in the order of `sizes`.
    """

    sizes: Array
    titles: list[str]
    fences: Array
    n_sampled: int
    cuts: Array
    counts: Array
    weights: str | None = None
    weighted_shares: Array | None = None

    @classmethod
    def of(cls, summary: FitSummary) -> "Baseline":
        """Return the baseline of a table's fit."""
        profile = summary.profile
        names = summary.traits.names(with_unused=False)
        rows = profile.rows
        values = rows.values[rows.sample(compared_rows(rows.values.shape[1]))]
        cuts = _cuts(values)
        weights = profile.columns.weights
        return cls(
            sizes=profile.totals.sizes,
            titles=[names[label] for label in range(profile.n_clusters)],
            fences=summary.fences,
            n_sampled=len(values),
            cuts=cuts,
            counts=_counts(values, cuts),
            weights=weights,
            weighted_shares=None if weights is None else profile.shares,
        )


class Bin(NamedTuple):
    """A range of values or a category, and its share of the fitted rows and of the new ones."""

    title: str
    fitted: float
    new: float


class ColumnChange(NamedTuple):
    """How far a column has moved, as Cohen's h, and whether that is more than chance explains.

    Attributes:
        places: Where the column is among the model's values.
        place: Which of those differs most.
        test: The cut at which it does, or one past the last for its gaps.
    """

    name: str
    effect: float
    has_moved: bool
    places: list[int]
    place: int
    test: int


def _likelihood_ratio(
    first: Array, first_total: Array, second: Array, second_total: Array
) -> Array:
    """Return the G statistic of two counts, each of its total, against their having one share."""
    share = (first + second) / np.maximum(first_total + second_total, 1)
    counts, totals = np.array([first, second]), np.array([first_total, second_total])
    terms = rel_entr(counts, share * totals) + rel_entr(totals - counts, (1 - share) * totals)
    return 2 * terms.sum(axis=0)


def _answers(kind: Kind) -> Mapping[str, float]:
    """Return the number of each answer of a flag or a scale. Any other column has none."""
    if isinstance(kind, Ordered):
        return dict(sorted(kind.levels.items(), key=lambda level: level[1]))
    if not isinstance(kind, Flag):
        return {}
    if kind.has_words and list(kind.numbers) == [0, 1]:
        return {"no": 0, "yes": 1}
    return {number(value): value for value in kind.numbers}


@dataclass
class Changes:
    """New rows, labelled by a model.

    Attributes:
        source: What was labelled.
        model: The model. One that an earlier version saved has no baseline.
        profile: The clusters' sizes among the new rows, and a sample of those rows.
        n_rows: All new rows.
        notes: What a user should know of the reading, as sentences.
    """

    source: str
    model: TablePipeline
    profile: Profile
    n_rows: int
    notes: Sequence[str] = ()

    @cached_property
    def fitted_shares(self) -> Array:
        """Each cluster's share of the fitted rows and then that of the noise, or NaN if unknown."""
        bins = self.profile.n_clusters + 1
        if self.profile.columns.weights is not None:
            return self.model.baseline_.weighted_shares
        if self.model.baseline_ is not None:
            sizes = self.model.baseline_.sizes
        else:
            labels = np.asarray(getattr(self.model.estimator, "labels_", []), np.intp)
            sizes = np.bincount(labels % bins, minlength=bins)
        return ratio(sizes, sizes.sum())

    @property
    def groups(self) -> list[int]:
        """The clusters' labels, and then -1 if either the fit or the new rows have noise."""
        clusters = list(range(self.profile.n_clusters))
        has_noise = self.profile.totals.sizes[-1] or self.fitted_shares[-1] > 0
        return [*clusters, -1] if has_noise else clusters

    def name(self, label: int) -> str:
        """Return a cluster's name, if the model has one."""
        if label < 0:
            return NOISE_NAME
        if self.model.names_:
            return self.model.names_[label]
        return "" if self.model.baseline_ is None else self.model.baseline_.titles[label]

    @cached_property
    def _features(self) -> list[str]:
        return list(self.model.encoder.get_feature_names_out())

    @cached_property
    def _tests(self) -> tuple[Array, Array, Array, Array]:
        """The fitted counts and their totals, and then the new ones, by test and by value.

        There is a test for each cut, which is out of the filled cells. The last test is of the
        filled cells, out of all rows.
        """
        baseline = self.model.baseline_
        values = self.profile.rows.values

        def totals(counts: Array, n_rows: int) -> Array:
            found = np.tile(counts[-1], (len(counts), 1))
            found[-1] = n_rows
            return found

        new = _counts(values, baseline.cuts)
        fitted = baseline.counts, totals(baseline.counts, baseline.n_sampled)
        return *fitted, new, totals(new, len(values))

    @cached_property
    def _shares(self) -> tuple[Array, Array]:
        fitted, fitted_totals, new, new_totals = self._tests
        return ratio(fitted, fitted_totals), ratio(new, new_totals)

    @cached_property
    def columns(self) -> list[ColumnChange]:
        """Each column's greatest change, those that have moved first."""
        if self.model.baseline_ is None or not len(self.profile.rows):
            return []
        angles = 2 * np.arcsin(np.sqrt(self._shares))
        effects = np.nan_to_num(np.abs(angles[0] - angles[1]))
        is_beyond_chance = _likelihood_ratio(*self._tests) > chdtri(1, _FALSE_ALARMS / effects.size)
        moved = is_beyond_chance & (effects >= _NOTABLE)
        by_column = places_by_column(self._features, self.model.encoder.names)
        found = []
        for name, places in by_column.items():
            candidates = effects[:, places]
            if has_moved := bool(moved[:, places].any()):
                candidates = np.where(moved[:, places], candidates, 0)
            test, j = divmod(int(candidates.argmax()), len(places))
            found.append(
                ColumnChange(name, candidates[test, j], has_moved, places, places[j], test)
            )
        return sorted(found, key=lambda change: (not change.has_moved, -change.effect))

    def _range(self, place: int, low: float, high: float) -> str:
        """Return a range of one of the model's values in words, as its answers if it has any."""
        kind = next(kind for kind, places in self.model.encoder.layout() if place in places)
        if answers := [word for word, value in _answers(kind).items() if low < value <= high]:
            return shortened(" or ".join(answers))
        if low == -np.inf:
            return f"below {number(high, 6)}"
        if high == np.inf:
            return f"above {number(low, 6)}"
        return f"{number(low, 6)} to {number(high, 6)}"

    def evidence(self, change: ColumnChange) -> str:
        """Say in what way a column differs most."""
        place, test = change.place, change.test
        fitted, new = (shares[test, place] for shares in self._shares)
        if test == len(self.model.baseline_.cuts):
            fitted, new, what = 1 - fitted, 1 - new, "of the rows are blank or not understood"
        elif place in self.model.encoder.embedded:
            return "its vectors lie elsewhere than those of the fit"
        elif self._features[place] != change.name:
            value = shortened(self._features[place].removeprefix(f"{change.name}="))
            fitted, new, what = 1 - fitted, 1 - new, f"of its values are {value!r}"
        else:
            cut = self.model.baseline_.cuts[test, place]
            what = f"of its values are {self._range(place, -np.inf, cut)}"
        return f"{percent(new)} {what}, against {percent(fitted)} in the fit"

    def bins(self, change: ColumnChange) -> list[Bin]:
        """Return how the fitted and the new rows fall into a column's ranges or categories."""
        fitted, new = self._shares
        place = change.place
        bins = []
        if self._features[place] == change.name:
            cuts, tests = np.unique(self.model.baseline_.cuts[:, place], return_index=True)
            titles = [self._range(place, *ends) for ends in pairwise([-np.inf, *cuts, np.inf])]
            shares = (np.diff([0, *side[tests, place], 1]) for side in (fitted, new))
            bins = list(map(Bin, titles, *shares))
        elif place not in self.model.encoder.embedded:
            for j in change.places:
                value = self._features[j].removeprefix(f"{change.name}=")
                bins.append(Bin(value, 1 - fitted[0, j], 1 - new[0, j]))
        if min(fitted[-1, place], new[-1, place]) < 1:
            bins.append(Bin("blank or not understood", 1 - fitted[-1, place], 1 - new[-1, place]))
        return bins

    @cached_property
    def warnings(self) -> list[str]:
        """A sentence for each column that lies far outside its range, or that has moved."""
        rows = self.profile.rows
        far = self.model.encoder.far_notes(rows.values) if len(rows) else []
        moved = [
            change
            for change in self.columns
            if change.has_moved and not any(n.startswith(f"Column {change.name!r} ") for n in far)
        ]
        lines = [
            f"Column {c.name!r} has moved: {self.evidence(c)}." for c in moved[:_MOST_WARNINGS]
        ]
        if len(moved) > _MOST_WARNINGS:
            lines.append(f"{counted(len(moved) - _MOST_WARNINGS, 'more column')} moved too.")
        if moved:
            lines[-1] += " Check the export, or fit again if the change is real."
        return far + lines
