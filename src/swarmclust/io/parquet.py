"""Reading and writing Parquet files.

PyArrow reads every footer. Polars reads the rows, sooner, unless the footer lists a type that it
would refuse or alter. PyArrow is imported late, so that other formats do not wait for it.
"""

from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from swarmclust.io.cells import Table
from swarmclust.io.limits import check_shape
from swarmclust.io.texts import as_text

_SAMPLED_ROWS = 10_000
_POLARS_ERRORS = pl.exceptions.PolarsError, pl.exceptions.PanicException


@contextmanager
def _opened(source: object, file: Path | bytes, int96: str = "us") -> Iterator[Any]:
    """Yield PyArrow's reader. A fault that it or Polars meets is put down to `source`."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with file.open("rb") if isinstance(file, Path) else pa.BufferReader(file) as stream:
        try:
            yield ParquetFile(
                stream, coerce_int96_timestamp_unit=int96, arrow_extensions_enabled=True
            )
        except (pa.ArrowNotImplementedError, pl.exceptions.DuplicateError, OverflowError) as error:
            raise ValueError(f"{source} is not supported ({error}). Save it as CSV.") from None
        except MemoryError:
            raise
        except (OSError, pa.ArrowException, *_POLARS_ERRORS) as error:
            raise ValueError(f"{source} is damaged ({error}). Get a fresh copy.") from None


def _counted_index(reader: Any, part: slice) -> list[pl.Series]:
    """Return a named index of evenly spaced numbers, which pandas stores in the footer alone."""
    schema = reader.schema_arrow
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
    sizes = [reader.metadata.row_group(i).num_rows for i in range(reader.num_row_groups)]
    starts = np.cumsum([0, *sizes])
    groups = np.flatnonzero((starts[1:] > rows.start) & (starts[:-1] < rows.stop))
    if not rows:
        return reader.schema_arrow.empty_table().select(names)
    stored = reader.read_row_groups(groups.tolist(), names).select(names)
    return stored.slice(rows.start - starts[groups[0]], len(rows))


def _exact_times(micro: pl.Series, nano: pl.Series) -> pl.Series:
    """Join two readings of INT96 timestamps. Nanoseconds reach only from 1677 to 2262."""
    rest = nano.to_physical() - micro.to_physical() * 1000  # both wrap around alike
    if (rest == 0).all():
        return micro
    if (nano.to_physical() // 1000 == micro.to_physical()).all():
        return nano
    return as_text(micro) + rest.cast(pl.String).str.zfill(3)


def _extended(stored: Any, columns: Iterable[pl.Series]) -> Any:
    for column in columns:
        stored = stored.append_column(column.name, column.to_arrow())
    return stored


def read_parquet(
    source: object,
    file: Path | bytes,
    wanted: Container[str] | None = None,
    part: slice = slice(None),
) -> Table:
    """Return `part` of a file's rows, in those of the `wanted` columns that it has."""
    from swarmclust.io.arrow import column_text, needs_text

    with _opened(source, file) as reader:
        fields, rows = list(reader.schema_arrow), range(reader.metadata.num_rows)[part]
        places = [j for j, field in enumerate(fields) if wanted is None or field.name in wanted]
        check_shape(str(source), len(rows), len(places))
        index = [c for c in _counted_index(reader, part) if wanted is None or c.name in wanted]
        int96 = _int96_columns(reader)
        if not int96 and not any(map(needs_text, fields)):
            file = file.absolute() if isinstance(file, Path) else file  # or Polars expands a ~
            scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
            cells = scan.select(pl.nth(places)).slice(rows.start, len(rows)).collect()
            return Table.of(str(source), pl.DataFrame([*cells, *index]))
        if len({field.name for field in fields}) < len(fields):
            raise ValueError(f"{source} has two columns of one name. Rename one of them.")
        stored = _arrow_rows(reader, [fields[j].name for j in places], rows)
        columns = [
            column_text(field, column) if needs_text(field) else pl.Series(field.name, column)
            for field, column in zip(stored.schema, stored.columns, strict=True)
        ]
    for place, column in enumerate(columns):
        if column.name in int96:
            with _opened(source, file, "ns") as reader:
                nano = pl.Series(_arrow_rows(reader, [column.name], rows)[0])
            columns[place] = _exact_times(column.alias(""), nano).alias(column.name)
            stored = stored.set_column(place, column.name, columns[place].to_arrow())
    table = Table.of(str(source), pl.DataFrame([*columns, *index]))
    return replace(table, stored=_extended(stored, index).replace_schema_metadata())


def _types(table: Table) -> dict[str, pl.DataType]:
    return dict(zip(table.header, table.cells.dtypes, strict=True))


def read_schema(path: Path) -> tuple[int, dict[str, pl.DataType]]:
    """Return a file's number of rows, and the types that `read_parquet` gives its columns."""
    with _opened(path, path) as reader:
        height, int96 = reader.metadata.num_rows, _int96_columns(reader)
    schema = _types(read_parquet(path, path, part=slice(0)))
    if int96:  # only their values show whether these need nanoseconds
        schema |= _types(read_parquet(path, path, int96, slice(_SAMPLED_ROWS)))
    return height, schema


def write_parquet(path: Path, columns: Iterable[pl.Series], stored: Any = None) -> None:
    """Write columns, after any `stored` PyArrow table. A failure of the disk is an `OSError`."""
    if stored is not None:
        from pyarrow.parquet import write_table

        with path.open("wb") as file:
            write_table(_extended(stored, columns), file, compression="zstd")
        return
    try:
        pl.DataFrame(list(columns)).write_parquet(path)
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error)) from None
