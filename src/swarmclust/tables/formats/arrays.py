"""Reading NumPy's ``.npy`` files."""

import io
from collections.abc import Container
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.files.limits import check_shape
from swarmclust.tables.formats.stored import StoredFile
from swarmclust.tables.frames import as_series
from swarmclust.tables.table import Table, unique_names


def _open(source: object, file: Path | bytes) -> Array:
    try:
        array = np.load(file, "r") if isinstance(file, Path) else np.load(io.BytesIO(file))
    except (ValueError, EOFError, MemoryError) as error:
        raise ValueError(f"{source} is not a whole array of numbers ({error}).") from None
    is_records = array.dtype.names and array.ndim == 1
    if not is_records and (array.ndim not in (1, 2) or array.dtype.kind not in "iufb"):
        raise ValueError(
            f"{source} holds {array.dtype} of shape {array.shape}. Save numbers, rows by columns."
        )
    return array


def _field(name: str, cells: Array) -> pl.Series:
    """Return a field of records, in its own type if Polars has that."""
    with suppress(ValueError):  # Polars lacks most of NumPy's units of time
        if (column := pl.Series(name, cells)).dtype != pl.Object:
            return column
    return as_series(name, cells)


def _cells(source: object, array: Array) -> pl.DataFrame:
    if array.dtype.names:
        return pl.DataFrame([_field(name, array[name]) for name in array.dtype.names])
    rows = array[:, None] if array.ndim == 1 else array
    check_shape(str(source), *rows.shape)
    dtype = array.dtype.newbyteorder("=")
    is_kept = dtype.kind in "iu" or dtype == np.float32
    rows = np.array(rows, dtype if is_kept else np.float64, order="F")
    return pl.from_numpy(rows, unique_names([""] * rows.shape[1]), orient="row")


def read_array(source: str, file: Path | bytes) -> Table:
    """Return the table of an array of rows, or of records."""
    array = _open(source, file)
    if not array.size:
        raise ValueError(f"{source} has the shape {array.shape}. Save numbers, rows by columns.")
    return Table.of(source, _cells(source, array))


def _read_rows(path: Path, wanted: Container[str] | None, part: slice) -> Any:
    stored = _cells(path, _open(path, path)[part]).to_arrow()
    return stored.select([n for n in stored.column_names if wanted is None or n in wanted])


def describe_array(path: Path) -> StoredFile:
    """Return what a folder needs to know of one of its arrays."""
    array = _open(path, path)
    schema = _cells(path, array[:1]).to_arrow().schema if array.size else None
    height = len(array) if array.size else 0
    return StoredFile(path, height, array.nbytes, schema, partial(_read_rows, path))
