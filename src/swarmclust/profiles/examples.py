"""Single rows for a page: the typical ones and the outliers.

They are shown by their number, their clustered columns and any id that the user has asked for.
No other unused cell is ever shown.
"""

from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmclust.common.words import number, percent, shortened
from swarmclust.preparation.values import BLANK, as_categories
from swarmclust.profiles.findings import FitSummary

_MOST_COLUMNS = 6
_MOST_OUTLIERS = 10
_LONGEST_CELL = 30  # characters
# These put categories and numbers on one scale. A category with this share of its cluster is as
# unusual as a number that lies this many interquartile ranges from its cluster's median.
_UNUSUAL_SHARE = 0.05
_UNUSUAL_DISTANCE = 2
_MORE_DIGITS = 3  # for a single cell than for a median, so that money keeps its cents


class Example(NamedTuple):
    """A row: its number in the file, its id and cluster, some cells and what is unusual."""

    row: int
    id: str
    label: int
    cells: list[str]
    remark: str = ""


def shown_columns(summary: FitSummary) -> list[str]:
    """Return the clustered columns that best tell the clusters apart, in the table's order."""
    columns = summary.profile.columns
    traits = summary.traits
    numbers = np.array(list(columns.numbers), object)[traits.ranked_numbers].tolist()
    categories = [name for name in traits.ranked_categories if name in columns.categories]
    in_turn = filter(None, chain.from_iterable(zip_longest(numbers, categories)))
    chosen = set(islice(in_turn, _MOST_COLUMNS))
    return [name for name in summary.model.encoder.names if name in chosen]


def _category(summary: FitSummary, name: str, position: int) -> tuple[str, str]:
    """Return a cell's category as it is matched, and as it is written."""
    cell = summary.profile.rows.cells[name].slice(position, 1)
    key = as_categories(cell)[0] or ""
    return key, shortened(cell.cast(pl.String)[0], _LONGEST_CELL) if key else BLANK


def _example(summary: FitSummary, position: int, names: list[str], remark: str = "") -> Example:
    rows = summary.profile.rows
    numbers = summary.profile.columns.numbers
    cells = [
        number(rows.values[position, numbers[name]], summary.profile.digits(name) + _MORE_DIGITS)
        if name in numbers
        else _category(summary, name, position)[1]
        for name in names
    ]
    row = int(rows.numbers[position])
    label = int(rows.labels[position])
    return Example(row, summary.id_of(position), label, cells, remark)


def typical_rows(
    summary: FitSummary, labels: list[int], names: list[str], count: int
) -> list[Example]:
    """Return the `count` rows nearest to each centre."""
    positions = (position for label in labels for position in summary.typical(label, count))
    return [_example(summary, position, names) for position in positions]


def _remark(summary: FitSummary, position: int) -> str:
    """Name the cell in which a row departs most from its cluster."""
    profile = summary.profile
    label = int(summary.profile.rows.labels[position])
    if profile.totals.sizes[label] == 1:
        return "It is alone in its cluster"
    remarks = []
    for name, place in profile.columns.numbers.items():
        value = profile.rows.values[position, place]
        lower, median, upper = profile.quartiles(name, label)
        if not np.isnan(value) and value != median:
            spread = (upper - lower) or np.ptp(profile.quartiles(name)) or abs(value - median)
            digits = profile.digits(name)
            cell, usual = number(value, digits + _MORE_DIGITS), number(median, digits)
            text = f"{name} is {cell}; the median is {usual}"
            remarks.append((abs(value - median) / spread, text))
    for name in profile.columns.categories:
        key, value = _category(summary, name, position)
        breakdown = profile.breakdowns[name]
        share = breakdown.shares[label, breakdown.keys.index(key)] if key in breakdown.keys else 0
        if share > 0:
            text = f"{name} is {value}, as in {percent(share)} of the cluster"
            remarks.append((_UNUSUAL_DISTANCE * np.log(share) / np.log(_UNUSUAL_SHARE), text))
    return max(remarks, default=(0, ""))[1]


def outlying_rows(summary: FitSummary, names: list[str]) -> tuple[int, list[Example]]:
    """Return how many outliers the clusters hold, and the farthest of them."""
    labels = summary.profile.rows.labels
    distances = summary.distances
    wild = summary.profile.rows.wild
    found = np.flatnonzero((wild | (distances > summary.fences[labels])) & (labels >= 0))
    extreme = wild[found] | (summary.profile.totals.sizes[labels[found]] == 1)
    order = np.lexsort((-distances[found], ~extreme))
    farthest = found[order[:_MOST_OUTLIERS]].tolist()
    return len(found), [_example(summary, at, names, _remark(summary, at)) for at in farthest]
