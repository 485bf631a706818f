"""A table from a pandas or Polars frame, or from an array."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.tables.table import Table, unique_names


def unmasked(data: Any, dtype: type | None = None) -> Array:
    """Return an array, with NaN for any masked cells."""
    if np.ma.is_masked(data):
        return data.astype(float if data.dtype.kind in "iufb" else object).filled(np.nan)
    return np.asarray(data, dtype)


def as_series(name: str, column: Any) -> pl.Series:
    """Convert a pandas column, an array or a list. Objects of mixed types become text."""
    if isinstance(column, pl.Series):
        return column.alias(name)
    dtype: Any = getattr(column, "dtype", None)
    if getattr(dtype, "tz", None) is not None:
        column = getattr(column, "dt", column).tz_localize(None)  # an index has no `dt`
    # Ordered numbers need no Enum, since they have their own order.
    if getattr(dtype, "ordered", False) and dtype.categories.dtype.kind == "O":
        return _as_enum(name, column)
    values = unmasked(column, object if isinstance(column, list) else None)
    if not values.ndim:
        raise ValueError(f"Column {name!r} is a {type(column).__name__}. Give a list or an array.")
    if values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[us]")
    elif values.dtype == np.longdouble:
        values = values.astype(np.float64)
    if values.dtype.kind in "iufbmM":
        return pl.Series(name, values, nan_to_null=True)
    gaps = column.isna() if hasattr(column, "isna") else [cell is None for cell in values]
    return _from_objects(name, values, np.asarray(gaps, bool))


def _as_enum(name: str, column: Any) -> pl.Series:
    """Convert pandas' ordered category of words or intervals."""
    words = pl.Series(name, list(map(str, column.dtype.categories)), pl.String)
    codes = pl.Series(column.cat.codes.to_numpy() if hasattr(column, "cat") else column.codes)
    ordered = words.cast(pl.Enum(words.unique(maintain_order=True)))
    return ordered.gather(codes.replace(-1, None))


def _from_objects(name: str, values: Array, gaps: Array) -> pl.Series:
    """Return Python's objects as lists of numbers if they all are, and otherwise as text."""
    if isinstance(next(iter(values[~gaps]), None), list | tuple | np.ndarray):
        lists = [None if gap else np.asarray(cell) for cell, gap in zip(values, gaps, strict=True)]
        if all(cell is None or (cell.ndim == 1 and cell.dtype.kind in "iuf") for cell in lists):
            floats = [None if cell is None else pl.Series(cell.astype(float)) for cell in lists]
            return pl.Series(name, floats, pl.List(pl.Float64))
    texts = [None if gap else str(cell) for cell, gap in zip(values, gaps, strict=True)]
    return pl.Series(name, texts, pl.String)


def _named_columns(data: Any, source: str) -> list[tuple[str, Any]]:
    """Return the columns of a pandas frame, a dictionary or an array, whose names are blank."""
    if hasattr(data, "items") and getattr(data, "ndim", 2) == 2:
        return [(str(name), column) for name, column in data.items()]
    rows = unmasked(data)
    if rows.ndim > 2:
        raise ValueError(f"{source} has the shape {rows.shape}. Give rows by columns.")
    if not rows.ndim:
        raise ValueError(
            f"{source} is a {type(data).__name__}. Give a path, or a pandas or Polars frame."
        )
    return [("", column) for column in np.atleast_2d(rows.T)]


def frame_table(data: Any, source: str = "data") -> Table:
    """Return the table of a frame, a dictionary of columns or an array. Rows count from 0."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        header = data.columns
    else:
        pairs = _named_columns(data, source)
        names = unique_names(name for name, _ in pairs)
        header = [old if old.strip() else new for new, (old, _) in zip(names, pairs, strict=True)]
        columns = [as_series(name, column) for name, (_, column) in zip(names, pairs, strict=True)]
        if len(lengths := sorted(set(map(len, columns)))) > 1:
            raise ValueError(
                f"The columns of {source} have from {lengths[0]:,} to {lengths[-1]:,} rows. "
                "Give them all one length."
            )
        data = pl.DataFrame(columns)
    if data.is_empty():
        raise ValueError(f"{source} has no rows. Check the step that made it.")
    return replace(Table.of(source, data, first_row=0), header=header)
