"""Answers that have an order, however they are worded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
import polars as pl

from swarmclust.preparation import wordings
from swarmclust.preparation.evidence import Cells, Evidence
from swarmclust.preparation.kinds.base import Encoded
from swarmclust.preparation.kinds.quantity import Quantity
from swarmclust.preparation.values import as_categories, is_among, look_up, split_values

_MOST_LEVELS = 50  # worded ones; text with more is names or notes
_MOST_STRAY = 0.05  # of the filled cells, which may be words that are on no scale


def _covers(column: Evidence, levels: Mapping[str, float]) -> bool:
    """Whether these words are all but a few of the cells that are not numbers."""
    stray = sum(count for word, count in column.words.items() if word not in levels)
    return bool(levels) and stray <= _MOST_STRAY * column.n_filled


def _declared(column: Evidence) -> dict[str, float]:
    """Return the levels of a column whose type orders them."""
    if not isinstance(column.cells.dtype, pl.Enum):
        return {}
    words = as_categories(column.cells.dtype.categories).drop_nulls()
    answers = [word for word in words if not wordings.is_no_answer(word)]
    return {word: float(level) for level, word in enumerate(answers, 1)}


@dataclass(frozen=True)
class Ordered(Quantity):
    """An ordered answer, which equals its numbers. A bare number is read as itself.

    Attributes:
        levels: The number for each wording.
        has_numbers: Whether some of the fitted cells were bare numbers.
    """

    levels: Mapping[str, float] = field(default_factory=dict)
    has_numbers: bool = False
    expected: ClassVar[str] = "one of its answers"

    @classmethod
    def detect(cls, columns: Sequence[Evidence]) -> list[Self]:
        """Return the columns whose words are ordered by their type, their numbers or their sense.

        Columns on one English scale share its numbers, though nobody may have chosen some level.
        """
        found: list[tuple[Evidence, Mapping[str, float]]] = []
        rated: list[tuple[Evidence, wordings.Ratings]] = []
        for column in columns:
            words, bare = list(column.words), list(column.numbers)
            is_constant = len(words) + len(bare) == 1
            if is_constant or not 0 < len(words) <= _MOST_LEVELS:
                continue
            choices = wordings.numbered(words, bare), {} if bare else _declared(column)
            if levels := next((levels for levels in choices if _covers(column, levels)), None):
                found.append((column, levels))
            elif not bare and _covers(column, (ratings := wordings.rated(words)).strengths):
                rated.append((column, ratings))
        scales = wordings.ranked([ratings for _, ratings in rated])
        found += [(column, levels) for (column, _), levels in zip(rated, scales, strict=True)]
        return [
            cls(column.name, column.gaps, levels=levels, has_numbers=bool(column.numbers))
            for column, levels in found
        ]

    @property
    def is_worded(self) -> bool:
        return not self.has_numbers

    def encode(self, cells: Cells) -> Encoded:
        read = cells.numbers[self.name]
        codes, gaps = split_values(self.missing)
        values = read.values.astype(float)
        values[read.words], unread = look_up(
            cells.columns[self.name], read.words, self.levels, gaps
        )
        values[is_among(values, codes)] = np.nan
        return Encoded(values[:, None], unread)

    def describe(self) -> list[str]:
        words = sorted(self.levels, key=self.levels.__getitem__)
        ends = words if len(words) < 2 else [words[0], words[-1]]
        span = " to ".join(f"{word!r:.40} as {self.levels[word]:g}" for word in ends)
        return [span, *super().describe()]
