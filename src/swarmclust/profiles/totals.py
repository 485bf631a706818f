"""Counts and sums by cluster, which stay exact where the rows are too many to hold."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.preparation.values import as_categories
from swarmclust.profiles.rows import LabelledRows, ProfiledColumns

_NO_CELLS = np.empty(0, np.intp), np.empty(0, np.intp)


def _count(rows: LabelledRows, name: str) -> pl.DataFrame:
    cells = {"value": rows.cells[name], "cluster": rows.labels, "wild": rows.wild}
    if rows.weights is not None:
        cells["weight"] = rows.weights
    weight = pl.len() if rows.weights is None else pl.sum("weight")
    groups = pl.DataFrame(cells).group_by("value", "cluster")
    counted = groups.agg(rows=pl.len(), weight=weight, wild=pl.sum("wild"))
    return counted.cast(
        {"value": pl.String, "rows": pl.Int64, "weight": pl.Float64, "wild": pl.Int64}
    )


def _recount(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by("value", "cluster").agg(pl.col("rows", "weight", "wild").sum())


@dataclass
class Totals:
    """Sums over rows. Those of two sets of rows can be merged.

    Each array has an entry for each cluster and a last one for noise, so a label indexes it.

    Attributes:
        sizes: Rows, of shape (n_clusters + 1,).
        weights: The sums of their weights. A row without one counts as 1.
        filled: Rows that have a value and a weight, of shape (n_clusters + 1, columns of numbers).
        counts: The weights of the values, which leave out gaps and wild cells.
        sums: The weighted sums of those values.
        gaps: The weights of the gaps.
        largest: The greatest value in each column of numbers, or 0 if that is greater.
        binary: Whether each column of numbers holds only 0 and 1.
        categories: For each column of categories, the `rows` and the `weight` of each `value` in
            each `cluster`. Values are spelled as in the cells. `wild` counts those rows that have
            a wild cell.
        described: The totals of the columns of numbers that are only described, if there are any.
    """

    sizes: Array
    weights: Array
    filled: Array
    counts: Array
    sums: Array
    gaps: Array
    largest: Array
    binary: Array
    categories: dict[str, pl.DataFrame]
    described: "Totals | None" = None

    @classmethod
    def of(
        cls,
        rows: LabelledRows,
        columns: ProfiledColumns,
        n_clusters: int,
        wild_cells: tuple[Array, Array] = _NO_CELLS,
    ) -> "Totals":
        """Sum the rows, but for the `wild_cells`, which are given by their rows and columns."""
        bins = rows.labels.astype(np.intp) % (n_clusters + 1)
        weights = rows.weights
        has_weight = None if weights is None else weights > 0
        wild_rows, wild_columns = wild_cells

        def total(amounts: Array | None, factors: Array | None = None) -> Array:
            """Sum the amounts by cluster, each times its factor. Without amounts, count rows."""
            if amounts is not None and factors is not None:
                amounts = amounts * factors
            return np.bincount(bins, amounts, n_clusters + 1)

        sizes = weight = n_weighted = total(None)
        if weights is not None:
            weight = total(weights)
            n_weighted = total(has_weight)
        filled, counts, sums, gaps = np.zeros((4, n_clusters + 1, len(columns.numbers)))
        largest = np.zeros(len(columns.numbers))
        binary = np.zeros(len(columns.numbers), bool)
        for j, position in enumerate(columns.numbers.values()):
            column = rows.values[:, position]
            filled[:, j] = n_weighted
            counts[:, j] = weight
            is_unknown = np.isnan(column)
            wild = wild_rows[wild_columns == position]
            if len(wild) or is_unknown.any():
                gaps[:, j] = total(is_unknown, weights)
                is_unknown[wild] = True
                filled[:, j] = total(~is_unknown, has_weight)
                counts[:, j] = total(~is_unknown, weights)
                column = np.where(is_unknown, 0, column)
            sums[:, j] = total(column, weights)
            largest[j] = column.max(initial=0)
            binary[j] = largest[j] <= 1 and ((column == 0) | (column == 1)).all()
        categories = {name: _count(rows, name) for name in (*columns.categories, *columns.unused)}
        totals = cls(sizes, weight, filled, counts, sums, gaps, largest, binary, categories)
        if rows.described is not None:
            totals.described = cls.of(rows.only_described(), columns.described, n_clusters)
        return totals

    def merge(self, other: "Totals") -> "Totals":
        """Return the totals of both sets of rows."""
        described = None
        if self.described is not None and other.described is not None:
            described = self.described.merge(other.described)
        return Totals(
            self.sizes + other.sizes,
            self.weights + other.weights,
            self.filled + other.filled,
            self.counts + other.counts,
            self.sums + other.sums,
            self.gaps + other.gaps,
            np.maximum(self.largest, other.largest),
            self.binary & other.binary,
            {
                name: _recount(pl.concat([mine, other.categories[name]]))
                for name, mine in self.categories.items()
            },
            described,
        )

    def hiding(self, clusters: Array, cells: Array) -> "Totals":
        """Return the totals without these clusters, and without the values of these `cells`.

        Both are masks, the second by cluster and column. What is hidden is in no overall figure
        either, or subtraction would give it away.
        """
        return replace(
            self,
            weights=np.where(clusters, 0, self.weights),
            gaps=np.where(clusters[:, None], 0, self.gaps),
            counts=np.where(cells, 0, self.counts),
            sums=np.where(cells, 0, self.sums),
        )

    def adjusted_rand(self, name: str) -> float:
        """Return the adjusted Rand index (Hubert, Arabie) of the clusters against a category.

        scikit-learn's takes a label for each row, and a folder has only these counts.
        """
        counts = self.categories[name].filter(pl.col("cluster") >= 0)
        counts = counts.with_columns(as_categories(counts["value"])).drop_nulls("value")

        def pairs(*keys: str) -> int:
            return sum(n * (n - 1) // 2 for n in counts.group_by(keys).agg(pl.sum("rows"))["rows"])

        rows = int(counts["rows"].sum())
        classes, clusters = pairs("value"), pairs("cluster")
        chance = classes * clusters / max(rows * (rows - 1) // 2, 1)
        room = (classes + clusters) / 2 - chance
        return (pairs("value", "cluster") - chance) / room if room else 1.0
