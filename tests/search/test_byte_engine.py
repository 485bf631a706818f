"""The byte engine's steps against NumPy, and whole fits of wide rows."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from swarmclust import SwarmKMeans
from swarmclust.backends import workers
from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.workers import Workers
from swarmclust.common import clock
from swarmclust.engines import byte_clusters, make_engine
from swarmclust.engines.base import Descent, WeightedPoints
from swarmclust.engines.byte_neighbors import find_neighbors
from swarmclust.engines.bytes import ByteEngine
from swarmclust.engines.tiled import TiledEngine
from swarmclust.kernels.arrays import frozen
from swarmclust.kernels.bytes.nearest import NEVER
from swarmclust.kernels.bytes.rounding import STEP, frame_of, round_rows
from swarmclust.objectives import DISTANCE, SPHERICAL, SSE
from swarmclust.search.plan import make_plan

K, D = 160, 211


def topics(n=3000, spread=0.7, d=D, k=K):
    """Return float32 rows in `k` groups of very unequal size, and each one's group."""
    rng = np.random.default_rng(0)
    groups = np.append(np.arange(k).repeat(3), (k * rng.random(n - 3 * k) ** 3).astype(int))
    rng.shuffle(groups)
    rows = rng.normal(size=(k, d))[groups] + spread * rng.normal(size=(n, d))
    return rows.astype(np.float32), groups


def means_of(X, labels, weights):
    sums = np.zeros((labels.max() + 1, X.shape[1]))
    np.add.at(sums, labels, X * weights[:, None])
    return sums / np.bincount(labels, weights)[:, None]


def cost_of(X, labels, weights, objective=SSE):
    centers = objective.admit(means_of(X, labels, weights))
    return weights @ ((X - centers[labels]) ** 2).sum(axis=1)


def engine_for(X, objective=SSE, k=K, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    limits = np.array([X.min(axis=0), X.max(axis=0)], float)
    points = WeightedPoints(frozen(X), weights, np.arange(len(X), dtype=np.uint32), limits)
    return make_engine(points, objective, k, Workers(1), 0)


def assert_exact(model, X):
    squares = cdist(X, model.cluster_centers_, "sqeuclidean")
    np.testing.assert_array_equal(model.labels_, squares.argmin(axis=1))
    assert model.inertia_ == pytest.approx(squares.min(axis=1).sum(), rel=1e-9)


def test_it_is_chosen_for_wide_rows_that_bytes_resolve():
    X = topics()[0]
    assert isinstance(engine_for(X), ByteEngine)
    huge_column = X * np.float32([1e4, *[1] * (D - 1)])
    engines = engine_for(X, k=8), engine_for(X, DISTANCE), engine_for(huge_column)
    assert all(isinstance(engine, TiledEngine) for engine in engines)


@pytest.mark.parametrize("objective", [SSE, SPHERICAL], ids=["plane", "sphere"])
@pytest.mark.parametrize("passes", [1, 4, 200])
def test_a_solution_has_the_means_and_cost_of_its_labels(objective, passes):
    X = objective.admit(topics(spread=2.0)[0] + 0.5)
    weights = np.random.default_rng(0).uniform(1, 30, len(X))
    engine = engine_for(X, objective, weights=weights)
    start = engine.restart(K, Descent(passes, 1e-4, 3, 1))
    for found in start, engine.merge(start.centers + 1e-3, 70, Descent(passes, 1e-4)):
        assert found.passes <= passes
        assert len(np.unique(found.labels)) == len(found.centers)
        assert found.cost == pytest.approx(cost_of(X, found.labels, weights, objective), rel=1e-3)
        gaps = np.linalg.norm(
            engine.to_data(found.centers) - means_of(X, found.labels, weights), axis=1
        )
        assert gaps.max() < 0.02 * np.linalg.norm(X[0])


def test_a_descent_leaves_almost_no_point_a_move_that_pays():
    X = topics(spread=0.3, k=30)[0] * np.arange(1, D + 1, dtype=np.float32) ** -0.5
    engine, descent = engine_for(X), Descent(200, 0.0)
    labels = engine.descend(engine.restart(K, descent).centers, descent).labels  # as a fit does
    sizes, rows = np.bincount(labels), np.arange(len(X))
    squares = cdist(X, means_of(X, labels, np.ones(len(X))), "sqeuclidean")
    staying = squares[rows, labels] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    squares[rows, labels] = np.inf
    assert ((squares * sizes / (sizes + 1)).min(axis=1) < 0.99 * staying).mean() < 0.01


def test_a_restart_is_the_same_whether_or_not_the_first_clusters_are_at_hand():
    engine, descent = engine_for(topics(spread=2.0)[0]), Descent(20, 1e-4, 1, 5)
    np.testing.assert_array_equal(*(engine.restart(K, descent).labels for _ in range(2)))


def test_momentum_gets_further_in_a_few_sweeps(monkeypatch):
    X = np.random.default_rng(0).normal(size=(20_000, 48)).astype(np.float32)
    costs = [engine_for(X, k=64).restart(64, Descent(6, 0.0)).cost]
    monkeypatch.setattr(byte_clusters, "_MOMENTUM", 0.0)
    costs.append(engine_for(X, k=64).restart(64, Descent(6, 0.0)).cost)
    assert costs[0] < 0.999 * costs[1]


def test_more_moves_never_give_a_higher_cost():
    engine = engine_for(topics(spread=2.0)[0])
    costs = [engine.restart(K, Descent(1000, 1e-4, moves, 5)).cost for moves in (1, 2, 4, 8)]
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] < costs[0] < engine.first.cost


@pytest.mark.parametrize("offset", [0.0, 1e9])
def test_a_fit_finds_every_group(offset):
    X, groups = topics()
    X = X.astype(float) + offset if offset else X
    model = SwarmKMeans(K, random_state=0).fit(X)
    assert_exact(model, X)
    assert model.cost_ <= cost_of(X - offset, groups, np.ones(len(X))) * (1 + 1e-6)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("factor", [1e4, 1e12, 1e30])
def test_one_huge_row_gets_a_centre_and_spoils_no_other(factor):
    X, groups = topics()
    X[7] *= factor
    groups[7] = K
    model = SwarmKMeans(K + 1, random_state=0).fit(X)
    assert_exact(model, X)
    assert model.cost_ <= cost_of(X, groups, np.ones(len(X))) * 1.01


@pytest.mark.parametrize("max_iter", [None, 1])
def test_threads_do_not_change_a_fit(max_iter, monkeypatch):
    X = topics(spread=2.0)[0]
    one = SwarmKMeans(K, max_iter=max_iter, random_state=0, n_threads=1).fit(X)
    monkeypatch.setattr(workers, "_CALL_WORK", 1e4)  # so that even these stages are split
    monkeypatch.setattr(workers, "_WORTH_A_THREAD", 1e5)
    three = SwarmKMeans(K, max_iter=max_iter, random_state=0, n_threads=3).fit(X)
    np.testing.assert_array_equal(one.cluster_centers_, three.cluster_centers_)


@pytest.mark.parametrize(("n", "least_recall"), [(50, 1.0), (2000, 0.99), (6000, 0.9)])
def test_neighbours_are_the_nearest_centres(n, least_recall):
    X = frozen(topics(n, d=40, k=10)[0] / np.arange(1, 41) ** 0.5)
    rows, live, rng = round_rows(X, frame_of(X)), np.arange(n - 1), np.random.default_rng(0)
    lists = find_neighbors(rows, rows, live, 40, 64, rng, Workers(1), NEVER)[::20]
    rounded = rows.levels[live] * rows.facts[live, STEP, None]
    nearest = cdist(rounded[::20], rounded).argsort()[:, :16]
    np.testing.assert_array_equal(lists[:, 0], live[::20])
    assert (nearest[:, :, None] == lists[:, None]).any(axis=2).mean() >= least_recall


@pytest.mark.filterwarnings("ignore:max_time")
def test_a_fit_with_no_time_is_still_exact():
    X = topics(9000)[0]
    model = SwarmKMeans(K, max_time=1e-4, random_state=0).fit(X)
    assert model.n_clusters_ == K
    assert_exact(model, X)


@pytest.mark.parametrize(("max_time", "kind"), [(1e-4, ByteEngine), (1e4, TiledEngine)])
def test_few_clusters_are_searched_in_bytes_only_if_time_is_short(max_time, kind):
    X, model = topics(9000, d=28)[0], SwarmKMeans(6, max_time=max_time)
    backend = MemoryBackend(X, None, Workers(1))
    assert make_plan(backend, 6, model._settings(backend, 6, clock.now())).engine is kind


@pytest.mark.filterwarnings("ignore:max_time")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("k", [2, 7])
def test_a_hurried_fit_of_few_clusters_is_exact(k, metric):
    X = topics(9000, d=28)[0].astype(float)
    model = SwarmKMeans(k, metric=metric, max_time=0.01, random_state=0).fit(X)
    assert model.n_clusters_ == k
    assert_exact(model, SPHERICAL.admit(X) if metric == "cosine" else X)


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:max_time")
def test_three_wide_rows_are_enough_to_probe():
    X = np.random.default_rng(0).normal(size=(3, 40))
    assert_exact(SwarmKMeans(2, effort="fast", max_time=1e-9).fit(X), X)


def test_lazy_rows_get_exact_labels():
    X = topics()[0]
    model = SwarmKMeans(K, effort="fast", random_state=0).fit(da.from_array(X, (1100, D)))
    model.labels_ = model.labels_.compute()
    assert_exact(model, X)


@pytest.mark.parametrize(("dtype", "metric"), [(np.int8, "euclidean"), (np.float16, "cosine")])
def test_narrow_types_are_never_widened_as_a_whole(dtype, metric):
    X = (topics(40_000)[0] * 16).astype(dtype)
    model = SwarmKMeans(K, metric=metric, max_evaluations=4, random_state=0, n_threads=1)
    model.fit(X[:17_000])  # so that no compiling is counted
    tracemalloc.start()
    try:
        model.fit(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * X.size
    rows = X.astype(float)
    assert_exact(model, SPHERICAL.admit(rows) if metric == "cosine" else rows)


def test_repeats_of_narrow_rows_move_as_one():
    rows = topics(spread=2.0)[0].astype(np.float16)
    repeated = SwarmKMeans(K, effort="fast", random_state=0).fit(rows.repeat(6, axis=0))
    once = SwarmKMeans(K, effort="fast", random_state=0).fit(rows)
    assert repeated.cost_ == pytest.approx(6 * once.cost_, rel=1e-9)


@pytest.mark.parametrize(
    ("k", "n_far", "evaluations"), [(40, 5, 1), (40, 30, 3), (K, 20, 3), (K, 120, 40)]
)
def test_a_search_that_is_cut_short_keeps_far_rows(k, n_far, evaluations):
    X = np.random.default_rng(0).normal(size=(7000, D)).astype(np.float32)
    X[1 + 53 * np.arange(n_far), np.arange(n_far)] = np.geomspace(1e3, 1e7, n_far)
    assert isinstance(engine_for(X, k=k), ByteEngine)
    model = SwarmKMeans(k, max_evaluations=evaluations, random_state=0).fit(X)
    assert model.cost_ < 2 * X.size


def test_one_iteration_is_no_longer_than_a_few_default_fits():
    X = topics()[0]
    usual, once = (SwarmKMeans(K, max_iter=n, random_state=0).fit(X) for n in (None, 1))
    assert once.n_evaluations_ < 4 * usual.n_evaluations_
