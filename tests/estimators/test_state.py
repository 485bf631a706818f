"""A fit changes an estimator wholly or not at all, and no kernel sees what was not checked."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import blobs, squared_distances
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from swarmclust import DensityPeaks, SwarmFuzzyCMeans, SwarmKMeans, method, methods, metrics, plot
from swarmclust.backends.workers import Workers

X = blobs(60, 2, 3, spread=8)[0]
WIDE = np.random.default_rng(0).normal(size=(30, 300))


def quick(name):
    model = method(name)
    wanted = {"n_clusters": 3, "max_iter": 1, "random_state": 0}
    return model.set_params(**{k: v for k, v in wanted.items() if k in model.get_params()})


def assert_untouched(model, before):
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


@pytest.mark.parametrize("name", methods())
@pytest.mark.filterwarnings("ignore:Some centres have merged")
def test_a_failed_fit_changes_nothing(name):
    model, bad = quick(name), WIDE.copy()
    bad[3, 7] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.fit(bad)
    with pytest.raises(NotFittedError):
        model.predict(X)
    labels, before = model.fit(X).predict(X), dict(vars(model))
    with pytest.raises(ValueError, match="NaN"):
        model.fit(bad)
    assert_untouched(model, before)
    with pytest.raises(ValueError, match="300 features"):
        model.predict(WIDE)
    np.testing.assert_array_equal(model.predict(X), labels)


@pytest.mark.parametrize("name", ["swarm-kmeans", "swarm-fcm", "density-peaks", "dpc", "dbscan"])
def test_ctrl_c_at_the_very_end_changes_nothing(name, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = quick(name).fit(X)
    before = dict(vars(model))
    monkeypatch.setattr(Workers, "__exit__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:30, :1])
    assert_untouched(model, before)


@pytest.mark.parametrize("name", ["swarm-kmeans", "swarm-fcm", "density-peaks"])
def test_a_warning_points_at_the_caller_and_as_an_error_changes_nothing(name):
    model, two_rows = quick(name).fit(X), [[0.0], [0], [1], [1]]
    with pytest.warns(ConvergenceWarning) as caught:
        clone(model).fit(two_rows)
    assert {warning.filename for warning in caught} == {__file__}
    before = dict(vars(model))
    with warnings.catch_warnings(action="error"), pytest.raises(ConvergenceWarning):
        model.fit(two_rows)
    assert_untouched(model, before)


@pytest.mark.parametrize(
    ("model", "params"),
    [
        (SwarmKMeans("auto", metric="cosine"), {"n_clusters": 2, "metric": "euclidean"}),
        (SwarmFuzzyCMeans("auto"), {"n_clusters": 2, "fuzziness": 1.5}),
        (DensityPeaks(cutoff=1.0), {"cutoff": "auto"}),
    ],
)
def test_a_refit_keeps_nothing_of_the_fit_before(model, params):
    model.fit(pd.DataFrame(X, columns=["a", "b"])).set_params(random_state=0, **params)
    refitted, fresh = vars(model.fit(X[:40])), vars(clone(model).fit(X[:40]))
    assert refitted.keys() == fresh.keys()
    for name in fresh.keys() - {"history_"}:  # it holds times
        np.testing.assert_array_equal(refitted[name], fresh[name])


@pytest.mark.parametrize(("metric", "other"), [("euclidean", "cosine"), ("cosine", "euclidean")])
def test_parameters_wait_for_the_next_fit(metric, other):
    model = SwarmKMeans(3, metric=metric).fit(X)
    distances = model.transform(X)
    model.set_params(metric=other, n_clusters=7)
    np.testing.assert_array_equal(model.transform(X), distances)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize("centers", [[[0, 0], [5, 5]], np.float32(X[:5]), np.asfortranarray(X[:4])])
def test_assigned_centres_are_used(centers, fitted):
    model = SwarmKMeans(3).fit(X) if fitted else SwarmKMeans(3)
    model.cluster_centers_ = centers
    squares = squared_distances(X, np.asarray(centers, float))
    np.testing.assert_array_equal(model.predict(X), squares.argmin(axis=1))
    assert model.score(X) == pytest.approx(-squares.min(axis=1).sum())


def test_assigned_centres_count_by_direction_under_cosine():
    model = SwarmKMeans(2, metric="cosine").fit(X)
    model.cluster_centers_ = np.array([[100.0, 0], [0, 1]])
    assert model.predict([[2, 1], [1, 2]]).tolist() == [0, 1]


@pytest.mark.parametrize("call", ["predict", "transform", "score", "predict_proba"])
@pytest.mark.parametrize(
    "centers",
    [
        np.zeros((3, 1)),
        WIDE,
        np.zeros((0, 2)),
        np.zeros(2),
        np.array([[0, np.nan]]),
        np.array([[0, 1e200]]),
        np.ma.masked_equal([[0.0, 1]], 1),
    ],
)
def test_bad_assigned_centres_are_refused(call, centers):
    model = SwarmFuzzyCMeans(3).fit(X)
    model.cluster_centers_ = centers
    with pytest.raises(ValueError, match=r"cluster_centers_|0 sample|2D array"):
        getattr(model, call)(X)


def test_other_assigned_attributes_are_checked():
    soft, peaks = SwarmFuzzyCMeans(3).fit(X), DensityPeaks().fit(X)
    soft.fuzziness_, peaks.n_features_in_ = 0.5, 300
    with pytest.raises(ValueError, match="fuzziness_"):
        soft.predict_proba(X)
    with pytest.raises(ValueError, match="300 columns"):
        peaks.predict(WIDE)


def gappy():
    """Yield two columns of three rows, whose last cell is missing."""
    masked = np.ma.masked_equal([[0, 1], [2, 3], [4, -9999]], -9999)
    dates = np.array([[0, 1], [2, 3], [4, "NaT"]], object)
    dates = np.array([[np.datetime64(cell, "s") for cell in row] for row in dates])
    yield from (masked, masked.astype(float), list(masked), dates, dates - dates[0, 0])
    for gap in (pd.NA, pd.NaT, None, np.datetime64("NaT", "s")):
        cells = np.array([[0, 1], [2, 3], [4, gap]], object)
        yield from (cells, pd.DataFrame(cells))
    yield [[0, 1], [2, 3], [4, pd.NA]]
    yield pd.DataFrame({"a": [0.0, 2, 4], "b": dates[:, 1]})
    yield pd.DataFrame({"a": [0, 2, 4], "b": pd.array([1, 3, None])})
    yield pl.DataFrame(dates.astype("M8[ms]"))


@pytest.mark.parametrize("rows", list(gappy()))
@pytest.mark.parametrize("estimator", [SwarmKMeans, DensityPeaks])
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_every_missing_value_gets_the_error_of_nan(estimator, rows):
    for call in (estimator(2).fit, estimator(2).fit(X).predict):
        with pytest.raises(ValueError, match=r"X contains NaN at row 2, column 1 .* Drop such"):
            call(rows)


def test_a_mask_that_hides_nothing_is_harmless():
    model = SwarmKMeans(2).fit(np.ma.masked_equal([[0], [1], [2], [10], [11], [12]], -9999))
    assert model.cluster_centers_.ravel().tolist() == [1, 11]


HIDDEN = np.ma.masked_equal([[1.0, 0], [0, 1], [0.5, 0.5]], 0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SwarmKMeans(2).fit(X[:3], sample_weight=HIDDEN[:, 0]), "sample_weight .* row 2"),
        (lambda: SwarmKMeans(2).fit(X[:3], sample_weight=[1, 1, pd.NA]), "sample_weight .* row 2"),
        (lambda: SwarmKMeans(3, init=HIDDEN).fit(X), "init contains NaN at row 2"),
        (lambda: metrics.partition_entropy(HIDDEN), "membership contains NaN at row 2"),
        (lambda: metrics.xie_beni(HIDDEN, HIDDEN.data, X[:2]), "X contains NaN at row 2"),
        (lambda: metrics.xie_beni(X[:3], HIDDEN.data, WIDE[:2]), "300 columns"),
        (lambda: metrics.xie_beni(X[:3], HIDDEN.data, X[:2], np.nan), "fuzziness"),
        (lambda: metrics.error_rate([], []), "labels_true has shape"),
        (lambda: metrics.error_rate([0, 1, np.nan], [0, 1, 1]), "labels_true .* row 2"),
        (lambda: metrics.error_rate(["a", "b", None], [0, 1, 1]), "labels_true .* row 2"),
        (lambda: metrics.error_rate([0, 1, 1], HIDDEN[:, 0]), "labels contains NaN at row 2"),
        (lambda: plot.clusters(HIDDEN, [0, 1, 1]), "X contains NaN at row 2"),
        (lambda: plot.clusters(X, [0, 1, 1]), "one whole number for each row"),
        (lambda: plot.clusters(X[:3], [0, 1, 2], X[:2]), "each of the 3 clusters"),
        (lambda: plot.clusters(X[:3], [-1, -1, -1]), "No row is in a cluster"),
    ],
)
def test_other_arguments_are_checked(call, message):
    with pytest.raises(ValueError, match=message):
        call()
