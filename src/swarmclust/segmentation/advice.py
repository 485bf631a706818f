"""Noticing that a table is not yet the one that its user means to segment."""

import re
from functools import partial

import polars as pl

from swarmclust.preparation.dataset import Dataset
from swarmclust.preparation.names import words
from swarmclust.tables.source import Source

_PERSON = re.compile(
    r"(?P<who>customer|cust|client|user|member|patient|shopper|visitor|subscriber|household)"
    r"( ?(id|no|nr|number|key|code))?"
)
_SURVEY_WEIGHT = re.compile(
    r"(per|p|samp|sampling|survey|design|household|hh|post ?strat\w*) ?"
    r"(weight|wgt|wt)s?( \d+)?"
)
_FOLLOWED_PEOPLE = 100_000  # in a longer table, only the rows of some people are counted
_LEAST_ROWS_A_PERSON = 1.2  # With fewer, it is more likely that a few rows were entered twice.
_FEWEST_PEOPLE = 10  # fewer values are kinds of customer, such as new and returning


def _of_some_people(cells: pl.DataFrame, step: int) -> pl.Series:
    """Return every row of about one id in `step`. A hash picks the same ids in each piece."""
    column = cells.to_series().drop_nulls()
    return column if step == 1 else column.filter(column.hash() % step == 0)


def _rows_for_each(source: Source, name: str) -> float:
    """Return how many rows a value of this column has on average, or 1 if the values are few."""
    follow = partial(_of_some_people, step=1 + source.n_rows // _FOLLOWED_PEOPLE)
    ids = pl.concat(source.map_cells(follow, [name]))
    n_people = 0 if ids.dtype.is_nested() else ids.n_unique()
    return len(ids) / n_people if n_people >= _FEWEST_PEOPLE else 1


def _repeated_people(data: Dataset) -> list[str]:
    people = {name: found for name in data.left_out if (found := _PERSON.fullmatch(words(name)))}
    repeats = {name: _rows_for_each(data.source, name) for name in people}
    if not repeats or min(repeats.values()) < _LEAST_ROWS_A_PERSON:
        return []
    name = min(repeats, key=repeats.__getitem__)
    who = "customer" if people[name]["who"] == "cust" else people[name]["who"]
    return [
        f"Column {name!r} repeats, with about {repeats[name]:.1f} rows for each {who}, so these "
        f"are clusters of rows and not of {who}s. To segment {who}s, first sum up their rows into "
        f"one each, with counts and totals: a pivot table or groupby({name!r}).agg(...) does that."
    ]


def advice(data: Dataset) -> list[str]:
    """Return notices of several rows for each person, and of survey weights that are clustered."""
    return _repeated_people(data) + [
        f"Column {name!r} is clustered, but is named like a survey weight. If it is one, pass "
        "it as `weights`."
        for name in data.encoder.numbers
        if _SURVEY_WEIGHT.fullmatch(words(name)) and data.weights is None
    ]
