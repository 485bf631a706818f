"""Sparse rows give what the same rows give when dense, and are never trusted or changed."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

import swarmclust
from swarmclust import DensityPeaks, SwarmFuzzyCMeans, SwarmKMeans
from swarmclust.backends.sparse import SparseBackend
from swarmclust.backends.workers import Workers
from swarmclust.engines import sparse_clusters
from swarmclust.estimators.sparse import as_sparse_rows
from swarmclust.kernels.sparse.merging import multiply_sums
from swarmclust.objectives import SSE
from swarmclust.search.summary import summarise

FORMATS = ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"]
METRICS = ["euclidean", "cosine"]


def documents(n=600, topics=5, d=200, words=12, seed=0):
    """Word counts, with three words in four from the row's own topic."""
    rng = np.random.default_rng(seed)
    y = rng.integers(topics, size=n)
    own = y[:, None] * 12 + rng.integers(12, size=(n, words))
    columns = np.where(rng.random((n, words)) < 0.75, own, rng.integers(d, size=(n, words)))
    places = np.repeat(np.arange(n), words), columns.ravel()
    return sparse.csr_array((np.ones(n * words), places), (n, d)), y


X, TOPICS = documents()


def fit(rows, k=5, weights=None, **parameters):
    return SwarmKMeans(k, random_state=0, **parameters).fit(rows, sample_weight=weights)


def assert_exact(model, rows, weights=None):
    dense = rows.toarray().astype(float)
    dense = normalize(dense) if model.metric == "cosine" else dense
    distances = cdist(dense, model.cluster_centers_)
    own = distances[np.arange(len(dense)), model.labels_]
    assert own == pytest.approx(distances.min(axis=1), rel=1e-12, abs=1e-15)
    cost = (own**2 * (1 if weights is None else weights)).sum()
    assert model.cost_ == pytest.approx(cost, rel=1e-9, abs=1e-24)
    assert model.score(rows, sample_weight=weights) == pytest.approx(-cost, rel=1e-9, abs=1e-24)
    assert model.transform(rows) == pytest.approx(distances, rel=1e-7, abs=1e-12)
    assert np.array_equal(model.predict(rows), model.labels_)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("k", [1, 5, 26, 41])
def test_labels_and_costs_are_exact(metric, k):
    weights = np.random.default_rng(1).integers(4, size=X.shape[0]).astype(float)
    model = fit(X, k, weights, metric=metric, effort="fast")
    assert model.n_clusters_ == k
    assert_exact(model, X, weights)


@pytest.mark.parametrize("metric", METRICS)
def test_it_finds_the_optimum_of_the_dense_rows(metric):
    model, dense = fit(X, metric=metric), fit(X.toarray(), metric=metric)
    assert adjusted_rand_score(TOPICS, model.labels_) > 0.95
    assert model.cost_ == pytest.approx(dense.cost_, rel=1e-9)
    assert np.array_equal(model.predict(X.toarray()), model.labels_)
    assert np.array_equal(dense.predict(X), dense.labels_)


@given(arrays(float, (9, 4), elements=st.sampled_from([0, 0, 1, -2, 0.1, 1e6])), st.integers(1, 9))
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_any_small_matrix_gets_a_cluster_for_each_distinct_row_up_to_k(dense, k):
    rows = sparse.csr_array(dense)
    model = fit(rows, k, effort="fast")
    assert model.n_clusters_ == min(k, len(np.unique(dense, axis=0)))
    assert_exact(model, rows)


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_the_scale_does_not_matter(scale):
    assert np.array_equal(fit(X * scale, effort="fast").labels_, fit(X, effort="fast").labels_)


def test_a_column_far_from_zero_does_not_drown_the_others():
    rows = sparse.hstack([X, np.full((X.shape[0], 1), 1e7)]).tocsr()
    model = fit(rows)
    assert model.cost_ == pytest.approx(fit(X).cost_, rel=1e-9)
    assert_exact(model, rows)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.filterwarnings("error")
def test_weights_whose_ratio_no_float_holds(metric):
    weights = np.geomspace(1e-320, 1e20, X.shape[0])
    assert_exact(fit(X, 14, weights, metric=metric), X, weights)


def test_a_far_row_does_not_drown_the_others():
    rows = sparse.vstack([X, X[:1] * 1e10]).tocsr()
    assert fit(rows, 6).cost_ == pytest.approx(fit(X).cost_, rel=1e-9)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_every_format_gives_the_same_rows(name, kind):
    rows = as_sparse_rows(getattr(sparse, f"{name}_{kind}")(X[:40]))
    assert np.array_equal(rows.toarray(), X[:40].toarray())


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32, np.longdouble])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_every_number_type_gives_the_same_fit(dtype, index_type):
    rows = X.astype(dtype)
    rows.indices, rows.indptr = rows.indices.astype(index_type), rows.indptr.astype(index_type)
    model = fit(rows, effort="fast")
    assert model.cost_ == fit(rows.astype(float), effort="fast").cost_
    assert model.transform(rows).dtype == (np.float32 if dtype is np.float32 else np.float64)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("is_tidy", [True, False])
def test_the_matrix_is_read_as_scipy_means_it_and_never_changed(metric, is_tidy):
    rows = X.copy()
    if not is_tidy:  # each row backwards and twice, at half its values, with a stored zero
        lines = [X[[i]] for i in range(X.shape[0])]
        columns = [[*line.indices[::-1], 199, *line.indices] for line in lines]
        values = [[*line.data[::-1] / 2, 0, *line.data / 2] for line in lines]
        starts = np.cumsum([0, *map(len, columns)])
        rows = sparse.csr_array((np.concatenate(values), np.concatenate(columns), starts), X.shape)
    for array in (rows.data, rows.indices, rows.indptr):
        array.flags.writeable = False
    before = pickle.dumps(rows)
    assert fit(rows, metric=metric).cost_ == fit(X, metric=metric).cost_
    assert pickle.dumps(rows) == before


def test_the_order_of_the_rows_and_the_threads_do_not_matter():
    rows = documents(6000)[0]
    order = np.random.default_rng(0).permutation(6000)
    one, other = (
        fit(rows, 9, n_threads=1, effort="fast"),
        fit(rows[order], 9, n_threads=2, effort="fast"),
    )
    assert np.array_equal(one.labels_[order], other.labels_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sweeps_in_batches_gain_as_much_on_any_number_of_threads(metric, monkeypatch):
    rows, options = documents(8000, 40, 3000)[0], {"metric": metric, "effort": "fast"}
    one, many = (fit(rows, 50, n_threads=count, **options) for count in (1, 5))
    assert np.array_equal(one.cluster_centers_, many.cluster_centers_)
    monkeypatch.setattr(sparse_clusters, "_BATCHED_WORK", np.inf)
    in_order = fit(rows, 50, **options)
    assert not np.array_equal(one.labels_, in_order.labels_)
    assert one.cost_ == pytest.approx(in_order.cost_, rel=2e-3)


def test_the_products_of_the_sums_are_numpys():
    sums = sparse.random_array((300, 24), density=0.2, rng=0).toarray()
    gram = np.zeros((21, 24))
    for start, stop in (8, 21), (0, 8):
        multiply_sums(sums, start, stop, gram)
    assert np.tril(gram[:, :21]) == pytest.approx(np.tril(sums.T @ sums)[:21, :21])


def test_a_weight_of_two_is_the_row_twice():
    weights = np.random.default_rng(0).integers(3, size=X.shape[0])
    repeated = fit(X[np.repeat(np.arange(X.shape[0]), weights)], 7, effort="fast")
    weighted = fit(X, 7, weights, effort="fast")
    assert weighted.cluster_centers_ == pytest.approx(repeated.cluster_centers_)


@pytest.mark.parametrize(
    ("name", "part", "position", "value"),
    [
        *[(name, "indices", 3, value) for name in ("csr", "csc", "bsr") for value in (-1, 10**6)],
        *[(name, "indptr", 2, value) for name in ("csr", "csc", "bsr") for value in (-1, 10**6)],
        ("csr", "indptr", 0, 1),
        ("csr", "indptr", 5, 0),
        ("csr", "indptr", -1, 10**6),
        ("coo", "row", 3, 600),
        ("coo", "col", 3, -1),
        ("lil", "rows", 3, [1]),
    ],
)
def test_corrupt_indices_are_refused(name, part, position, value):
    rows = X.asformat(name, copy=True)
    getattr(rows, part)[position] = value
    with pytest.raises(ValueError, match="X is corrupt"):
        fit(rows)


@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN"), (np.inf, "infinity"), (1e200, r"1e\+200")]
)
@pytest.mark.parametrize("metric", METRICS)
def test_a_bad_value_is_named_with_its_place(value, message, metric):
    rows, model = X.tolil(), fit(X, metric=metric, effort="fast")
    rows[7, 150] = value
    for method in (model.fit, model.predict, model.transform, model.score):
        with pytest.raises(ValueError, match=f"{message} at row 7, column 150"):
            method(rows)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (X[:0], "at least one row"),
        (X[0], "reshape"),
        (X * 1j, "not real numbers"),
        (X[:, :9], "expecting 200 features"),
    ],
)
def test_other_shapes_and_types_are_refused(rows, message):
    with pytest.raises(ValueError, match=message):
        fit(X, effort="fast").predict(rows)


@pytest.mark.parametrize(
    "model",
    [
        SwarmFuzzyCMeans(3),
        DensityPeaks(),
        SwarmKMeans(3, objective="distance"),
        SwarmKMeans(3, objective="silhouette"),
        SwarmKMeans(3, optimizer="pso"),
    ],
)
def test_what_needs_dense_rows_names_the_remedy(model):
    with pytest.raises((TypeError, ValueError), match="TruncatedSVD"):
        model.fit(X)


def test_centres_too_large_to_hold_are_refused():
    with pytest.raises(ValueError, match="Centres are dense"):
        fit(sparse.eye_array(50, 2**30, format="csr"))
    with pytest.raises(ValueError, match="more than the limit"):  # ten copies are 43 GB
        SwarmKMeans(4).fit(sparse.eye_array(50, 2**27, format="csr"))


def test_centres_whose_copies_the_system_cannot_give_are_refused(monkeypatch):
    def empty(shape, *args, real=np.empty, **kwargs):
        if np.prod(shape) > 2**24:
            raise MemoryError
        return real(shape, *args, **kwargs)

    monkeypatch.setattr(np, "empty", empty)
    with pytest.raises(ValueError, match=r"needs about 0\.3 GB"):
        SwarmKMeans(4).fit(sparse.eye_array(50, 2**20, format="csr"))


def test_given_centres_are_improved_even_in_columns_that_no_row_uses():
    rows = sparse.hstack([X, sparse.csr_array((X.shape[0], 3))])
    start = rows.tocsr()[:5].toarray() + 0.01
    assert fit(rows, init=start).cost_ == pytest.approx(fit(X).cost_)


@pytest.mark.parametrize("metric", METRICS)
def test_the_number_of_topics_is_found(metric):
    model = fit(X, "auto", metric=metric, max_clusters=12)
    assert model.n_clusters_ == 5
    assert_exact(model, X)


def test_no_optimizer_takes_lloyds_steps():
    centers, dense = X[:5].toarray() + np.random.default_rng(0).random((5, 200)) / 9, X.toarray()
    model = fit(X, optimizer=None, init=centers)
    for _ in range(100):
        labels = cdist(dense, centers).argmin(axis=1)
        centers = np.array([dense[labels == c].mean(axis=0) for c in range(5)])
    assert adjusted_rand_score(labels, model.labels_) == 1
    assert_exact(fit(X, optimizer=None), X)


@pytest.mark.parametrize("most", [1, 2, 7, 100])
def test_a_budget_of_evaluations_is_kept(most):
    model = fit(X, max_evaluations=most)
    assert model.n_evaluations_ <= most
    assert_exact(model, X)


@pytest.mark.filterwarnings("ignore:max_time")
@pytest.mark.parametrize("seconds", [1e-6, 0.05])
def test_any_time_gives_a_whole_result(seconds):
    rows = documents(8000)[0]
    model = fit(rows, max_time=seconds)
    assert model.n_clusters_ == 5
    assert_exact(model, rows)


def test_a_matrix_of_zeros_is_one_cluster():
    with pytest.warns(ConvergenceWarning, match="only 1 distinct"):
        assert fit(sparse.csr_array((9, 4)), 2).cost_ == 0


def test_memory_follows_the_stored_values():
    rows = documents(2000, d=200_000)[0]  # 3.2 GB if dense
    fit(X, effort="fast")
    tracemalloc.start()
    model = fit(rows, effort="fast")
    model.transform(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * model.cluster_centers_.nbytes


@pytest.mark.parametrize("metric", METRICS)
def test_large_centres_reach_the_same_optimum(metric, monkeypatch):
    usual = fit(X, metric=metric)
    monkeypatch.setattr("swarmclust.engines.sparse._MANY_VALUES", 10)
    model = fit(X, metric=metric)
    assert model.cluster_centers_ == pytest.approx(usual.cluster_centers_, abs=1e-12)


def test_a_saved_model_predicts_the_same(tmp_path):
    model = fit(X, metric="cosine")
    swarmclust.save(model, tmp_path / "model.swarm")
    loaded = swarmclust.load(tmp_path / "model.swarm")
    assert np.array_equal(loaded.predict(X), model.labels_)
    assert np.array_equal(loaded.history_.centers[-1], model.cluster_centers_)


def test_a_coreset_keeps_the_cost_and_a_small_far_cluster():
    rows = as_sparse_rows(sparse.vstack([documents(20_000)[0], X[:2] * 1000]))
    summary = summarise(SparseBackend(rows, None, Workers(1)), SSE, 6, 1000, 0)
    assert len(summary) < 1200
    weights = summary.weights[summary.distinct]
    assert weights @ (summary.points**2).sum(axis=1) == pytest.approx(rows.data @ rows.data, 0.01)
