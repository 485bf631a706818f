"""A researcher's own optimisers, objectives and measures."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from scipy.optimize import differential_evolution
from sklearn import metrics
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import load_iris, make_blobs

from swarmclust import SwarmKMeans, compare, load, save
from swarmclust.cli.compare import compare as command
from swarmclust.comparison.terms import terms
from swarmclust.metrics import INDICES
from swarmclust.optimizers import External, minimize

X = load_iris().data
QUICK = {"n_clusters": 3, "runs": 2, "max_evaluations": 200, "random_state": 0}
SCORES = {name: getattr(metrics, f"{name}_score") for name in INDICES}
OWN_FILE = """
import scipy.optimize
from swarmclust import optimizers

def step(run, size):
    return run.best + run.rng.normal(0, 0.1, (size, len(run.best)))

class Jitter(optimizers.Optimizer):
    def __init__(self, population_size=10):
        self.population_size = population_size

    def search(self, run):
        yield run.sample(self.population_size)
        while True:
            yield step(run, self.population_size)

def anneal(function, bounds, seed):
    scipy.optimize.dual_annealing(function, bounds, rng=seed)

def widest(X, labels, centers):
    return abs(X - centers[labels]).max()
"""


def minus_silhouette(X, labels, centers):
    return -metrics.silhouette_score(X, labels)


def evolve(function, bounds, seed):
    differential_evolution(function, bounds, rng=seed, popsize=3, tol=0, maxiter=10**6)


@pytest.fixture
def own_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # so that sys.path is restored
    (file := tmp_path / "own.py").write_text(OWN_FILE)
    return file


def test_the_command_takes_classes_functions_and_parameters(own_file):
    methods = "own.py:Jitter:population_size=7,own.py:anneal,pso:inertia=0.5,refine=best"
    settings = {"n_clusters": "3", "runs": 1, "max_evaluations": 60, "figures": False}
    out = own_file.parent / "out"
    command(["demo:iris"], methods=methods, objective="own.py:widest", out=out, **settings)
    runs = pl.read_csv(out / "runs.csv")
    expected = ["Jitter(population_size=7)", "External(run=anneal", "inertia=0.5"]
    assert all(text in cell for text, cell in zip(expected, runs["parameters"], strict=True))
    assert runs["local_search"].to_list() == ["none", "none", "final best"]
    assert runs["evaluations"].is_between(40, 60).all()
    assert set(runs["objective"]) == {"widest"}


def test_a_value_may_be_a_list_of_lists():
    result = compare(X[:, :2], "kmeans:init=[[5,3],[6,3],[7,3]],pso", **QUICK)
    assert [method.estimator.init for method in result.study.methods] == [
        [[5, 3], [6, 3], [7, 3]],
        "rows",
    ]
    assert not result.runs["failure"].count()


def test_an_optimiser_may_have_slots():
    @dataclass(slots=True)
    class Guesses:
        count: int = 5

        def search(self, run):
            while True:
                yield run.sample(self.count)

    runs = compare(X, Guesses(), **QUICK).runs
    assert runs["evaluations"].to_list() == [200] * 2
    assert "Guesses(count=5)" in runs["parameters"][0]


def test_an_edit_to_the_file_shows_in_the_next_comparison(own_file):
    def study(out):
        return compare(X, "own.py:Jitter,de", **QUICK, out=out, figures=False)

    first = study("out")
    own_file.write_text(OWN_FILE.replace("0.1", "0.25"))
    edited = study("out")
    assert edited.n_resumed == 2
    assert edited.runs["cost"].equals(study(None).runs["cost"])
    assert not edited.runs["cost"].equals(first.runs["cost"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gone.py:Jitter", "no file gone.py"),
        ("own.py:Jiter", "defines step, Jitter.* but not Jiter"),
        ("own.py", "as in own.py:NAME"),
        ("broken.py:Jitter", "broken.py, line 2 raised NameError"),
        ("pso:inerta=0.5", "no parameter inerta. It takes .*inertia"),
        ("pso:inertia=high", "inertia must be a finite number"),
        ("pso:inertia={[1]}", "inertia must be a finite number"),
        ("pso:0.5", "NAME=VALUE"),
    ],
)
def test_a_mistake_in_a_methods_text_is_named(text, message, own_file):
    own_file.with_name("broken.py").write_text("\nnumpy.pi")
    with pytest.raises(ValueError, match=message):
        compare(X, text, **QUICK)


@pytest.mark.parametrize(
    ("budget", "spent"), [({"max_evaluations": 101}, 101), ({"max_iter": 3}, 91)]
)
def test_an_external_minimiser_stops_at_our_budget(budget, spent):
    calls = []

    def sphere(x):
        calls.append(x @ x)
        return calls[-1]

    found = minimize(sphere, [(-5, 5)] * 4, External(evolve), random_state=0, **budget)
    assert (len(calls), found.n_evaluations, found.cost) == (spent, spent, min(calls))


def test_an_external_minimiser_cannot_catch_the_end_of_the_budget():
    def stubborn(function, bounds, seed):
        while True:
            try:
                function(np.random.default_rng(seed).random((8, len(bounds))))
            except Exception:
                continue

    found = minimize(np.sum, [(0, 1)] * 2, External(stubborn), max_evaluations=20)
    assert found.n_evaluations == 20


def test_an_external_minimiser_that_calls_nothing_is_refused():
    with pytest.raises(ValueError, match="never called"):
        minimize(np.sum, [(0, 1)], External(lambda function, bounds, seed: None))


def test_scipy_enters_a_comparison_and_its_seed_repeats_it():
    settings = QUICK | {"max_evaluations": 3000, "indices": False}
    first, again = (compare(X, [External(evolve)], **settings).runs for _ in range(2))
    assert first["evaluations"].to_list() == [3000] * 2
    assert first["cost"].min() < 85
    assert first["cost"].equals(again["cost"])


def test_niapy_enters_a_comparison():
    pytest.importorskip("niapy")
    from niapy.algorithms.basic import GreyWolfOptimizer
    from niapy.problems import Problem
    from niapy.task import Task

    def wolves(function, bounds, seed):
        class Clustering(Problem):
            def _evaluate(self, x):
                return function(x)

        task = Task(Clustering(len(bounds), 0, 1), max_evals=2000)
        GreyWolfOptimizer(population_size=20, seed=seed).run(task)

    runs = compare(X, [External(wolves)], **QUICK | {"max_evaluations": 2000}).runs
    assert runs["evaluations"].to_list() == [2000] * 2
    assert runs["cost"].min() < 100


@pytest.mark.parametrize("objective", [minus_silhouette, "silhouette"])
def test_a_custom_objective_chooses_k(objective):
    settings = {"optimizer": "pso", "max_iter": 3, "max_clusters": 12, "random_state": 0}
    model = SwarmKMeans("auto", objective=objective, **settings).fit(X)
    assert (model.n_clusters_, model.cost_) == (2, pytest.approx(-0.687, abs=5e-4))
    assert model.k_scores_.n_clusters[model.k_scores_.score.argmax()] == 2
    assert model.history_.cost[-1] == model.cost_


@pytest.mark.parametrize("budget", [1, 13, 24, 300])
@pytest.mark.parametrize("refine", ["none", "each"])
def test_choosing_k_keeps_the_budget(budget, refine):
    calls = []

    def near_five(X, labels, centers):
        calls.append(len(centers))
        return abs(len(centers) - 5)

    settings = {"optimizer": "de", "refine": refine, "max_evaluations": budget, "random_state": 0}
    model = SwarmKMeans("auto", objective=near_five, **settings).fit(X)
    assert len(calls) <= model.n_evaluations_ <= budget
    assert model.n_clusters_ == (5 if budget == 300 else 2)


@pytest.mark.parametrize("name", INDICES)
def test_an_index_by_name_finds_the_blobs_and_is_saved(name, tmp_path):
    rows = make_blobs(120, centers=20 * np.eye(4), random_state=0)[0]
    settings = {"max_clusters": 8, "max_evaluations": 200, "random_state": 0}
    model = SwarmKMeans("auto", objective=name, **settings).fit(rows)
    assert model.n_clusters_ == 4
    assert abs(model.cost_) == pytest.approx(SCORES[name](rows, model.labels_))
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").score(rows) == pytest.approx(-model.cost_)


def test_davies_bouldin_is_not_led_to_single_rows():
    rows = make_blobs(30, centers=8 * np.eye(3), random_state=0)[0]
    model = SwarmKMeans("auto", objective="davies-bouldin", max_iter=1, random_state=0).fit(rows)
    assert (model.n_clusters_, model.k_scores_.n_clusters.max()) == (3, 5)


@pytest.mark.parametrize("name", INDICES)
def test_an_index_does_not_depend_on_origin_or_unit(name):
    labels = load_iris().target
    for rows in (X * 1e-12, X + 1e9):
        assert INDICES[name].score(rows, labels) == pytest.approx(SCORES[name](X, labels), 1e-5)


def test_a_custom_objective_scores_every_method_under_auto():
    methods = {"pso": "pso", "Ward": AgglomerativeClustering(4)}
    result = compare(X, methods, **QUICK | {"n_clusters": "auto"}, objective=minus_silhouette)
    assert result.runs["clusters_found"].to_list() == [2, 2, 4, 4]
    np.testing.assert_allclose(result.runs["cost"], -result.runs["silhouette"])
    assert "keeping their own: Ward (4)." in " ".join(terms(result))


def test_under_auto_a_sum_of_squares_ranks_nothing(tmp_path):
    result = compare(X, [KMeans(2), KMeans(9)], n_clusters="auto", runs=2, out=tmp_path)
    assert result.ranks.select("measure", "method", "k").row(0) == ("silhouette", "KMeans", "auto")
    assert set(result.tests["measure"]) == {"silhouette"}
    assert (tmp_path / "figures/critical-difference-silhouette.pdf").exists()


def test_indices_are_scikit_learns():
    run = compare(X, [AgglomerativeClustering()], **QUICK).runs.row(0, named=True)
    labels = AgglomerativeClustering(3).fit_predict(X)
    for name, score in SCORES.items():
        assert run[name] == pytest.approx(score(X, labels))


def test_curves_medians_and_success_agree_with_the_runs():
    settings = QUICK | {"runs": 5, "max_evaluations": 500, "indices": False}
    result = compare(X, "pso", **settings, reference=80, tolerance=0.125)
    costs, curves = result.runs["cost"], result.curves
    assert result.summary["median"][0] == np.median(costs)
    ends = curves.group_by("run", maintain_order=True).last()
    np.testing.assert_allclose(ends["cost"], costs)
    for target, budget, share in result.success.select("target", "budget", "share").rows():
        reached = curves.filter(pl.col("evaluations") <= budget, pl.col("cost") <= 90)
        assert (target, share) == (90, reached["run"].n_unique() / 5)
    assert result.success["share"][0] == 0 < result.success["share"][-1]
