"""Limits on the sizes of clusters."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import sparse
from scipy.optimize import linear_sum_assignment, linprog
from scipy.spatial.distance import cdist

import swarmclust
from swarmclust import SwarmKMeans
from swarmclust.backends.workers import Workers
from swarmclust.engines.limits.apportioning import apportion
from swarmclust.engines.limits.lists import ListTransport
from swarmclust.engines.limits.neighbors import NeighborTransport
from swarmclust.engines.limits.sizes import SizeLimits
from swarmclust.engines.limits.transport import AllPairsTransport, MassPoints
from swarmclust.kernels.arrays import frozen
from swarmclust.kernels.sums import COST, SIZE
from swarmclust.kernels.transport.edges import empty_pieces
from swarmclust.preparation.scaling import SCALES


def uneven(n=300, seed=0):
    """Three blobs that hold 70%, 20% and 10% of the rows."""
    rng = np.random.default_rng(seed)
    means = np.array([[0, 1], [7, 1], [3, 9]])[rng.choice(3, n, p=[0.7, 0.2, 0.1])]
    return rng.standard_normal((n, 2)) + means


def least_cost(X, masses, centers, low, high):
    n, k = len(X), len(centers)
    by_row = sparse.kron(sparse.eye(n), np.ones(k))
    by_cluster = sparse.kron(np.ones(n), sparse.eye(k))
    sides = sparse.vstack([by_cluster, -by_cluster]), np.repeat([high, -low], k)
    return linprog(cdist(X, centers, "sqeuclidean").ravel(), *sides, by_row, masses).fun


def check(model, X, low, high, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    sizes = np.bincount(model.labels_, weights, model.n_clusters_)
    assert low - 1e-9 <= sizes.min() <= sizes.max() <= high + 1e-9
    cost = ((X - model.cluster_centers_[model.labels_]) ** 2).sum(axis=1) @ weights
    assert model.cost_ == model.inertia_ == pytest.approx(cost, rel=1e-13, abs=1e-9)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 56), st.integers(0, 4), st.booleans(), st.booleans())
def test_the_assignment_is_the_linear_programs(seed, k, slack, has_ties, is_weighted):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(k, 80), rng.choice([1, 2, 9, 200])
    apart = rng.choice([0, 100]) * rng.integers(3, size=(n, 1))  # then no list leads to room
    X = (rng.standard_normal((n, d)) + apart).round(0 if has_ties else 9)
    masses = rng.integers(1, 20 if is_weighted else 2, n)
    masses[0] *= rng.choice([1, 100])
    total = int(masses.sum())
    low, high = max(total // k - slack, 0), -(-total // k) + rng.integers(slack + 1)
    problem = MassPoints(frozen(X), np.arange(n), masses), SizeLimits(low, high, total), k
    solvers = [kind(*problem, Workers(1)) for kind in (AllPairsTransport, ListTransport)]
    prices, centers = rng.standard_normal(k), X[rng.integers(n, size=k)]
    for step in 0, rng.choice([0.01, 3]):  # the second call goes on from the first
        centers = centers + step * rng.standard_normal((k, d))
        best = least_cost(X, masses, centers, low, high)
        for solver in solvers:
            prices, totals = solver.solve(centers, prices * 0.9), solver.sums().totals
            assert low <= totals[:, SIZE].min() <= totals[:, SIZE].max() <= high
            assert totals[:, COST].sum() == pytest.approx(best)


@pytest.mark.parametrize("d", [2, 64])
def test_many_clusters_get_the_cheapest_labels(d):
    X = np.random.default_rng(0).standard_normal((600, d)) + 50 * (np.arange(600) < 7)[:, None]
    X[-100:] = X[-1]  # one row that fills 25 clusters
    model = SwarmKMeans(150, max_cluster_size=4, effort="fast", random_state=0).fit(X)
    check(model, X, 4, 4)
    costs = cdist(X, model.cluster_centers_.repeat(4, axis=0), "sqeuclidean")
    assert model.cost_ == pytest.approx(costs[linear_sum_assignment(costs)].sum())


@pytest.mark.parametrize("d", [2, 64])
def test_lists_from_neighbours_come_near_the_cheapest_labels(d):
    X = frozen(np.random.default_rng(0).standard_normal((3000, d)))
    problem = MassPoints(X, np.arange(3000), np.ones(3000, np.int64)), SizeLimits(1, 11, 3000), 300
    centers, costs = SwarmKMeans(300, effort="fast", random_state=0).fit(X).cluster_centers_, []
    for solver in ListTransport(*problem, Workers(1)), NeighborTransport(*problem, Workers(1)):
        solver.solve(centers)
        assert solver.sums().totals[:, SIZE].max() <= 11
        costs.append(solver.sums().totals[:, COST].sum())
    assert costs[1] == pytest.approx(costs[0], rel=0.01)


def test_lists_hold_no_cluster_past_the_last_for_rows_too_far_for_bytes():
    X, centers = np.random.default_rng(0).standard_normal((500, 64)), np.full((141, 64), 1e25)
    points = MassPoints(frozen(X), np.arange(500), np.ones(500, np.int64))
    solver = ListTransport(points, SizeLimits(3, 4, 500), 141, Workers(1))
    solver._begin(centers, np.zeros(141))
    solver._renew(0)
    assert solver._lists.clusters.max() < 141


def test_a_far_row_does_not_shatter_the_masses_of_weighted_rows(monkeypatch):
    def few_pieces(n, k, arrivals):
        assert arrivals < n * k
        return empty_pieces(n, k, arrivals)

    monkeypatch.setattr("swarmclust.engines.limits.transport.empty_pieces", few_pieces)
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((308, 4)), rng.uniform(0.5, 1.5, 308)
    X[3] *= 1e60
    for seed in range(4):
        model = SwarmKMeans(32, min_cluster_size=8, effort="fast", random_state=seed)
        check(model.fit(X, sample_weight=weights), X, 8, np.inf, weights)


def test_annealing_comes_near_the_best_equal_clusters():
    X = np.indices((24, 24)).reshape(2, -1).T + np.random.default_rng(0).random((576, 2)) / 100
    model = SwarmKMeans(144, max_cluster_size=4, random_state=0).fit(X)
    assert model.cost_ < 1.1 * 2 * 144  # squares of four cost 2 each


def test_a_large_cluster_gets_the_centers_of_small_ones():
    X, labels = (
        np.append(np.linspace(0, 1, 27), [10, 20, 30])[:, None],
        np.maximum(np.arange(-26, 4), 0),
    )
    points = MassPoints(X, np.arange(30), np.ones(30, np.int64))
    free, limits = np.array([[0.5], [10], [20], [30]]), SizeLimits(1, 9, 30, 30)
    centers = apportion(free, labels, points, limits, np.random.default_rng(0))
    assert len(np.unique(centers[centers < 1])) == 3
    assert len(centers) == 4


def test_more_than_4096_clusters_need_rows_without_weights():
    X, model = uneven(8400), SwarmKMeans(4200, max_cluster_size=3, max_evaluations=4)
    check(model.fit(X), X, 1, 3)
    with pytest.raises(ValueError, match="4,096 at most"):
        model.fit(X, sample_weight=np.full(8400, 0.5))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 7), st.integers(0, 3), st.sampled_from([-1, 0, 9]))
def test_labels_are_the_cheapest_within_the_limits(seed, k, slack, digits):
    X = uneven(k + seed % 50, seed).round(digits)  # coarse rows repeat, and must be split
    low, high = max(len(X) // k - slack, 1), -(-len(X) // k) + slack
    model = SwarmKMeans(k, min_cluster_size=low, max_cluster_size=high, random_state=seed).fit(X)
    check(model, X, low, high)
    assert model.n_clusters_ == k
    best = least_cost(X, np.ones(len(X)), model.cluster_centers_, low, high)
    assert model.cost_ == pytest.approx(best, abs=1e-9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(2, 6), st.booleans(), st.sampled_from([0, 0.01, 0.2]))
def test_weights_are_capacities(seed, k, is_whole, slack):
    X, rng = uneven(90, seed), np.random.default_rng(seed)
    weights = rng.integers(0, 9, 90) if is_whole or not slack else rng.exponential(size=90)
    mean = weights.sum() / k
    low, high = (mean * (1 - slack), mean * (1 + slack))
    if weights.dtype.kind == "i":
        low, high = np.floor(low), np.ceil(high)
    model = SwarmKMeans(k, min_cluster_size=low, max_cluster_size=high, random_state=0)
    check(model.fit(X, sample_weight=weights), X, low, high, weights)
    counted = weights > 0
    bound = least_cost(X[counted], weights[counted], model.cluster_centers_, low, high)
    assert model.cost_ <= 1.2 * bound


def test_the_search_puts_centers_where_the_limits_need_them():
    X = np.array([0, 1, 2, 3, 4, 5, 100, 101, 200.0])[:, None]
    model = SwarmKMeans(3, min_cluster_size=3, random_state=0).fit(X)
    assert sorted(model.cluster_centers_.ravel()) == pytest.approx([1, 4, 401 / 3])


def test_limits_that_do_not_bind_cost_nothing():
    X = uneven()
    limited = SwarmKMeans(3, min_cluster_size=2, random_state=0).fit(X)
    assert limited.cost_ == pytest.approx(SwarmKMeans(3, random_state=0).fit(X).cost_)


@pytest.mark.parametrize(
    "options",
    [
        {"max_evaluations": 1},
        {"max_evaluations": 30},
        {"max_iter": 2},
        {"max_time": 0.2},
        {"effort": "fast"},
        {"effort": "thorough"},
        {"optimizer": None},
        {"optimizer": None, "refine": "none"},
    ],
)
def test_any_budget_obeys_shares(options):
    X = uneven(90)
    model = SwarmKMeans(3, min_cluster_size=0.3, max_cluster_size=0.4, random_state=0, **options)
    check(model.fit(X), X, 27, 36)
    assert model.n_evaluations_ <= options.get("max_evaluations", np.inf)


def test_given_centers_keep_their_numbers():
    X = uneven()
    first = SwarmKMeans(3, max_cluster_size=150, random_state=0).fit(X)
    again = SwarmKMeans(3, max_cluster_size=150, init=first.cluster_centers_[[1, 2, 0]]).fit(X)
    check(again, X, 1, 150)
    assert np.array_equal(np.array([1, 2, 0])[again.labels_], first.labels_)


def test_cosine_counts_only_rows_with_a_direction():
    X = np.vstack([uneven(), [0, 0]])
    with pytest.warns(UserWarning, match="zeros"):
        model = SwarmKMeans(3, metric="cosine", max_cluster_size=100, random_state=0).fit(X)
    assert model.labels_[-1] == -1
    model.labels_ = model.labels_[:-1]
    check(model, X[:-1] / np.linalg.norm(X[:-1], axis=1, keepdims=True), 100, 100)
    assert np.linalg.norm(model.cluster_centers_, axis=1) == pytest.approx(1)


def test_auto_chooses_among_the_possible():
    X = uneven()
    model = SwarmKMeans("auto", max_cluster_size=50, random_state=0).fit(X)
    check(model, X, 1, 50)
    assert SwarmKMeans("auto", min_cluster_size=151, random_state=0).fit(X).n_clusters_ == 1


def test_the_default_ceiling_yields_to_the_limit():
    X = uneven(400)
    model = SwarmKMeans("auto", max_cluster_size=5, effort="fast", random_state=0).fit(X)
    assert model.n_clusters_ == 80
    check(model, X, 5, 5)
    with pytest.raises(ValueError, match="at least 80 clusters, but max_clusters is 64"):
        model.set_params(max_clusters=64).fit(X)


def test_auto_makes_room_for_whole_weighted_rows():
    X, weights = uneven(240), np.full(240, 2)
    model = SwarmKMeans("auto", max_cluster_size=7, effort="fast", random_state=0)
    assert model.fit(X, sample_weight=weights).n_clusters_ == 80  # the total alone needs 69
    check(model, X, 6, 6, weights)


@pytest.mark.parametrize(("n", "copies", "k"), [(20_000, 32, 8), (6000, 4, 200), (6000, 32, 300)])
def test_threads_change_nothing(n, copies, k):
    X = np.tile(uneven(n), copies)  # the first has enough values to be searched through a sample
    X += np.random.default_rng(0).standard_normal(X.shape)
    one, two = (
        SwarmKMeans(k, max_cluster_size=n // k, effort="fast", n_threads=t, random_state=0).fit(X)
        for t in (1, 3)
    )
    check(one, X, n // k, n // k)
    assert np.array_equal(one.labels_, two.labels_)
    assert np.array_equal(one.cluster_centers_, two.cluster_centers_)


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"max_cluster_size": 3}, None, "3 x 3 = 9, but there are 10 rows.*to 4 or more"),
        ({"min_cluster_size": 0.4}, None, "3 x 4 = 12, but there are 10 rows.*to 3 or less"),
        ({"min_cluster_size": 4, "max_cluster_size": 3}, None, "is above max_cluster_size"),
        ({"max_cluster_size": 0}, None, "greater than 0"),
        ({"max_cluster_size": 0.01}, None, "one row alone"),
        ({"max_cluster_size": 8}, [9] + [1] * 9, "one row alone counts 9"),
        ({"max_cluster_size": 7}, [2] * 10, "No way was found.*add up to 20"),
        ({"max_cluster_size": 7}, [1, 1] + [0] * 8, "only 2 rows"),
        ({"max_cluster_size": 5, "objective": "distance"}, None, "objective='sse'"),
        ({"max_cluster_size": 5, "optimizer": "pso"}, None, "memetic"),
    ],
)
def test_refusals(options, weights, message):
    with pytest.raises(ValueError, match=message):
        SwarmKMeans(3, **options).fit(uneven(10), sample_weight=weights)


def test_other_rows_are_refused():
    model = SwarmKMeans(3, max_cluster_size=5)
    with pytest.raises(ValueError, match="dense rows"):
        model.fit(sparse.csr_array(uneven(10)))
    with pytest.raises(ValueError, match="rows in memory"):
        model.fit(pytest.importorskip("dask.array").from_array(uneven(10)))


def test_a_saved_model_keeps_its_limits_and_predicts_the_nearest(tmp_path):
    X = uneven()
    model = SwarmKMeans(3, max_cluster_size=100, random_state=0)
    assert np.bincount(model.fit_predict(X)).tolist() == [100] * 3
    swarmclust.save(model, tmp_path / "model.swarm")
    loaded = swarmclust.load(tmp_path / "model.swarm")
    assert loaded.max_cluster_size == 100
    assert np.array_equal(loaded.predict(X), cdist(X, model.cluster_centers_).argmin(axis=1))


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("limit", [{"max_cluster_size": 100}, {"min_cluster_size": 1 / 3}])
def test_segment_keeps_the_limits_for_rows_with_gaps_or_wild_cells(scale, limit, tmp_path):
    X = uneven(301)
    X[::7, 0], X[0, 1], X[1, 1] = np.nan, np.nan, 1e7
    frame = pl.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    for name, part in ("1", frame[:120]), ("2", frame[120:]):
        part.write_parquet(tmp_path / f"{name}.parquet")
    table, folder = (
        swarmclust.segment(data, 3, scale=scale, **limit) for data in (frame, tmp_path)
    )
    for labels in table.labels, folder.labels, table.pipeline.fit_predict(frame):
        assert labels[0] == -1
        assert np.bincount(labels[1:]).tolist() == [100] * 3


def test_a_picture_keeps_the_limits(tmp_path):
    pixels = np.random.default_rng(0).geometric(0.3, (30, 40, 3)).astype(np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    result = swarmclust.segment(tmp_path / "a.png", max_cluster_size=0.05)
    assert np.bincount(result.labels.ravel()).max() <= 60


def test_no_region_is_left_short_of_centers():
    labels = np.arange(40).repeat([12] * 20 + [8] * 20)  # each is nearest to one cluster of 10
    points = MassPoints(labels[:, None] + 0.0, np.arange(400), np.ones(400, np.int64))
    free, limits = np.arange(40.0)[:, None], SizeLimits(10, 10, 400, 400)
    centers = apportion(free, labels, points, limits, np.random.default_rng(0), evenly=True)
    assert (len(centers), np.count_nonzero(centers < 20)) == (40, 24)


def test_annealing_keeps_the_limits_roughly_and_its_prices_keep_to_the_distances():
    X = np.random.default_rng(0).standard_normal((3000, 2))
    X[:2] += 300  # their cluster has room, but is on no other point's list
    points = MassPoints(frozen(X), np.arange(3000), np.ones(3000, np.int64))
    solver = ListTransport(points, SizeLimits(1, 10, 3000, 3000), 300, Workers(1))
    centers, prices = solver.anneal(X[::10], 200, seed=0)
    sizes = np.bincount((cdist(X, centers, "sqeuclidean") + prices).argmin(axis=1))
    assert np.maximum(sizes - 10, 0).sum() < 0.05 * len(X)
    assert np.ptp(prices) < 2 * 300**2
