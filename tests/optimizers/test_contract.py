"""What every optimiser promises on any function. Being in the registry gets it tested."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import Bounds
from sklearn.base import clone

from swarmclust import optimizers
from swarmclust.optimizers import draws, minimize, names, resolve
from swarmclust.optimizers.ants import _total_gaps
from swarmclust.optimizers.registry import classes

every = pytest.mark.parametrize("name", names())
BOX = [(-5.0, 5.0)] * 5
SHIFT = np.array([2.0, -3.0, 1.0, 3.5, -1.5])

# Why the published form is not clearly better than random search, as the manual also says.
WEAK = {
    "random": "it is random search",
    "boa": "its moves pull towards a corner of the box",
    "sfla": "frogs leap only between each other, and gather before they have explored",
}


def sphere(x):
    return ((x - SHIFT) ** 2).sum()


def watched(function, name, bounds=BOX, **options):
    seen = []
    found = minimize(lambda x: seen.append(x.copy()) or function(x), bounds, name, **options)
    return found, np.array(seen)


@every
@pytest.mark.parametrize("budget", [1, 7, 101, 353])
def test_the_budget_is_spent_exactly(name, budget):
    found, seen = watched(sphere, name, max_evaluations=budget, random_state=0)
    assert len(seen) == found.n_evaluations == budget
    assert found.cost == sphere(found.x) == min(map(sphere, seen))


@every
def test_points_stay_in_bounds(name):
    bounds = np.array([(0.1, 0.3), (-7.0, -7.0), (-1e9, 1e-9)])
    _, seen = watched(np.sum, name, bounds, max_evaluations=600, random_state=0)
    assert ((bounds[:, 0] <= seen) & (seen <= bounds[:, 1])).all()


@every
def test_a_seed_decides_the_run(name):
    runs = [watched(sphere, name, max_iter=4, random_state=seed)[1] for seed in (1, 1, 2)]
    np.testing.assert_array_equal(runs[0], runs[1])
    assert not np.array_equal(runs[0], runs[2])


@every
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.nan if x[0] < 0 else sphere(x),
        lambda x: np.inf if x[0] < 0 else sphere(x) - 50,
        lambda x: 0.0,
    ],
)
def test_odd_costs_rank_last_and_history_falls(name, function):
    found = minimize(function, BOX, name, max_evaluations=500, random_state=0)
    assert np.isfinite(found.cost)
    assert found.cost == function(found.x) == found.history.cost[-1]
    assert (np.diff(found.history.cost) < 0).all()


@every
@pytest.mark.filterwarnings("error")
def test_a_function_that_is_all_nan_ends(name):
    assert minimize(lambda x: np.nan, BOX, name, max_evaluations=300).cost == np.inf


@every
def test_the_smallest_population_works_in_one_dimension(name):
    optimizer = clone(resolve(name))
    optimizer.set_params(population_size=optimizer.fewest)
    assert minimize(np.sum, [(0, 1)], optimizer, max_iter=9, random_state=0).n_iter == 9
    with pytest.raises(ValueError, match="population_size"):
        minimize(np.sum, [(0, 1)], optimizer.set_params(population_size=optimizer.fewest - 1))


def typical(name):
    costs = [minimize(sphere, BOX, name, max_evaluations=4000, random_state=s) for s in range(5)]
    return np.median([found.cost for found in costs])


@pytest.fixture(scope="module")
def chance():
    return typical("random")


@every
def test_clearly_better_than_random_search(name, chance):
    assert (typical(name) < chance / 4) == (name not in WEAK)


@pytest.mark.parametrize(("name", "each"), [("pso", 30), ("iboa", 100), ("abc", 100)])
def test_an_iteration_is_the_papers(name, each):
    found = minimize(sphere, BOX, name, max_iter=3, random_state=0)
    assert (found.n_iter, found.n_evaluations) == (3, resolve(name).population_size + 3 * each)


def test_the_ants_gaps_in_blocks_are_the_whole_sums():
    x = np.random.default_rng(0).random((50, 1000))
    np.testing.assert_allclose(_total_gaps(x, 7), np.abs(x[:7, None] - x).sum(axis=1))


class Yields:
    def __init__(self, value):
        self.value = value

    def search(self, run):
        yield self.value


class Returns:
    def search(self, run):
        return run.sample(3)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"optimizer": "nope"}, "'pso'"),
        ({"optimizer": "memetic"}, "clustering only"),
        ({"optimizer": optimizers.Memetic()}, "cannot minimise"),
        ({"optimizer": optimizers.Bat}, r"Bat\(\)"),
        ({"optimizer": optimizers.Genetic(crossover_probability=2)}, "from 0 to 1"),
        ({"optimizer": optimizers.ParticleSwarm(inertia=np.nan)}, "inertia"),
        ({"optimizer": optimizers.ImprovedButterfly(guided_move="no")}, "True or False"),
        ({"optimizer": Yields(np.zeros((2, 4)))}, "rows of 5"),
        ({"optimizer": Returns()}, "generator"),
        ({"bounds": [(1, 0)]}, "Swap"),
        ({"bounds": [(0, np.inf)]}, "finite"),
        ({"bounds": [0, 1, 2]}, "pair"),
        ({"bounds": [(0, 1), (0,)]}, "pair"),
        ({"bounds": Bounds([0], [1])}, "pair"),
        ({"function": lambda x: x}, "one number"),
        ({"function": lambda x: None}, "one number"),
        ({"max_evaluations": 0}, "max_evaluations"),
    ],
)
def test_a_mistake_is_named(wrong, message):
    with pytest.raises(ValueError, match=message):
        minimize(**{"function": sphere, "bounds": BOX} | wrong)


@given(st.integers(4, 9), st.integers(0, 99))
def test_partners_differ_and_cover_the_swarm(n, seed):
    members = np.arange(n).repeat(200)
    partners = draws.others(np.random.default_rng(seed), members, n, 3)
    assert (np.diff(np.sort([members, *partners], axis=0), axis=0) > 0).all()
    assert all(set(row[members == 0]) == set(range(1, n)) for row in partners)


MOTHS = '''
from swarmclust.optimizers.base import Optimizer


class Moths(Optimizer):
    """Moths circle the best."""

    name = "moths"

    def __init__(self, population_size=9, spiral="log", turn=-1.0, elites=0, cap=None, keep=True):
        self.population_size, self.spiral, self.turn = population_size, spiral, turn
        self.elites, self.cap, self.keep = elites, cap, keep

    def search(self, run):
        swarm = yield run.sample(self.population_size)
        while True:
            swarm.keep_better((yield swarm.best + run.rng.normal(0, 0.1, swarm.x.shape)))
'''
USE_MOTHS = """
import sys
from swarmclust import optimizers

assert "swarmclust.optimizers.bat" not in sys.modules
optimizers.__path__.append(sys.argv[1])
from swarmclust.estimators.named import RECIPES, method

assert RECIPES["moths"].summary == "Moths circle the best."
assert type(method("moths").optimizer) is optimizers.Moths
assert optimizers.minimize(lambda x: x @ x, [(-1, 1)], "moths", max_iter=50).cost < 1e-3
"""


def test_a_new_file_is_an_optimiser_and_a_method(tmp_path):
    (tmp_path / "moths.py").write_text(MOTHS)
    subprocess.run([sys.executable, "-c", USE_MOTHS, tmp_path], check=True)


def test_no_two_optimisers_share_a_name():
    assert sum("name" in vars(kind) for kind in classes().values()) == len(names())
