from itertools import permutations

import numpy as np
import pytest

from swarmclust import SwarmKMeans
from swarmclust.engines.best import Best
from swarmclust.optimizers import Memetic


def test_the_order_of_the_offers_does_not_matter():
    offers = [
        ("dear", 2.0, np.int8([0])),
        ("second", 1.0, np.int8([7])),
        ("first", 1.0, np.int8([3])),
    ]
    for order in permutations(offers):
        best = Best()
        for offer in order:
            best.offer(*offer)
        assert best.found == "first"


@pytest.mark.parametrize(
    ("n", "d", "k"), [(9000, 12, 200), (3000, 220, 160)], ids=["regions", "bytes"]
)
def test_offspring_of_equal_cost_give_one_result_on_any_number_of_threads(n, d, k):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) + 30 * rng.normal(size=(k, d))[np.arange(n) % k]
    for seed in range(4):
        model = SwarmKMeans(
            k, optimizer=Memetic(4, 2), max_iter=1, effort="fast", random_state=seed
        )
        one, four = (model.set_params(n_threads=t).fit(X).cluster_centers_ for t in (1, 4))
        np.testing.assert_array_equal(one, four)


def test_limits_that_put_no_price_on_any_cluster_give_one_result(monkeypatch):
    monkeypatch.setattr("swarmclust.backends.workers._WORTH_A_THREAD", 1e3)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3)) + 30 * rng.normal(size=(7, 3))[np.arange(200) % 7]
    for seed in range(10):
        one, four = (
            SwarmKMeans(7, max_cluster_size=150, random_state=seed, n_threads=t).fit(X)
            for t in (1, 4)
        )
        assert one.n_evaluations_ == four.n_evaluations_
