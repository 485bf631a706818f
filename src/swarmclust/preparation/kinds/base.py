"""What every kind of column offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from swarmclust.common.arrays import Array
from swarmclust.preparation.evidence import Cells


class Encoded(NamedTuple):
    """A matrix with NaN for gaps, and the positions of the cells that were not understood."""

    values: Array
    unread: Array


@dataclass
class ScalePlan:
    """The `Scaler`'s parameters, as the kinds fill them in.

    In `spheres` and `shared`, columns that are scaled together register under one key.
    """

    unscaled: list[int] = field(default_factory=list)
    embedded: list[int] = field(default_factory=list)
    flags: list[list[float]] = field(default_factory=list)
    spheres: dict[str, list[int]] = field(default_factory=dict)
    shared: dict[str, list[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Kind(ABC):
    """How a column is turned into numbers. Its fields are all that a saved model keeps of it.

    A subclass is a frozen dataclass. It also has a class method ``detect``, which takes whatever
    evidence it needs and which `detection.detect_kinds` calls.

    Attributes:
        name: The column's name.
        expected: What a cell should be, for a notice that it is not.
        reads_numbers: Whether `encode` needs the cells as numbers.
    """

    name: str
    expected: ClassVar[str] = "a finite number"
    reads_numbers: ClassVar[bool] = True

    @property
    def sources(self) -> list[str]:
        """The columns of the table that are read."""
        return [self.name]

    @property
    def features(self) -> list[str]:
        """The names of the columns that `encode` returns.

        Warnings and reports trace ``name``, ``name=value`` and ``name[place]`` back to the column.
        """
        return [self.name]

    @property
    def is_worded(self) -> bool:
        """Whether profiles show the shares of its cells' words.

        Otherwise they show its numbers if it has one feature, and nothing if it has several.
        """
        return False

    @abstractmethod
    def encode(self, cells: Cells) -> Encoded:
        """Return the column as numbers in the original units."""

    @abstractmethod
    def describe(self) -> list[str]:
        """Return what `encode` does that a user would not take for granted, as phrases."""

    def register(self, plan: ScalePlan, positions: Sequence[int]) -> None:  # noqa: B027
        """Say how to scale these positions of the matrix, unless each is an ordinary number."""
