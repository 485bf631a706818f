"""The whole query: a subquery that finds the nearest centre for each row of the table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.preparation.pipeline import TablePipeline
from swarmclust.sql import syntax
from swarmclust.sql.reading import ROW, all_blank, reading_steps
from swarmclust.sql.scaling import scaling_steps
from swarmclust.sql.syntax import indented, listed_lines, number

_MOST_FEATURES = 1600  # PostgreSQL selects at most 1,664 columns, and SQLite 2,000
_HEADER = [
    "-- Gives each row the cluster of a swarmclust model, as `swarmclust predict` does.",
    "-- A row with a gap gets NULL. A gap is a blank or unreadable cell, an unknown category, a",
    "-- missing code or a wild value, in a column that the model uses. A blank is no gap where the",
    "-- model has learnt it as an answer. Numbers must be in the units of the fit.",
    "-- The table must not have a column named cluster already. If it does, use a view without it.",
]


class _Distance(NamedTuple):
    """How far the prepared row ``r`` is from the row ``c`` of a table with a row for each cluster.

    Attributes:
        columns: That table's columns, by their aliases.
        terms: What the distance is the sum of.
    """

    comment: str
    columns: dict[str, Array]
    terms: list[str]


def _distance(estimator: Any, names: Sequence[str], constant: str) -> _Distance:
    centers = np.asarray(estimator.cluster_centers_, np.float64)
    products = [f"r.{name} * c.{name}" for name in names]
    if getattr(estimator, "metric_", None) == "cosine":
        directions = centers / np.linalg.norm(centers, axis=1, keepdims=True)
        columns = dict(zip(names, -directions.T, strict=True))
        return _Distance("Minus each centre's direction.", columns, products)
    whitening = getattr(estimator, "whitening_", None)
    if whitening is not None and not np.array_equal(whitening, np.eye(len(names))):
        # Less what all centres share, the squared distance is linear in the row.
        origin = centers.mean(axis=0)
        slopes = (centers - origin) @ whitening @ whitening.T
        columns = dict(zip(names, -2 * slopes.T, strict=True))
        columns[constant] = np.vecdot(slopes, centers + origin)
        comment = "The coefficients of each centre's distance in the learnt metric."
        return _Distance(comment, columns, [*products, f"c.{constant}"])
    squares = [f"(r.{name} - c.{name}) * (r.{name} - c.{name})" for name in names]
    return _Distance(
        "The centres, on that scale.", dict(zip(names, centers.T, strict=True)), squares
    )


def _named(name: str, comment: str, lines: list[str], ending: str = "),") -> list[str]:
    return [f"-- {comment}", f"{name} AS (", *indented(lines), ending]


def _centers(distance: _Distance) -> list[str]:
    def floating(value: float) -> str:  # DuckDB takes 0.5 for a decimal, whose products overflow
        return text if "e" in (text := number(value)) else f"{text}e0"

    rows = np.column_stack(list(distance.columns.values()))
    values = [f"({j}, {', '.join(map(floating, row))})" for j, row in enumerate(rows)]
    name = f'centers ("cluster", {", ".join(distance.columns)})'
    return _named(name, distance.comment, ["VALUES", *listed_lines(values)])


def _nearest_center(model: TablePipeline) -> list[str]:
    """Return the lines of the subquery."""
    encoder, scaler = model.encoder, model.scaler
    features = list(encoder.get_feature_names_out())
    if scaler.kind == "auto":
        features += [f"{features[x]}: z" for x, _ in scaler.spheres]
    *names, constant = syntax.aliases([*features, "constant"])
    steps = [
        *reading_steps(encoder, names[: scaler.n_features_in_]),
        *scaling_steps(scaler, names),
    ]
    lines = ["WITH"]
    source = None
    for step in steps:
        if not step.changes_nothing:
            lines += _named(step.name, step.comment, step.select(source))
            source = step.name

    distance = _distance(model.estimator, [names[j] for j in scaler.order_], constant)
    distances = [
        'SELECT c."cluster",',
        *indented(syntax.sum_lines(distance.terms)),
        "  AS distance",
        f"FROM {source} AS r CROSS JOIN centers AS c",
    ]
    conditions = []
    if model.by_angle:  # a row of zeros has no direction
        sizes = syntax.sum_lines([f"ABS(r.{name})" for name in names])
        conditions.append(f"{' '.join(sizes)} > 0")
    if is_blank := all_blank(encoder, names):
        conditions.append(f"NOT ({is_blank})")
    if conditions:
        distances.append(f"WHERE {' AND '.join(conditions)}")
    return [
        *lines,
        *_centers(distance),
        *_named("distances", "The nearest centre has the least distance.", distances, ")"),
        'SELECT MIN("cluster")',
        'FROM (SELECT "cluster", distance, MIN(distance) OVER () AS nearest FROM distances) AS d',
        "WHERE distance = nearest",
    ]


def _as_table_model(model: Any) -> TablePipeline:
    """Return the model as a pipeline, or refuse it if SQL cannot express it."""
    estimator = model.estimator if isinstance(model, TablePipeline) else model
    if not hasattr(estimator, "transform"):
        raise ValueError(
            "A density model labels a row by searching all the fitted rows, which a query cannot "
            "hold. Label the rows with predict, or fit k-means."
        )
    if estimator.n_features_in_ > _MOST_FEATURES:
        raise ValueError(
            f"The model has {estimator.n_features_in_:,} columns once they are prepared, and a "
            f"query can have {_MOST_FEATURES:,}. Label the rows with predict."
        )
    if isinstance(model, TablePipeline):
        return model
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(
            "The model was fitted on rows without names, and a query finds columns by name. Fit "
            "it on a data frame."
        )
    return TablePipeline.unscaled(list(model.feature_names_in_), model, model.cluster_centers_)


def labelling_query(model: Any, table: str) -> str:
    """Return a SELECT of every column of `table` and its ``cluster``, as `model` predicts it.

    A model whose segments have names gives ``cluster_name`` too.

    Raises:
        ValueError: If SQL cannot express the model.
    """
    model = _as_table_model(model)
    source = syntax.table_name(table)
    lines = [
        f"SELECT {ROW}.*, (",
        *indented(_nearest_center(model)),
        ') AS "cluster"',
        f"FROM {source} AS {ROW}",
    ]
    if names := model.names_:
        whens = [f"WHEN {j} THEN {syntax.string(name)}" for j, name in enumerate(names)]
        naming = ['SELECT labelled.*, CASE labelled."cluster"', *indented(whens)]
        lines = [*naming, 'END AS "cluster_name"', "FROM (", *indented(lines), ") AS labelled"]
    return "\n".join([*_HEADER, *lines])
