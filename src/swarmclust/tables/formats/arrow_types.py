"""From Arrow's columns to Polars'. A type that Polars does not know becomes text."""

import json
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from swarmclust.tables.texts import cell_text

_MOST_DECIMAL_DIGITS = 38
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
# From pandas' frequencies, old and new, to NumPy's units. Both count from the start of 1970.
_PERIOD_UNITS = {
    "A": "Y",
    "H": "h",
    "T": "m",
    "min": "m",
    "S": "s",
    "L": "ms",
    "U": "us",
    "N": "ns",
}


def _extension(field: pa.Field) -> tuple[str, Any]:
    """Return an extension type's name and pandas' parameters, whether or not pandas is loaded."""
    if isinstance(field.type, pa.BaseExtensionType):
        name = field.type.extension_name
        stored = getattr(field.type, "__arrow_ext_serialize__", bytes)()
    else:
        metadata = field.metadata or {}
        name = metadata.get(b"ARROW:extension:name", b"").decode()
        stored = metadata.get(b"ARROW:extension:metadata")
    return name, json.loads(stored) if name.startswith("pandas.") else None


def _needs_text(field: pa.Field) -> bool:
    """Whether Polars would refuse a column, or lose what its values mean."""
    kind = field.type
    if _extension(field)[0]:
        return True
    if pa.types.is_timestamp(kind):
        return (kind.tz or "").startswith(("+", "-")) and not kind.tz.endswith("00")
    if pa.types.is_decimal(kind):
        return bool(kind.precision > _MOST_DECIMAL_DIGITS)
    return any(_needs_text(kind.field(place)) for place in range(kind.num_fields))


def _period(ordinal: int, frequency: str) -> str:
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    if unit == "W":
        last = np.datetime64(7 * ordinal - 4 + _WEEKDAYS.index(anchor), "D")
        return f"{last - np.timedelta64(6, 'D')}/{last}"
    if unit == "B":  # five business days to a week; day 0 is a Thursday
        unit, ordinal = "D", (ordinal + 3) // 5 * 7 + (ordinal + 3) % 5 - 3
    return str(np.array(ordinal, f"datetime64[{_PERIOD_UNITS.get(unit, unit)}]"))


def _interval(ends: dict[str, Any], closed: str) -> str:
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    return f"{opening}{ends['left']}, {ends['right']}{closing}"


def _column_text(field: pa.Field, column: pa.ChunkedArray) -> pl.Series:
    """Return a column as the text that its writer would show."""
    name, parameters = _extension(field)
    if parameters and isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array(
            [chunk.storage for chunk in column.chunks], column.type.storage_type
        )

    def spell(cell: Any) -> str | None:
        if name == "pandas.period":
            return _period(cell, parameters["freq"])
        if name == "pandas.interval":
            return _interval(cell, parameters["closed"])
        return format(cell, "f") if pa.types.is_decimal(field.type) else cell_text(cell)

    cells = [None if cell is None else spell(cell) for cell in column.to_pylist()]
    return pl.Series(field.name, cells, pl.String)


def _in_order(column: pa.ChunkedArray, cells: pl.Series) -> pl.Series:
    """Return an ordered category as an Enum, which is how Polars keeps an order."""
    chunks = column.unify_dictionaries().chunks
    values = chunks[0].dictionary.drop_null().unique().to_pylist() if chunks else []
    return cells.cast(pl.String).cast(pl.Enum(values))


def polars_columns(stored: pa.Table) -> list[pl.Series]:
    """Return the cells of each column, which share its memory where they can."""
    fields = list(stored.schema)
    known = [place for place, field in enumerate(fields) if not _needs_text(field)]
    numbered = stored.select(known).rename_columns(list(map(str, known)))
    frame = pl.DataFrame(pl.from_arrow(numbered, rechunk=False))
    converted = dict(zip(known, frame, strict=True))
    columns = []
    for place, field in enumerate(fields):
        if place not in converted:
            cells = _column_text(field, stored.column(place))
        elif converted[place].dtype == pl.Categorical and getattr(field.type, "ordered", False):
            cells = _in_order(stored.column(place), converted[place])
        else:
            cells = converted[place]
        columns.append(cells.alias(field.name))
    return columns
