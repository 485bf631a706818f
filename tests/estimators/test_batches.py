"""`partial_fit`: a bounded summary, stable numbers, and models that go on after saving."""

import pickle
import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from reference import blobs, squared_distances
from scipy import sparse
from sklearn.base import clone

from swarmclust import KMeans, SwarmFuzzyCMeans, SwarmKMeans, load, save
from swarmclust.metrics import error_rate

X, TRUTH = blobs(1200, 4, 6)
MODELS = pytest.mark.parametrize(
    "model",
    [
        SwarmKMeans(6),
        SwarmKMeans(6, metric="cosine"),
        SwarmKMeans(6, objective="distance"),
        SwarmFuzzyCMeans(6),
        KMeans(6),
    ],
    ids=repr,
)
FORMS = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def feed(model, rows, n_batches, form=np.asarray):
    for batch in np.array_split(rows, n_batches):
        model.partial_fit(form(batch))
    return model


def seeded(model):
    return clone(model).set_params(random_state=0)


def held(model):
    return len(model._stream.points().weights)


@MODELS
def test_sorted_batches_reach_the_fit_of_all_rows(model):
    rows = X[TRUTH.argsort()]
    model = feed(seeded(model), rows, 12)
    assert model.score(X) == pytest.approx(clone(model).fit(X).score(X), rel=1e-4)
    last = rows[-100:]
    np.testing.assert_array_equal(model.labels_, model.predict(last))
    assert model.cost_ == pytest.approx(-model.score(last))
    assert model.n_steps_ == 12
    if hasattr(model, "membership_"):
        np.testing.assert_allclose(model.membership_, model.predict_proba(last))


@MODELS
def test_numbers_stay_from_batch_to_batch(model):
    model, first = seeded(model), None
    for batch in np.array_split(X, 6):
        labels = model.partial_fit(batch).predict(X)
        first = labels if first is None else first
        np.testing.assert_array_equal(labels, first)
    assert error_rate(TRUTH, first) == 0


@FORMS
def test_rows_one_by_one_take_the_next_numbers(form):
    model, rows = SwarmKMeans(4, random_state=0), np.array([[5.0], [-3], [5], [9], [0]])
    seen = [model.partial_fit(form([row])).labels_.item() for row in rows]
    assert seen == [0, 1, 0, 2, 3]
    assert model.cluster_centers_.ravel().tolist() == [5, -3, 9, 0]


@pytest.mark.parametrize("kind", [SwarmKMeans, SwarmFuzzyCMeans, KMeans])
def test_given_centres_hold_their_places_until_rows_come(kind):
    model = kind(3, init=[[20.0], [0], [10]]).partial_fit([[11.0]])
    assert (model.cluster_centers_.ravel().tolist(), model.labels_.tolist()) == ([20, 0, 11], [2])
    assert model.partial_fit([[1.0], [21]]).cluster_centers_.ravel().tolist() == [21, 1, 11]


@FORMS
def test_weights_count_and_the_batch_may_be_overwritten(form):
    model, batch = KMeans(1), form(np.array([[1.0], [4], [777]]))
    weights = np.array([2.0, 1, 0])
    model.partial_fit(batch, sample_weight=weights)
    batch *= 0
    weights[:] = 1
    model.partial_fit(form(np.array([[9.0]])), sample_weight=[4])
    assert model.cluster_centers_.item() == pytest.approx(6)
    assert held(model) == 3  # a row without weight is not kept, so a saved model cannot reveal it


@FORMS
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_batches_go_on_from_a_fit(form, metric):
    model = SwarmKMeans(6, metric=metric, random_state=0)
    whole, weights = clone(model), np.random.default_rng(0).random(len(X))
    before = model.fit(form(X[:900]), sample_weight=weights[:900]).predict(X)
    model.partial_fit(form(X[900:]), sample_weight=weights[900:])
    np.testing.assert_array_equal(model.predict(X), before)
    whole.set_params(init=model.cluster_centers_).fit(X, sample_weight=weights)
    np.testing.assert_allclose(model.cluster_centers_, whole.cluster_centers_, atol=1e-6)


def test_fit_forgets_the_batches():
    model = SwarmKMeans(1).partial_fit([[100.0]]).fit([[1.0], [2]])
    assert not hasattr(model, "n_steps_")
    assert model.partial_fit([[6.0]]).cluster_centers_.item() == pytest.approx(3)


def test_batches_keep_the_number_that_a_fit_chose():
    model = SwarmKMeans("auto", max_clusters=8, random_state=0).fit(X[:300])
    assert feed(model, X[300:], 3).n_clusters_ == 6


@FORMS
def test_a_long_stream_stays_small_and_accurate_and_finds_a_late_cluster(form):
    rng = np.random.default_rng(0)
    means = np.array([[0.0, 0], [8, 0], [0, 8], [900, 900]])
    model, sizes = SwarmKMeans(4, effort="fast", random_state=0), []
    for _ in range(150):
        model.partial_fit(form(means[rng.integers(3, size=4000)] + rng.normal(size=(4000, 2))))
        sizes.append(held(model))
    model.partial_fit(form(means[3] + np.zeros((3, 2))))
    for _ in range(4):
        model.partial_fit(form(means[rng.integers(3, size=4000)] + rng.normal(size=(4000, 2))))
    assert max(sizes) <= 3 * 512 * 8
    assert model._stream.points().weights.sum() == pytest.approx(616_003, rel=0.03)  # 4,096 draws
    assert squared_distances(means, model.cluster_centers_).min(axis=1).max() < 0.01 * 2


def test_rows_of_zeros_sit_out_under_cosine():
    model = SwarmKMeans(2, metric="cosine")
    with pytest.raises(ValueError, match="all zeros"):
        model.partial_fit([[0.0, 0]])
    with pytest.warns(UserWarning, match="1 row is all zeros") as first:
        model.partial_fit([[3.0, 0], [0, 0], [0, 2]])
    assert model.labels_[1] == -1
    with pytest.warns(UserWarning, match="2 rows are all zeros") as later:
        model.partial_fit(np.zeros((2, 2)))
    assert {warning.filename for warning in (*first, *later)} == {__file__}
    assert model.labels_.tolist() == [-1, -1]
    assert sorted(model.cluster_centers_.tolist()) == [[0, 1], [1, 0]]


@MODELS
@pytest.mark.parametrize("is_read", [False, True])
def test_a_failed_batch_changes_nothing(model, is_read):
    model = seeded(model).partial_fit(X[:100])
    if is_read:
        model.predict(X)
    before = dict(vars(model))
    for bad, message in [(X[:5] * np.nan, "NaN"), (X[:5, :2], "2 features")]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(bad)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


def test_set_params_does_not_reach_a_search_that_is_due():
    model = SwarmFuzzyCMeans(6, fuzziness=1.5).partial_fit(X).set_params(n_clusters=2, fuzziness=3)
    assert (model.n_clusters_, model.fuzziness_) == (6, 1.5)


@FORMS
@pytest.mark.parametrize("start", ["fit", "partial_fit"])
@pytest.mark.parametrize("kind", [SwarmKMeans, KMeans])
def test_a_saved_or_pickled_model_goes_on_alike(form, start, kind, tmp_path):
    rows = blobs(75_000, 2, 3, spread=2)[0].astype(np.float32)
    model = getattr(kind(3, random_state=0), start)(form(rows[:30_000]))
    if start == "partial_fit":
        feed(model, rows[30_000:35_000], 3, form)
    save(model, tmp_path / "model.npz")
    twins = [load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))]
    expected = feed(model, rows[35_000:], 4, form).cluster_centers_
    assert expected.dtype == (np.float32 if kind is KMeans else np.float64)
    for twin in twins:
        np.testing.assert_array_equal(feed(twin, rows[35_000:], 4, form).cluster_centers_, expected)


def test_a_fitted_model_saves_no_rows(tmp_path):
    save(feed(SwarmKMeans(6), X, 2).fit(X), tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as archive:
        assert not [name for name in archive if "summary" in name]


@pytest.mark.parametrize("part", ["indices", "weights"])
def test_a_damaged_summary_never_reaches_a_kernel(part, tmp_path):
    model = SwarmKMeans(6).partial_fit(sparse.csr_array(X))
    model.predict(X)
    (batch,) = model._stream.waiting
    (batch.weights if part == "weights" else batch.rows.indices)[3] = -7
    with pytest.raises(ValueError, match=r"damaged \(summary"):
        save(model, tmp_path / "model.npz")


def test_names_of_columns_are_checked():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = KMeans(6).partial_fit(frame)
    with pytest.raises(ValueError, match="feature names"):
        model.partial_fit(frame[list("dcba")])


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (SwarmKMeans("auto"), X, "Give n_clusters a number"),
        (SwarmKMeans(objective="silhouette"), X, "Use fit"),
        (SwarmKMeans(), da.from_array(X), "whole Dask collection to fit"),
        (SwarmKMeans(effort="great"), X, "effort must be"),
        (SwarmFuzzyCMeans(), sparse.csr_array(X), "only for k-means"),
        (SwarmFuzzyCMeans(fuzziness=400), X, "use at most"),
    ],
)
def test_what_cannot_work_is_refused_at_once(model, rows, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.partial_fit(rows)


@pytest.mark.parametrize("change", [{"n_clusters": 3}, {"metric": "cosine"}])
@pytest.mark.parametrize("is_read", [False, True])
def test_changes_that_the_summary_cannot_follow_are_refused(change, is_read):
    model = SwarmKMeans(6).partial_fit(X)
    if is_read:
        model.predict(X)
    with pytest.raises(ValueError, match="Set it back"):
        model.set_params(**change).partial_fit(X)


def test_assigned_centres_alone_cannot_go_on():
    model = SwarmKMeans(2)
    model.cluster_centers_, model.n_features_in_ = X[:2], 4
    with warnings.catch_warnings(action="error"), pytest.raises(ValueError, match="as init"):
        model.partial_fit(X)


@pytest.mark.parametrize("change", [{"objective": "distance"}, {"optimizer": "pso"}])
def test_a_dense_batch_cannot_ask_of_earlier_sparse_ones_what_they_refuse(change):
    X = np.random.default_rng(0).normal(size=(60, 4))
    model = SwarmKMeans(3).partial_fit(sparse.csr_array(X)).set_params(**change)
    with pytest.raises(ValueError, match="parse rows need"):
        model.partial_fit(X)
    assert model.n_steps_ == 1


@pytest.mark.parametrize("name", ["fit", "partial_fit"])
def test_weights_too_small_to_sum_are_refused_at_once(name):
    with pytest.raises(ValueError, match="Scale it up"):
        getattr(SwarmKMeans(2), name)(np.eye(4), sample_weight=np.full(4, 1e-320))


def test_given_centres_that_wait_for_rows_have_length_1_under_cosine():
    rows, model = (
        [[1.0, 0], [0, 1]],
        SwarmKMeans(3, metric="cosine", init=[[5, 0], [-5, 0], [0, 5]]),
    )
    assert model.partial_fit(rows).cluster_centers_.tolist() == [[1, 0], [-1, 0], [0, 1]]
