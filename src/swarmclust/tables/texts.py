"""Typed values as text, for the formats that have no type for them."""

import json
from typing import Any

import polars as pl


def _value_text(value: Any) -> str:
    if not isinstance(value, bytes):
        return str(value)
    text = value.decode(errors="surrogateescape")  # a stray byte becomes an unprintable code
    return text if text.isprintable() else f"0x{value.hex()}"


def _jsonable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_value_text(key): _jsonable(item) for key, item in value.items()}
    return list(map(_jsonable, value)) if isinstance(value, list | tuple) else value


def cell_text(cell: Any) -> str | None:
    """Spell lists and records as JSON, and bytes as their text or else in hexadecimal."""
    if isinstance(cell, list | dict):
        return json.dumps(_jsonable(cell), default=_value_text, ensure_ascii=False)
    return None if cell is None else _value_text(cell)


def as_text(column: pl.Series) -> pl.Series:
    """Return a column of any type as text that loses none of its digits."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        try:
            cells = column.to_list()
        except (ValueError, OverflowError) as error:  # a list with a date that Python cannot hold
            raise ValueError(
                f"Column {column.name!r} cannot be written as text ({error}). Write Parquet."
            ) from None
        return pl.Series(column.name, list(map(cell_text, cells)), pl.String)
    return column.dt.to_string("iso") if column.dtype.is_temporal() else column.cast(pl.String)
