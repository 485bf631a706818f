"""Vectors whose numbers already have their right scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import chdtr

from swarmclust.common.arrays import Array
from swarmclust.preparation.evidence import Cells, Sample
from swarmclust.preparation.facts import Facts
from swarmclust.preparation.kinds.base import Encoded, Kind, ScalePlan
from swarmclust.preparation.kinds.quantity import Quantity
from swarmclust.preparation.values import read_lists

_FEWEST_EMBEDDED = 8  # columns; two of length 1 are as likely a sine and a cosine
_LENGTH_ROUNDING = 0.01
_MOST_COMPARED = 50  # columns, whose correlations show enough
_BY_CHANCE = 1e-6  # the chance that independent columns are uncorrelated enough to pass


@dataclass(frozen=True)
class Embedding(Kind):
    """A column of lists of numbers that all have one `length`."""

    length: int
    reads_numbers: ClassVar[bool] = False

    @classmethod
    def detect(cls, name: str, facts: Facts) -> Self | None:
        """Return an embedding if the column holds lists of measurements."""
        if len(facts.list_lengths) > 1:
            raise ValueError(f"The lists in column {name!r} differ in length. Leave it out.")
        return cls(name, *facts.list_lengths) if facts.list_lengths else None

    @property
    def features(self) -> list[str]:
        return [f"{self.name}[{j}]" for j in range(self.length)]

    def encode(self, cells: Cells) -> Encoded:
        return Encoded(read_lists(cells.columns[self.name], self.length), np.empty(0, np.intp))

    def describe(self) -> list[str]:
        return []

    def register(self, plan: ScalePlan, positions: Sequence[int]) -> None:
        plan.embedded.extend(positions)


def _rows(names: Sequence[str], sample: Sample) -> Array:
    return np.column_stack([sample.cells.numbers[name].values for name in names]).astype(float)


def _have_length_one(facts: Mapping[str, Facts], sample: Sample) -> bool:
    most = 1 + _LENGTH_ROUNDING
    if len(facts) < _FEWEST_EMBEDDED or not all(f.within(-most, most) for f in facts.values()):
        return False
    rows = _rows(list(facts), sample)
    lengths = np.linalg.norm(rows, axis=1)
    return bool((rows < 0).any() and (abs(lengths - 1) < _LENGTH_ROUNDING).all())


def _are_principal(facts: Mapping[str, Facts], sample: Sample) -> bool:
    """Whether columns are centred, uncorrelated beyond chance, and ever less spread out."""
    spans = [about.high - about.low for about in facts.values()]
    if len(facts) < 2 or not all(about.low < 0 < about.high for about in facts.values()):
        return False
    if spans[0] <= spans[-1]:
        return False
    rows = _rows(list(facts)[:_MOST_COMPARED], sample) / spans[0]
    rows = np.column_stack([np.ones(len(rows)), rows])  # a mean is a correlation with a constant
    lengths = np.linalg.norm(rows, axis=0)
    if not (lengths > 0).all():  # as with a gap
        return False
    cosines = (rows.T @ rows / np.outer(lengths, lengths))[np.triu_indices(len(lengths), 1)]
    is_uncorrelated = chdtr(len(cosines), len(rows) * np.square(cosines).sum()) < _BY_CHANCE
    return bool(is_uncorrelated and (np.diff(lengths[1:]) < 0).mean() > 0.5)


@dataclass(frozen=True)
class Component(Quantity):
    """One number of a vector that was saved with a column for each.

    Attributes:
        is_principal: Whether the columns are principal components, which share one scale, rather
            than an embedding of length 1. Standardising each would stretch the noise in the last.
    """

    is_principal: bool = False

    @classmethod
    def detect(cls, facts: Mapping[str, Facts], sample: Sample) -> list[Self]:
        """Return all of a table's quantities, if together they are a vector."""
        if _have_length_one(facts, sample):
            return [cls(name) for name in facts]
        if _are_principal(facts, sample):
            return [cls(name, is_principal=True) for name in facts]
        return []

    def describe(self) -> list[str]:
        return ["a principal component"] if self.is_principal else []

    def register(self, plan: ScalePlan, positions: Sequence[int]) -> None:
        group = plan.shared.setdefault("", []) if self.is_principal else plan.embedded
        group.extend(positions)
