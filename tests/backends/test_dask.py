import os
import pickle
import threading
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from reference import blobs, squared_distances
from scipy import sparse

from swarmclust import DensityPeaks, SwarmFuzzyCMeans, SwarmKMeans

PARAMS = {"effort": "fast", "random_state": 0}


@pytest.fixture(scope="module")
def big():
    """Enough rows for a coreset, sorted by cluster, with 0.01% of them far away at the end."""
    X, labels = blobs(160_000, 8, 6, spread=3)
    X = X[np.argsort(labels, kind="stable")]
    X[-16:] += 2000
    return X


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("estimator", [SwarmKMeans, SwarmFuzzyCMeans])
def test_matches_memory_in_few_passes(big, estimator):
    reads = []

    def counted(X):
        reads.append(len(X))
        return X

    chunks = (0, 50_000, 0, 109_984, 16), (5, 3)
    X = da.from_array(big, chunks).rechunk({1: -1}).map_blocks(counted, meta=big[:0])
    model = estimator(7, **PARAMS).fit(X)
    assert 4 * len(big) <= sum(reads) <= 15 * len(big)
    assert model.cost_ == pytest.approx(estimator(7, **PARAMS).fit(big).cost_, rel=1e-3)
    assert isinstance(model.labels_, da.Array)
    labels = model.labels_.compute()
    np.testing.assert_array_equal(
        labels, squared_distances(big, model.cluster_centers_).argmin(axis=1)
    )
    assert np.bincount(labels)[labels[-1]] == 16


def test_a_weighted_frame_gives_the_result_in_memory():
    X, weights = blobs(900, 3, 5, spread=4)[0], np.arange(900) % 4
    table = pd.DataFrame(X, columns=list("abc")).assign(w=weights)
    frame = dd.from_pandas(table, npartitions=4)
    model = SwarmFuzzyCMeans(5, **PARAMS).fit(frame[list("abc")], sample_weight=frame.w)
    local = SwarmFuzzyCMeans(5, **PARAMS).fit(table[list("abc")], sample_weight=weights)
    np.testing.assert_array_equal(model.cluster_centers_, local.cluster_centers_)
    assert model.feature_names_in_.tolist() == list("abc")
    np.testing.assert_array_equal(model.membership_.compute(), local.membership_)
    rows = frame.loc[401:][list("abc")]
    np.testing.assert_array_equal(model.predict(rows).compute(), local.labels_[401:])
    np.testing.assert_array_equal(
        model.transform(rows).compute(), local.transform(table[list("abc")])[401:]
    )
    assert model.score(rows) == pytest.approx(local.score(table[list("abc")][401:]))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (
            da.from_array(np.array([[0.0], [1], [2], [np.nan]]), 2),
            "partition 1: X contains NaN at row 1",
        ),
        (da.zeros(5), "two-dimensional"),
        (da.zeros((0, 2)), "no rows"),
        (dd.from_pandas(pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})), "'b' holds str"),
        (dd.from_pandas(pd.DataFrame({"a": pd.array([1, None, 3])})), "NaN at row 1"),
        (da.ma.masked_equal(da.arange(4, chunks=2)[:, None], 3), "partition 1: .* NaN at row 1"),
        (da.from_delayed(dask.delayed(np.eye)(4), (4, 300), float), "declared to have 300"),
    ],
)
def test_bad_input_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        SwarmKMeans(2).fit(X)


def test_a_workers_death_does_not_change_the_result(big, client, tmp_path):
    def dies_once(X, block_id=(0,)):
        count = len(list(tmp_path.iterdir()))
        (tmp_path / f"{os.getpid()}-{threading.get_ident()}-{time.monotonic_ns()}").touch()
        if count >= 9 and block_id[0] == 1 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return X

    X = da.from_array(big, (40_000, 8))
    expected = SwarmKMeans(7, **PARAMS).fit(X)
    with client.as_current(), dask.config.set(scheduler="dask.distributed"):
        model = SwarmKMeans(7, **PARAMS).fit(X.map_blocks(dies_once, meta=big[:0]))
    client.wait_for_workers(2, timeout=60)
    assert (tmp_path / "died").exists()
    np.testing.assert_array_equal(model.cluster_centers_, expected.cluster_centers_)


def test_passes_have_keys_of_their_own_under_delayed_pure(big, client):
    X = da.from_array(big, (40_000, 8))
    expected = SwarmKMeans(7, **PARAMS).fit(X)
    with client.as_current(), dask.config.set(scheduler="dask.distributed", delayed_pure=True):
        assert SwarmKMeans(7, **PARAMS).fit(X).cost_ == expected.cost_


@pytest.fixture(scope="module")
def table():
    """Two clusters, at a=0 and a=100, with weights that rise with b and a key full of ties."""
    rng = np.random.default_rng(0)
    side, b = rng.integers(0, 2, 1600), rng.random(1600)
    keys = rng.integers(0, 20, 1600)
    return pd.DataFrame({"a": 100.0 * side, "b": b, "w": b**4, "k": keys, "side": side})


@pytest.fixture(scope="module")
def files(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    dd.from_pandas(table, npartitions=16).to_parquet(folder, write_index=False)
    return folder


def merged(frame):
    keys = dd.from_pandas(pd.DataFrame({"k": range(20), "more": 1}), npartitions=4)
    return frame.merge(keys, on="k", broadcast=False)


REORDERINGS = {
    "none": lambda frame: frame,
    "sort_values": lambda frame: frame.sort_values("k"),
    "merge": merged,
    "filtered merge": lambda frame: (both := merged(frame))[both.b >= 0],
    "set_index": lambda frame: frame.set_index("k"),
    "shuffle": lambda frame: frame.shuffle("k"),
}


def assert_rows_stay_whole(frame, table):
    model = SwarmKMeans(2, **PARAMS).fit(frame[["a", "b"]], sample_weight=frame.w)
    means = [np.average(part[["a", "b"]], 0, part.w) for _, part in table.groupby("side")]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)
    labelled = frame.assign(c=model.labels_, d=model.transform(frame[["a", "b"]])[0])
    rows = labelled[["side", "c", "d"]].compute()
    assert len(rows) == len(table)
    np.testing.assert_array_equal(rows.c, rows.side)
    np.testing.assert_array_equal(rows.d > 50, rows.side)


@pytest.mark.parametrize("name", REORDERINGS)
def test_values_weights_and_labels_travel_together(table, files, name):
    assert_rows_stay_whole(REORDERINGS[name](dd.read_parquet(files)), table)


def test_they_travel_together_on_a_cluster(table, client):
    with client.as_current(), dask.config.set(scheduler="dask.distributed"):
        frame = merged(dd.from_pandas(table, npartitions=4))
        assert_rows_stay_whole(frame, table)
        with pytest.raises(ValueError, match="cannot be matched"):
            SwarmKMeans(2).fit(frame[["a", "b"]], sample_weight=table.w.to_numpy())


def test_density_labels_stay_with_their_rows(table):
    frame = merged(dd.from_pandas(table, npartitions=4))
    rows = frame.assign(c=DensityPeaks(2).fit(frame[["a", "b"]]).labels_).compute()
    np.testing.assert_array_equal(rows.c, rows.side)


def test_weights_go_by_position_only_where_rows_have_one(table, files):
    frame, weights = dd.read_parquet(files), table.w.to_numpy()
    expected = SwarmKMeans(2, **PARAMS).fit(table[["a", "b"]], sample_weight=weights).cost_
    for given in (weights, dd.from_pandas(table.w, npartitions=3)):
        model = SwarmKMeans(2, **PARAMS).fit(frame[["a", "b"]], sample_weight=given)
        assert model.cost_ == pytest.approx(expected)
    mixed = frame.shuffle("k")
    for X, given in [
        (mixed[["a", "b"]], weights),
        (mixed[["a", "b"]], frame.w),
        (frame[["a", "b"]], mixed.w),
        (mixed[["a", "b"]].values, mixed.w.values),
    ]:
        with pytest.raises(ValueError, match="cannot be matched"):
            SwarmKMeans(2).fit(X, sample_weight=given)


def test_masked_weights_are_refused():
    weights = da.ma.masked_equal(da.arange(4, chunks=2), 3)
    with pytest.raises(ValueError, match="sample_weight is bad at row 3"):
        SwarmKMeans(2).fit(da.eye(4), sample_weight=weights)


@pytest.mark.parametrize("estimator", [SwarmKMeans, SwarmFuzzyCMeans, DensityPeaks])
def test_a_pickle_predicts_and_holds_no_graph(table, estimator):
    rows = table[["a", "b"]].to_numpy()
    model = estimator(2).fit(da.from_array(rows, (400, 2)).map_blocks(lambda block: block))
    loaded = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(loaded.predict(rows), model.labels_.compute())
    assert not hasattr(loaded, "labels_")
    lazy = pickle.loads(pickle.dumps(model.predict(da.from_array(rows))))
    np.testing.assert_array_equal(lazy.compute(), table.side)


@pytest.mark.parametrize("meta", [np.empty((0, 0)), sparse.csr_matrix((0, 0))])
def test_sparse_chunks_are_refused_with_the_remedy(meta):
    X = da.from_array(np.eye(4), (2, 4)).map_blocks(sparse.csr_matrix, meta=meta)
    with pytest.raises(TypeError, match="sparse chunks"):
        SwarmKMeans(2).fit(X)
    with pytest.raises(TypeError, match="sparse chunks"):
        SwarmKMeans(2).fit(np.eye(4)).predict(X).compute()


@pytest.mark.parametrize("form", [da.from_array, dd.from_array], ids=["array", "frame"])
def test_a_lazy_prediction_warns_of_rows_of_zeros(form):
    model = SwarmKMeans(2, metric="cosine", **PARAMS).fit([[1, 0], [0, 1]])
    labels = model.predict(form(np.array([[0.0, 2], [0, 0], [0, 0]])))
    with pytest.warns(UserWarning, match="2 rows are all zeros"):
        assert labels.compute().tolist() == [model.labels_[1], -1, -1]


def test_a_cluster_sends_that_warning_to_the_client(client):
    model = SwarmKMeans(2, metric="cosine", **PARAMS).fit([[1, 0], [0, 1]])
    with pytest.warns(UserWarning, match="3 rows are all zeros"):
        model.predict(da.zeros((3, 2))).compute(scheduler=client)
