"""What a column's values show."""

import math
import re
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.preparation.remarks import Rows
from swarmclust.preparation.values import holds_categories, list_lengths
from swarmclust.tables.numbers import Numbers
from swarmclust.tables.source import Piece, Source

_DATE = re.compile(
    r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d{2}.*|\d{4}[-/年]\d\d?(\D.*)?|\d{1,2}:\d\d.*"
    r"|(\d{1,2}[- ])?[^\W\d]{3,9}\.?[- ](\d{1,2},? )?(19|20)\d\d.*"
)
_FIRST_VALUES = 64
_FEW_VALUES = 3  # a flag's two and a rare third
_MOST_WORDS = 0.2  # of a numeric column's filled cells


def _is_padded(column: pl.Series) -> bool:
    """Whether whole numbers are written as codes are, like 0042."""
    return any(
        cell and len(cell) > 2 and cell[0] == "0" and cell.isdecimal()
        for cell in column.head(200).to_list()
    )


def _are_days(values: Array) -> bool:
    """Whether the last four digits of whole numbers are a month and a day."""
    month, day = np.divmod(values % 10_000, 100)
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


class Facts(NamedTuple):
    """What the rules ask of a column. The facts of its parts add up to those of the whole.

    Attributes:
        numbers: How many cells are numbers, from `low` to `high`.
        words: How many are neither numbers nor gaps.
        whole: Whether the numbers are whole, and `distinct` whether they also all differ.
        few: Whether the first numbers have so few values that they may be a flag's.
        coded: Whether they have leading zeros.
        days: Whether they all read as dates, like 20240131.
        dates: Whether the words are dates.
        textual: Whether its type can be read as categories.
        lengths: The lengths of its lists of numbers.
        units: The unit that its numbers have in each piece, which is empty for bare numbers.
        mixed: If some cells were not read for their unit, all the units that it has.
        commas: Whether its decimal marks are commas.
        word_rows: The rows that hold the words.
    """

    rows: int
    numbers: int
    words: int
    low: float
    high: float
    whole: bool
    distinct: bool
    few: bool
    coded: bool
    days: bool
    dates: bool
    textual: bool
    lengths: frozenset[int]
    units: frozenset[str]
    mixed: tuple[str, ...]
    commas: bool
    word_rows: Rows

    @classmethod
    def of(cls, column: pl.Series, read: Numbers, rows: Array) -> "Facts":
        """Return the facts of a column's cells, given their values and their rows' numbers."""
        values = read.values
        low = values.min(initial=np.inf)
        if math.isnan(low):
            values = values[~np.isnan(values)]
            low = values.min(initial=np.inf)
        low, high, dates = float(low), float(values.max(initial=-np.inf)), False
        if not len(values) or len(read.words) > len(values):
            texts = column[read.words[:20]].to_list() if column.dtype == pl.String else []
            dated = 2 * sum(bool(_DATE.fullmatch(text.strip())) for text in texts) > len(texts)
            dates = dated or column.dtype.is_temporal()
        whole = not len(values) or (
            low.is_integer() and high.is_integer() and bool((values == np.rint(values)).all())
        )
        roomy = whole and high - low + 1 >= len(values)
        distinct = not len(values) or (
            roomy and all(np.diff(np.sort(part)).all() for part in (values[:500], values))
        )
        return cls(
            *(len(column), len(values), len(read.words), low, high, whole, bool(distinct)),
            few=len(set(values[:_FIRST_VALUES].tolist())) <= _FEW_VALUES,
            coded=whole and column.dtype == pl.String and _is_padded(column),
            days=whole and low >= 19000101 and high <= 21001231 and _are_days(values),
            dates=dates,
            textual=holds_categories(column),
            lengths=frozenset() if len(values) else list_lengths(column),
            units=frozenset([read.unit] if len(values) else []),
            mixed=read.mixed,
            commas=read.decimal == ",",
            word_rows=Rows.at(read.words, rows),
        )

    def merge(self, other: "Facts") -> "Facts":
        """Return the facts of both parts. Repeats across parts show only by crowding the range."""
        numbers = self.numbers + other.numbers
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Facts(
            *(self.rows + other.rows, numbers, self.words + other.words, low, high),
            whole=self.whole and other.whole,
            distinct=self.distinct
            and other.distinct
            and (not numbers or high - low + 1 >= numbers),
            few=self.few and other.few,
            coded=self.coded or other.coded,
            days=self.days and other.days,
            dates=self.dates or other.dates,
            textual=self.textual and other.textual,
            lengths=self.lengths | other.lengths,
            units=self.units | other.units,
            mixed=tuple(dict.fromkeys(self.mixed + other.mixed)),
            commas=self.commas or other.commas,
            word_rows=self.word_rows.merge(other.word_rows),
        )

    @property
    def numeric(self) -> bool:
        """Whether the column is numbers, but for gaps and a few stray words."""
        most = max(1, _MOST_WORDS * (self.numbers + self.words))
        return self.numbers > self.words and self.words <= most

    @property
    def is_constant(self) -> bool:
        """Whether every cell holds the same number."""
        return self.numbers == self.rows and self.low == self.high

    @property
    def has_mixed_units(self) -> bool:
        """Whether its cells are amounts in several units, and so neither numbers nor categories."""
        return len(self.mixed) > 1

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
