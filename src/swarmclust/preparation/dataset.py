"""The rows that are clustered, and which of a table's rows they are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.preparation.encoding import Columns
from swarmclust.preparation.facts import Facts
from swarmclust.preparation.filling import fill
from swarmclust.preparation.remarks import Remark, Rows
from swarmclust.preparation.scaling import Scaler
from swarmclust.preparation.values import as_categories
from swarmclust.tables.source import Source


@dataclass(frozen=True)
class Dataset:
    """A table, ready to cluster.

    Attributes:
        source: The cells as they were.
        encoder: Turns the used columns into `values`.
        scaler: Turns `values` into `X`.
        X: The rows that take part in the fit, scaled and with their gaps filled. Those of a large
            folder are a Dask array.
        weights: The weight of each row of `X`, if the rows have weights.
        sample: All or some of the rows of `X`, in memory.
        values: Every row in the original units, with NaN for gaps, or None for a large folder.
        n_complete: How many rows have no gap.
        label: The column of known classes, if there is one.
        facts: What the cells of each column show.
        left_out: Why each other column is not used.
        notes: What a user should know of the reading, as sentences.
    """

    source: Source
    encoder: Columns
    scaler: Scaler
    X: Any
    weights: Any
    sample: Array
    values: Array | None
    n_complete: int
    label: str | None
    facts: dict[str, Facts]
    left_out: dict[str, str]
    notes: list[str]

    @property
    def columns(self) -> list[str]:
        """The columns used."""
        return list(self.encoder.names)

    @property
    def y(self) -> Array | None:
        """The known class of each row of `X`, as a number from 0, or -1 for a gap."""
        if self.label is None or self.values is None:
            return None
        classes = self.source.take([self.label], np.arange(self.source.n_rows)).to_series()
        return class_codes(classes)[fitted_rows(self.scaler.kind, self.values)[0]]

    def rescaled(self, scale: str) -> "Dataset":
        """Return the same columns, of rows that are in memory, under another scale."""
        if scale == self.scaler.kind or self.values is None:
            return self
        scaler = Scaler(**self.scaler.get_params()).set_params(kind=scale)
        _, X = scale_rows(scaler, self.values)
        return replace(self, scaler=scaler, X=X, sample=X)


def class_codes(column: pl.Series) -> Array:
    """Number a column's values from 0, with -1 for a gap."""
    return as_categories(column).rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1


def gap_remarks(encoder: Columns, values: Array, numbers: Array) -> list[Remark]:
    """Say which columns have gaps, among rows that have these `numbers`."""
    gaps = np.isnan(values)
    is_gappy = np.asarray(gaps.any(axis=0)).tolist()
    remarks = []
    for kind, positions in encoder.layout():
        span = slice(positions.start, positions.stop)
        if any(is_gappy[span]):
            rows = Rows.at(np.flatnonzero(gaps[:, span].any(axis=1)), numbers)
            remarks.append(Remark("gap", positions.start, kind.name, rows))
    return remarks


def wild_remarks(encoder: Columns, scaler: Scaler, values: Array, numbers: Array) -> list[Remark]:
    """Name the wild cells, among rows that have these `numbers`."""
    rows, places = scaler.wild(values)
    names = encoder.get_feature_names_out()
    remarks = []
    for place in np.unique(places).tolist():
        wild = rows[places == place]
        low, high = scaler.tame_[:, place]
        detail = (
            f"{values[wild[0], place]:.12g} is far from the other values, {low:.6g} to "
            f"{high:.6g}, so it does not shape the clusters."
        )
        remarks.append(Remark("wild", place, names[place], Rows.at(wild, numbers), detail))
    return remarks


def fitted_rows(scale: str, values: Array, is_limited: bool = False) -> tuple[Array, Array]:
    """Return which rows take part in a fit, and their values.

    They are the complete rows or, under ``auto``, all that have a value. If the clusters' sizes are
    limited, all of those take part under any scale: a row that joined later could break a limit.
    """
    gaps = np.isnan(values)
    fills_gaps = scale == "auto" or is_limited
    fitted = np.asarray(~(gaps.all(axis=1) if fills_gaps else gaps.any(axis=1)))
    if fitted.all():
        return fitted, values
    return fitted, values.T.compress(fitted, axis=1).T  # which keeps each column contiguous


def no_rows(source: str, scale: str, why: str = "") -> ValueError:
    """Return the error for a table in which no row can take part in the fit."""
    if scale == "auto":
        return ValueError(f"No row of {source} has a value in the columns used. Choose others.")
    return ValueError(
        f"No row of {source} is complete. {why}Use `scale='auto'`, which fills gaps, "
        "or leave the emptiest columns out with `exclude`."
    )


def scale_rows(scaler: Scaler, values: Array, is_limited: bool = False) -> tuple[Array, Array]:
    """Fit `scaler`. Return which rows take part in the fit, and those rows, ready to cluster."""
    fitted, rows = fitted_rows(scaler.kind, values)
    if not len(rows):
        raise no_rows("X", scaler.kind)
    scaler.fit(rows)
    if is_limited:
        fitted, rows = fitted_rows(scaler.kind, values, is_limited)
    return fitted, fill(scaler.transform(rows))
