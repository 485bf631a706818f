import numpy as np
import pandas as pd
import pytest
from reference import B, blobs, features
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from swarmclust import SwarmFuzzyCMeans, SwarmKMeans


def auto(X, estimator=SwarmKMeans, **params):
    return estimator("auto", random_state=0, **params).fit(X)


@pytest.mark.parametrize("estimator", [SwarmKMeans, SwarmFuzzyCMeans])
@pytest.mark.parametrize(("n", "d", "k"), [(60, 3, 2), (300, 4, 7), (900, 40, 23), (40_000, 6, 12)])
def test_finds_planted_clusters(estimator, n, d, k):
    model = auto(blobs(n, d, k)[0], estimator)
    assert (model.n_clusters_, model.has_structure_) == (k, True)
    assert model.k_scores_.n_clusters[model.k_scores_.score.argmax()] == k


@pytest.mark.parametrize("draw", ["random", "standard_normal"])
@pytest.mark.parametrize("shape", [(500, 1), (300, 2), (3000, 2), (1000, 8)])
def test_noise_has_no_structure(draw, shape):
    assert auto(getattr(np.random.default_rng(0), draw)(shape)).has_structure_ is False


@pytest.mark.parametrize(
    ("values", "k"),
    [
        (B, 2),
        ([3], 1),
        ([3] * 9, 1),
        ([0, 7], 2),
        ([0, 1, 9], 2),
        ([0, 5, 9] * 4, 3),
        (list(range(7)) * 30, 7),
    ],
)
def test_a_handful_of_values(values, k):
    assert auto(np.reshape(values, (-1, 1))).n_clusters_ == k


def test_groups_in_a_line_among_many_noisy_columns():
    rng = np.random.default_rng(0)
    assert (
        auto(scale(rng.normal(np.arange(300)[:, None] % 4 * rng.normal(size=200)))).n_clusters_ == 4
    )


def test_the_ceiling_warns_when_it_wins():
    with pytest.warns(ConvergenceWarning, match="max_clusters=6"):
        assert auto(blobs(600, 5, 6)[0], max_clusters=6).n_clusters_ == 6


def test_a_given_k_has_no_evidence():
    model = SwarmKMeans(2).fit(B)
    assert (len(model.k_scores_), model.has_structure_) == (0, None)


def test_public_sets(shared_data):
    mall = pd.read_csv(shared_data / "tables/Mall_Customers.csv").iloc[:, 3:]
    assert auto(scale(mall)).n_clusters_ == 5
    for name, k in {"s4": 15, "a3": 50, "unbalance": 8}.items():
        assert auto(features(shared_data / f"shapes/{name}.csv")).n_clusters_ == k
