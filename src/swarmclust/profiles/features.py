"""Which column each of a model's features comes from, and what a learnt metric makes of it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.preparation.pipeline import TablePipeline

_STEM_END = re.compile(r"=|\[\d+\]$|: [xyz]$|$")  # as in size=large, vector[3] and lat, lon: x
_NOTABLE_FACTOR = 1.2  # a share that changes by a smaller factor is said to stay the same


def places_by_column(features: Iterable[str], names: Iterable[str]) -> dict[str, list[int]]:
    """Return the positions of each column's features."""
    known = set(names)
    places: dict[str, list[int]] = {}
    for place, feature in enumerate(features):
        stems = [feature[: end.start()] for end in _STEM_END.finditer(feature)]
        column = next((stem for stem in reversed(stems) if stem in known), stems[0])
        places.setdefault(column, []).append(place)
    return places


class Influence(NamedTuple):
    """A column's share of the squared distances between rows, before and after a learnt metric."""

    column: str
    before: float
    after: float

    @property
    def has_gained(self) -> bool:
        """Whether the column counts for notably more."""
        return self.after > _NOTABLE_FACTOR * self.before

    @property
    def has_lost(self) -> bool:
        """Whether the column counts for notably less."""
        return self.after * _NOTABLE_FACTOR < self.before


def influences(model: TablePipeline, values: Array) -> list[Influence]:
    """Return each column's influence among these rows, the greatest gain first, if any changed.

    The length of a column's row of the whitening would mislead: it grows for two columns that
    repeat each other, although the metric counts them once.
    """
    whitening = model.estimator.whitening_
    if np.array_equal(whitening, np.eye(len(whitening))):
        return []
    rows = model.prepare(values)
    rows -= rows.mean(axis=0)
    before = np.square(rows).sum(axis=0)
    after = (rows * (rows @ whitening @ whitening.T)).sum(axis=0)
    features = model.scaler.get_feature_names_out(model.encoder.get_feature_names_out())
    columns = places_by_column(features, model.encoder.names)
    sums = np.array(
        [[side[places].sum() for places in columns.values()] for side in (before, after)]
    )
    sums = sums.clip(min=0)  # a column may only take the noise out of another
    if not sums.sum(axis=1).all():
        return []
    found = map(Influence, columns, *(sums / sums.sum(axis=1, keepdims=True)).tolist())
    return sorted(found, key=lambda each: each.before - each.after)
