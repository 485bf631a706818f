"""A sample of a table, from which the kinds of its columns are told."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.preparation.sampling import are_whole, draws, rows_at
from swarmclust.preparation.values import (
    as_categories,
    factorized,
    holds_categories,
    is_among,
    split_values,
)
from swarmclust.preparation.weights import check_total, read_weights
from swarmclust.preparation.wordings import is_no_answer
from swarmclust.tables.numbers import Numbers
from swarmclust.tables.source import Piece, Source

_MOST_ROWS = 10_000  # with 2,000, the draw decided on a category in half of ten survey tables
_FEWEST_ROWS = 1000
_SAMPLED_CELLS = 2**23


class Cells(NamedTuple):
    """Some rows of a table: each column's cells, and what they read as if taken for numbers."""

    columns: Mapping[str, pl.Series]
    numbers: Mapping[str, Numbers]


def _total_weight(piece: Piece, name: str) -> tuple[int, float, bool]:
    weights = read_weights(piece, name)
    return piece.start, float(weights.sum()), are_whole(weights)


def _drawn_by_weight(piece: Piece, name: str, places: Mapping[int, Array]) -> Array:
    return piece.start + rows_at(places[piece.start], read_weights(piece, name))


def _cells_at(
    piece: Piece, names: list[str], positions: Array
) -> tuple[pl.DataFrame, Array, Array]:
    """Return some of a piece's rows, their numbers by column, and which cells are words."""
    kept = piece.within(positions)
    values = np.empty((len(names), len(kept)))
    is_word = np.zeros((len(names), len(kept)), bool)
    for j, name in enumerate(names):
        read = piece.numbers[name]
        values[j] = read.values[kept]
        if len(read.words):
            is_word[j] = np.isin(kept, read.words, kind="table")
    return piece.take(names, positions), values, is_word


@dataclass(frozen=True)
class Sample:
    """Rows of a source, which are read only if they are needed. Weights repeat them.

    Attributes:
        names: The columns.
        weights: The column of weights, if there is one.
    """

    source: Source
    names: list[str]
    weights: str | None = None

    @cached_property
    def positions(self) -> Array:
        """The rows' positions in the source, in order."""
        size = int(np.clip(_SAMPLED_CELLS // max(len(self.names), 1), _FEWEST_ROWS, _MOST_ROWS))
        if self.weights is None:
            return draws(self.source.n_rows, size)
        column = [self.weights]
        starts, totals, whole = zip(
            *self.source.map(_total_weight, self.weights, names=column), strict=True
        )
        borders = np.cumsum([0, *totals])
        check_total(borders[-1], self.weights)
        drawn = draws(borders[-1], size, all(whole))
        parts = np.split(drawn, np.searchsorted(drawn, borders[1:-1]))
        places = {start: parts[j] - borders[j] for j, start in enumerate(starts)}
        return np.concatenate(self.source.map(_drawn_by_weight, self.weights, places, names=column))

    @cached_property
    def cells(self) -> Cells:
        """The rows."""
        pieces = self.source.map(_cells_at, self.names, self.positions, names=self.names)
        frames, values, is_word = zip(*pieces, strict=True)
        reads = map(Numbers, np.hstack(values), map(np.flatnonzero, np.hstack(is_word)))
        return Cells(pl.concat(frames).to_dict(), dict(zip(self.names, reads, strict=True)))


@dataclass(frozen=True)
class Evidence:
    """Some cells of a column, and how often each value occurs in them.

    Attributes:
        cells: The cells.
        read: The same, read as numbers.
        missing: The numbers and words that are known to stand for a gap.
    """

    cells: pl.Series
    read: Numbers
    missing: Sequence[float | str] = ()

    @property
    def name(self) -> str:
        """The column's name."""
        return self.cells.name

    @cached_property
    def _all_words(self) -> dict[str, int]:
        """The count of each word, in alphabetical order."""
        found: Counter[str] = Counter()
        if len(self.read.words) and holds_categories(self.cells):
            places, words = factorized(self.cells.gather(self.read.words))
            counts = np.bincount(places, minlength=len(words)).tolist()
            for word, count in zip(words, counts, strict=True):
                if word:
                    found[word] += count
        return dict(sorted(found.items()))

    @cached_property
    def gaps(self) -> list[float | str]:
        """The values that stand for a gap: those of `missing`, and words such as "don't know"."""
        return list(dict.fromkeys([*self.missing, *filter(is_no_answer, self._all_words)]))

    @cached_property
    def numbers(self) -> dict[float, int]:
        """The count of each number, in rising order, but for `gaps`."""
        values = self.read.values
        is_gap = np.isnan(values) | is_among(values, split_values(self.missing)[0])
        numbers, counts = np.unique(values[~is_gap], return_counts=True)
        return dict(zip(numbers.tolist(), counts.tolist(), strict=True))

    @cached_property
    def words(self) -> dict[str, int]:
        """The count of each word, but for `gaps`."""
        return {word: count for word, count in self._all_words.items() if word not in self.gaps}

    @property
    def texts(self) -> list[str]:
        """The different cells as text, whether they are numbers or words."""
        return as_categories(self.cells.unique()).drop_nulls().unique().to_list()

    @cached_property
    def n_filled(self) -> int:
        """How many cells are neither blank nor among `gaps`."""
        return sum(self.numbers.values()) + sum(self.words.values())

    @property
    def n_blank(self) -> int:
        """How many cells are blank."""
        return int(np.isnan(self.read.values).sum()) - sum(self._all_words.values())
