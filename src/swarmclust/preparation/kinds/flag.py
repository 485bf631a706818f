"""Columns of two values, and tick boxes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from swarmclust.preparation.evidence import Cells, Evidence
from swarmclust.preparation.kinds.base import Encoded, Kind, ScalePlan
from swarmclust.preparation.kinds.quantity import as_gaps
from swarmclust.preparation.values import ANSWERS, is_among, look_up, split_values

# A flag's weight is how many deviations of a measurement its two values are apart.
LEAST_WEIGHT = 0.8  # A flag that only echoes the measurements then does not split their clusters.
CATEGORY_WEIGHT = 2**0.5  # Any two values of a category are this far apart.
MOST_WEIGHT = 1.7  # Four flags that agree then outweigh five columns of noise.
_FEWEST_ROWS = 12  # in fewer, a measurement has just two values by chance
# A third value is rare if it is at most these shares of all cells and of the rarer main value.
_RARE_OF_ALL = 0.05
_RARE_OF_SECOND = 0.25


@dataclass(frozen=True)
class Flag(Kind):
    """A column of two values, whatever they are called.

    Attributes:
        numbers: The two numbers that it is encoded as.
        words: The number for each word.
        takes_numbers: Whether a cell may also be one of `numbers`. Nothing says which of two
            arbitrary words a 1 would stand for.
        blank: For a tick box, the number for a blank cell. Otherwise a blank is a gap.
        missing: The numbers and words that stand for a gap. A rare third value is one.
        weight: How far apart the two values are, once prepared.
        has_words: Whether the fitted cells were words.
    """

    numbers: Sequence[float] = (0.0, 1.0)
    words: Mapping[str, float] = field(default_factory=ANSWERS.copy)
    takes_numbers: bool = True
    blank: float | None = None
    missing: Sequence[float | str] = ()
    weight: float = MOST_WEIGHT
    has_words: bool = True
    expected: ClassVar[str] = "one of its two values"

    @classmethod
    def detect(cls, column: Evidence) -> Self | None:
        """Return a flag for two values, and perhaps a rare third, or one and blanks."""
        if len(column.numbers) > 3 or (len(column.cells) < _FEWEST_ROWS and not column.words):
            return None
        counts: Counter[float | str] = Counter({**column.numbers})
        for word, count in column.words.items():
            counts[ANSWERS.get(word, word)] += count  # Y, yes and 1 are one value
        ranked = [value for value, _ in counts.most_common()]
        main, rare = ranked[:2], ranked[2:]
        if len(rare) > 1 or len(main) < (1 if column.n_blank else 2):
            return None
        if rare:
            most_rare = min(_RARE_OF_ALL * column.n_filled, _RARE_OF_SECOND * counts[main[1]])
            if counts[rare[0]] > most_rare:
                return None
        numbers, words = split_values(main)
        are_both_words = len(words) == 2
        # The values that are not numbers take 0 and 1, a blank before a word.
        unused = [number for number in (0.0, 1.0) if number not in numbers][: 2 - len(numbers)]
        pair = sorted([*numbers, *unused])
        blank = unused.pop(0) if len(main) == 1 else None
        named = dict(zip(words, unused, strict=True))
        return cls(
            column.name,
            numbers=pair,
            words=ANSWERS | named if pair == [0, 1] and not are_both_words else named,
            takes_numbers=not are_both_words,
            blank=blank,
            missing=[*column.gaps, *rare],
            has_words=2 * sum(column.words.values()) >= column.n_filled,
        )

    @property
    def features(self) -> list[str]:
        if self.takes_numbers:
            return [self.name]
        return [f"{self.name}={max(self.words, key=self.words.__getitem__)}"]

    @property
    def is_worded(self) -> bool:
        return self.has_words

    def encode(self, cells: Cells) -> Encoded:
        read = cells.numbers[self.name]
        codes, gaps = split_values(self.missing)
        is_number = ~np.isnan(read.values)
        is_known = is_among(read.values, self.numbers if self.takes_numbers else ())
        values = np.where(is_known, read.values, np.nan)
        unread = np.flatnonzero(is_number & ~is_known)
        if codes:
            unread = unread[~is_among(read.values[unread], codes)]
        if self.blank is not None:
            values[~is_number] = self.blank
        if len(read.words):
            column = cells.columns[self.name]
            values[read.words], unknown = look_up(column, read.words, self.words, gaps, self.blank)
            unread = np.union1d(unread, unknown)
        return Encoded(values[:, None], unread)

    def describe(self) -> list[str]:
        return ["a flag" if self.blank is None else "a tick box", *as_gaps(self.missing)]

    def register(self, plan: ScalePlan, positions: Sequence[int]) -> None:
        plan.flags.append([positions[0], *self.numbers, self.weight])
