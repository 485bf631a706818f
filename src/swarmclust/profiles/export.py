"""The profiles as a data frame and as a sheet."""

from typing import Any

import polars as pl

from swarmclust.profiles.findings import FitSummary
from swarmclust.tables.formats.workbooks import MOST_COLUMNS, MOST_ROWS, Percentage
from swarmclust.tables.table import unique_names


def profile_frame(summary: FitSummary) -> pl.DataFrame:
    """Return a row for each cluster, and a column for each statistic."""
    profile = summary.profile
    names = summary.names
    k = summary.profile.n_clusters
    columns: list[tuple[str, Any]] = [
        ("cluster", range(k)),
        ("name", [names[label] for label in range(k)]),
        ("size", profile.totals.sizes[:k]),
        ("share", profile.shares[:k]),
    ]
    if profile.columns.weights:
        columns.append(("weight", profile.totals.weights[:k]))
    columns += [(f"{each.column} {each.name}", each.values[:k]) for each in profile.statistics()]
    titles = unique_names(title for title, _ in columns)
    pairs = zip(titles, columns, strict=True)
    return pl.DataFrame(
        [pl.Series(title, figure, nan_to_null=True) for title, (_, figure) in pairs]
    )


def profile_sheet(summary: FitSummary) -> list[list[Any]]:
    """Return a header and a row for each statistic, or nothing if a sheet cannot hold them."""
    profile = summary.profile
    names = summary.names
    groups = profile.groups
    sizes = profile.totals.sizes
    titles = ["Noise" if label < 0 else f"Cluster {label}" for label in groups]
    rows: list[list[Any]] = [
        ["Column", "Statistic", "All rows", *titles],
        ["", "name", "", *(names[label] for label in groups)],
        ["", "size", int(sizes.sum()), *sizes[groups].tolist()],
        ["", "share", *map(Percentage, [1, *profile.shares[groups]])],
    ]
    if profile.columns.weights:
        weights = profile.totals.weights
        rows.append(["", "weight", float(weights.sum()), *weights[groups].tolist()])
    for figure in profile.statistics():
        kind = Percentage if figure.is_share else float
        rows.append([figure.column, figure.name, *map(kind, [figure.overall, *figure.values])])
    return rows if len(rows) <= MOST_ROWS and len(rows[0]) <= MOST_COLUMNS else []
