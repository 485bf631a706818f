"""Where rows come from. A source gives pieces, and whatever fits in memory is one piece."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.tables.numbers import Numbers, table_numbers
from swarmclust.tables.table import Table

Result = TypeVar("Result")

_SAMPLED_ROWS = 10_000  # with 2,000, the draw decided on a category in half of ten survey tables


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of a source, in memory.

    Attributes:
        table: Their cells.
        start: The position of the first of them in the source, from 0.
        decimal: The decimal mark, if the user has given it.
        likely: The mark to assume where the cells do not show it.
    """

    table: Table
    start: int = 0
    decimal: str | None = None
    likely: str | None = None

    @cached_property
    def numbers(self) -> dict[str, Numbers]:
        """Every column read as numbers."""
        return table_numbers(self.table, self.decimal, self.likely)

    @property
    def span(self) -> slice:
        """The positions of these rows in the source."""
        return slice(self.start, self.start + self.table.cells.height)

    def within(self, positions: Array) -> Array:
        """Return those of the source's sorted `positions` that lie here, counted from `start`."""
        first, last = np.searchsorted(positions, [self.span.start, self.span.stop])
        return positions[first:last] - self.start

    def take(self, names: Sequence[str], positions: Array) -> pl.DataFrame:
        """Return these columns of the rows here that are among the source's sorted `positions`."""
        cells, rows = self.table.cells[list(names)], self.within(positions)
        if np.array_equal(rows, np.arange(cells.height)):
            return cells
        # Indexing the whole frame would wait for Polars' threads, which a forked process lacks.
        indices = pl.Series(rows, dtype=pl.get_index_type())
        return pl.DataFrame([column[indices] for column in cells])


class Source(ABC):
    """A table of any size. Work on it is a function of a piece, and a way to merge the results.

    Attributes:
        name: What messages call it.
        names: Its columns, each with a name of its own.
        header: The names as they were written.
        row_labels: The columns that its files mark as an index without a name.
        notes: What was skipped, as sentences.
        n_rows: The rows of all pieces.
    """

    name: str
    names: list[str]
    header: list[str]
    row_labels: frozenset[str]
    notes: Sequence[str]
    n_rows: int

    @abstractmethod
    def map(
        self, function: Callable[..., Result], *args: Any, names: Sequence[str] | None = None
    ) -> list[Result]:
        """Return ``function(piece, *args)`` for each piece, which has at least these columns."""

    @abstractmethod
    def assuming(self, decimal: str | None) -> "Source":
        """Return the same rows, read with this decimal mark where a piece does not show its own."""

    def working(self) -> AbstractContextManager[None]:
        """Return the context within which `map` may be called."""
        return nullcontext()

    def map_cells(
        self, function: Callable[[pl.DataFrame], Result], names: Sequence[str]
    ) -> list[Result]:
        """Return a function of each piece's cells in these columns."""
        return self.map(_on_cells, function, list(names), names=names)

    def sample_positions(self, size: int) -> Array:
        """Return the positions of `size` random rows in order, however the rows are divided."""
        if size >= self.n_rows:
            return np.arange(self.n_rows)
        return np.sort(np.random.default_rng(0).choice(self.n_rows, size, replace=False))

    def take(self, names: Sequence[str], positions: Array) -> pl.DataFrame:
        """Return these columns of the rows at sorted `positions`."""
        if not names:
            return pl.DataFrame()
        return pl.concat(self.map(Piece.take, names, positions, names=names))

    def sample(self, names: Sequence[str], size: int = _SAMPLED_ROWS) -> pl.DataFrame:
        """Return these columns of some random rows."""
        return self.take(names, self.sample_positions(size))


def _on_cells(piece: Piece, function: Callable[[pl.DataFrame], Result], names: list[str]) -> Result:
    return function(piece.table.cells[names])


class HeldSource(Source):
    """A frame, a file or a small folder: one `piece`, which stays in memory."""

    def __init__(self, piece: Piece) -> None:
        table = piece.table
        self.piece = piece
        self.name, self.n_rows = table.source, table.cells.height
        self.names, self.header = table.cells.columns, table.header
        self.row_labels, self.notes = table.row_labels, table.notes

    def map(
        self, function: Callable[..., Result], *args: Any, names: Sequence[str] | None = None
    ) -> list[Result]:
        return [function(self.piece, *args)]

    def assuming(self, decimal: str | None) -> "HeldSource":
        return HeldSource(replace(self.piece, likely=decimal))
