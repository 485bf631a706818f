"""Each kind of column as SQL: from a row's cells to its values, with NULL for a gap.

Every cell is first turned into text. The query then works whatever type the database gave a column,
and a cell such as ``n/a`` among numbers is a gap, where a cast would fail or make it 0.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmclust.preparation.encoding import Columns
from swarmclust.preparation.evidence import Cells
from swarmclust.preparation.kinds import Category, Dummies, Flag, Kind, Ordered, Quantity
from swarmclust.preparation.values import BLANK, rounding_margin, split_values
from swarmclust.sql.syntax import (
    Step,
    aliases,
    case,
    identifier,
    is_among,
    number,
    string,
    sum_lines,
)
from swarmclust.tables.numbers import DURATION, Numbers
from swarmclust.tables.spellings import MISSING
from swarmclust.tables.table import without_apostrophe

ROW = "t"  # what the query calls the user's table

_BLANKS = ", ".join(map(string, sorted(MISSING)))
_DIGITS = "0123456789"
_NEAR_THOUSANDS = 500  # a column whose usual values reach this may well have a thousands mark
# What becomes of a word in a database that takes its column for true or false. SQLite has 1 and 0.
_AS_STORED = {
    **dict.fromkeys(["t", "y", "yes"], "true"),
    **dict.fromkeys(["f", "n", "no"], "false"),
    "true": "1",
    "false": "0",
}


class _Reading(NamedTuple):
    """How one source column is read.

    Attributes:
        meaning: The number or the category that its text stands for.
        bare: That text without a unit or thousands marks, if the cell can have any.
    """

    meaning: str
    bare: str | None = None


def _text(name: str) -> str:
    return f"LOWER(TRIM(CAST({ROW}.{identifier(name)} AS VARCHAR)))"


def _number(cell: str) -> str:
    """Cast text only if it is a number. SQLite has no regular expressions to ask that with."""
    after_mantissa = f"LTRIM(SUBSTR({cell}, 2), '.{_DIGITS}')"
    conditions = [
        f"LTRIM({cell}, '+-.') <> LTRIM({cell}, '+-.{_DIGITS}')",  # the mantissa has a digit
        f"{cell} NOT LIKE '%.%.%'",
        f"RTRIM({after_mantissa}, '{_DIGITS}') IN ('', 'e', 'e+', 'e-')",
        f"RTRIM({cell}, 'e+-') = {cell}",  # and so has the exponent
    ]
    return case([(" AND ".join(conditions), f"CAST({cell} AS DOUBLE PRECISION)")])


def _is_blank(cell: str) -> str:
    return f"COALESCE({cell}, '') IN ({_BLANKS})"


def _spellings(word: str) -> list[str]:
    """Return what `_text` can make of a cell that the model reads as `word`."""
    spellings = [word]
    if re.fullmatch(r"-?\d+", word):
        spellings.append(f"{word}.0")
    for cased in word.capitalize(), word.title(), word.upper():  # SQLite lowers only A to Z
        spellings.append(cased.encode().lower().decode())
    return list(dict.fromkeys(spellings))


def _is_any_of(cell: str, words: Iterable[str]) -> str:
    return is_among(cell, [string(spelling) for word in words for spelling in _spellings(word)])


def _is_any_number(cell: str, values: Sequence[float]) -> str:
    """Return the condition that a cell is one of the values, to within their `rounding_margin`."""
    conditions = [
        f"{cell} BETWEEN {number(value - margin)} AND {number(value + margin)}"
        for value in values
        if (margin := rounding_margin(value))
    ]
    if exact := [number(value) for value in values if not rounding_margin(value)]:
        conditions.append(is_among(cell, exact))
    return " OR ".join(conditions)


def _numbers_for(cell: str, words: Mapping[str, float]) -> list[tuple[str, str]]:
    """Return a branch for each number that some words stand for."""
    # A database judges by the rows that it has, in which f may be the only one of several words.
    words = {_AS_STORED[word]: words[word] for word in _AS_STORED if word in words} | dict(words)
    return [
        (_is_any_of(cell, (word for word in words if words[word] == value)), number(value))
        for value in sorted(set(words.values()))
    ]


def _read_quantity(kind: Quantity, cell: str, decimal: str | None) -> _Reading:
    if kind.unit == DURATION:
        raise ValueError(
            f"Column {kind.name!r} holds durations, which standard SQL cannot turn into numbers. "
            "Convert it to seconds, and fit again."
        )
    text = f"TRIM(REPLACE({cell}, {string(kind.unit.lower())}, ''))" if kind.unit else cell
    if decimal != ",":
        is_grouped = f"({text} LIKE '%,___' OR {text} LIKE '%,___.%')"
        is_fraction = f"SUBSTR(LTRIM({text}, '+-'), 1, 1) IN ('0', ',')"
        branches = [(f"{is_grouped} AND NOT {is_fraction}", f"REPLACE({text}, ',', '')")]
    else:  # a column of numbers, unlike one of text, still comes with a point
        branches = [(f"{text} LIKE '%,%'", f"REPLACE(REPLACE({text}, '.', ''), ',', '.')")]
        if kind.usual is not None and max(map(abs, kind.usual[:2])) >= _NEAR_THOUSANDS:
            # So nothing says whether 1.234 is about one or about a thousand.
            in_doubt = f"{text} LIKE '%.___' AND LENGTH(LTRIM({text}, '+-')) <= 7"
            branches.append((in_doubt, "NULL"))
    return _Reading(_number(cell), case(branches, text))


def _read_flag(kind: Flag, cell: str) -> _Reading:
    branches = _numbers_for(cell, kind.words)
    if kind.blank is not None:
        branches.append((_is_blank(cell), number(kind.blank)))
    return _Reading(case(branches, _number(cell) if kind.takes_numbers else None))


def _read_dummy(name: str, cell: str) -> _Reading:
    """Read a dummy column as 0 or 1. Any other number is a gap."""
    return _Reading(f"CASE {_read_flag(Flag(name), cell).meaning} WHEN 0 THEN 0 WHEN 1 THEN 1 END")


def _read_category(kind: Category, cell: str) -> _Reading:
    """Read a category as its place among the values."""
    places = {without_apostrophe(value): j for j, value in enumerate(kind.values)}
    blank = places.pop(BLANK, None)
    branches = _numbers_for(cell, places)
    if blank is not None:
        branches.append((_is_blank(cell), number(blank)))
    return _Reading(case(branches))


def _read(kind: Kind, cells: Sequence[str], decimal: str | None) -> list[_Reading]:
    """Return how each of a kind's sources is read, given the aliases of their text."""
    match kind:
        case Ordered():
            levels = _numbers_for(cells[0], kind.levels)
            return [_Reading(case(levels, _number(cells[0])))]
        case Quantity():
            return [_read_quantity(kind, cells[0], decimal)]
        case Flag():
            return [_read_flag(kind, cells[0])]
        case Category():
            return [_read_category(kind, cells[0])]
        case Dummies():
            return [_read_dummy(name, cell) for name, cell in zip(kind.columns, cells, strict=True)]
    raise ValueError(
        f"Column {kind.name!r} is of the kind {type(kind).__name__.lower()}, which standard SQL "
        "cannot read. Label the rows with predict, or fit again without that column."
    )


def _dummies_values(kind: Dummies, cells: Sequence[str]) -> list[str]:
    """Return the kind's own values for a row with a 1 in each column in turn, or with none."""
    ones = np.eye(len(cells) + 1, len(cells)).T
    columns = dict(zip(kind.columns, ones, strict=True))
    examples = Cells(
        {name: pl.Series(name, column) for name, column in columns.items()},
        {name: Numbers(column) for name, column in columns.items()},
    )
    values = kind.encode(examples).values
    count = " ".join(sum_lines(cells))
    is_set = [*(f"{cell} = 1" for cell in cells), f"{count} = 0"]
    gaps = [f"COALESCE({count}, 2) > 1", *np.array(is_set)[np.isnan(values[:, 0])]]
    return [
        case(
            [
                (" OR ".join(gaps), "NULL"),
                *((is_set[j], number(feature[j])) for j in np.flatnonzero(np.abs(feature) > 0)),
            ],
            "0",
        )
        for feature in values.T
    ]


def _values(kind: Kind, cells: Sequence[str]) -> list[str]:
    """Return each of a kind's features, given the aliases of what its cells stand for."""
    cell = cells[0]
    match kind:
        case Quantity() if codes := split_values(kind.missing)[0]:
            return [case([(_is_any_number(cell, codes), "NULL")], cell)]
        case Flag() if kind.takes_numbers:
            return [case([(_is_any_number(cell, kind.numbers), cell)])]
        case Category():
            places = map(number, range(len(kind.values)))
            return [case([(f"{cell} = {j}", "1"), (f"{cell} <> {j}", "0")]) for j in places]
        case Dummies():
            return _dummies_values(kind, cells)
    return [cell]


def reading_steps(encoder: Columns, features: Sequence[str]) -> list[Step]:
    """Return the steps that end in the encoder's matrix, under the aliases `features`."""
    names = iter(aliases(encoder.names))
    texts = {}
    bare = {}
    meanings = {}
    values = []
    for kind in encoder.kinds:
        cells = [next(names) for _ in kind.sources]
        readings = _read(kind, cells, encoder.decimal)
        for source, cell, reading in zip(kind.sources, cells, readings, strict=True):
            texts[cell] = _text(source)
            bare[cell] = reading.bare or cell
            meanings[cell] = reading.meaning
        values += _values(kind, cells)
    encoded = dict(zip(features, values, strict=True))
    return [
        Step("cells", "The row's cells as tidy text.", texts, is_computed_once=True),
        Step(
            "bare",
            "Numbers lose their units and their thousands marks.",
            bare,
            is_computed_once=True,
        ),
        Step(
            "numbers",
            "A number for each cell. Categories are numbered.",
            meanings,
            is_computed_once=True,
        ),
        Step("encoded", "A column for each category, and NULL for a missing code.", encoded),
    ]


def all_blank(encoder: Columns, features: Sequence[str]) -> str | None:
    """Return the condition that a row has nothing but blank categories, if it can have."""
    if not all(isinstance(kind, Category) and kind.values[-1] == BLANK for kind in encoder.kinds):
        return None
    return " AND ".join(f"r.{features[positions[-1]]} <> 0" for _, positions in encoder.layout())
