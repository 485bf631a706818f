import os
import signal
import threading

import numpy as np
import pytest

from swarmclust import SwarmKMeans
from swarmclust.backends.workers import Workers, default_threads


def test_omp_num_threads_caps_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert default_threads() == 1


def test_results_keep_their_order_and_errors_surface():
    with Workers(3) as workers:
        assert workers.map(abs, range(0, -50, -1), 1e8) == list(range(50))
        with pytest.raises(ZeroDivisionError):
            workers.map(lambda i: 1 / i, range(-5, 5), 1e10)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("n_threads", [1, 2])
def test_ctrl_c_ends_an_endless_fit_and_its_threads(n_threads):
    X = np.random.default_rng(0).random((20_000, 30))
    SwarmKMeans(2, effort="fast").fit(X)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        SwarmKMeans(200, max_iter=10**9, n_threads=n_threads).fit(X)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("swarmclust")]
