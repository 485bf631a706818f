import numpy as np
import pytest

from swarmclust import SwarmFuzzyCMeans, SwarmKMeans
from swarmclust.search import refinement, summary

N, D = 150_000, 20


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(N, D))


@pytest.fixture
def without_closing_check(monkeypatch):
    monkeypatch.setattr("swarmclust.search.refinement.serve_outliers", lambda *_: None)


@pytest.fixture
def with_a_blind_sample(monkeypatch):
    def last_rows(backend, objective, pilot, size, seed):
        return backend.take(np.arange(N - size, N))[0], np.full(size, N / size)

    monkeypatch.setattr(summary, "draw_coreset", last_rows)


def plant(X, groups):
    """Move groups of the first rows, each along a column of its own. Return the k they need."""
    ends = np.cumsum([size for size, _ in groups])
    for column, ((size, distance), end) in enumerate(zip(groups, ends, strict=True)):
        X[end - size : end, column] += distance
    return len(groups) + 1


SCALES = {
    "two rows": [(1, 1e7), (1, 1e5)],
    "a row and ten": [(1, 1e7), (10, 1e3)],
    "every scale": [(1, 10.0**power) for power in range(4, 11)],
    "more than a block's share": [(9000, 1e7), (1, 1e5), (3, 1e4)],
}


@pytest.mark.usefixtures("without_closing_check")
@pytest.mark.parametrize("groups", SCALES.values(), ids=SCALES)
def test_the_coreset_keeps_far_rows_on_every_scale(X, groups):
    model = SwarmKMeans(plant(X, groups), effort="fast", random_state=0).fit(X)
    assert model.cost_ == pytest.approx(N * D, rel=0.01)


def test_fuzzy_centres_find_far_rows_too(X):
    k = plant(X, SCALES["two rows"])
    model = SwarmFuzzyCMeans(k, fuzziness=2, effort="fast", random_state=0).fit(X)
    assert model.cost_ == pytest.approx(N * D, rel=0.01)


@pytest.mark.usefixtures("without_closing_check")
def test_a_heavy_row_does_not_take_its_neighbours_draws(X):
    k, weights = plant(X, [(10, 1e3)]), np.ones(N)
    X[20], weights[20] = 0.0, 1e15
    model = SwarmKMeans(k, effort="fast", random_state=0).fit(X, sample_weight=weights)
    assert model.cost_ == pytest.approx(N * D, rel=0.01)


@pytest.mark.usefixtures("with_a_blind_sample")
@pytest.mark.parametrize("name", list(SCALES)[:3])
def test_the_closing_passes_notice_rows_that_the_sample_missed(X, name):
    model = SwarmKMeans(plant(X, SCALES[name]), effort="fast", random_state=0).fit(X)
    assert model.cost_ == pytest.approx(N * D, rel=0.01)


@pytest.mark.usefixtures("with_a_blind_sample")
def test_rounds_for_missed_rows_go_on_while_they_pay(X):
    X[:100] *= 1e5  # more than one round looks at
    model = SwarmKMeans(101, effort="fast", random_state=0).fit(X)
    assert model.cost_ == pytest.approx(N * D, rel=0.01)


def test_rounds_for_missed_rows_end_when_they_gain_little(monkeypatch):
    """Each round is handed slightly better centres, as on heavy tails, where it never ends."""
    X, rounds = np.random.default_rng(0).normal(size=(60_000, D)), []

    def one_more_step(backend, objective, best, tolerance):
        rounds.append(best.cost)
        return objective.step(best.sums, best.centers)[0]

    monkeypatch.setattr(refinement, "serve_outliers", one_more_step)
    SwarmKMeans(10, effort="fast", random_state=0).fit(X)
    assert len(rounds) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tiny", [1e-200, 1e-320])
@pytest.mark.parametrize("count", [100, N // 2])
def test_tiny_weights_count_for_nothing(X, count, tiny):
    X[:count] += 50
    X[-N // 2 :] += 50
    weights = np.where(np.arange(N) < count, tiny, 1.0)
    model = SwarmKMeans(2, effort="fast", random_state=0).fit(X, sample_weight=weights)
    assert model.cost_ == pytest.approx((N - count) * D, rel=0.05)
