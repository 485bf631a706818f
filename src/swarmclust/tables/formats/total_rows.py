"""Finding the rows that add up or summarise other rows.

A row is known for a total by its values. A name such as "Total" only lowers the evidence needed.
"""

import math
import re

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.tables.numbers import read_numbers

_TOTAL = r"(?i)\b((sub)?total[se]?|sum|summe|zwischensumme|gesamt|итого)\b|合计|总计|合計|小计"
_STATISTIC = (
    r"(?i)^\W*(total|average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|平均|median"
    r"|count|anzahl|(min|max)(imum)?|sd|std?\.? ?dev|std|standard deviation)\W*$"
)
_SUMMARY = f"{_TOTAL}|{_STATISTIC.removeprefix('(?i)')}"
_EXAMINED_COLUMNS = 100  # The first columns are evidence enough.
_LAST_ROWS = 3  # A total may be followed by a note or two.
_MOST_STATISTICS = 10  # It may also be followed by rows such as Average, Min and Max.
_SAMPLED_ROWS = 100  # A row that does not outweigh so many others is no total of them all.
_FEWEST_TERMS = 6  # fewer small whole numbers add up to the next one by chance
_ROUNDING = 0.005  # of a named total, whose terms may be shown with fewer digits than were added


def _values(cells: pl.DataFrame) -> Array:
    return np.array([read.values for read in read_numbers(cells, likely=".").values()]).T


def _is_named(cells: pl.DataFrame, row: int, pattern: str) -> bool:
    return any(re.search(pattern, cell or "") for cell in cells.row(row))


def _is_total(row: Array, terms: Array, named: bool) -> bool:
    """Whether a row holds sums of `terms`. Some of its cells may be rates or averages."""
    filled = np.nan_to_num(row) != 0
    row, terms = row[filled], np.nan_to_num(terms[:, filled])
    sums = np.isclose(terms.sum(axis=0), row, _ROUNDING if named else 1e-6, 0)
    counts = np.count_nonzero(terms, axis=0)
    # Terms of both signs often add up to a value like their own, so that is little evidence.
    telling = sums & (np.abs(row) > np.abs(terms).max(axis=0, initial=0))
    most = 2 * sums.sum() >= len(row) > 0
    if named:
        return bool(most or counts[telling].sum() >= _FEWEST_TERMS)
    return bool(most and counts[telling & (counts > 2)].sum() >= _FEWEST_TERMS)


def _subtotals(values: Array, named: Array) -> list[int]:
    """Return the `named` rows if they add up their groups, as "total eclipse" rows would not."""
    found: list[int] = []
    start = 1 if named[0] else 0  # a total in the first row is in no group
    for row in (np.flatnonzero(named[1:]) + 1).tolist():
        if row > start:  # otherwise it may add up the subtotals above it
            if _is_total(values[row], values[start:row], named=True):
                found.append(row)
            elif row < len(values) - _LAST_ROWS:
                return []
        start = row + 1
    return found if len(found) > 1 else []


def _is_statistic(row: Array, terms: Array, among_others: bool) -> bool:
    """Whether a row holds one statistic of `terms` in every column.

    A person named Max may well have the greatest values, so extremes count only `among_others`.
    """
    filled = ~np.isnan(row) & ((~np.isnan(terms)).sum(axis=0) > 1)
    if not filled.any():
        return False
    row, known = row[filled], np.ma.masked_invalid(terms[:, filled])
    statistics = [known.mean(0), np.ma.median(known, 0), known.count(0), known.std(0, ddof=1)]
    if among_others:
        statistics += [known.std(0), known.min(0), known.max(0)]
    return any(np.allclose(figures, row, _ROUNDING, _ROUNDING) for figures in statistics)


def _may_be_totals(cells: pl.DataFrame, rows: list[int]) -> list[int]:
    """Return the `rows` that are named, or outweigh a sample. This spares reading a long table."""
    step = math.ceil(cells.height / _SAMPLED_ROWS)
    sample = np.setdiff1d(np.arange(0, cells.height, step), rows)
    values = np.nan_to_num(_values(cells[[*rows, *sample.tolist()]]))
    suspects, others = np.abs(values[: len(rows)]), values[len(rows) :]
    one_sign = (others >= 0).all(axis=0) | (others <= 0).all(axis=0)
    least = np.where(one_sign, np.abs(others.sum(axis=0)), np.abs(others).max(axis=0, initial=0))
    return [
        row
        for row, sizes in zip(rows, suspects, strict=True)
        if ((sizes > 0) & (sizes >= (1 - _ROUNDING) * least) & one_sign).any()
        or 2 * np.count_nonzero(sizes > least) > np.count_nonzero(sizes)
        or _is_named(cells, row, _SUMMARY)
    ]


def ends_in_a_totals_name(cells: pl.DataFrame) -> bool:
    """Whether a cell of the last row is just a word for a total."""
    last = cells[-1:, :_EXAMINED_COLUMNS].rows()
    return any(re.fullmatch(_TOTAL, (cell or "").strip(" :")) for row in last for cell in row)


def find_totals(cells: pl.DataFrame) -> list[int]:
    """Return the positions of totals at either end of text cells, and of subtotals between."""
    cells, height = cells[:, :_EXAMINED_COLUMNS], cells.height
    if height < 3:
        return []
    end = height  # of the rows above any closing statistics
    while end > max(height - _MOST_STATISTICS, 2) and _is_named(cells, end - 1, _STATISTIC):
        end -= 1
    ends = _may_be_totals(cells, [*range(max(end - _LAST_ROWS, 2), height), 0])
    if not ends:
        return []
    values = _values(cells)
    has_name = pl.any_horizontal(pl.all().str.contains(_TOTAL)).fill_null(False)
    named = cells.select(has_name).to_series().to_numpy()
    is_data = np.ones(height, bool)
    is_data[_subtotals(values, named)] = False
    for row in ends:
        others = slice(1, None) if row == 0 else slice(row)
        terms = values[others][is_data[others]]
        # Numbers below a row show that the table goes on, unless they are statistics.
        is_outermost = row == 0 or all(
            np.isnan(values[later]).all() or _is_named(cells, later, _STATISTIC)
            for later in range(row + 1, height)
        )
        # A lone column has no room for a total's name.
        is_total = is_outermost and cells.width > 1 and _is_total(values[row], terms, named[row])
        may_be_statistic = row > 0 and _is_named(cells, row, _STATISTIC)
        if is_total or (may_be_statistic and _is_statistic(values[row], terms, height - end > 1)):
            is_data[row] = False
    return np.flatnonzero(~is_data).tolist()
