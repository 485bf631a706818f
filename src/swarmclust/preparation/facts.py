"""What a column's values show."""

import math
import re
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.preparation.remarks import Rows
from swarmclust.preparation.sampling import are_whole
from swarmclust.preparation.values import holds_categories, list_lengths
from swarmclust.tables.numbers import Numbers
from swarmclust.tables.source import Piece, Source

_DATE = re.compile(
    r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d{2}.*|\d{4}[-/年]\d\d?(\D.*)?|\d{1,2}:\d\d.*"
    r"|(\d{1,2}[- ])?[^\W\d]{3,9}\.?[- ](\d{1,2},? )?(19|20)\d\d.*"
)
# These many cells, from the top of each piece, stand for the rest.
_FIRST_VALUES = 64  # to count its different numbers
_FIRST_TEXTS = 200  # to find a leading zero
_FIRST_WORDS = 20  # to tell dates
_FIRST_SORTED = 500  # to find a repeat before all are sorted
_FEW_VALUES = 3  # a flag's two and a rare third
_MOST_WORDS = 0.2  # of a numeric column's filled cells


def _is_padded(column: pl.Series) -> bool:
    """Whether whole numbers are written as codes are, like 0042."""
    return any(
        cell and len(cell) > 2 and cell[0] == "0" and cell.isdecimal()
        for cell in column.head(_FIRST_TEXTS).to_list()
    )


def _are_days(values: Array) -> bool:
    """Whether the last four digits of whole numbers are a month and a day."""
    month, day = np.divmod(values % 10_000, 100)
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


def _are_distinct(values: Array) -> bool:
    """Whether no number repeats."""
    return all(np.diff(np.sort(part)).all() for part in (values[:_FIRST_SORTED], values))


def _has_dates(column: pl.Series, words: Array) -> bool:
    """Whether the column's type is dates, or most of the first cells at `words` are spelled so."""
    if column.dtype != pl.String:
        return column.dtype.is_temporal()
    texts = column[words[:_FIRST_WORDS]].to_list()
    return 2 * sum(bool(_DATE.fullmatch(text.strip())) for text in texts) > len(texts)


class Facts(NamedTuple):
    """What the rules ask of a column. The facts of its parts add up to those of the whole.

    Attributes:
        n_numbers: How many cells are numbers, from `low` to `high`.
        n_words: How many are neither numbers nor gaps.
        is_whole: Whether the numbers are whole.
        is_distinct: Whether they are whole and all differ.
        has_few_values: Whether the first numbers have so few values that they may be a flag's.
        has_numeric_dates: Whether the numbers all read as dates, like 20240131.
        has_dates: Whether the words are dates.
        holds_categories: Whether its type can be read as categories.
        list_lengths: The lengths of its lists of numbers.
        units: The unit that its numbers have in each piece, which is empty for bare numbers.
        mixed_units: If some cells were not read for their unit, all the units that it has.
        word_rows: The rows that hold the words.
    """

    n_rows: int
    n_numbers: int
    n_words: int
    low: float
    high: float
    is_whole: bool
    is_distinct: bool
    has_few_values: bool
    has_leading_zeros: bool
    has_numeric_dates: bool
    has_dates: bool
    holds_categories: bool
    list_lengths: frozenset[int]
    units: frozenset[str]
    mixed_units: tuple[str, ...]
    has_decimal_commas: bool
    word_rows: Rows

    @classmethod
    def of(cls, column: pl.Series, read: Numbers, rows: Array) -> "Facts":
        """Return the facts of a column's cells, given their values and their rows' numbers."""
        values = read.values
        low = float(values.min(initial=np.inf))
        if math.isnan(low):
            values = values[~np.isnan(values)]
            low = float(values.min(initial=np.inf))
        high = float(values.max(initial=-np.inf))
        is_whole = is_distinct = True
        if len(values):
            is_whole = low.is_integer() and high.is_integer() and are_whole(values)
            is_distinct = is_whole and high - low + 1 >= len(values) and _are_distinct(values)
        is_worded = not len(values) or len(read.words) > len(values)
        return cls(
            n_rows=len(column),
            n_numbers=len(values),
            n_words=len(read.words),
            low=low,
            high=high,
            is_whole=is_whole,
            is_distinct=is_distinct,
            has_few_values=len(set(values[:_FIRST_VALUES].tolist())) <= _FEW_VALUES,
            has_leading_zeros=is_whole and column.dtype == pl.String and _is_padded(column),
            has_numeric_dates=(
                is_whole and low >= 1900_01_01 and high <= 2100_12_31 and _are_days(values)
            ),
            has_dates=is_worded and _has_dates(column, read.words),
            holds_categories=holds_categories(column),
            list_lengths=frozenset() if len(values) else list_lengths(column),
            units=frozenset([read.unit] if len(values) else []),
            mixed_units=read.mixed,
            has_decimal_commas=read.decimal == ",",
            word_rows=Rows.at(read.words, rows),
        )

    def merge(self, other: "Facts") -> "Facts":
        """Return the facts of both parts.

        A number that is in both is noticed only if the numbers are then too many for their range.
        """
        n_numbers = self.n_numbers + other.n_numbers
        low, high = min(self.low, other.low), max(self.high, other.high)
        fit_in_range = not n_numbers or high - low + 1 >= n_numbers
        return Facts(
            n_rows=self.n_rows + other.n_rows,
            n_numbers=n_numbers,
            n_words=self.n_words + other.n_words,
            low=low,
            high=high,
            is_whole=self.is_whole and other.is_whole,
            is_distinct=self.is_distinct and other.is_distinct and fit_in_range,
            has_few_values=self.has_few_values and other.has_few_values,
            has_leading_zeros=self.has_leading_zeros or other.has_leading_zeros,
            has_numeric_dates=self.has_numeric_dates and other.has_numeric_dates,
            has_dates=self.has_dates or other.has_dates,
            holds_categories=self.holds_categories and other.holds_categories,
            list_lengths=self.list_lengths | other.list_lengths,
            units=self.units | other.units,
            mixed_units=tuple(dict.fromkeys(self.mixed_units + other.mixed_units)),
            has_decimal_commas=self.has_decimal_commas or other.has_decimal_commas,
            word_rows=self.word_rows.merge(other.word_rows),
        )

    @property
    def is_numeric(self) -> bool:
        """Whether the column is numbers, but for gaps and a few stray words."""
        most = max(1, _MOST_WORDS * (self.n_numbers + self.n_words))
        return self.is_mostly_numbers and self.n_words <= most

    @property
    def is_mostly_numbers(self) -> bool:
        """Whether it has more numbers than words."""
        return self.n_numbers > self.n_words

    @property
    def is_mostly_gaps(self) -> bool:
        """Whether under half of its cells are numbers."""
        return 2 * self.n_numbers < self.n_rows

    @property
    def is_empty(self) -> bool:
        """Whether every cell is a gap."""
        return self.n_numbers == self.n_words == 0

    @property
    def is_constant(self) -> bool:
        """Whether every cell holds the same number."""
        return self.n_numbers == self.n_rows and self.low == self.high

    @property
    def has_mixed_units(self) -> bool:
        """Whether its cells are amounts in several units, and so neither numbers nor categories."""
        return len(self.mixed_units) > 1

    def within(self, low: float, high: float) -> bool:
        """Whether every number lies between these."""
        return low <= self.low and self.high <= high


def _piece_facts(piece: Piece) -> list[Facts]:
    table = piece.table
    return [Facts.of(column, piece.numbers[column.name], table.rows) for column in table.cells]


def source_facts(source: Source) -> dict[str, Facts]:
    """Return the facts of every column, in one pass."""
    columns = zip(source.names, *source.map(_piece_facts), strict=True)
    return {name: reduce(Facts.merge, pieces) for name, *pieces in columns}
