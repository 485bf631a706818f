import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import B, assert_exact, blobs, features
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from swarmclust import SwarmFuzzyCMeans, SwarmKMeans

OBJECTIVES = pytest.mark.parametrize("objective", ["sse", "distance"])
SPLIT = [0, 0, 0, 1, 1, 1]


def fit(X, k, sample_weight=None, **params):
    return SwarmKMeans(k, **{"random_state": 0, **params}).fit(X, sample_weight=sample_weight)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([SwarmKMeans(), SwarmKMeans(3, objective="distance", effort="fast")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@OBJECTIVES
@pytest.mark.parametrize("effort", ["fast", "balanced", "thorough"])
def test_finds_planted_clusters(objective, effort):
    X, truth = blobs(900, 5, 12)
    model = fit(X, 12, objective=objective, effort=effort)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert_exact(model, X)
    assert model.score(X) == -model.cost_


@pytest.mark.parametrize(
    ("X", "k", "objective", "centers", "cost"),
    [
        (B, 2, "sse", [1, 11], 4),
        (B, 2, "distance", [1, 11], 4),
        ([[0], [0], [0], [10]], 1, "sse", [2.5], 75),
        ([[0], [0], [0], [10]], 1, "distance", [0], 10),
        (np.repeat([0, 5, 9], 4)[:, None], 3, "sse", [0, 5, 9], 0),
        (np.array([[0], [10], [245], [255]], np.uint8), 2, "sse", [5, 250], 100),
    ],
)
def test_cases_solved_on_paper(X, k, objective, centers, cost):
    model = fit(X, k, objective=objective)
    np.testing.assert_allclose(model.cluster_centers_.ravel(), centers, rtol=1e-14)
    assert model.cost_ == pytest.approx(cost, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    ("shift", "scale"), [(1e9, 1e-3), (0, 1e-9), (0, 1e-20), (0, 1e-100), (0, 1e100)]
)
def test_units_do_not_matter(shift, scale):
    X = shift + B * scale
    model = fit(X, 2)
    assert model.labels_.tolist() == model.predict(X).tolist() == SPLIT
    assert model.cost_ == pytest.approx(4 * scale**2, rel=1e-3, abs=0)
    np.testing.assert_allclose(model.cluster_centers_.ravel(), shift + np.array([1, 11]) * scale)


def test_a_constant_column_changes_nothing():
    assert fit(np.c_[B, np.full(6, 7.0)], 2).labels_.tolist() == SPLIT


def test_float32_input_gets_a_float64_cost():
    X = np.array([[-1.0001], [-0.9999], [0.9999], [1.0001]], np.float32)
    assert fit(X, 2).cost_ == pytest.approx(4.0e-8, rel=1e-2)


def test_tight_groups_far_apart():
    X, truth = blobs(600, 3, 6, spread=0.2)
    X[truth >= 3] += 1e9
    model = fit(X, 6)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert_exact(model, X)


@OBJECTIVES
@pytest.mark.parametrize("far", [1e12, -1e12, 1e40])
def test_one_huge_row_among_ordinary_ones(far, objective):
    X, _ = blobs(600, 3, 9, spread=2)
    model = fit(np.r_[X, np.full((1, 3), far)], 10, objective=objective)
    assert model.cost_ == pytest.approx(fit(X, 9, objective=objective).cost_, rel=1e-6)


def test_a_search_on_a_sample_still_covers_all_rows():
    X, truth = blobs(40_000, 40, 5)
    X[:3], truth[:3] = X[:3] + 1e3, 5
    model = fit(X, 6, effort="fast")
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert_exact(model, X)


@pytest.mark.parametrize(("values", "distinct"), [([0, 0, 0, 5, 5, 5], 2), ([4] * 6, 1)])
def test_too_few_distinct_rows_warn_and_lower_k(values, distinct):
    X = np.array(values)[:, None]
    with pytest.warns(
        ConvergenceWarning, match=f"n_clusters=3, but X has only {distinct} distinct"
    ):
        model = fit(X, 3)
    assert (model.n_clusters_, model.cost_) == (distinct, 0)
    assert_exact(model, X)


def test_one_partition_has_one_numbering():
    X = np.array([[0], [1], [10], [11], [20], [21]])
    assert {tuple(fit(X, 3, random_state=seed).labels_) for seed in range(20)} == {
        (0, 0, 1, 1, 2, 2)
    }


@pytest.mark.parametrize("seed", [None, 3])
def test_numpys_global_state_is_left_alone(seed):
    before = np.random.get_state()  # noqa: NPY002
    fit(B, 2, random_state=seed)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


@OBJECTIVES
@pytest.mark.parametrize("budget", [1, 2, 3, 7, 101, 1000])
def test_the_evaluation_budget_holds(budget, objective):
    X = load_digits().data[:400]
    model = fit(X, 10, max_evaluations=budget, objective=objective)
    assert 0.7 * budget <= model.n_evaluations_ <= budget
    assert_exact(model, X)


def test_a_budget_too_large_for_64_bits_is_no_limit():
    assert fit(B, 2, max_evaluations=10**30, max_iter=2).cost_ == 4


def test_max_iter_replaces_the_efforts_rule():
    assert fit(blobs(200, 2, 4)[0], 4, effort="fast", max_iter=25).n_iter_ == 25


@pytest.mark.parametrize("seconds", [1e-6, 0.05])
def test_any_time_budget_gives_a_whole_answer(seconds):
    X = load_digits().data
    assert_exact(fit(X, 30, max_time=seconds), X)


def test_medians_in_many_columns_beat_those_that_start_from_k_means():
    X = np.exp(np.random.default_rng(0).standard_t(5, (200, 40)).clip(-9, 9) / 3)
    centers = KMeans(50, n_init=10, random_state=0).fit(X).cluster_centers_
    labels = cdist(X, centers).argmin(axis=1)
    for _ in range(50):  # Weiszfeld's steps
        pulls = np.eye(50)[labels] / cdist(X, centers).clip(1e-12)
        centers = pulls.T @ X / pulls.sum(axis=0)[:, None]
    assert fit(X, 50, objective="distance").cost_ < cdist(X, centers).min(axis=1).sum()


def test_the_result_is_never_worse_than_given_centres():
    X = load_digits().data
    good = fit(X, 20)
    assert fit(X, 20, init=good.cluster_centers_, max_evaluations=2).cost_ <= good.cost_


def test_too_many_clusters_are_refused_before_any_work():
    with pytest.raises(ValueError, match="limit, 1,048,576"):
        fit(B, 2**20 + 1)


def test_history_dates_the_optimum_from_when_it_was_first_found():
    model = fit(blobs(300, 2, 3)[0], 3, objective="distance", max_evaluations=20_000)
    assert model.history_.evaluations[-1] < 5000 < model.n_evaluations_


def test_history_falls_to_the_result():
    X = load_digits().data
    model = fit(X, 40, max_iter=8)
    history = model.history_
    assert len(history) > 2
    assert (np.diff(history.cost) < 0).all()
    assert (np.diff(history.evaluations) >= 0).all()
    assert (np.diff(history.seconds) >= 0).all()
    assert history.cost[-1] == model.cost_
    np.testing.assert_array_equal(history.centers[-1], model.cluster_centers_)


@OBJECTIVES
@pytest.mark.parametrize("shape", [(3000, 8), (70_000, 2), (40_000, 30)])
def test_threads_do_not_change_the_result(shape, objective):
    X = np.random.default_rng(0).random(shape)
    one, three = (fit(X, 9, n_threads=n, effort="fast", objective=objective) for n in (1, 3))
    np.testing.assert_array_equal(one.cluster_centers_, three.cluster_centers_)
    assert one.cost_ == three.cost_


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frames(frame):
    table = frame({"a": B.ravel(), "b": [1, 1, 1, 2, 2, 2]})
    model = fit(table, 2)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert model.predict(table).tolist() == SPLIT
    distances = model.set_output(transform="pandas").transform(table)
    assert distances.columns.tolist() == ["swarmkmeans0", "swarmkmeans1"]


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), SwarmKMeans(random_state=0))
    search = GridSearchCV(pipeline, {"swarmkmeans__n_clusters": [2, 4]}, n_jobs=2, cv=2)
    assert search.fit(blobs(200, 3, 4)[0]).best_params_ == {"swarmkmeans__n_clusters": 4}


def test_verbose_shows_progress_on_standard_error(capsys):
    fit(B, 2, verbose=True)
    out, err = capsys.readouterr()
    assert (out, "100%" in err) == ("", True)


@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (1e200, "1e.200")]
)
def test_a_bad_value_is_located(value, word):
    X = np.c_[B, B]
    models = [fit(X, 1), fit(X, 2), fit(X, 2, objective="distance"), SwarmFuzzyCMeans(2).fit(X)]
    X[4, 1] = value
    calls = [getattr(model, call) for model in models for call in ("score", "predict", "fit")]
    for call in calls:
        with pytest.raises(ValueError, match=f"{word} at row 4, column 1"):
            call(X)


@pytest.mark.parametrize("weights", [None, [1, 1, 1, 1, 0, 1]])
def test_score_refuses_a_value_just_past_the_limit(weights):
    X = np.c_[B, B]
    models = [fit(X, 2), fit(X, 2, objective="distance"), SwarmFuzzyCMeans(2).fit(X)]
    X[4, 1] = 2e140
    for model in models:
        with pytest.raises(ValueError, match=r"2e\+140 at row 4, column 1"):
            model.score(X, sample_weight=weights)


@pytest.mark.parametrize(
    "wrong",
    [
        {"n_clusters": 0},
        {"n_clusters": 7},
        {"n_clusters": 2.5},
        {"objective": "best"},
        {"metric": "manhattan"},
        {"effort": "max"},
        {"max_time": 0},
        {"max_evaluations": 0},
        {"max_iter": -1},
        {"optimizer": "nope"},
        {"refine": "none"},
        {"init": "k-means++"},
        {"init": [[1.0]]},
        {"init": None},
        {"init": len},
        {"n_threads": 0},
        {"random_state": "a"},
    ],
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        SwarmKMeans(2).set_params(**wrong).fit(B)


def test_the_default_optimiser_yields_to_an_index_in_any_letter_case():
    assert fit(B, 2, objective="silhouette", optimizer="Memetic").labels_.tolist() == SPLIT


def test_default_effort_reaches_the_papers_optima(shared_data):
    targets = pd.read_csv(shared_data / "paper_targets.csv")
    for row in targets.query(
        "scaling == 'none' and objective != 'fuzzy' and file != 'labor.csv'"
    ).itertuples():
        cost = fit(
            features(shared_data / "papers" / row.file), row.k, objective=row.objective
        ).cost_
        assert cost == pytest.approx(row.best_found, rel=1e-5), row


@pytest.mark.parametrize("budget", [{"max_time": 1e-9}, {"max_evaluations": 1}])
def test_one_cluster_is_at_the_mean_under_any_budget(budget):
    assert fit([[0.0], [0], [0], [10]], 1, **budget).cluster_centers_.tolist() == [[2.5]]


def test_one_median_of_many_rows_is_found_from_a_sample():
    X = np.random.default_rng(0).lognormal(size=(30_001, 1))
    least = np.abs(X - np.median(X)).sum()
    assert fit(X, 1, objective="distance").cost_ == pytest.approx(least, rel=1e-6)


def test_a_search_with_cheap_passes_ends_early_only_when_its_children_agree():
    clear, noise = blobs(300, 20, 6)[0], np.random.default_rng(0).normal(size=(300, 20))
    assert fit(clear, 6).n_iter_ == 1
    assert fit(noise, 6).n_iter_ >= 3
    assert fit(clear, 6, max_iter=5).n_iter_ == 5


def test_a_search_that_had_no_time_still_gets_one_step():
    X = np.random.default_rng(0).normal(size=(1500, 60))
    spread = (
        (X - X.mean(axis=0)) ** 2
    ).sum()  # rows as centres would cost about half as much again
    assert fit(X, 10, max_time=1e-9).cost_ < spread
