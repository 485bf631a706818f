"""The column that says how many rows each row counts as."""

from dataclasses import replace
from typing import Any

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.tables.frames import as_series
from swarmclust.tables.numbers import check_settled
from swarmclust.tables.source import Piece
from swarmclust.tables.table import Table, unique_names


def read_weights(piece: Piece, name: str) -> Array:
    """Return a piece's weights. No default for a blank is safe, so it is refused."""
    table = piece.table
    read = piece.numbers[name]
    check_settled(table, name, read)
    if len(bad := np.flatnonzero(~(read.values >= 0))):
        cell = table.cells[name][int(bad[0])]
        raise ValueError(
            f"{table.source}, {table.where(bad)}: the weight in column {name!r} is "
            f"{'blank' if cell is None else f'{cell!r:.60}'}. Give each row a number of at least "
            "0, which is the weight of a row that should not count."
        )
    return read.values.astype(np.float64)


def with_weights(table: Table, weights: Any) -> Table:
    """Return a frame's table with a last column of weights."""
    if np.shape(weights) != (table.cells.height,):
        raise ValueError(
            f"sample_weight has shape {np.shape(weights)}. Give one weight for each of the "
            f"{table.cells.height:,} rows."
        )
    name = unique_names([*table.cells.columns, "sample_weight"])[-1]
    cells = table.cells.with_columns(as_series(name, weights))
    return replace(table, cells=cells, header=[*table.header, name])


def check_total(total: float, name: str) -> None:
    """Refuse weights that add up to 0, or to more than a float can hold."""
    if not 0 < total < np.inf:
        raise ValueError(
            f"The weights in column {name!r} add up to {total:g} in the rows that can be used. "
            "Give some of them a weight above 0, and none a huge one."
        )
