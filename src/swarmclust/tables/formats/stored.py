"""Columns as Arrow holds them, which is how they pass from a file to its labelled copy.

PyArrow is imported late, here and in each format, so that text files do not wait for it.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from swarmclust.tables.formats.footers import carried_metadata, unnamed_index
from swarmclust.tables.table import Table

_POLARS_ERRORS = pl.exceptions.PolarsError, pl.exceptions.PanicException


class StoredFile(NamedTuple):
    """A file of a folder, whose rows have not been read.

    Attributes:
        height: Its number of rows.
        n_bytes: About how much memory they take.
        schema: Arrow's schema of what `read` returns.
        read: Returns Arrow's table of the wanted columns, or of all for None, in a slice of rows.
    """

    path: Path
    height: int
    n_bytes: int
    schema: Any
    read: Callable[[Container[str] | None, slice], Any]


@contextmanager
def reporting_faults(source: object) -> Iterator[None]:
    """Put a fault that PyArrow or Polars meets down to `source`."""
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowNotImplementedError, pl.exceptions.DuplicateError, OverflowError) as error:
        raise ValueError(f"{source} is not supported ({error}). Save it as CSV.") from None
    except MemoryError:
        raise
    except (OSError, pa.ArrowException, *_POLARS_ERRORS) as error:
        raise ValueError(f"{source} is damaged ({error}). Get a fresh copy.") from None


def wanted_names(source: object, schema: Any, wanted: Container[str] | None) -> list[str]:
    """Return those of a file's columns that are `wanted`, or all for None. No name may repeat."""
    names = schema.names
    if len(set(names)) < len(names):
        raise ValueError(f"{source} has two columns of one name. Rename one of them.")
    return [name for name in names if wanted is None or name in wanted]


def arrow_table(columns: Iterable[tuple[Any, Any]], original: Any) -> Any:
    """Return Arrow's table of fields and their columns, with the `original` schema's metadata."""
    import pyarrow as pa

    fields, arrays = zip(*columns, strict=True)
    schema = pa.schema(fields)
    if original.metadata:
        schema = schema.with_metadata(carried_metadata(original, schema))
    return pa.Table.from_arrays(list(arrays), schema=schema)


def arrow_columns(stored: Any) -> list[tuple[Any, Any]]:
    """Return the field and the array of each column of Arrow's table."""
    return list(zip(stored.schema, stored.columns, strict=True))


def arrow_column(column: pl.Series) -> tuple[Any, Any]:
    """Return a column as Arrow's field and array."""
    return arrow_columns(column.to_frame().to_arrow())[0]


def stored_table(source: object, stored: Any) -> Table:
    """Return the table whose cells are those of Arrow's table, which it keeps as `stored`."""
    from swarmclust.tables.formats.arrow_types import polars_columns

    with reporting_faults(source):
        table = Table.of(str(source), pl.DataFrame(polars_columns(stored)))
    return replace(table, stored=stored, row_labels=unnamed_index(stored.schema))
