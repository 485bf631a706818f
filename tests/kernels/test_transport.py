import numpy as np
import pytest

from swarmclust import SwarmKMeans
from swarmclust.engines.limits import transport
from swarmclust.kernels.transport.nodes import empty_nodes


@pytest.mark.parametrize("seed", [2, 5])
def test_a_search_among_near_ties_reaches_no_node_twice(seed, monkeypatch):
    k, lists = 200, []

    def nodes_with_spare_room(*arguments):
        lists.append(np.zeros(100 * k, np.uint32))
        return empty_nodes(*arguments)._replace(reached=lists[-1])

    monkeypatch.setattr(transport, "empty_nodes", nodes_with_spare_room)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 3))[rng.integers(100, size=3000)]
    X *= 1 + 1e-15 * rng.integers(9, size=X.shape)
    model = SwarmKMeans(k, max_cluster_size=15, effort="fast", random_state=0, n_threads=1).fit(X)
    assert (np.bincount(model.labels_) == 15).all()
    assert lists
    assert not any(reached[k + 1 :].any() for reached in lists)
