"""What every density method promises."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from swarmclust import load, method, save
from swarmclust.estimators.named import DENSITY_RECIPES
from swarmclust.plot import decision_graph

PEAKS = [name for name in DENSITY_RECIPES if name != "dbscan"]
X, Y = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)


def make(name, **params):
    model = method(name, **params)
    return model.set_params(random_state=0, max_iter=3) if name == "wbadpc" else model


@parametrize_with_checks([make(name) for name in DENSITY_RECIPES])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", DENSITY_RECIPES)
def test_a_saved_model_predicts_its_own_labels(name, tmp_path):
    rows = np.vstack([X, X[:40]]).round(1)
    model = make(name).fit(rows)
    save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(rows), model.labels_)
    assert model.n_clusters_ == model.labels_.max() + 1


@pytest.mark.parametrize("name", DENSITY_RECIPES)
@pytest.mark.parametrize("n", [1, 2, 50])
def test_equal_rows_are_one_cluster(name, n):
    model = make(name).fit(np.full((n, 3), 7.0))
    assert model.n_clusters_ == (name != "dbscan" or n >= 5)


@pytest.mark.parametrize("name", DENSITY_RECIPES)
def test_a_bad_value_is_located(name):
    rows = X.copy()
    rows[17, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 17, column 1"):
        make(name).fit(rows)


@pytest.mark.parametrize("name", PEAKS)
@pytest.mark.parametrize("k", [1, 2, 3, 7, 150, 300])
def test_a_given_count_is_obeyed(name, k):
    model = make(name, n_clusters=k).fit(X)
    assert model.n_clusters_ == k
    np.testing.assert_array_equal(model.labels_[model.center_indices_], np.arange(k))
    np.testing.assert_array_equal(model.cluster_centers_, X[model.center_indices_])
    if k == 3:
        assert adjusted_rand_score(Y, model.labels_) == 1


@pytest.mark.parametrize("name", PEAKS)
def test_too_many_clusters(name):
    rows = [[0.0], [0.0], [5.0], [5.0]]
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        assert make(name, n_clusters=3).fit_predict(rows).tolist() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="more than the rows"):
        make(name, n_clusters=5).fit(rows)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("density-peaks", {"cutoff": 0}),
        ("density-peaks", {"cutoff": "wide"}),
        ("density-peaks", {"kernel": "box"}),
        ("density-peaks", {"n_clusters": 2.5}),
        ("density-peaks", {"n_threads": 0}),
        ("dpc", {"quantile": 2}),
        ("knn-dpc", {"n_neighbors": 0}),
        ("dbscan", {"min_samples": 0}),
        ("wbadpc", {"optimizer": "moth"}),
    ],
)
def test_a_bad_parameter_is_named(name, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        make(name, **params).fit(X)


@pytest.mark.parametrize("name", ["wbadpc", "dpc"])
def test_a_quadratic_method_refuses_many_rows(name):
    with pytest.raises(ValueError, match="DensityPeaks"):
        make(name).fit(np.zeros((60_000, 2)))


def test_wbadpc_refuses_too_many_silhouettes():
    with pytest.raises(ValueError, match="at most 2,500 clusters on 20,000 distinct rows"):
        make("wbadpc", n_clusters=2501).fit(np.arange(20_000.0)[:, None])


@pytest.mark.parametrize(("name", "key"), [("knn-dpc", "n_neighbors"), ("dbscan", "min_samples")])
def test_too_many_neighbours_are_refused(name, key):
    with pytest.raises(ValueError, match=f"{key} must be at most 5,000"):
        make(name, **{key: 50_000}).fit(np.arange(60_000.0)[:, None])


def test_dbscan_refuses_too_many_pairs():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(0, 1e-6, (30_000, 2)), rng.normal(size=(10_000, 2))])
    with pytest.raises(ValueError, match=r"about (8[5-9]|9[0-4])\d million pairs"):
        make("dbscan").fit(rows)


@pytest.mark.parametrize("name", PEAKS)
def test_the_decision_graph_marks_the_centres(name):
    model = make(name, n_clusters=3).fit(X)
    rows, centers = decision_graph(model).collections
    expected = np.column_stack([model.density_, model.delta_])
    np.testing.assert_array_equal(rows.get_offsets(), expected)
    np.testing.assert_array_equal(centers.get_offsets(), expected[model.center_indices_])


def test_dbscan_has_no_decision_graph():
    with pytest.raises(ValueError, match="For a decision graph, fit DensityPeaks"):
        decision_graph(make("dbscan").fit(X))
