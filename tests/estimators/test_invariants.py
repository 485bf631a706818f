import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from reference import assert_exact, blobs
from sklearn.metrics import adjusted_rand_score

from swarmclust import SwarmFuzzyCMeans, SwarmKMeans, load, save

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MAKERS = st.sampled_from(
    [
        lambda k: SwarmKMeans(k, effort="fast", random_state=0),
        lambda k: SwarmKMeans(k, effort="fast", objective="distance", random_state=0),
        lambda k: SwarmFuzzyCMeans(k, effort="fast", random_state=0),
    ]
)
SHAPES = st.tuples(st.integers(8, 120), st.integers(1, 10))
VALUES = st.one_of(
    st.integers(-3, 3).map(float), st.floats(-1e12, 1e12).filter(lambda x: abs(x) > 1e-12)
)


@given(
    arrays(float, SHAPES, elements=VALUES), st.integers(1, 8), st.sampled_from(["sse", "distance"])
)
def test_any_finite_rows_get_exact_answers(X, k, objective):
    model = SwarmKMeans(k, objective=objective, random_state=0).fit(X)
    assert_exact(model, X)
    assert model.n_clusters_ == min(k, len(np.unique(X + 0.0, axis=0)))


@given(arrays(float, SHAPES, elements=VALUES), st.integers(1, 8))
def test_any_finite_rows_get_memberships(X, k):
    model = SwarmFuzzyCMeans(k, effort="fast", random_state=0).fit(X)
    np.testing.assert_allclose(model.membership_.sum(axis=1), 1)
    assert 0 <= model.cost_ <= model.inertia_ * (1 + 1e-12)


@given(MAKERS, SHAPES, st.integers(2, 6), st.integers(0, 99))
def test_row_order_does_not_matter_and_weights_are_repeats(make, shape, k, seed):
    rng = np.random.default_rng(seed)
    X, counts = rng.normal(size=shape), rng.integers(1, 4, shape[0])
    weighted = make(k).fit(X, sample_weight=counts)
    repeated = make(k).fit(rng.permutation(X.repeat(counts, axis=0)))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-9)


@given(MAKERS, st.integers(0, 99), st.floats(-1e6, 1e6), st.integers(-30, 30))
def test_shifts_and_scales_keep_the_labels(make, seed, shift, exponent):
    X, _ = blobs(90, 4, 5, seed)
    moved = (X + shift) * 10.0**exponent
    np.testing.assert_array_equal(make(5).fit(moved).labels_, make(5).fit(X).labels_)


@given(MAKERS, SHAPES)
def test_a_saved_model_predicts_the_same(tmp_path_factory, make, shape):
    X, path = np.random.default_rng(0).normal(size=shape), tmp_path_factory.mktemp("m") / "m.npz"
    model = make(3).fit(X)
    save(model, path)
    np.testing.assert_array_equal(load(path).transform(X), model.transform(X))


def cost_of(seed):
    X = np.random.default_rng(0).random((40_000, 3))
    return SwarmKMeans(9, effort="fast", n_threads=2, random_state=seed).fit(X).cost_


def test_fits_on_several_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(cost_of, range(4))) == list(map(cost_of, range(4)))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fit_after_a_fork():
    expected, context = cost_of(0), multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(cost_of(0)))
    child.start()
    child.join(60)
    assert (child.exitcode, results.get()) == (0, expected)


@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "F"), ("i2", "C")])
def test_a_mapped_file_is_read_in_blocks(tmp_path, dtype, order):
    X, truth = blobs(60_000, 32, 4)
    np.save(tmp_path / "x.npy", X.astype(dtype, order=order))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    model = SwarmKMeans(4, effort="fast", random_state=0).fit(mapped)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert_exact(model, mapped)


def test_too_little_time_for_all_columns_still_finds_clusters():
    X, truth = blobs(3000, 200, 6)
    model = SwarmKMeans(6, max_time=1e-9, random_state=0).fit(X)
    assert_exact(model, X)
    assert adjusted_rand_score(truth, model.labels_) > 0.7
