"""Reading and writing Parquet files."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import polars as pl

from swarmclust.files.limits import check_shape
from swarmclust.tables.formats.stored import (
    StoredFile,
    arrow_column,
    arrow_columns,
    arrow_table,
    reporting_faults,
    stored_table,
    wanted_names,
)
from swarmclust.tables.table import Table
from swarmclust.tables.texts import as_text

_SAMPLED_ROWS = 10_000  # So many show which type a file's INT96 timestamps need.
_CELLS_WORTH_THREADS = 2**21  # fewer are read in milliseconds, or as one of a folder's many parts


@contextmanager
def _opened(source: object, file: Path | bytes, int96: str = "us") -> Iterator[Any]:
    """Yield PyArrow's reader."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    stream = file.open("rb") if isinstance(file, Path) else pa.BufferReader(file)
    with stream, reporting_faults(source):
        yield ParquetFile(
            stream,
            pre_buffer=False,
            coerce_int96_timestamp_unit=int96,
            arrow_extensions_enabled=True,
        )


def _counted_index(reader: Any, schema: Any, part: slice) -> list[pl.Series]:
    """Return a named index of evenly spaced numbers, which pandas stores in the footer alone."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] not in (None, *schema.names):
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == reader.metadata.num_rows:
                return [pl.Series(str(index["name"]), numbers[part], pl.Int64)]
    return []


def _int96_columns(reader: Any) -> set[str]:
    """Return the columns of timestamps as Spark and Hive store them, in 96 bits."""
    return {column.path for column in reader.schema if column.physical_type == "INT96"}


def _arrow_rows(reader: Any, names: list[str], rows: range) -> Any:
    """Read some rows, from only the row groups that hold them."""
    if not rows:
        return reader.schema_arrow.empty_table().select(names)
    sizes = (reader.metadata.row_group(i).num_rows for i in range(reader.num_row_groups))
    starts = list(accumulate(sizes, initial=0))
    groups = range(bisect_right(starts, rows.start) - 1, bisect_left(starts, rows.stop))
    is_large = len(rows) * len(names) > _CELLS_WORTH_THREADS
    stored = reader.read_row_groups(list(groups), names, use_threads=is_large).select(names)
    return stored.slice(rows.start - starts[groups[0]], len(rows))


def _exact_times(micro: pl.Series, nano: pl.Series) -> pl.Series:
    """Join two readings of INT96 timestamps. Nanoseconds reach only from 1677 to 2262."""
    rest = nano.to_physical() - micro.to_physical() * 1000  # both wrap around alike
    if (rest == 0).all():
        return micro
    if (nano.to_physical() // 1000 == micro.to_physical()).all():
        return nano
    return as_text(micro) + rest.cast(pl.String).str.zfill(3)


def _file_schema(reader: Any) -> Any:
    """Return Arrow's schema with all of the footer's metadata, of which it may have only a part."""
    schema = reader.schema_arrow
    metadata = (schema.metadata or {}) | (reader.metadata.metadata or {})
    metadata.pop(b"ARROW:schema", None)  # that is the schema itself
    return schema.with_metadata(metadata)


def _read_rows(
    source: object, file: Path | bytes, wanted: Container[str] | None, part: slice
) -> Any:
    """Return Arrow's table of `part` of a file's rows, in those `wanted` columns that it has."""
    with _opened(source, file) as reader:
        schema, rows = _file_schema(reader), range(reader.metadata.num_rows)[part]
        names = wanted_names(source, schema, wanted)
        check_shape(str(source), len(rows), len(names))
        index = [
            c for c in _counted_index(reader, schema, part) if wanted is None or c.name in wanted
        ]
        int96 = _int96_columns(reader).intersection(names)
        stored = _arrow_rows(reader, names, rows)
    if not int96 and not index:
        return stored.replace_schema_metadata(schema.metadata)
    columns = arrow_columns(stored)
    for name in int96:
        with _opened(source, file, "ns") as reader:
            nano = pl.Series(_arrow_rows(reader, [name], rows)[0])
        times = _exact_times(pl.Series(stored[name]).alias(""), nano)
        columns[names.index(name)] = arrow_column(times.alias(name))
    return arrow_table([*columns, *map(arrow_column, index)], schema)


def read_parquet(source: str, file: Path | bytes) -> Table:
    """Return a file's table."""
    return stored_table(source, _read_rows(source, file, None, slice(None)))


def _read_unaltered(path: Path, schema: Any, wanted: Container[str] | None, part: slice) -> Any:
    """Do what `_read_rows` does, in half the time for a small file whose `schema` is known."""
    with _opened(path, path) as reader:
        rows = range(reader.metadata.num_rows)[part]
        stored = _arrow_rows(reader, wanted_names(path, schema, wanted), rows)
    return stored.replace_schema_metadata(schema.metadata)


def describe_parquet(path: Path) -> StoredFile:
    """Return what a folder needs to know of one of its files."""
    with _opened(path, path) as reader:
        footer, schema = reader.metadata, _file_schema(reader)
        wanted_names(path, schema, None)  # refuses repeated names
        n_bytes = sum(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))
        is_altered = _int96_columns(reader) or _counted_index(reader, schema, slice(0))
    if is_altered:  # reading adds a column or changes a type
        read = partial(_read_rows, path, path)
        schema = read(None, slice(_SAMPLED_ROWS)).schema
    else:
        read = partial(_read_unaltered, path, schema)
    return StoredFile(path, footer.num_rows, n_bytes, schema, read)


def write_stored(path: Path, stored: Any) -> None:
    """Write Arrow's table."""
    import pyarrow as pa
    from pyarrow.parquet import write_table

    # Measurements seldom repeat, and looking for repeats would take most of the time.
    repeating = [field.name for field in stored.schema if not pa.types.is_floating(field.type)]
    with path.open("wb") as file:
        try:
            write_table(stored, file, compression="zstd", use_dictionary=repeating)
        except pa.ArrowNotImplementedError as error:
            raise ValueError(f"Parquet cannot hold a column's type ({error}). Write CSV.") from None


def write_parquet(path: Path, columns: Iterable[pl.Series], stored: Any = None) -> None:
    """Write columns, after any `stored` Arrow table. A failure of the disk is an `OSError`."""
    if stored is not None:
        both = [*arrow_columns(stored), *map(arrow_column, columns)]
        write_stored(path, arrow_table(both, stored.schema))
        return
    try:
        pl.DataFrame(list(columns)).write_parquet(path)
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error)) from None
