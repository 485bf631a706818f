"""A table as its file had it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.common.words import listed, named_rows

# What makes a spreadsheet run a cell of a CSV file. An apostrophe before it prevents that.
FORMULA_START = r"[=+\-@\t\r]"


@dataclass(frozen=True)
class Table:
    """The data rows of a file.

    Attributes:
        source: The file's name, for messages.
        cells: Text for CSV files and workbooks, else the file's own types. Names are unique.
        header: The column names as they were written.
        rows: Each row's number as a spreadsheet would show it.
        notes: What was skipped, as sentences.
        separator: Between the fields of a text file. No other table has one.
        is_unquoted: Whether it is a text file without quotes, so that no cell holds a quote, a
            line break or that separator.
        native: For a workbook, each row's cells with their own types.
        stored: For a Parquet or Arrow file, its columns and metadata as PyArrow holds them.
        row_labels: The columns that the file marks as an index without a name.
    """

    source: str
    cells: pl.DataFrame
    header: list[str]
    rows: Array
    notes: Sequence[str] = ()
    separator: str | None = None
    is_unquoted: bool = False
    native: list[list[Any]] | None = None
    stored: Any = None
    row_labels: frozenset[str] = frozenset()

    @classmethod
    def of(cls, source: str, cells: pl.DataFrame, first_row: int = 1) -> "Table":
        """Return the table of a frame that has its own names and types."""
        header, cells = cells.columns, cells.clone()
        cells.columns = literal_names(header)
        return cls(source, cells, header, np.arange(cells.height) + first_row)

    @property
    def is_text_file(self) -> bool:
        """Whether the file had only text, so that a number in a cell is just its spelling."""
        return self.separator is not None

    def without(self, positions: Array | list[int]) -> "Table":
        """Return the table of a text file or a workbook, less the rows at these positions."""
        kept = np.delete(np.arange(self.cells.height), positions)
        native = None if self.native is None else [self.native[position] for position in kept]
        return replace(self, cells=self.cells[kept], rows=self.rows[kept], native=native)

    def noting(self, note: str) -> "Table":
        """Return the table with one more note."""
        return replace(self, notes=[*self.notes, note])

    def where(self, positions: Array) -> str:
        """Return the rows at `positions` in words, such as ``rows 5 and 273``."""
        return named_rows(self.rows[positions])


def literal_names(header: Sequence[str]) -> list[str]:
    """Add spaces to the names that Polars would take for patterns, until no other has that name."""
    taken, names = set(header), []
    for name in header:
        is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
        while is_pattern and name in taken:
            name += " "
        names.append(name)
    return names


def unique_names(header: Iterable[str]) -> list[str]:
    """Return trimmed names, with blank ones filled in and repeated ones numbered."""
    wanted = literal_names([name.strip() or f"column_{j}" for j, name in enumerate(header, 1)])
    taken, names = set(wanted), []
    last_numbers: dict[str, int] = {}
    for name in wanted:
        if name not in last_numbers:
            last_numbers[name] = 1
            names.append(name)
            continue
        while (numbered := f"{name}_{last_numbers[name] + 1}") in taken:
            last_numbers[name] += 1
        taken.add(numbered)
        names.append(numbered)
    return names


def without_apostrophe(text: str) -> str:
    """Remove the apostrophe that keeps a cell of a CSV file from being run as a formula."""
    return re.sub(f"^'({FORMULA_START})", r"\1", text)


def _key(name: str) -> str:
    """Return what two spellings of a column's name have in common."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", without_apostrophe(name)).casefold())


def find_columns(wanted: Iterable[str], names: Sequence[str], source: str) -> list[str]:
    """Return the columns meant by `wanted`, whatever their case, spacing or CSV apostrophe."""
    wanted, exact = list(wanted), set(names)
    if exact.issuperset(wanted):
        return wanted
    loose: dict[str, list[str]] = {}
    for name in names:
        loose.setdefault(_key(name), []).append(name)
    matches = {name: [name] if name in exact else loose.get(_key(name), []) for name in wanted}
    if absent := [repr(name) for name, found in matches.items() if not found]:
        raise ValueError(f"{source} has no column {listed(absent)}. It has {listed(names)}.")
    for name, found in matches.items():
        if len(found) > 1:
            raise ValueError(f"In {source}, {name!r} could be {listed(found)}. Spell it exactly.")
    return [matches[name][0] for name in wanted]


def blank_rows(values: Array, labels: Array) -> Array:
    """Return the positions of the rows that have no values. They are labelled -1, as noise is."""
    outside = np.flatnonzero(labels < 0)
    return outside[np.isnan(values[outside]).all(axis=1)]
