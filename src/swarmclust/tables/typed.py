"""The types that a table's cells get in Parquet and XLSX.

A text file's clustered columns become the numbers that were clustered. Any other column becomes
numbers only if each of them reads back as the text that it came from.
"""

import datetime
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import polars as pl

from swarmclust.tables.numbers import Numbers
from swarmclust.tables.source import Piece
from swarmclust.tables.spellings import stacks
from swarmclust.tables.texts import as_text

# A number whose spelling says no more than its value: no leading zero, and not too long to hold.
_PLAIN_NUMBER = r"^-?((0|[1-9][0-9]{0,14})(\.[0-9]+)?)([eE][-+]?[0-9]{1,2})?$"
_COMMA_NUMBER = r"^-?(0|[1-9][0-9]{0,14}|[1-9][0-9]{0,2}(\.[0-9]{3}){1,4})(,[0-9]+)?$"
# As Excel shows a number: no zero that could be left out, and at most 15 digits.
_SHOWN_NUMBER = r"^(0|-?[1-9][0-9]{0,14}|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])$"
_LONG_NUMBER = r"[1-9](\.?[0-9]){15}"
_SHEET_TYPES = {bool, datetime.date, datetime.datetime, datetime.time, datetime.timedelta}


def _decimal_mark(read: Numbers) -> str | None:
    return None if len(read.doubtful) else read.decimal or "."


def _plain_numbers(piece: Piece) -> Iterator[tuple[pl.Series, pl.Series]]:
    """Yield each text column, and its plain numbers with decimal points. Other cells are null."""
    for mark, group in groupby(piece.table.cells, lambda c: _decimal_mark(piece.numbers[c.name])):
        for batch, text in stacks(list(group)):
            fits = text.str.contains(_COMMA_NUMBER if mark == "," else _PLAIN_NUMBER)
            plain = text.zip_with(fits & (mark is not None), text.clear(len(text)))
            if mark == ",":
                plain = plain.str.replace_many([".", ","], ["", "."])
            for place, column in enumerate(batch):
                yield column, plain.slice(place * len(column), len(column)).alias(column.name)


def _as_numbers(text: pl.Series) -> pl.Series:
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == text.null_count() else text.cast(pl.Float64)


def _shown_alike(text: pl.Series, plain: pl.Series) -> bool:
    """Whether Excel would show every cell's number as the cell's own text."""
    return (
        plain.equals(text)
        and bool(text.str.contains(_SHOWN_NUMBER).all())
        and not text.str.contains(_LONG_NUMBER).any()
    )


def _sheet_column(column: pl.Series) -> pl.Series:
    """Return a typed column in a type whose Python values are exact."""
    kind = column.dtype
    if kind.is_float() and kind != pl.Float64:
        return column.cast(pl.String).cast(pl.Float64)  # 0.1, and not 0.10000000149
    is_far = kind in (pl.Date, pl.Datetime) and not column.dt.year().is_between(1, 9999).all()
    in_nanoseconds = kind == pl.Time or getattr(kind, "time_unit", "") == "ns"
    is_too_fine = in_nanoseconds and (column.to_physical() % 1000 != 0).any()
    if is_far or is_too_fine or kind.is_nested() or kind == pl.Binary:
        return as_text(column)
    return column


def sheet_rows(piece: Piece, clustered: Container[str]) -> Iterable[Sequence[Any]]:
    """Return the rows for a workbook, where each cell has its own type."""
    table = piece.table
    if table.native is not None:
        return table.native
    if not table.is_text_file:
        return pl.DataFrame(list(map(_sheet_column, table.cells))).iter_rows()
    numbers = pl.DataFrame(
        [
            plain.cast(pl.Float64)
            if text.name in clustered or _shown_alike(text, plain)
            else text.clear(len(text))
            for text, plain in _plain_numbers(piece)
        ]
    )
    return (
        [cell if number is None else number for cell, number in zip(*pair, strict=True)]
        for pair in zip(table.cells.iter_rows(), numbers.iter_rows(), strict=True)
    )


def _from_text(text: pl.Series, plain: pl.Series, clustered: bool) -> pl.Series:
    if plain.null_count() != text.null_count():
        return text
    numbers = _as_numbers(plain)
    return numbers if clustered or numbers.cast(pl.String).equals(text) else text


def _from_sheet(text: pl.Series, cells: Sequence[Any]) -> pl.Series:
    """Return a workbook's column in the one type that its cells have, or else as text."""
    kinds = {type(cell) for cell in cells if cell != ""}
    if kinds and kinds <= {int, float}:
        return _as_numbers(text)
    if kinds == {datetime.date, datetime.datetime}:  # a time of midnight is read as a date
        cells = [cell and datetime.datetime.fromisoformat(str(cell)) for cell in cells]
    elif len(kinds) != 1 or not kinds <= _SHEET_TYPES:
        return text
    return pl.Series(text.name, [None if cell == "" else cell for cell in cells])


def parquet_columns(piece: Piece, clustered: Container[str]) -> list[pl.Series]:
    """Return columns of one type each, under the names that they had if those tell them apart."""
    table = piece.table
    if table.is_text_file:
        pairs = _plain_numbers(piece)
        columns = [_from_text(text, plain, text.name in clustered) for text, plain in pairs]
    elif table.native is not None:
        columns = list(map(_from_sheet, table.cells, zip(*table.native, strict=True)))
    else:
        columns = [as_text(c) if c.dtype == pl.Object else c for c in table.cells]
    # A written name is restored if no other column has it, as written or among the cells.
    uses = Counter([*table.header, *table.cells.columns])
    return [
        column.alias(name) if name.strip() and uses[name] == 1 else column
        for column, name in zip(columns, table.header, strict=True)
    ]
