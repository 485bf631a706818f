"""Writing the input's rows, as they were, with their clusters."""

import csv
import gzip
import io
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.files.atomic import whole_file
from swarmclust.tables.formats.parquet import write_parquet
from swarmclust.tables.formats.workbooks import MOST_COLUMNS, MOST_ROWS, write_workbook
from swarmclust.tables.formulas import escape_formulas
from swarmclust.tables.source import Piece, Source
from swarmclust.tables.table import blank_rows
from swarmclust.tables.typed import parquet_columns, sheet_rows

_BLOCK_CELLS = 2**19  # Text is written in blocks, so that the whole file is never in memory.


def new_columns(
    taken: Iterable[str],
    values: Array,
    labels: Array,
    memberships: Array | None,
    details: Sequence[pl.Series] = (),
    names: Sequence[str] | None = None,
) -> pl.DataFrame:
    """Return ``cluster``, and any ``cluster_name``, `details` and ``membership_N``.

    They get names that are not `taken`. A row with no `values` has no cluster. Noise keeps its -1.
    """
    clusters = pl.Series("cluster", labels.copy()).scatter(blank_rows(values, labels), None)
    columns = [clusters]
    if names is not None:
        columns.append(
            pl.Series("cluster_name", names, pl.String).gather(clusters.replace(-1, None))
        )
    columns += details
    if memberships is not None:
        columns += [
            pl.Series(f"membership_{number}", shares, nan_to_null=True)
            for number, shares in enumerate(memberships.T)
        ]
    folded = {name.casefold() for name in taken}
    suffix, number = "", 1
    while any(column.name + suffix in folded for column in columns):
        number += 1
        suffix = f"_{number}"
    return pl.DataFrame([column.alias(column.name + suffix) for column in columns])


def check_fits(path: Path, source: Source) -> None:
    """Refuse, before any long work, a table that the format of `path` cannot hold."""
    name, height, width = path.name.lower(), source.n_rows, len(source.names)
    if name.endswith(".xlsx") and (height > MOST_ROWS or width >= MOST_COLUMNS):
        raise ValueError(
            f"An Excel sheet holds {MOST_ROWS:,} rows by {MOST_COLUMNS:,} columns, and "
            f"{source.name} has {height:,} by {width:,}. Write CSV or Parquet instead."
        )


def write_delimited(file: BinaryIO, piece: Piece, added: pl.DataFrame, separator: str) -> None:
    """Write the rows as text."""
    table = piece.table
    line = io.StringIO()  # Polars cannot write a header whose names repeat
    header = escape_formulas(pl.DataFrame({"name": [*table.header, *added.columns]}))["name"]
    csv.writer(line, delimiter=separator).writerow(header)
    file.write(line.getvalue().removesuffix("\r\n").encode() + b"\n")
    numeric = {name for name, read in piece.numbers.items() if not len(read.words)}
    rows = escape_formulas(table.cells, numeric).hstack(escape_formulas(added))
    # Looking for cells that need quotes takes half of the time.
    is_plain = table.is_unquoted and table.separator == separator and pl.String not in added.dtypes
    quotes: Literal["never", "necessary"] = "never" if is_plain else "necessary"
    for block in rows.iter_slices(max(_BLOCK_CELLS // rows.width, 1000)):
        text = io.BytesIO()  # so that Python meets a full disk or a closed pipe, and names it
        block.write_csv(text, include_header=False, separator=separator, quote_style=quotes)
        file.write(text.getbuffer())


def write_labelled(
    path: Path,
    piece: Piece,
    added: pl.DataFrame,
    clustered: Container[str] = (),
    profiles: Sequence[Sequence[Any]] = (),
) -> None:
    """Write a table and the `added` columns in the format that the suffix of `path` names.

    The `clustered` columns of a text file become numbers, in a format that has them. Any rows of
    `profiles` become the second sheet of a workbook.
    """
    name, table = path.name.lower(), piece.table
    with whole_file(path) as draft:
        if name.endswith(".xlsx"):
            if table.cells.width + added.width > MOST_COLUMNS:
                raise ValueError(f"{path} would have too many columns for Excel. Write CSV.")
            pairs = zip(sheet_rows(piece, clustered), added.iter_rows(), strict=True)
            rows = ([*cells, *new] for cells, new in pairs)
            write_workbook(draft, table.header + added.columns, rows, profiles)
        elif name.endswith(".parquet"):
            columns = parquet_columns(piece, clustered) if table.stored is None else []
            write_parquet(draft, [*columns, *added], table.stored)
        else:
            with draft.open("wb") as file:
                separator = "\t" if name.endswith((".tsv", ".tsv.gz")) else ","
                if name.endswith(".gz"):
                    with gzip.GzipFile(path.name, "wb", 1, file) as packed:
                        write_delimited(cast(BinaryIO, packed), piece, added, separator)
                else:
                    write_delimited(file, piece, added, separator)
