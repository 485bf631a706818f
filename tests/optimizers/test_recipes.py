"""The named methods that search for centres."""

import subprocess
import sys

import numpy as np
import pytest
from reference import blobs, squared_distances
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine

from swarmclust import method, methods, optimizers
from swarmclust.estimators import classic
from swarmclust.estimators.named import DENSITY_RECIPES

X = blobs(200, 3, 6, spread=5.0)[0]
IRIS = load_iris().data


@pytest.mark.parametrize("name", [name for name in methods() if name not in DENSITY_RECIPES])
def test_a_recipe_runs_on_an_evaluation_budget_alone(name):
    model = method(name, n_clusters=3, max_evaluations=500, max_iter=None, random_state=0)
    assert model.fit(X).n_evaluations_ <= 500
    assert set(model.labels_) == {0, 1, 2}
    assert clone(model).fit(X).cost_ == model.cost_


@pytest.mark.parametrize(
    ("name", "population", "iterations"),
    [("iboa", 50, 200), ("asfa", 20, 150), ("qpso-fcm", 30, 500), ("sfla-fcm", 30, 500)],
)
def test_the_papers_sizes(name, population, iterations):
    model = method(name, n_clusters=3, random_state=0).fit(X)
    assert (model.optimizer.population_size, model.n_iter_) == (population, iterations)


def test_recipes_share_no_state():
    method("pso", optimizer__inertia=0.1)
    assert method("pso").optimizer.inertia == 0.73


@pytest.mark.parametrize("objective", ["sse", "distance"])
def test_kmeans_is_plain_lloyd(objective):
    model = method("kmeans", n_clusters=5, init=X[:5], objective=objective).fit(X)
    lloyd = KMeans(5, init=X[:5], n_init=1, tol=0).fit(X)
    assert model.inertia_ == pytest.approx(lloyd.inertia_)
    assert len(model.history_) > 2
    assert method("kmeans", n_clusters=5, init=X[:5], max_iter=2).fit(X).n_iter_ == 2


def test_restarts_spend_the_budget_and_beat_one_start():
    rows, given = blobs(600, 4, 12, spread=5.0)[0], {"n_clusters": 12, "random_state": 0}
    model = method("restarted-kmeans", max_evaluations=2000, **given).fit(rows)
    assert 1900 < model.n_evaluations_ <= 2000
    singles = [method("kmeans", n_clusters=12, random_state=s).fit(rows).cost_ for s in range(9)]
    assert model.cost_ < np.median(singles)


def test_fcm_is_plain_bezdek():
    centers = X[:3] + 0.1
    model = method("fcm", n_clusters=3, init=centers, max_iter=4).fit(X)
    for _ in range(4):
        shares = 1 / squared_distances(X, centers)
        pulls = (shares / shares.sum(axis=1, keepdims=True)) ** 2
        centers = pulls.T @ X / pulls.sum(axis=0)[:, None]
    np.testing.assert_allclose(np.sort(model.cluster_centers_, axis=0), np.sort(centers, axis=0))


def mean_cost(model, rows):
    seeds = range(10)
    return np.mean([model.set_params(n_clusters=3, random_state=s).fit(rows).cost_ for s in seeds])


@pytest.mark.parametrize(
    ("name", "lowest", "slack"),
    [
        ("iboa", 96.540269, 0.001),
        ("asfa", 96.540269, 0.01),
        ("qpso-fcm", 60.505711, 0.001),
        ("sfla-fcm", 60.505711, 0.03),
    ],
)
def test_a_papers_search_nears_the_optimum_where_random_search_does_not(name, lowest, slack):
    """The closing local search is left out, since it reaches the optimum from almost anywhere."""
    model = method(name, refine="none")
    assert mean_cost(model, IRIS) < (1 + slack) * lowest
    chance = mean_cost(model.set_params(optimizer="random", init="rows"), IRIS)
    assert chance > (1 + 2 * slack) * lowest


def test_wbadpc_tries_the_cutoffs_of_a_weighted_bat(monkeypatch):
    """Random search finds as good a silhouette, so the result cannot tell them apart."""

    def tried(optimizer=None):
        cutoffs = []
        monkeypatch.setattr(classic, "cutoff_scorer", lambda *_: lambda c: cutoffs.append(c) or c)
        given = {"optimizer": optimizer} if optimizer else {}
        method("wbadpc", random_state=0, **given).fit(IRIS)
        return cutoffs

    assert tried() == tried(optimizers.WeightedBat())
    assert tried("ba") != tried() != tried("random")


@pytest.mark.parametrize("name", ["pso", "fa", "ba", "wba"])
@pytest.mark.parametrize("rows", [IRIS, load_wine().data], ids=["iris", "wine"])
def test_a_rival_at_its_defaults_beats_random_search(name, rows):
    model = method("random", max_iter=None, max_evaluations=3000)
    assert mean_cost(model, rows) > mean_cost(model.set_params(optimizer=name), rows)


def test_the_command_lists_a_line_each():
    done = subprocess.run(
        [sys.executable, "-m", "swarmclust", "methods"], capture_output=True, text=True, check=True
    )
    assert [line.split()[0] for line in done.stdout.splitlines()] == methods()
