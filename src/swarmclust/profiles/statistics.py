"""Each cluster's medians, shares of amounts and categories, in the original units."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.stats import circmean

from swarmclust.common.arrays import Array
from swarmclust.preparation.sampling import are_whole
from swarmclust.preparation.values import BLANK, as_categories
from swarmclust.profiles.amounts import is_amount
from swarmclust.profiles.described import MOST_VALUES
from swarmclust.profiles.rows import LabelledRows, ProfiledColumns
from swarmclust.profiles.totals import Totals

# A figure of an unused column could identify a person if it were of fewer rows than this. Five is
# the usual least cell size in published statistics.
FEWEST_PROFILED = 5
# A reader could guess that a rare value of an unused column is that of the listed outliers. So one
# that fewer than five rows have is named only if this many of them have no wild cell.
_FEWEST_NAMED = 3

_SAMPLED_VALUES = 2**19  # ranking them takes about 50 ms
_FEWEST_SAMPLED_ROWS = 500  # so that ranks are known to about 2% in a table of any width
_MOST_SAMPLED_ROWS = 20_000  # more would change no name
_SAMPLED_OF_A_CLUSTER = 30
_FEWEST_DIGITS = 4
_MOST_DIGITS = 15  # all that a float has
# If one row held more of an unused column's total, its cluster's share would be that row's.
_MOST_OF_A_TOTAL = 0.25
# If weights are not whole, this share of their total stands for one row.
_FINE_WEIGHT = 1e-9


def ratio(part: Any, whole: Any) -> Any:
    """Return the quotient, or NaN where `whole` is 0."""
    return part / np.where(whole, whole, np.nan)


class Breakdown(NamedTuple):
    """How a column's categories share each cluster's rows.

    Attributes:
        keys: The categories as they are matched, the commonest first. A blank is empty.
        values: The commonest spelling of each.
        shares: Of shape (n_clusters + 1, values). NaN for a cluster that is too small to show.
        overall: Each category's share of the rows of the clusters that are shown.
    """

    keys: list[str]
    values: list[str]
    shares: Array
    overall: Array


class Statistic(NamedTuple):
    """One figure of one column, for all rows and for each of a profile's `groups`."""

    column: str
    name: str
    overall: float
    values: Array
    is_share: bool = False


@dataclass
class Profile:
    """The clusters' statistics, each worked out when it is first asked for.

    Arrays have an entry for each cluster and a last one for noise, so a label indexes them.

    Attributes:
        columns: What is profiled.
        totals: Sums over all rows.
        rows: All rows or, of a picture or a large folder, an even sample. Quartiles are theirs.
        is_unused: Whether its numbers are columns that were not clustered.
    """

    columns: ProfiledColumns
    totals: Totals
    rows: LabelledRows
    is_unused: bool = False
    _quartiles: dict[tuple[str, int | None], Array] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, rows: LabelledRows, columns: ProfiledColumns, n_clusters: int) -> "Profile":
        """Return the profile of rows that are all in memory."""
        return cls(columns, Totals.of(rows, columns, n_clusters), rows)

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self.totals.sizes) - 1

    @property
    def groups(self) -> list[int]:
        """The clusters' labels, and then -1 if there is noise."""
        clusters = list(range(self.n_clusters))
        return [*clusters, -1] if self.totals.sizes[-1] else clusters

    @cached_property
    def shares(self) -> Array:
        """Each cluster's share of the rows, by their weights."""
        return ratio(self.totals.weights, self.totals.weights.sum())

    @cached_property
    def sample(self) -> LabelledRows:
        """Enough rows of every cluster to judge which columns matter. They count alike."""
        count = _SAMPLED_VALUES // max(len(self.columns.numbers), 1)
        count = int(np.clip(count, _FEWEST_SAMPLED_ROWS, _MOST_SAMPLED_ROWS))
        return self.rows.take(self.rows.repeats(count, _SAMPLED_OF_A_CLUSTER))

    @cached_property
    def described(self) -> "Profile | None":
        """The profile of the unused numbers that were asked for, without what few rows show."""
        if (totals := self.totals.described) is None:
            return None
        is_hidden = totals.filled < FEWEST_PROFILED
        rows = self.rows.only_described()
        if is_hidden[self.groups].any():
            rows = replace(rows, values=np.where(is_hidden[rows.labels], np.nan, rows.values))
        totals = totals.hiding(totals.sizes < FEWEST_PROFILED, is_hidden)
        return Profile(self.columns.described, totals, rows, is_unused=True)

    @cached_property
    def means(self) -> Array:
        """Each cluster's mean of each column of numbers."""
        return ratio(self.totals.sums, self.totals.counts)

    @cached_property
    def overall_means(self) -> Array:
        """The mean of each column of numbers."""
        return ratio(self.totals.sums.sum(axis=0), self.totals.counts.sum(axis=0))

    def filled(self, name: str, label: int | None = None) -> tuple[Array, Array | None]:
        """Return a column's values and any weights, in one cluster or all rows, without gaps."""
        rows: Any = slice(None)
        if label is not None:
            rows = self.rows.members.get(label, [])
        column = self.rows.values[rows, self.columns.numbers[name]]
        if self.rows.weights is None:
            return column[~np.isnan(column)], None
        weights = self.rows.weights[rows]
        is_counted = ~np.isnan(column) & (weights > 0)
        return column[is_counted], weights[is_counted]

    def quartiles(self, name: str, label: int | None = None) -> Array:
        """Return a column's lower quartile, median and upper quartile, or NaN if it is blank."""
        if (name, label) not in self._quartiles:
            wraps = name in self.columns.longitudes
            self._quartiles[name, label] = _quartiles(*self.filled(name, label), wraps)
        return self._quartiles[name, label]

    def digits(self, name: str) -> int:
        """Return the significant digits that show a column's spread, as 1,013.2 beside 1,013.6."""
        lower, median, upper = self.quartiles(name)
        offset = abs(median) / (upper - lower) if upper > lower else 1
        return int(np.clip(np.ceil(np.log10(max(offset, 1))) + 2, _FEWEST_DIGITS, _MOST_DIGITS))

    @cached_property
    def amounts(self) -> dict[str, Array]:
        """Each cluster's share of each column that is worth summing, the most uneven first."""
        if self.columns.are_colors:
            return {}
        totals = self.totals
        found = {}
        tame = self.sample.values[~self.sample.wild]
        for j, (name, position) in enumerate(self.columns.numbers.items()):
            whole = totals.sums[:, j].sum()
            if whole <= 0 or not is_amount(name, tame[:, position]):
                continue
            shares = totals.sums[:, j] / whole
            unweighted_whole = self.overall_means[j] * totals.filled[:, j].sum()
            if not self.is_unused:
                found[name] = shares
            elif totals.largest[j] <= _MOST_OF_A_TOTAL * unweighted_whole:
                found[name] = np.where(totals.counts[:, j] > 0, shares, np.nan)
        unevenness = {name: np.nansum(np.abs(found[name] - self.shares)) for name in found}
        return {name: found[name] for name in sorted(found, key=lambda name: -unevenness[name])}

    @cached_property
    def breakdowns(self) -> dict[str, Breakdown]:
        """Each column of categories. An unused one is not shown for a small cluster."""
        weights = self.totals.weights
        large = np.where(self.totals.sizes >= FEWEST_PROFILED, weights, 0)
        found = {}
        for name, counts in self.totals.categories.items():
            if name in self.columns.categories:
                found[name] = _breakdown(counts, weights, fewest=0)
            else:
                found[name] = _breakdown(counts, large, _FEWEST_NAMED)
        return found

    def statistics(self) -> Iterator[Statistic]:
        """Yield every figure of every column."""
        yield from self._number_statistics()
        if self.described is not None:
            yield from self.described._number_statistics()
        yield from self._category_statistics(self.totals.categories)

    def described_statistics(self) -> Iterator[Statistic]:
        """Yield every figure of the unused columns that were asked for."""
        if self.described is not None:
            yield from self.described._number_statistics()
        yield from self._category_statistics(self.columns.described_categories)

    def _number_statistics(self) -> Iterator[Statistic]:
        groups, totals = self.groups, self.totals
        for j, name in enumerate(self.columns.numbers):
            means = self.overall_means[j], self.means[groups, j]
            if totals.binary[j]:
                yield Statistic(name, "share of 1", *means, is_share=True)
            else:
                overall = self.quartiles(name)
                each = np.array([self.quartiles(name, label) for label in groups])
                for title, i in {"median": 1, "lower quartile": 0, "upper quartile": 2}.items():
                    yield Statistic(name, title, overall[i], each[:, i])
                if name not in self.columns.longitudes:
                    yield Statistic(name, "mean", *means)
            if name in self.amounts:
                yield Statistic(name, "share of total", 1, self.amounts[name][groups], True)
            if (gaps := totals.gaps[:, j]).any():
                blank = gaps.sum() / totals.weights.sum(), ratio(gaps, totals.weights)[groups]
                yield Statistic(name, "share blank", *blank, is_share=True)

    def _category_statistics(self, names: Iterable[str]) -> Iterator[Statistic]:
        groups = self.groups
        for name in names:
            _, values, shares, overall = self.breakdowns[name]
            for i, value in enumerate(values):
                yield Statistic(name, f"is {value}", overall[i], shares[groups, i], is_share=True)


def unwrapped(longitudes: Array, around: Array) -> Array:
    """Return longitudes within 180 degrees of the middle of `around`, so that 179 is beside 181."""
    west = circmean(around, 180, -180) - 180
    return (longitudes - west) % 360 + west


def _quartiles(values: Array, weights: Array | None, wraps: bool) -> Array:
    """Return NumPy's quartiles of the values, each repeated as often as its weight says."""
    if not len(values):
        return np.full(3, np.nan)
    if wraps:
        start = 0 if values.max() > 180 else -180
        return (_quartiles(unwrapped(values, values), weights, wraps=False) - start) % 360 + start
    shares = np.array([0.25, 0.5, 0.75])
    if weights is None:
        # A vectorised sort is quicker than the selection in `np.quantile`, and has less overhead.
        ordered = np.sort(values)
        places = shares * (len(values) - 1)
        below, above = ordered[places.astype(int)], ordered[np.ceil(places).astype(int)]
    else:
        order = np.argsort(values)
        ends = weights[order].cumsum()
        if not are_whole(weights):
            ends = np.rint(ends / (_FINE_WEIGHT * ends[-1]))
        places = shares * (ends[-1] - 1)
        found = np.searchsorted(ends, [np.floor(places), np.ceil(places)], "right")
        below, above = values[order[found.clip(max=len(values) - 1)]]
    return below + (above - below) * (places % 1)


def _breakdown(counts: pl.DataFrame, weights: Array, fewest: int) -> Breakdown:
    """Share out the rows of the clusters whose weight is given as above 0.

    The others count in no overall share either, or subtraction would give their values. A value
    needs five rows to be listed, or `fewest` that have no wild cell.
    """
    shown = counts.filter(weights[counts["cluster"].to_numpy()] > 0)
    shown = shown.with_columns(key=as_categories(shown["value"]).fill_null(""))
    rows, wild = pl.col("rows"), pl.col("wild")
    ranked = (
        shown.group_by("key", "value")
        .agg(rows.sum(), wild.sum())
        .sort("rows", "value", descending=[True, False])
        .group_by("key")
        .agg(rows.sum(), wild.sum(), pl.col("value").first().str.strip_chars())
        .filter((rows >= FEWEST_PROFILED) | (rows - wild >= fewest) | (pl.col("key") == ""))
        .sort("rows", "key", descending=[True, False])
        .head(MOST_VALUES)
        .with_row_index("place")
    )
    placed = shown.join(ranked["key", "place"], on="key")
    table = np.zeros((len(weights), len(ranked)))
    np.add.at(table, tuple(placed["cluster", "place"].to_numpy().T), placed["weight"].to_numpy())
    values = [value if key else BLANK for key, value in ranked["key", "value"].iter_rows()]
    shares = ratio(table, weights[:, None])
    overall = table.sum(axis=0) / (weights.sum() or 1)
    return Breakdown(ranked["key"].to_list(), values, shares, overall)
