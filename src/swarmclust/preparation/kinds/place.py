"""Pairs of coordinates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Self

from swarmclust.preparation.facts import Facts
from swarmclust.preparation.kinds.base import Kind, ScalePlan
from swarmclust.preparation.kinds.quantity import Quantity
from swarmclust.preparation.names import words

# The words that name each axis, and the range of its values.
AXES = {
    "latitude": (r"\b(lat|latitude)\b", -90, 90),
    "longitude": (r"\b(lon|lng|long|longitude)\b", -180, 360),
    "easting": (r"\beastings?\b", -inf, inf),
    "northing": (r"\bnorthings?\b", -inf, inf),
}
_PAIRS = ("latitude", "longitude"), ("easting", "northing")
_OTHER_AXIS = dict(_PAIRS) | {second: first for first, second in _PAIRS}


def is_named_for(axis: str, name: str) -> bool:
    """Whether a column's name says that it is on an axis."""
    return bool(re.search(AXES[axis][0], words(name)))


def _along(axis: str, facts: Mapping[str, Facts]) -> dict[str, str]:
    """Return the columns that are named for an axis, under the rest of their names."""
    pattern, low, high = AXES[axis]
    rests = {name: re.subn(pattern, "", words(name)) for name in facts}
    return {rest: n for n, (rest, hits) in rests.items() if hits and facts[n].within(low, high)}


@dataclass(frozen=True)
class Place(Quantity):
    """One of a place's two coordinates, which are scaled together so that the map keeps its shape.

    Attributes:
        axis: A key of `AXES`.
        pair: The name of the place's first coordinate, which both share.
    """

    axis: str = "latitude"
    pair: str = ""

    @classmethod
    def detect(cls, facts: Mapping[str, Facts]) -> list[Self]:
        """Return the pairs of numeric columns whose names differ only in their axes."""
        found = []
        for first_axis, second_axis in _PAIRS:
            firsts = _along(first_axis, facts)
            seconds = _along(second_axis, facts) if firsts else {}
            for rest in sorted(firsts.keys() & seconds.keys()):
                found.append(cls(firsts[rest], axis=first_axis, pair=firsts[rest]))
                found.append(cls(seconds[rest], axis=second_axis, pair=firsts[rest]))
        return found

    def register(self, plan: ScalePlan, positions: Sequence[int]) -> None:
        if self.axis in ("easting", "northing"):
            plan.shared.setdefault(self.pair, []).extend(positions)
        else:
            pair = plan.spheres.setdefault(self.pair, [0, 0])
            pair[0 if self.axis == "latitude" else 1] = positions[0]


def without_lone_coordinates(kinds: Sequence[Kind]) -> list[Kind]:
    """Return the kinds, with a plain quantity for each coordinate whose partner is not used."""
    used = {(kind.pair, kind.axis) for kind in kinds if isinstance(kind, Place)}
    return [
        Quantity(kind.name, kind.missing)
        if isinstance(kind, Place) and (kind.pair, _OTHER_AXIS[kind.axis]) not in used
        else kind
        for kind in kinds
    ]
