"""The labelled rows that profiles are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.common.labels import members
from swarmclust.preparation import reasons as why
from swarmclust.preparation.dataset import Dataset
from swarmclust.preparation.kinds import Kind
from swarmclust.preparation.request import Request
from swarmclust.preparation.sampling import are_whole, draws, rows_at
from swarmclust.preparation.values import holds_categories
from swarmclust.profiles.described import MOST_VALUES, Described
from swarmclust.tables.table import blank_rows

_NEVER_PROFILED = (*why.UNWANTED, why.EARLIER_OUTPUT, why.DATES)
_MOST_UNUSED_COLUMNS = 20  # each costs a pass over the rows
_MOST_EXAMINED_COLUMNS = 100
_EXAMINED_ROWS = 5000
_LEAST_WORDS = 3  # in the average cell of a column of sentences, as against names or codes


def _unused_categories(cells: pl.DataFrame, left_out: Mapping[str, str]) -> list[str]:
    """Return the unused columns that sort rows into a few categories. A blank is one of them."""
    chosen = []
    for name, dtype in cells.schema.items():
        is_grouping = left_out[name] in why.GROUPING and holds_categories(cells[name])
        if not (is_grouping or dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean)):
            continue
        sample = cells[name].cast(pl.String)
        filled = sample.filter(sample != "")
        is_worded = 2 * filled.cast(pl.Float64, strict=False).null_count() > len(filled)
        has_few_values = 0 < filled.n_unique() <= min(MOST_VALUES, len(filled) / 2)
        if (is_grouping or is_worded) and has_few_values and sample.n_unique() > 1:
            chosen.append(name)
    return chosen[:_MOST_UNUSED_COLUMNS]


def _prose_column(cells: pl.DataFrame) -> str | None:
    """Return the unused column with the longest sentences, which an embedding likely stands for."""
    texts = [name for name, kind in cells.schema.items() if kind == pl.String]
    words = {name: cells[name].str.count_matches(r"\p{L}+").mean() for name in texts}
    lengths = {name: mean for name, mean in words.items() if isinstance(mean, float)}
    longest = max(lengths, key=lengths.__getitem__, default=None)
    return longest if longest and lengths[longest] >= _LEAST_WORDS else None


@dataclass(frozen=True)
class ProfiledColumns:
    """Which columns describe the clusters, and how.

    Attributes:
        numbers: The used columns of numbers, each with its position in a row's values.
        categories: The used columns of categories.
        unused: The columns of categories that were not clustered.
        prose: An unused column of sentences, whose words name the clusters of an embedding.
        latitudes: Those of `numbers` that are latitudes.
        longitudes: Those that are longitudes, which wrap round at 180 degrees.
        are_colors: Whether the numbers are a picture's channels, which are no amounts.
        described_numbers: The kind of each unused column of numbers that the user asked for.
        described_categories: Those of `unused` that the user asked for.
        weights: The column that says how many rows each row counts as.
        id: The column that names single rows.
    """

    numbers: Mapping[str, int]
    categories: Sequence[str] = ()
    unused: Sequence[str] = ()
    prose: str | None = None
    latitudes: Sequence[str] = ()
    longitudes: Sequence[str] = ()
    are_colors: bool = False
    described_numbers: Mapping[str, Kind] = field(default_factory=dict)
    described_categories: Sequence[str] = ()
    weights: str | None = None
    id: str | None = None

    @classmethod
    def of(cls, data: Dataset, request: Request, described: Described) -> "ProfiledColumns":
        """Return the columns of a prepared table, for a request that is resolved.

        A column that the user left out is not profiled, unless the request names it for that.
        """
        encoder, left_out = data.encoder, data.left_out
        numbers, categories, _ = described
        named = {*numbers, *categories, request.weights, request.id}
        examined = [
            name for name in left_out if left_out[name] not in _NEVER_PROFILED and name not in named
        ]
        cells = data.source.sample(examined[:_MOST_EXAMINED_COLUMNS], _EXAMINED_ROWS)
        unused = [*categories, *_unused_categories(cells, left_out)]
        if request.label:
            unused.append(request.label)
        names = {position: name for name, position in encoder.numbers.items()}
        return cls(
            encoder.numbers,
            encoder.worded,
            list(dict.fromkeys(unused)),
            _prose_column(cells) if encoder.embedded else None,
            [names[latitude] for latitude, _ in data.scaler.spheres],
            [names[longitude] for _, longitude in data.scaler.spheres],
            described_numbers=numbers,
            described_categories=categories,
            weights=request.weights,
            id=request.id,
        )

    @property
    def described(self) -> "ProfiledColumns":
        """The `described_numbers`, as the columns of a profile of their own."""
        return ProfiledColumns({name: j for j, name in enumerate(self.described_numbers)})

    @property
    def texts(self) -> list[str]:
        """The columns that are profiled from their cells."""
        others = filter(None, [self.prose, self.id])
        return list(dict.fromkeys([*self.categories, *self.unused, *others]))


@dataclass
class LabelledRows:
    """Rows with their clusters.

    Attributes:
        values: The used columns in the original units, with NaN for gaps.
        labels: Each row's cluster, or -1 for noise.
        cells: The columns that are profiled as text.
        numbers: Each row's number in its file.
        wild: Whether it has a wild cell, which is prepared as a gap and so adds to no distance.
        weights: How many rows it counts as, if the rows have weights.
        described: The numbers of the columns that are only described, if there are any.
    """

    values: Array
    labels: Array
    cells: dict[str, pl.Series]
    numbers: Array
    wild: Array
    weights: Array | None = None
    described: Array | None = None

    def valued(self) -> "LabelledRows":
        """Return the rows that have a value."""
        blank = blank_rows(self.values, self.labels)
        return self.take(np.delete(np.arange(len(self)), blank)) if len(blank) else self

    @classmethod
    def concatenate(cls, parts: Sequence["LabelledRows"]) -> "LabelledRows":
        """Return the rows of all the parts."""
        if len(parts) == 1:
            return parts[0]
        arrays = {name: np.concatenate([vars(p)[name] for p in parts]) for name in parts[0]._arrays}
        cells = {name: pl.concat([part.cells[name] for part in parts]) for name in parts[0].cells}
        return cls(cells=cells, **arrays)

    @property
    def _arrays(self) -> dict[str, Array]:
        held = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in held.items() if isinstance(value, np.ndarray)}

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: Array) -> "LabelledRows":
        """Return the rows at these positions."""
        cells = {name: column.gather(positions) for name, column in self.cells.items()}
        return LabelledRows(cells=cells, **{name: a[positions] for name, a in self._arrays.items()})

    def only_described(self) -> "LabelledRows":
        """Return the rows with the `described` numbers for their values."""
        values = np.asarray(self.described)
        return LabelledRows(values, self.labels, {}, self.numbers, self.wild, self.weights)

    @cached_property
    def members(self) -> dict[int, Array]:
        """The positions of each label's rows."""
        return positions_by_label(self.labels)

    def _of_small_clusters(self, count: int, least: int) -> list[Array]:
        """Return `least` rows of each cluster that a sample of `count` would have fewer of."""
        if not least:
            return []
        return [
            positions[:: max(len(positions) // least, 1)][:least]
            for positions in self.members.values()
            if len(positions) * count < least * len(self)
        ]

    def sample(self, count: int, least: int = 0) -> Array:
        """Return the positions of `count` random rows, and `least` more of each smaller cluster."""
        if count >= len(self):
            return np.arange(len(self))
        drawn = np.random.default_rng(0).choice(len(self), count, replace=False)
        return np.unique(np.concatenate([drawn, *self._of_small_clusters(count, least)]))

    def repeats(self, count: int, least: int = 0) -> Array:
        """Return a `sample` in which rows repeat by their weights, and so count alike."""
        if self.weights is None:
            return self.sample(count, least)
        total = self.weights.sum()
        is_whole = are_whole(self.weights)
        drawn = rows_at(draws(total, count, is_whole), self.weights)
        if is_whole and total <= count:
            return drawn
        return np.concatenate([drawn, *self._of_small_clusters(count, least)])


def positions_by_label(labels: Array) -> dict[int, Array]:
    """Return the positions of each label that occurs, in order."""
    return {label: rows for label, rows in enumerate(members(labels + 1), -1) if len(rows)}
