import numpy as np
import pytest
from reference import blobs
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.cluster import KMeans as PlainKMeans

from swarmclust import KMeans, SwarmFuzzyCMeans, SwarmKMeans
from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.workers import Workers
from swarmclust.common.labels import means_of
from swarmclust.engines import make_engine
from swarmclust.engines.base import Descent
from swarmclust.engines.descent import Pace
from swarmclust.engines.regions import RegionEngine
from swarmclust.engines.rounds import Round, run_round
from swarmclust.objectives import SSE
from swarmclust.optimizers import Memetic
from swarmclust.search import local_search
from swarmclust.search.strategies import MemeticStrategy
from swarmclust.search.summary import summarise

RNG = np.random.default_rng(0)
X, K = RNG.random((12_000, 3)), 400


def fit(rows=X, k=K, weights=None, **parameters):
    model = SwarmKMeans(k, **{"effort": "fast", "random_state": 0, **parameters})
    return model.fit(rows, sample_weight=weights)


def engine_on(rows, k, weights=None):
    backend = MemoryBackend(rows, weights, Workers(1))
    engine = make_engine(summarise(backend, SSE, k, len(rows), 0), SSE, k, backend.workers, 0)
    assert isinstance(engine, RegionEngine)
    return engine


def assert_exact(model, rows, k):
    distances, labels = cKDTree(model.cluster_centers_).query(rows)
    np.testing.assert_array_equal(model.labels_, labels)
    assert model.inertia_ == pytest.approx(distances @ distances, rel=1e-9)
    assert len(np.unique(labels)) == k


@pytest.mark.parametrize(("k", "moves"), [(K, 0), (K, 3), (K + 150, 0), (K - 150, 0), (3 * K, 0)])
def test_a_round_keeps_true_means_costs_and_members(k, moves):
    engine = engine_on(X, K, RNG.integers(1, 5, len(X)).astype(float))
    old, wanted = engine._grouped(engine.first.centers), Round(k, 64, Descent(30, 1e-4, moves))
    new = run_round(engine, old, wanted, np.random.default_rng(0)).grouping
    assert len(new.costs) == pytest.approx(k, rel=0.02)
    assert sorted(new.members) == list(range(len(X)))
    np.testing.assert_array_equal(new.starts, new.counts.cumsum() - new.counts)
    labels = np.arange(len(new.costs)).repeat(new.counts)
    rows, weights = engine.rows[new.members].astype(float), engine.weights[new.members]
    means = means_of(rows, labels, weights)
    np.testing.assert_allclose(new.means[:, :3], means, atol=1e-9 * np.abs(rows).max())
    cost = weights @ np.square(rows - means[labels]).sum(axis=1)
    assert new.costs.sum() == pytest.approx(cost, rel=1e-9)


def test_clusters_move_between_regions_until_each_blob_has_one():
    rows, truth = blobs(9000, 12, 600, spread=1)
    planted = np.square(rows - means_of(rows, truth)[truth]).sum()
    assert fit(rows, 600).cost_ == pytest.approx(planted, rel=1e-9)


def test_more_effort_lowers_the_cost_and_the_least_beats_plain_k_means():
    fast, default = fit(), fit(effort="balanced")
    assert default.cost_ < fast.cost_ < 0.98 * PlainKMeans(K, random_state=0).fit(X).inertia_
    assert default.n_evaluations_ > 1.5 * fast.n_evaluations_
    assert_exact(fast, X, K)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"objective": "distance"},
        {"metric": "cosine"},
        {"optimizer": Memetic(3, 2), "max_iter": 1},
    ],
    ids=["sse", "distance", "cosine", "a population"],
)
def test_threads_do_not_change_the_result(parameters):
    one, five = (fit(n_threads=n, **parameters) for n in (1, 5))
    np.testing.assert_array_equal(one.cluster_centers_, five.cluster_centers_)


@pytest.mark.parametrize("budget", [1, 2, 3, 9, 60])
def test_the_evaluation_budget_holds(budget):
    model = fit(max_evaluations=budget)
    assert 0.7 * budget <= model.n_evaluations_ <= budget
    assert_exact(model, X, K)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seconds", [1e-6, 0.03])
def test_any_time_budget_gives_a_whole_answer(seconds):
    assert_exact(fit(max_time=seconds), X, K)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_hurried_fit_refills_empty_clusters_on_its_sample(monkeypatch):
    rows, k, scanned = np.random.default_rng(0).random((40_000, 3)), 200, []
    search, costliest = MemeticStrategy.search, local_search.costliest_rows

    def with_a_stray_centre(strategy):
        return np.vstack([search(strategy)[1:], [9.0, 9.0, 9.0]])

    def counting(backend, *arguments, **options):
        scanned.append(backend.n_rows)
        return costliest(backend, *arguments, **options)

    monkeypatch.setattr(MemeticStrategy, "search", with_a_stray_centre)
    monkeypatch.setattr(local_search, "costliest_rows", counting)
    assert_exact(fit(rows, k, max_time=1e-6), rows, k)
    assert 0 < max(scanned) < len(rows) / 8


def test_given_centres_are_improved_and_keep_their_numbers():
    given = fit().cluster_centers_[::-1]
    model = fit(init=given, effort="balanced")
    assert model.cost_ < fit().cost_
    assert (cKDTree(given).query(model.cluster_centers_)[1] == np.arange(K)).mean() > 0.7


@pytest.mark.parametrize("far", [1e4, 1e12, 1e40])
def test_far_rows_get_a_centre_each_and_change_little_else(far):
    model = fit(np.vstack([X, far * np.eye(3) * [1, 7, 50]]), K + 3)
    assert model.cost_ == pytest.approx(fit().cost_, rel=0.02)


@pytest.mark.parametrize("objective", ["sse", "distance"])
@pytest.mark.parametrize("k", [5, K], ids=["tiles", "regions"])
@pytest.mark.filterwarnings("error")
def test_given_centres_may_be_too_far_for_the_engines_floats(k, objective):
    rows = X * 1e-130
    model = fit(rows, k, init=X[:k] + 1e50, objective=objective)
    assert model.cost_ == pytest.approx(fit(rows, k, objective=objective).cost_, rel=0.1, abs=0)


def test_nearly_as_many_clusters_as_rows():
    rows = X[:2500]
    assert_exact(fit(rows, 2400), rows, 2400)


def test_more_clusters_than_16_bits_can_number():
    rows, k = np.random.default_rng(0).random((140_000, 2)), 2**16 + 1
    assert_exact(fit(rows, k, max_evaluations=12), rows, k)


@pytest.mark.parametrize(
    ("model", "form", "cause"),
    [
        (SwarmKMeans(40_000, optimizer="pso"), np.asarray, "any search but the default"),
        (SwarmKMeans("auto", max_clusters=40_000), np.asarray, "a choice of n_clusters"),
        (SwarmFuzzyCMeans(40_000), np.asarray, "fuzzy c-means"),
        (KMeans(40_000), sparse.csr_array, "sparse rows"),
    ],
)
def test_searches_that_pair_all_clusters_keep_a_lower_limit(model, form, cause):
    with pytest.raises(ValueError, match=f"limit of 32,768 for {cause}"):
        model.fit(form(np.arange(50_000.0)[:, None]))


def test_a_pace_is_that_of_the_latest_third_of_the_steps():
    pace = Pace()
    for after, gain in [(50, 0.25), (120, 0), (90, 0.05), (100, 0.025), (100, 0), (100, 0)]:
        pace.note(100, after, passes=2)
        assert pace.gain == pytest.approx(gain)
