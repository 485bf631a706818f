"""Engines: how weighted points meet centres. See `base.Engine` for what a search asks of one."""

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.backends.converted import ConvertedRows
from swarmclust.backends.workers import Workers
from swarmclust.engines.base import Engine, WeightedPoints
from swarmclust.engines.bytes import ByteEngine
from swarmclust.engines.regions import RegionEngine
from swarmclust.engines.sparse import SparseEngine
from swarmclust.engines.tiled import TiledEngine
from swarmclust.objectives import Objective


def choose_engine(rows: Backend | WeightedPoints, objective: Objective, k: int) -> type[Engine]:
    """Return the kind of engine that searches `rows` for about `k` centres most quickly."""
    if rows.is_sparse:
        return SparseEngine
    shape = rows.n_rows, rows.n_features
    if ByteEngine.suits(*shape, k, objective, lambda some: rows.take(some)[0]):
        return ByteEngine
    return RegionEngine if RegionEngine.suits(*shape, k, objective) else TiledEngine


def make_engine(
    points: WeightedPoints,
    objective: Objective,
    k: int,
    workers: Workers,
    seed: int,
    kind: type[Engine] | None = None,
) -> Engine:
    """Return an engine on `points`, of the `kind` that was chosen for their rows, if one was.

    Tiles take the points that are too few for that kind, or too large for bytes.
    """
    kind = kind or choose_engine(points, objective, k)
    if kind is SparseEngine:
        return SparseEngine(points, objective, k, workers, seed)
    if kind is ByteEngine and (engine := ByteEngine.build(points, objective, k, workers, seed)):
        return engine
    if isinstance(points.rows, ConvertedRows):  # tiles are a copy in floats in any case
        rows, weights = points.rows[points.distinct], points.weights[points.distinct]
        points = WeightedPoints(rows, weights, np.arange(len(rows), dtype=np.uint32), points.limits)
    if kind is not TiledEngine and RegionEngine.suits(len(points), points.n_features, k, objective):
        return RegionEngine.build(points, objective, k, workers, seed)
    return TiledEngine.build(points, objective, k, workers, seed)
