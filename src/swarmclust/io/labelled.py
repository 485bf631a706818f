"""Writing the input's rows, as they were, with their clusters."""

import csv
import gzip
import io
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import polars as pl

from swarmclust.io.atomic import whole_file
from swarmclust.io.cells import Array, Table
from swarmclust.io.parquet import write_parquet
from swarmclust.io.spellings import stacks
from swarmclust.io.workbooks import MOST_COLUMNS, MOST_ROWS, write_workbook

_FORMULA = r"^[=+\-@\t\r]"
_HARMLESS = r"^[-+]+$|^[-+][ $€£¥]*[0-9.,][0-9.,'\s]*([eE][-+]?[0-9]+)?\s?[%$€£¥]?$"
# A number whose spelling says no more than its value: no leading zero, and not too long to hold.
_PLAIN_NUMBER = r"^-?((0|[1-9][0-9]{0,14})(\.[0-9]+)?)([eE][-+]?[0-9]{1,2})?$"
_COMMA_NUMBER = r"^-?(0|[1-9][0-9]{0,14}|[1-9][0-9]{0,2}(\.[0-9]{3}){1,4})(,[0-9]+)?$"
_BLOCK_CELLS = 2**19


def new_columns(
    taken: Iterable[str], values: Array, labels: Array, memberships: Array | None
) -> pl.DataFrame:
    """Return ``cluster`` and any ``membership_N`` columns, under names that are not `taken`.

    A row with no `values` has no cluster. Noise keeps its -1.
    """
    outside = np.flatnonzero(labels < 0)
    blank = outside[np.isnan(values[outside]).all(axis=1)]
    columns = [pl.Series("cluster", labels.copy()).scatter(blank, None)]
    if memberships is not None:
        columns += [
            pl.Series(f"membership_{number}", shares, nan_to_null=True)
            for number, shares in enumerate(memberships.T)
        ]
    folded, suffix, number = {name.casefold() for name in taken}, "", 1
    while any(column.name + suffix in folded for column in columns):
        number += 1
        suffix = f"_{number}"
    return pl.DataFrame([column.alias(column.name + suffix) for column in columns])


def check_fits(path: Path, table: Table) -> None:
    """Refuse, before any long work, a table that the format of `path` cannot hold."""
    name, (height, width) = path.name.lower(), table.cells.shape
    if name.endswith(".xlsx") and (height > MOST_ROWS or width >= MOST_COLUMNS):
        raise ValueError(
            f"An Excel sheet holds {MOST_ROWS:,} rows by {MOST_COLUMNS:,} columns, and "
            f"{table.source} has {height:,} by {width:,}. Write CSV or Parquet instead."
        )


def _as_text(column: pl.Series) -> pl.Series:
    """Return a column that CSV can hold."""
    if (kind := column.dtype).is_nested() or isinstance(kind, pl.Binary | pl.Duration):
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        column = pl.Series(column.name, cells, pl.String)
    elif isinstance(kind, pl.Categorical | pl.Enum):
        column = column.cast(pl.String)
    return column


def _defused(cells: pl.DataFrame, numeric: Container[str] = ()) -> pl.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    others = [
        _as_text(cells[name])
        for name, kind in cells.schema.items()
        if not (name in numeric if kind == pl.String else kind.is_numeric())
    ]
    cells = cells.with_columns(others) if others else cells
    texts = [column for column in others if column.dtype == pl.String]
    if not texts:
        return cells
    stacked = pl.concat(texts)  # one search, however many columns
    # Comparing is quicker than searching, and rules out what starts with a digit or a letter.
    risky = ((stacked < "0") | (stacked >= "=") & (stacked < "A")).arg_true()
    suspects = stacked[risky]
    risky = risky.filter(suspects.str.contains(_FORMULA) & ~suspects.str.contains(_HARMLESS))
    places, rows = np.divmod(risky.to_numpy(), cells.height)
    changed = []
    for place in np.unique(places):
        column, at = texts[place], rows[places == place]
        changed.append(column.clone().scatter(at, "'" + column[at]))
    return cells.with_columns(changed)


def write_delimited(file: BinaryIO, table: Table, added: pl.DataFrame, separator: str) -> None:
    """Write the rows as text."""
    line = io.StringIO()
    header = _defused(pl.DataFrame({"name": [*table.header, *added.columns]}))["name"]
    csv.writer(line, delimiter=separator).writerow(header)
    file.write(line.getvalue().removesuffix("\r\n").encode() + b"\n")
    rows = _defused(table.cells, table.numeric).hstack(added)
    for block in rows.iter_slices(max(_BLOCK_CELLS // rows.width, 1000)):
        text = io.BytesIO()  # so that Python meets a full disk or a closed pipe, and names it
        block.write_csv(text, include_header=False, separator=separator)
        file.write(text.getbuffer())


def _plain_numbers(table: Table) -> Iterator[tuple[pl.Series, pl.Series]]:
    """Yield each text column, and its plain numbers with decimal points. Other cells are null."""
    for mark, group in groupby(table.cells, lambda column: table.marks.get(column.name, ".")):
        for batch, text in stacks(list(group)):
            fits = text.str.contains(_COMMA_NUMBER if mark == "," else _PLAIN_NUMBER)
            plain = text.zip_with(fits & (mark is not None), text.clear(len(text)))
            if mark == ",":
                plain = plain.str.replace_many([".", ","], ["", "."])
            for place, column in enumerate(batch):
                yield column, plain.slice(place * len(column), len(column)).alias(column.name)


def _sheet_rows(table: Table) -> Iterable[Sequence[Any]]:
    if table.native is not None:
        return table.native
    if not table.untyped:
        return table.cells.cast({pl.Decimal: pl.Float64}).iter_rows()
    numbers = pl.DataFrame([plain.cast(pl.Float64) for _, plain in _plain_numbers(table)])
    return (
        [cell if number is None else number for cell, number in zip(*pair, strict=True)]
        for pair in zip(table.cells.iter_rows(), numbers.iter_rows(), strict=True)
    )


def _typed_columns(table: Table) -> list[pl.Series]:
    """Give each column of text cells the type of its values, where that loses nothing."""
    if table.untyped:
        return [
            _as_numbers(plain) if plain.null_count() == text.null_count() else text
            for text, plain in _plain_numbers(table)
        ]
    if table.native is None:
        return list(map(pl.Series.alias, table.cells, table.header))
    columns = []
    for text, cells in zip(table.cells, zip(*table.native, strict=True), strict=True):
        kinds = {type(cell) for cell in cells if cell != ""}
        if kinds and kinds <= {int, float}:
            text = _as_numbers(text)
        elif len(kinds) == 1 and kinds != {str}:
            text = pl.Series(text.name, [None if cell == "" else cell for cell in cells])
        columns.append(text)
    return columns


def _as_numbers(text: pl.Series) -> pl.Series:
    if "." not in (text[0] or ""):
        whole = text.cast(pl.Int64, strict=False)
        if whole.null_count() == text.null_count():
            return whole
    return text.cast(pl.Float64)


def write_labelled(path: Path, table: Table, added: pl.DataFrame) -> None:
    """Write `table` and the `added` columns in the format that the suffix of `path` names."""
    name = path.name.lower()
    with whole_file(path) as draft:
        if name.endswith(".xlsx"):
            if table.cells.width + added.width > MOST_COLUMNS:
                raise ValueError(f"{path} would have too many columns for Excel. Write CSV.")
            pairs = zip(_sheet_rows(table), added.iter_rows(), strict=True)
            write_workbook(draft, table.header + added.columns, ([*a, *b] for a, b in pairs))
        elif name.endswith(".parquet"):
            write_parquet(draft, pl.DataFrame([*_typed_columns(table), *added]))
        else:
            with draft.open("wb") as file:
                separator = "\t" if name.endswith((".tsv", ".tsv.gz")) else ","
                if name.endswith(".gz"):
                    with gzip.GzipFile(path.name, "wb", 1, file) as packed:
                        write_delimited(cast(BinaryIO, packed), table, added, separator)
                else:
                    write_delimited(file, table, added, separator)
