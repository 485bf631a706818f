"""From named columns to a matrix of numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, starmap
from typing import Any, Self

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.common.checks import warn
from swarmclust.common.words import counted, listed
from swarmclust.preparation import drift
from swarmclust.preparation.evidence import Cells
from swarmclust.preparation.kinds import Category, Embedding, Kind, Quantity
from swarmclust.preparation.kinds.base import ScalePlan
from swarmclust.preparation.remarks import Remark, Rows, sentences
from swarmclust.preparation.sampling import sample_of
from swarmclust.preparation.scaling import Scaler
from swarmclust.preparation.steps import ArrayTransformer
from swarmclust.preparation.values import BLANK
from swarmclust.tables.frames import as_series, frame_table, unmasked
from swarmclust.tables.numbers import Numbers, check_settled, read_numbers
from swarmclust.tables.table import Table, find_columns, unique_names

_MOST_NOTES = 8


def _first_notes(notes: list[str]) -> list[str]:
    more = len(notes) - _MOST_NOTES
    if more <= 0:
        return notes
    return [*notes[:_MOST_NOTES], f"The same goes for {counted(more, 'more column')}."]


class Columns(ArrayTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Picks columns by name and reads them as numbers, with NaN for gaps.

    Parameters:
        kinds: How each column is read, in the order of the matrix. In new data, the letter case
            and spacing of their names need not match.
        decimal: The decimal mark to assume where the cells do not show it.
    """

    def __init__(self, kinds: Sequence[Kind], decimal: str | None = ".") -> None:
        self.kinds = kinds
        self.decimal = decimal

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the usual ranges of these rows."""
        self.remember_ranges(self.read(X))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    @property
    def feature_names_in_(self) -> Array:
        """The columns that are read."""
        return np.array(self.names, object)

    @property
    def names(self) -> list[str]:
        """The columns that are read."""
        return [name for kind in self.kinds for name in kind.sources]

    def layout(self) -> list[tuple[Kind, range]]:
        """Return each kind with its positions in the matrix."""
        stops = accumulate((len(kind.features) for kind in self.kinds), initial=0)
        return list(zip(self.kinds, starmap(range, pairwise(stops)), strict=True))

    @property
    def numbers(self) -> dict[str, int]:
        """The columns of single numbers, and their places in the matrix."""
        return {
            kind.name: positions[0]
            for kind, positions in self.layout()
            if len(positions) == 1 and kind.reads_numbers and not kind.is_worded
        }

    @property
    def worded(self) -> list[str]:
        """The columns that are profiled by the share of each of their values."""
        return [name for kind in self.kinds if kind.is_worded for name in kind.sources]

    @property
    def embedded(self) -> list[int]:
        """The places in the matrix of the columns of lists."""
        return [j for kind, places in self.layout() if isinstance(kind, Embedding) for j in places]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the matrix's column names: ``name``, ``name=value`` or ``name[place]``."""
        return np.array([name for kind in self.kinds for name in kind.features], object)

    def new_scaler(self, scale: str, metric: str | None = None) -> Scaler:
        """Return an unfitted scaler that treats each column as its kind asks."""
        plan = ScalePlan()
        for kind, positions in self.layout():
            kind.register(plan, positions)
        spheres, shared = list(plan.spheres.values()), list(plan.shared.values())
        # The cosine needs the rows' directions, unless an embedding or a place already gives them.
        centered = metric != "cosine" or bool(plan.embedded or spheres)
        return Scaler(scale, plan.unscaled, plan.embedded, spheres, plan.flags, shared, centered)

    def treatments(self, scaler: Scaler) -> dict[str, str]:
        """Return what is done to each column. Columns that are treated alike get the same words."""
        scalings = scaler.describe()
        return {
            name: ", ".join([*kind.describe(), *scalings[positions[0]]])
            for kind, positions in self.layout()
            for name in kind.sources
        }

    def remember_ranges(self, values: Array) -> None:
        """Give each quantity its usual range among the rows of a fit."""
        places = {k.name: span[0] for k, span in self.layout() if isinstance(k, Quantity)}
        ranges = drift.usual_ranges(sample_of(values)[:, list(places.values())])
        usual = dict(zip(places, ranges.tolist(), strict=True))
        self.kinds = [
            replace(kind, usual=usual[kind.name]) if isinstance(kind, Quantity) else kind
            for kind in self.kinds
        ]

    def far_notes(self, values: Array) -> list[str]:
        """Return a warning for each column that is far outside its fitted range."""
        rows = sample_of(values)
        notes = (
            drift.far_note(kind.name, rows[:, positions[0]], kind.usual)
            for kind, positions in self.layout()
            if isinstance(kind, Quantity) and kind.usual is not None
        )
        return _first_notes(list(filter(None, notes)))

    def _table(self, X: Any) -> Table:
        """Return a frame, or rows in the order of `names`, as a table. Rows count from 0.

        A frame whose columns are only numbered is taken for such rows, unless `names` are those.
        """
        if isinstance(X, pl.LazyFrame):
            X = X.collect()
        if isinstance(X, pl.DataFrame):
            return Table.of("X", X, first_row=0)
        if hasattr(X, "keys"):
            names = unique_names(map(str, X))  # as at the fit
            columns = {name: column for name, (_, column) in zip(names, X.items(), strict=True)}
            if columns.keys() >= set(self.names) or not all(isinstance(key, int) for key in X):
                found = find_columns(self.names, names, "X")
                return self._table(pl.DataFrame([as_series(name, columns[name]) for name in found]))
        rows = unmasked(X, None if hasattr(X, "shape") else object)
        if rows.ndim == 2 and rows.shape[1] > len(self.names):
            # The fit may have been on such an array, and have left out a constant column, say.
            table = frame_table(rows, "X")
            numbered = table.cells.columns
            if set(numbered) >= set(self.names) and list(self.names) != numbered[: len(self.names)]:
                return table
        if rows.ndim != 2 or rows.shape[1] != len(self.names):
            raise ValueError(
                f"X has shape {rows.shape}. Give a data frame, or rows of {listed(self.names)}."
            )
        return self._table(pl.DataFrame(list(map(as_series, self.names, rows.T))))

    def read(self, X: Any) -> Array:
        """Return the matrix for a pandas or Polars frame, or for rows in the order of `names`."""
        matrix, remarks = self.encode(self._table(X))
        for sentence in sentences(remarks):
            warn(sentence)
        return matrix

    def transform(self, X: Any) -> Array:
        """Return what `read` does, and warn of columns that are far outside their usual range."""
        matrix = self.read(X)
        for note in self.far_notes(matrix):
            warn(note)
        return matrix

    def encode(
        self, table: Table, numbers: Mapping[str, Numbers] | None = None
    ) -> tuple[Array, list[Remark]]:
        """Return a table's matrix, and a remark on each column with cells that were not read.

        If the columns have been read as `numbers` already, they are not read again.
        """
        names = self.names
        layout = self.layout()
        remarks = []
        found = dict(
            zip(names, find_columns(names, table.cells.columns, table.source), strict=True)
        )
        numeric = [name for kind in self.kinds if kind.reads_numbers for name in kind.sources]
        if numbers is None:
            plain = [found[name] for name in numeric]
            numbers = read_numbers(table.cells[plain], likely=self.decimal) if plain else {}
        for name in numeric:
            check_settled(table, found[name], numbers[found[name]])
        cells = Cells(
            {name: table.cells[found[name]] for name in names},
            {name: numbers[found[name]] for name in numeric},
        )
        matrix = np.empty((table.cells.height, sum(len(span) for _, span in layout)), order="F")
        for kind, positions in layout:
            matrix[:, positions.start : positions.stop], unread = kind.encode(cells)
            if len(unread):
                column = cells.columns[kind.name]
                rows = Rows.at(unread, table.rows)
                cell = column[int(unread[0])]
                detail = f"{cell!r:.60} is not {kind.expected}, so it counts as a gap."
                remarks.append(Remark("unread", positions.start, column.name, rows, detail))
        _clear_blank_rows(matrix, layout)
        return matrix, remarks


def _clear_blank_rows(matrix: Array, layout: list[tuple[Kind, range]]) -> None:
    """Make gaps of the rows that have nothing but blank categories."""
    spans = [span for k, span in layout if isinstance(k, Category) and k.values[-1] == BLANK]
    if spans:
        blanks = np.flatnonzero(matrix[:, [span[-1] for span in spans]].all(axis=1))
        has_nothing_else = (~np.isnan(matrix[blanks])).sum(axis=1) == sum(map(len, spans))
        matrix[blanks[has_nothing_else]] = np.nan
