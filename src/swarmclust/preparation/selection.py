"""Which of the columns that have a kind take part, and how much each flag counts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.preparation import reasons as why
from swarmclust.preparation.evidence import Evidence, Sample
from swarmclust.preparation.kinds import Category, Component, Dummies, Embedding, Flag, Kind
from swarmclust.preparation.kinds.flag import CATEGORY_WEIGHT, LEAST_WEIGHT, MOST_WEIGHT
from swarmclust.preparation.relations import independent_share, levels_of, relations

Item = TypeVar("Item")

# This many categories, or columns that are mostly gaps, are used in a table of any width, since no
# one of them can then decide its clusters.
_ENOUGH_COLUMNS = 5
_LEAST_FILLED = 0.1  # an emptier column is not among those: nearly all of it would be made up
_ENOUGH_SHARE = 1 / 3  # fewer columns that are mostly gaps must hold this share of all the values
_MOST_PARTNERS = 100  # measurements that a column is tested against, and as many other columns
# A flag's weight by the sum of its V squared with the other flags and categories. At a medium
# effect it counts as a category does, and it counts most where the others all but repeat it.
_WEIGHTS = {0.0: LEAST_WEIGHT, 0.1: CATEGORY_WEIGHT, 1.0: MOST_WEIGHT}
_MOST_ONE_HOT_CELLS = 2**27  # a gigabyte


def _inner(kind: Kind) -> Kind:
    """Return the kind that dummy columns stand for, or any other kind itself."""
    return kind.joined if isinstance(kind, Dummies) else kind


def _is_vector(kind: Kind) -> bool:
    return isinstance(kind, Embedding) or (isinstance(kind, Component) and not kind.is_principal)


def _partners(items: Sequence[Item]) -> Sequence[Item]:
    """Return up to `_MOST_PARTNERS` items, evenly spaced."""
    return items[:: 1 + (len(items) - 1) // _MOST_PARTNERS] if items else items


def _mostly_empty(kinds: Sequence[Kind], columns: Mapping[str, Evidence]) -> set[str]:
    """Return the columns that are mostly gaps, unless they are many or hold much of the table."""
    shares = {}
    for kind in kinds:
        column = columns.get(kind.name)
        is_tick_box = isinstance(kind, Flag) and kind.blank is not None
        shares[kind.name] = column.n_filled / len(column.cells) if column and not is_tick_box else 1
    gappy = {name for name, share in shares.items() if share < 0.5}
    if sum(shares[name] for name in gappy) >= _ENOUGH_SHARE * sum(shares.values()):
        return set()
    usable = {name for name in gappy if shares[name] >= _LEAST_FILLED}
    return gappy - usable if len(usable) >= _ENOUGH_COLUMNS else gappy


def _strengths(
    worded: Sequence[Kind], measured: Sequence[Kind], sample: Sample
) -> tuple[Array, Array]:
    """Return whether each flag or category is related to any column, and how much to its like."""
    numbers = [kind.encode(sample.cells).values for kind in _partners(measured)]
    tested = [levels_of(kind.encode(sample.cells).values) for kind in worded]
    alike = _partners(tested)
    share = independent_share(numbers, [levels.argmax(axis=0)[:, None] for levels in alike])
    found = relations(tested, [*alike, *map(levels_of, numbers)], share)
    return np.count_nonzero(found, axis=1) > 0, found[:, : len(alike)].sum(axis=1)


def _weighted(kind: Kind, relation: float) -> Kind:
    """Return a flag with the weight for its `relation` to other flags and categories."""
    if isinstance(kind, Dummies):
        return replace(kind, joined=_weighted(kind.joined, relation))  # type: ignore[arg-type]
    if not isinstance(kind, Flag):
        return kind
    weight = np.interp(relation, list(_WEIGHTS), list(_WEIGHTS.values()))
    return replace(kind, weight=round(float(weight), 2))


def _affordable(categories: Sequence[Kind], n_rows: int) -> list[Kind]:
    """Return the categories with the fewest values, for as long as their columns fit in memory."""
    ordered = sorted(categories, key=lambda kind: len(kind.features))
    cells = np.cumsum([len(kind.features) * n_rows for kind in ordered])
    return ordered[: np.searchsorted(cells, _MOST_ONE_HOT_CELLS, side="right")]


def _related(worded: Sequence[Kind], measured: Sequence[Kind], sample: Sample) -> list[Kind]:
    """Return the flags and categories that count.

    Either splits the rows cleanly, whether or not it has to do with the rest. So only those count
    that go with another column, and beside measurements a category needs enough like it.
    """
    is_related, strengths = _strengths(worded, measured, sample)
    if not measured and not any(is_related):
        return list(worded)
    found = [_weighted(worded[j], strengths[j]) for j in np.flatnonzero(is_related).tolist()]
    flags = [kind for kind in found if isinstance(_inner(kind), Flag)]
    if measured and len(found) < min(max(len(measured), 2), _ENOUGH_COLUMNS):
        return flags
    categories = [kind for kind in found if isinstance(_inner(kind), Category)]
    return flags + _affordable(categories, sample.source.n_rows)


def _reason(kind: Kind, beside_vector: bool) -> str:
    if isinstance(_inner(kind), Flag):
        return why.FLAG_BESIDE_EMBEDDING if beside_vector else why.UNRELATED_FLAG
    return why.UNUSED_DUMMIES if isinstance(kind, Dummies) else why.TEXT


def select(
    kinds: Sequence[Kind], named: Collection[str], sample: Sample, columns: Mapping[str, Evidence]
) -> tuple[list[Kind], dict[str, str]]:
    """Return the kinds to use, and why the other kinds' columns are left out.

    Parameters:
        kinds: The candidates, in the table's order.
        named: The columns that the user asked for, which are used whatever they hold.
        sample: Rows of the candidates' columns.
        columns: The evidence on those that needed any.
    """
    used = {kind.name: kind for kind in kinds if any(name in named for name in kind.sources)}
    empty = _mostly_empty(kinds, columns) - used.keys()
    filled = [kind for kind in kinds if kind.name not in empty]
    worded = [kind for kind in filled if isinstance(_inner(kind), Flag | Category)]
    measured = [kind for kind in filled if not isinstance(_inner(kind), Flag | Category)]
    # Beside an embedding, a flag or a category is most often its source or its known class.
    beside_vector = any(map(_is_vector, measured))
    if not beside_vector and any(kind.name not in used for kind in worded):
        used = {kind.name: kind for kind in _related(worded, measured, sample)} | used
    used |= {kind.name: kind for kind in measured}
    reasons = {
        name: why.MOSTLY_EMPTY if kind.name in empty else _reason(kind, beside_vector)
        for kind in kinds
        if kind.name not in used
        for name in kind.sources
    }
    return [used[kind.name] for kind in kinds if kind.name in used], reasons
