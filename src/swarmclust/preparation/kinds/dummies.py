"""Columns of 0 and 1 that are one category, as ``get_dummies`` and ``OneHotEncoder`` write it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.preparation.evidence import Cells, Evidence
from swarmclust.preparation.kinds.base import Encoded, Kind, ScalePlan
from swarmclust.preparation.kinds.category import Category
from swarmclust.preparation.kinds.flag import Flag
from swarmclust.preparation.kinds.ordered import Ordered
from swarmclust.preparation.values import ANSWERS, as_categories
from swarmclust.tables.numbers import Numbers

# Flags that are never 1 together are one category if independent flags would have been so in this
# many rows. Many columns need more, since some pair of them would fail to overlap by chance.
_FEWEST_OVERLAPS = 5
# Rows with no 1 are gaps up to this share. More are the value whose column was dropped.
_MOST_GAPS = 0.05
_REST = "the rest"


def _prefix(names: Sequence[str]) -> str:
    """Return what names such as ``region_north`` and ``region_west`` start with, if anything."""
    starts = (names[0][: end.end()] for end in re.finditer(r"(?<=.)[_=:.\[ ]", names[0]))
    return max((s for s in starts if all(name.startswith(s) for name in names)), default="")


def _is_binary(column: Evidence) -> bool:
    return column.numbers.keys() <= {0, 1} and column.words.keys() <= ANSWERS.keys()


def _ones(names: Sequence[str], cells: Cells) -> Array:
    """Return the columns side by side as 0, 1 or NaN."""
    return np.hstack([Flag(name).encode(cells).values for name in names])


def _runs(columns: Sequence[Evidence | None], cells: Cells) -> Iterator[tuple[list[str], Array]]:
    """Yield the names of neighbours that are never 1 together, and each row's count of ones.

    A run may be empty. None stands for a quantity or free text, and ends a run.
    """
    names: list[str] = []
    total = np.zeros(0)
    for column in columns:
        if column is None or not _is_binary(column):
            yield names, total
            names = []
            continue
        ones = np.nan_to_num(_ones([column.name], cells)[:, 0])
        keeps_prefix = len(names) < 2 or _prefix([*names, column.name]) or not _prefix(names)
        if names and keeps_prefix and not (total * ones).any():
            names, total = [*names, column.name], total + ones
        else:
            yield names, total
            names, total = [column.name], ones
    yield names, total


def _joined(name: str, ones: Array, labels: Sequence[str], has_rest: bool) -> Cells:
    """Return the one column of words that dummy columns stand for."""
    choices = [*labels, _REST, None]
    rest, gap = len(labels), len(labels) + 1
    total = ones.sum(axis=1)
    places = np.where(total == 1, ones.argmax(axis=1), gap)
    if has_rest:
        places[total == 0] = rest
    words = pl.Series(name, choices).gather(places)
    read = Numbers(np.full(len(words), np.nan), np.flatnonzero(places != gap))
    return Cells({name: words}, {name: read})


def _labels(count: int) -> list[str]:
    return [f"dummy {place}" for place in range(1, count + 1)]


def _joined_kind(names: Sequence[str], ones: Array, has_rest: bool) -> Flag | Ordered | Category:
    """Return the kind of the column that the dummies came from, whose words end their names."""
    name = names[0]
    labels = _labels(len(names))
    prefix = _prefix(names)
    endings = as_categories(pl.Series([column.removeprefix(prefix) for column in names]))
    words = {label: word for label, word in zip(labels, endings, strict=True) if word}
    gaps = [label for label in labels if label not in words]  # as with ``region_nan``

    def evidence(spellings: Sequence[str]) -> Evidence:
        cells = _joined(name, ones, spellings, has_rest)
        return Evidence(cells.columns[name], cells.numbers[name], gaps)

    if flag := Flag.detect(evidence(labels)):
        return flag
    if not has_rest:
        for ordered in Ordered.detect([evidence([words.get(label, label) for label in labels])]):
            known = {label: word for label, word in words.items() if word in ordered.levels}
            return Ordered(name, levels={label: ordered.levels[known[label]] for label in known})
    return Category(name, [*words, _REST] if has_rest else list(words) or labels)


@dataclass(frozen=True)
class Dummies(Kind):
    """Dummy columns, which are joined into one column of words and then read as that is.

    The words are ``dummy 1`` for the first column and so on, and ``the rest`` for a row of zeros.

    Attributes:
        columns: The dummy columns. A row with a gap or with several ones is a gap.
        has_rest: Whether a row of zeros is a value, whose column was dropped. Else it is a gap.
        joined: What the joined column is.
    """

    columns: Sequence[str]
    has_rest: bool
    joined: Flag | Ordered | Category
    expected: ClassVar[str] = "in a row with a single 1 among its dummy columns"

    @classmethod
    def detect(cls, columns: Sequence[Evidence | None], cells: Cells) -> list[Self]:
        """Return the neighbours with one 1 in each row, or at most one if their names agree."""
        found = []
        fewest = _FEWEST_OVERLAPS + 2 * np.log(len(columns))
        for names, total in _runs(columns, cells):
            if len(names) < 2:
                continue
            ones = _ones(names, cells)
            prefix = _prefix(names)
            counts = np.nansum(ones, axis=0)
            expected_overlaps = (counts.sum() ** 2 - np.square(counts).sum()) / 2 / len(ones)
            has_rest = bool((ones.sum(axis=1) == 0).mean() > _MOST_GAPS)
            if total.all() or (expected_overlaps >= fewest and (prefix or not has_rest)):
                found.append(cls(names[0], names, has_rest, _joined_kind(names, ones, has_rest)))
        return found

    @property
    def sources(self) -> list[str]:
        return list(self.columns)

    @property
    def features(self) -> list[str]:
        if isinstance(self.joined, Ordered):
            return [_prefix(self.columns)[:-1] or self.name]
        names = dict(zip(_labels(len(self.columns)), self.columns, strict=True))
        names[_REST] = f"{_prefix(self.columns)}(the rest)"
        if isinstance(self.joined, Flag):
            return [names[max(self.joined.words, key=self.joined.words.__getitem__)]]
        return [names[value] for value in self.joined.values]

    @property
    def is_worded(self) -> bool:
        return True

    def encode(self, cells: Cells) -> Encoded:
        ones = _ones(self.columns, cells)
        words = _joined(self.name, ones, _labels(len(self.columns)), self.has_rest)
        return Encoded(self.joined.encode(words).values, np.flatnonzero(ones.sum(axis=1) > 1))

    def describe(self) -> list[str]:
        return ["dummy columns, read as one"]

    def register(self, plan: ScalePlan, positions: Sequence[int]) -> None:
        self.joined.register(plan, positions)
