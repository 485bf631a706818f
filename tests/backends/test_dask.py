import os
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

from swarmclust import SwarmFuzzyCMeans, SwarmKMeans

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
    assert model.membership_.shape == (900, 5)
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
