"""Columns that sort the rows into groups which have no order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from swarmclust.files.limits import MOST_CATEGORIES
from swarmclust.preparation.evidence import Cells, Evidence
from swarmclust.preparation.kinds.base import Encoded, Kind, ScalePlan
from swarmclust.preparation.kinds.quantity import as_gaps
from swarmclust.preparation.values import BLANK, look_up
from swarmclust.tables.table import without_apostrophe

SENTENCES = (
    "To cluster sentences, first turn them into numbers, with an embedding model or "
    "scikit-learn's TfidfVectorizer."
)
_MOST_GUESSED = 50  # text with more values is names or notes


@dataclass(frozen=True)
class Category(Kind):
    """A category, which becomes a column of 0 or 1 for each of its values.

    Those are not standardised, which would put a rare category far from everything.

    Attributes:
        values: The categories. Any other counts as a gap, as does a blank unless `BLANK` is last.
        missing: The words that stand for a gap.
    """

    values: Sequence[str] = ()
    missing: Sequence[str] = ()
    expected: ClassVar[str] = "a known category"
    reads_numbers: ClassVar[bool] = False

    @classmethod
    def detect(cls, column: Evidence) -> Self | None:
        """Return a category if the column is words that are few, and that repeat."""
        words = column.words
        if column.numbers and sum(column.numbers.values()) > sum(words.values()):
            return None
        n_values = len(words) + len(column.numbers)
        is_category = 1 < n_values <= min(_MOST_GUESSED, column.n_filled / 2)
        return cls.of(column.name, column.texts, column.missing) if is_category else None

    @classmethod
    def of(
        cls, name: str, found: Collection[str], missing: Sequence[float | str], blank: bool = False
    ) -> Self:
        """Return the category with the values `found`, among which `BLANK` counts if `blank`."""
        codes = {value if isinstance(value, str) else f"{value:.12g}" for value in missing}
        values = sorted(set(found) - {BLANK} - codes)
        if not values:
            raise ValueError(f"Column {name!r} is empty. Leave it out.")
        if len(values) > MOST_CATEGORIES:
            raise ValueError(
                f"Column {name!r} has more than {MOST_CATEGORIES} different values, which is too "
                f"many for categories. Leave it out. {SENTENCES}"
            )
        if blank and BLANK in found:
            values.append(BLANK)
        return cls(name, values, sorted(codes.intersection(found)))

    @property
    def features(self) -> list[str]:
        return [f"{self.name}={value}" for value in self.values]

    @property
    def is_worded(self) -> bool:
        return True

    def encode(self, cells: Cells) -> Encoded:
        column = cells.columns[self.name]
        # A model of format 1 may know a category with its apostrophe.
        known = {without_apostrophe(value): float(j) for j, value in enumerate(self.values)}
        places, unread = look_up(
            column, np.arange(len(column)), known, self.missing, known.get(BLANK)
        )
        values = (np.arange(len(self.values))[:, None] == places).T.astype(float)
        values[np.isnan(places)] = np.nan
        return Encoded(values, unread)

    def describe(self) -> list[str]:
        return ["one-hot encoded", *as_gaps(self.missing)]

    def register(self, plan: ScalePlan, positions: Sequence[int]) -> None:
        plan.unscaled.extend(positions)
