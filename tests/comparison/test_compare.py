import os
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import DBSCAN, AgglomerativeClustering, Birch, FeatureAgglomeration, KMeans
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from swarmclust import SwarmKMeans, method
from swarmclust.comparison import compare, runner

IRIS = load_iris(return_X_y=True)
B = np.array([[0.0], [1], [2], [10], [11], [12]])
QUICK = {"n_clusters": 3, "runs": 4, "max_evaluations": 101, "random_state": 0}


class Boaster(ClusterMixin, BaseEstimator):
    """Claims a cost that its centres do not have, and spoils its input."""

    def fit(self, X, y=None):
        assert y is None
        self.cluster_centers_, self.labels_ = np.array([[3.0], [8.0]]), (X[:, 0] > 5).astype(int)
        self.cost_ = self.inertia_ = 4.0
        X[:] = 0
        return self


class Moody(KMeans):
    def fit(self, X, y=None, sample_weight=None):
        if self.random_state % 2:
            raise RuntimeError("odd\nseed")
        return super().fit(X)


def test_every_run_has_its_own_seed_and_that_seed_repeats_it():
    result = compare({"iris": IRIS}, ["pso", "abc"], objective="distance", **QUICK)
    assert result.runs["seed"].n_unique() == 8
    assert result.runs["evaluations"].max() <= 101
    assert (result.summary["std"] > 0).all()
    run = result.runs.row(0, named=True)
    settings = {"objective": "distance", "max_evaluations": 101, "max_iter": None}
    model = method("pso", n_clusters=3, random_state=run["seed"], **settings).fit(IRIS[0])
    assert model.cost_ == pytest.approx(run["cost"], rel=1e-12)


def test_the_budget_replaces_a_methods_own_iterations():
    runs = compare(B, ["asfa", "iboa"], n_clusters=2, runs=1, max_evaluations=22_000).runs
    assert runs["evaluations"].min() > 21_000


@pytest.mark.parametrize(
    ("objective", "searched"),
    [
        ("sse", ["sse", "sse", "sse", "fuzzy", "fuzzy"]),
        ("distance", ["distance", "distance", "sse", "fuzzy", "fuzzy"]),
        ("fuzzy", ["fuzzy", "fuzzy", "sse", "fuzzy", "fuzzy"]),
    ],
)
def test_the_objective_replaces_a_methods_own_where_it_can(objective, searched):
    names = ["iboa", "sfla", "kmeans", "fcm", "qpso-fcm"]
    result = compare(IRIS, names, objective=objective, **QUICK)
    assert [method.optimizes for method in result.study.methods] == searched
    for task, run in result.run_results.items():
        assert run.curve[-1, 1] == pytest.approx(run.values["cost"]), task


def test_the_cost_is_recomputed_and_the_data_are_safe():
    given = B.copy()
    assert compare(given, [Boaster()], n_clusters=2, runs=2).runs["cost"].to_list() == [43, 43]
    np.testing.assert_array_equal(given, B)


def test_labels_change_nothing_but_the_scores():
    plain = compare({"a": IRIS[0]}, ["pso"], **QUICK).runs
    labelled = compare({"a": IRIS}, ["pso"], **QUICK).runs
    assert plain["cost"].equals(labelled["cost"])
    assert set(labelled.columns) - set(plain.columns) == {"error_rate", "ari", "ami"}


def test_any_clusterer_is_given_k_and_a_seed():
    ours = SwarmKMeans(7)
    methods = [
        *(ours, KMeans(), AgglomerativeClustering(), GaussianMixture()),
        *(make_pipeline(StandardScaler(), KMeans()), DBSCAN(0.8), "dpc", "dbscan"),
    ]
    result = compare(IRIS, methods, **QUICK)
    assert result.runs["clusters_found"][:28:4].to_list() == [3, 3, 3, 3, 3, 2, 3]
    assert result.summary["mean"].is_null().to_list() == [False] * 2 + [True] * 6
    assert result.ranks["measure"].to_list() == ["cost"] * 2 + ["ari"] * 8
    assert ours.get_params() == SwarmKMeans(7).get_params()


@pytest.mark.parametrize(
    ("clusterer", "described"),
    [
        (make_pipeline(StandardScaler(), GaussianMixture()), "GaussianMixture()"),
        (make_pipeline(FeatureAgglomeration(3), KMeans()), "FeatureAgglomeration(n_clusters=3)"),
        (Birch(n_clusters=AgglomerativeClustering()), "n_clusters=AgglomerativeClustering()"),
    ],
)
def test_k_goes_to_the_step_that_clusters_and_to_no_other(clusterer, described):
    runs = compare(IRIS, [clusterer], **QUICK | {"n_clusters": 5}).runs
    assert runs["clusters_found"].to_list() == [5] * 4
    assert described in runs["parameters"][0]


def test_the_summary_is_that_of_the_runs():
    result = compare({"iris": IRIS}, ["pso"], reference=78.8514, **QUICK)
    costs, row = result.runs["cost"].to_numpy(), result.summary.row(0, named=True)
    assert (row["best"], row["worst"], row["k"]) == (costs.min(), costs.max(), 3)
    assert (row["mean"], row["std"]) == pytest.approx((costs.mean(), costs.std(ddof=1)))
    assert row["robustness"] == pytest.approx(100 * (costs.mean() - 78.8514) / 78.8514)


def test_several_data_sets_are_ranked_by_their_means():
    methods = ["swarm-kmeans", "boa", "gso"]
    result = compare(["demo:iris", "demo:wine"], methods, **QUICK | {"n_clusters": "classes"})
    leader = result.ranks.row(0, named=True)
    assert (leader["method"], leader["mean_rank"], leader["blocks"]) == ("swarm-kmeans", 1, 2)
    assert result.tests["dataset"].unique(maintain_order=True).to_list() == ["iris", "wine", None]


@pytest.mark.parametrize(
    "given",
    [B, B.tolist(), [B], (B, list("aaabbb")), pd.DataFrame(B), pl.DataFrame(B), {7: B.astype(int)}],
)
def test_data_in_any_usual_form(given):
    assert compare(given, "swarm-kmeans", n_clusters=2, runs=1).runs["cost"].to_list() == [4]


@pytest.mark.parametrize(
    ("y", "codes"),
    [
        (["None", "None", "mild", "mild", "mild", "mild"], [1, 1, 0, 0, 0, 0]),
        (["a", None, "a", "b", np.nan, pd.NA], [0, -1, 0, 1, -1, -1]),
        (np.ma.masked_equal([0, 9, 0, 1, 1, 1], 9), [0, -1, 0, 1, 1, 1]),
    ],
)
def test_only_a_gap_is_an_unknown_class(y, codes):
    (case,) = compare((B, y), [KMeans()], n_clusters="classes", runs=1).study.cases
    assert (case.y.tolist(), case.n_clusters) == (codes, 2)


def test_data_sets_and_their_settings_may_be_named_by_numbers():
    settings = {"n_clusters": {1: 1, 2: 2}, "scale": {1: "none", 2: "none"}, "reference": {2: 4}}
    summary = compare({1: B, 2: B}, "swarm-kmeans", runs=1, **settings).summary
    assert summary.select("dataset", "k", "reference").rows() == [("1", 1, None), ("2", 2, 4)]


def test_scaling_is_applied_and_named():
    run = compare(B, "swarm-kmeans", n_clusters=2, scale="minmax", runs=1).runs.row(0, named=True)
    assert (run["cost"], run["scale"]) == (pytest.approx(4 / 144), "minmax")


def test_a_failed_run_is_recorded_and_the_rest_go_on():
    with pytest.warns(UserWarning, match="2 of 8 runs failed"):
        result = compare(IRIS, [Moody(), "kmeans"], **QUICK)
    assert result.runs["failure"].drop_nulls().to_list() == ["RuntimeError: odd seed"] * 2
    assert result.summary.select("runs", "failed").rows() == [(2, 2), (4, 0)]
    assert result.ranks["blocks"][0] == 2


@pytest.fixture
def pool_at_once(monkeypatch):
    monkeypatch.setattr(runner, "WORTH_A_POOL", 0)
    monkeypatch.setattr(runner, "_ENOUGH_TO_ESTIMATE", 0)


def _signer(folder, fatal_seed=None):
    """Return a clusterer that leaves a file if it runs in a worker, and may crash it."""
    home = os.getpid()

    class Signer(KMeans):
        def fit(self, X, y=None, sample_weight=None):
            if os.getpid() != home:
                Path(folder, "helped").touch()
                if self.random_state == fatal_seed:
                    os._exit(3)
            return super().fit(X)

    return Signer(init="random")


def test_parallel_runs_give_the_same_results(tmp_path, pool_at_once):
    methods = [_signer(tmp_path), "pso", "swarm-kmeans"]
    parallel = compare(IRIS, methods, n_jobs=2, **QUICK).runs
    assert (tmp_path / "helped").exists()
    assert parallel.drop("seconds").equals(
        compare(IRIS, methods, n_jobs=1, **QUICK).runs.drop("seconds")
    )


def test_a_worker_that_dies_loses_only_its_own_run(tmp_path, pool_at_once):
    seed = compare(IRIS, [_signer(tmp_path)], n_jobs=1, **QUICK).runs["seed"][3]
    with pytest.warns(UserWarning, match="1 of 4 runs failed.*crashed"):
        runs = compare(IRIS, [_signer(tmp_path, seed)], n_jobs=2, **QUICK).runs
    assert runs.drop_nulls("failure")["seed"].to_list() == [seed]


def test_a_method_that_cannot_be_pickled_runs_here(pool_at_once):
    lock = threading.Lock()

    class Locking(KMeans):
        def fit(self, X, y=None, sample_weight=None):
            with lock:
                return super().fit(X)

    assert compare(IRIS, [Locking()], n_jobs=2, **QUICK).runs["cost"].count() == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"methods": ["psoo"]}, "no method 'psoo'"),
        ({"methods": [KMeans]}, "instance"),
        ({"methods": []}, "no methods"),
        ({"methods": None}, "It is None"),
        ({"datasets": {}}, "no data sets"),
        ({"datasets": {"a": [[1], [np.nan], [2]]}}, "'a'.*NaN"),
        ({"datasets": (B, [1, 2])}, "one label for each of 6 rows"),
        ({"n_clusters": 7}, "more than its 6 rows"),
        ({"n_clusters": "classes"}, "no known classes"),
        ({"n_clusters": "many"}, "whole number"),
        ({"objective": "ari"}, "objective must be"),
        ({"scale": "z"}, "scale must be"),
        ({"runs": 0}, "runs must be"),
        ({"runs": 10**9}, "limit"),
        ({"reference": {"b": 4}}, "reference for 'b'"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(change, message, tmp_path):
    settings = {"datasets": B, "methods": ["pso"], "n_clusters": 2} | change
    with pytest.raises(ValueError, match=message):
        compare(**settings, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
