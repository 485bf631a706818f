"""The named methods that search for centres."""

import subprocess
import sys

import numpy as np
import pytest
from reference import blobs, features, squared_distances
from sklearn.base import clone
from sklearn.cluster import KMeans

from swarmclust import method, methods
from swarmclust.estimators.recipes import plain
from swarmclust.estimators.recipes.centers import RECIPES

X = blobs(200, 3, 6, spread=5.0)[0]


@pytest.mark.parametrize("name", RECIPES | plain.RECIPES)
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


@pytest.mark.parametrize(
    ("name", "refine", "expected"),
    [
        ("iboa", "none", 96.657),
        ("asfa", "kmeans", 96.655),
        ("qpso-fcm", "none", 60.576),
        ("sfla-fcm", "none", 65.35),
    ],
)
def test_the_papers_methods_on_iris(shared_data, name, refine, expected):
    iris, model = features(shared_data / "papers" / "iris.csv"), method(name, refine=refine)
    costs = [model.set_params(n_clusters=3, random_state=s).fit(iris).cost_ for s in range(20)]
    assert np.mean(costs) <= 1.01 * expected


def test_the_command_lists_a_line_each():
    done = subprocess.run(
        [sys.executable, "-m", "swarmclust", "methods"], capture_output=True, text=True, check=True
    )
    assert [line.split()[0] for line in done.stdout.splitlines()] == methods()
