"""Reading the cells that are not single numbers: words and lists."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.files.limits import MOST_CATEGORIES
from swarmclust.tables.spellings import MISSING, tidy

BLANK = "(blank)"  # the category of an empty cell
ANSWERS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0}
_FIRST_CELLS = 5000
# A list as JSON, Python, NumPy or PyTorch prints it, or in PostgreSQL's braces.
_LIST_START = r"^\s*(?:(?:array|tensor)\()?[\[{]"
_LIST = _LIST_START + r"([^\[\]{}]*)[\]}](?:(?:,\s*\w+=[^,()]+)*\))?\s*$"
_NUMPY_TYPE = r"np\.\w+\(|\)"  # NumPy 2 prints a number in a list as np.float32(0.1)
_FLOAT32_ROUNDING = 2**-23
_LARGEST_EXACT = 1e15  # a database prints a number with 15 digits
_WIDE_LIST = 16  # so many whole numbers are a quantised embedding; fewer are tags or ids


def holds_categories(column: pl.Series) -> bool:
    """Whether the column's type can be read as categories."""
    return not (column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object))


def _as_text(column: pl.Series) -> pl.Series:
    if not holds_categories(column):
        raise ValueError(f"Column {column.name!r} holds {column.dtype}. Use numbers or text.")
    return column.cast(pl.String)


def _tidied(spellings: pl.Series) -> pl.Series:
    return tidy(spellings).str.replace(r"^(-?\d+)\.0$", "$1")


def as_categories(column: pl.Series) -> pl.Series:
    """Return a column as text in one spelling, with null for gaps."""
    text = _as_text(column)
    spellings = text.drop_nulls().unique()
    return text.replace_strict(spellings, _tidied(spellings), default=None, return_dtype=pl.String)


def distinct_values(cells: pl.DataFrame) -> dict[str, set[str]]:
    """Return each column's categories and any `BLANK`, or else more than can be encoded."""
    values = {}
    for column in cells:
        for part in (column.head(_FIRST_CELLS), column):
            found = as_categories(part.unique()).fill_null(BLANK).unique()
            if len(found) > MOST_CATEGORIES + 1:
                break
        values[column.name] = set(found.head(MOST_CATEGORIES + 2))
    return values


def split_values(values: Iterable[float | str]) -> tuple[list[float], list[str]]:
    """Return the numbers and the words among some values, each in order."""
    values = list(values)
    numbers = [value for value in values if not isinstance(value, str)]
    return sorted(numbers), sorted(value for value in values if isinstance(value, str))


def rounding_margin(number: float) -> float:
    """Return how far a cell may be from a number that it stands for, such as a code of -999.9.

    A fraction is not quite the same number in float32, in float64 and in a database's text.
    """
    is_exact = number % 1 == 0 and abs(number) < _LARGEST_EXACT
    return 0.0 if is_exact else abs(number) * _FLOAT32_ROUNDING


def is_among(values: Array, numbers: Iterable[float]) -> Array:
    """Return which values are one of a few numbers, to within their `rounding_margin`."""
    found = np.zeros(len(values), bool)
    for number in numbers:
        if margin := rounding_margin(number):
            found |= np.abs(values - np.float64(number)) <= margin
        else:
            found |= values == number
    return found


def factorized(column: pl.Series) -> tuple[Array, list[str | None]]:
    """Return each cell's place in a list of its `as_categories`, which may hold one twice."""
    if column.dtype == pl.Boolean:
        return column.cast(pl.UInt8).fill_null(2).to_numpy(), ["false", "true", None]
    text = _as_text(column)
    spellings = text.drop_nulls().unique()
    places = text.cast(pl.Enum(spellings)).to_physical().cast(pl.UInt32).fill_null(len(spellings))
    return places.to_numpy(), [*_tidied(spellings), None]


def look_up(
    column: pl.Series,
    positions: Array,
    numbers: Mapping[str, float],
    gaps: Collection[str],
    blank: float | None = None,
) -> tuple[Array, Array]:
    """Return the number or NaN for each word at `positions`, and those of unknown words.

    Parameters:
        column: The cells.
        positions: Which of them to look up, in order.
        numbers: The number for each word.
        gaps: The words that are known, but have no number.
        blank: The number for a blank cell.
    """
    places, words = factorized(column if len(positions) == len(column) else column[positions])
    found = np.array([blank if word is None else numbers.get(word) for word in words], float)
    is_unknown = np.array([not (word is None or word in numbers or word in gaps) for word in words])
    return found[places], positions[is_unknown[places]]


def _first_text(column: pl.Series) -> str:
    """Return the first cell of a column of text that is not a gap, or nothing."""
    cells = column.drop_nulls()
    if len(cells) and cells[0].strip().lower() not in MISSING:
        return cells[0]
    for part in (cells.head(_FIRST_CELLS), cells):
        spellings = part.unique(maintain_order=True)
        if len(filled := spellings.filter(tidy(spellings).is_not_null())):
            return filled[0]
    return ""


def as_lists(column: pl.Series) -> pl.Series | None:
    """Return a column of lists of numbers, typed or written as ``[0.1, 0.2]``, or else None."""
    if column.dtype == pl.String:
        if not re.match(_LIST_START, _first_text(column)):
            return None
        inside = column.str.extract(_LIST).str.replace_all(_NUMPY_TYPE, "")
        inside = inside.str.replace_all(r"[,\s]+", " ")
        parts = inside.str.strip_chars().str.split(" ")
        lists = parts.cast(pl.List(pl.Float64), strict=False)
        return lists if lists.explode().null_count() <= len(lists) else None
    if not isinstance(column.dtype, pl.List | pl.Array) or not column.dtype.inner.is_numeric():
        return None
    return column.arr.to_list() if column.dtype == pl.Array else column


def list_lengths(column: pl.Series) -> frozenset[int]:
    """Return the lengths of a column's lists of measurements. Any other column has none."""
    if (lists := as_lists(column)) is None:
        return frozenset()
    lengths = frozenset(lists.list.len().drop_nulls().unique()) - {0}
    first = lists.head(_FIRST_CELLS // max(lengths, default=1) + 1).explode().drop_nulls()
    typed = column.dtype != pl.String and first.dtype.is_float()
    measured = typed or (first != first.round()).any() or max(lengths, default=0) >= _WIDE_LIST
    return lengths if measured else frozenset()


def read_lists(column: pl.Series, length: int) -> Array:
    """Return a row for each list, with NaN for gaps."""
    is_text = column.dtype == pl.String
    if column.null_count() == len(column) or (is_text and not _first_text(column)):
        return np.full((len(column), length), np.nan)
    lists = as_lists(column)
    lengths = None if lists is None else lists.list.len().fill_null(0)
    if lists is None or lengths is None or not lengths.is_in([0, length]).all():
        raise ValueError(
            f"Column {column.name!r} must hold lists of {length:,} numbers, as it did in the fit. "
            "Use the same embedding model, or fit again."
        )
    rows = np.full((len(lists), length), np.nan)
    filled = lengths > 0
    rows[filled.to_numpy()] = lists.filter(filled).explode().to_numpy().reshape(-1, length)
    rows[np.isinf(rows)] = np.nan
    return rows
