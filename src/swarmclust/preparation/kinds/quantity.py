"""Measurements, amounts and counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swarmclust.common.words import listed
from swarmclust.preparation.evidence import Cells
from swarmclust.preparation.kinds.base import Encoded, Kind
from swarmclust.preparation.values import is_among, look_up, split_values
from swarmclust.tables.units import in_fitted_unit


def as_gaps(missing: Sequence[float | str]) -> list[str]:
    """Return the phrase for values that count as gaps, if there are any."""
    shown = [repr(value) if isinstance(value, str) else f"{value:.12g}" for value in missing]
    return [f"{listed(shown, most=3)} as a gap"] if shown else []


@dataclass(frozen=True)
class Quantity(Kind):
    """A column of numbers. It is what a numeric column is if it is no other kind.

    Attributes:
        missing: The numbers and words that stand for a gap.
        unit: The unit at the fit. Another is an error. None allows any.
        usual: Its `drift.usual_ranges` at the fit. Values far outside get a warning.
    """

    missing: Sequence[float | str] = ()
    unit: str | None = None
    usual: Sequence[float] | None = None

    def encode(self, cells: Cells) -> Encoded:
        column = cells.columns[self.name]
        read = cells.numbers[self.name]
        if self.unit is not None and self.usual is not None:
            read = in_fitted_unit(column, read, self.unit, self.usual[2])
        values, unread = read.values, read.words
        if self.missing:
            numbers, words = split_values(self.missing)
            values = np.where(is_among(values, numbers), np.nan, values)
            unread = look_up(column, unread, {}, words)[1]
        return Encoded(values[:, None], unread)

    def describe(self) -> list[str]:
        return as_gaps(self.missing)
