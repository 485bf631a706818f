"""Estimators by name: ours, the five papers', and all that those papers compare with."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator

from swarmclust import optimizers
from swarmclust.estimators.classic import DPC, KNNDPC, WBADPC, QuantileDBSCAN
from swarmclust.estimators.density import DensityPeaks
from swarmclust.estimators.fuzzy import SwarmFuzzyCMeans
from swarmclust.estimators.kmeans import SwarmKMeans
from swarmclust.optimizers.baselines import RandomSearch

PaperTerms = tuple[dict[str, Any], int]  # the estimator's parameters, and the population

# A rival takes the population and iterations of the paper that runs it first.
_ZHENG: PaperTerms = {"objective": "distance", "max_iter": 200, "init": "rows"}, 50
_PAN = {"objective": "distance", "max_iter": 150, "init": "rows"}, 20
_YANG = {"fuzziness": 2.0, "max_iter": 500, "init": "uniform"}, 30
_TANG = {"fuzziness": 2.0, "max_iter": 500, "init": "memberships"}, 30

# Yang advises a tenth to a hundredth of the range. Pan's 0.5 is behind random search, so only the
# reproduction of that paper uses it.
_FIXED_STEP = 0.02


class Recipe(NamedTuple):
    """A method in one line, and a function of no arguments that returns its estimator."""

    summary: str
    make: Callable[[], BaseEstimator]


def _swarm(
    summary: str, name: str, paper: PaperTerms, refine: str = "none", **tuning: Any
) -> Recipe:
    """Return the recipe of the optimiser `name`, on a paper's terms and with this `tuning`."""
    params, population = paper
    estimator = SwarmFuzzyCMeans if "fuzziness" in params else SwarmKMeans

    def make() -> Any:
        optimizer: Any = optimizers.resolve(name)
        optimizer.set_params(population_size=population, **tuning)
        return estimator(optimizer=optimizer, refine=refine, **params)

    return Recipe(summary, make)


CENTER_RECIPES = {
    "swarm-kmeans": Recipe("Near-optimal k-means by a memetic swarm. The default.", SwarmKMeans),
    "swarm-fcm": Recipe("Near-optimal fuzzy c-means by a memetic swarm.", SwarmFuzzyCMeans),
    "kmeans": Recipe(
        "Plain k-means from one sample of rows.",
        lambda: SwarmKMeans(optimizer=None, refine="kmeans", init="rows"),
    ),
    "restarted-kmeans": Recipe(
        "The best of k-means from many samples of rows: the baseline at an equal budget.",
        lambda: SwarmKMeans(optimizer=RandomSearch(10), refine="each", init="rows"),
    ),
    "fcm": Recipe(
        "Plain fuzzy c-means from one sample of rows.",
        lambda: SwarmFuzzyCMeans(fuzziness=2.0, optimizer=None, refine="best", init="rows"),
    ),
    "iboa": _swarm("Butterflies that follow the best, and breed (Zheng 2020).", "iboa", _ZHENG),
    "asfa": _swarm("Adaptive-step fireflies, then k-means (Pan 2017).", "asfa", _PAN, "kmeans"),
    "qpso-fcm": _swarm(
        "Quantum PSO with gates, then fuzzy c-means (Yang and Shi).", "qpso-gates", _YANG, "best"
    ),
    "sfla-fcm": _swarm(
        "Frog leaping, then fuzzy c-means (Tang and others).", "sfla", _TANG, "best"
    ),
    "abc": _swarm("Artificial bee colony.", "abc", _ZHENG),
    "aco": _swarm("Ant colony for continuous domains.", "aco", _ZHENG),
    "ba": _swarm("Bat algorithm.", "ba", _ZHENG),
    "boa": _swarm("Butterfly optimisation.", "boa", _ZHENG),
    "de": _swarm("Differential evolution, rand/1/bin.", "de", _ZHENG),
    "fpa": _swarm("Flower pollination.", "fpa", _ZHENG),
    "ga": _swarm("Real-coded genetic algorithm.", "ga", _ZHENG),
    "gso": _swarm("Glowworm swarm.", "gso", _ZHENG),
    "hbmo": _swarm("Honey-bee mating.", "hbmo", _ZHENG),
    "pso": _swarm("Particle swarm with a global best.", "pso", _ZHENG),
    "fa": _swarm("Firefly algorithm.", "fa", _PAN),
    "fak": _swarm(
        "Fixed-step fireflies, then k-means.",
        "fa",
        _PAN,
        "kmeans",
        step=_FIXED_STEP,
        step_decay=1.0,
    ),
    "gak": _swarm("Genetic algorithm, then k-means.", "ga", _PAN, "kmeans"),
    "psok": _swarm("Particle swarm, then k-means.", "pso", _PAN, "kmeans"),
    "qpso": _swarm("Quantum-behaved PSO on the fuzzy objective.", "qpso", _YANG),
    "pso-fcm": _swarm("Particle swarm, then fuzzy c-means.", "pso", _YANG, "best"),
    "sfla": _swarm("Shuffled frog leaping on the fuzzy objective.", "sfla", _TANG),
}
DENSITY_RECIPES = {
    "density-peaks": Recipe("Clusters of any shape, and their number, by density.", DensityPeaks),
    "wbadpc": Recipe("Density peaks with the cutoff tuned by a weighted bat search.", WBADPC),
    "dpc": Recipe("Density peaks with the cutoff at 2% of the distances.", DPC),
    "knn-dpc": Recipe("Density peaks on the 6 nearest neighbours.", KNNDPC),
    "dbscan": Recipe("DBSCAN at a radius that makes 80% of the rows core rows.", QuantileDBSCAN),
}
RECIPES = CENTER_RECIPES | DENSITY_RECIPES


def _alone(name: str) -> Recipe:
    """Return the recipe of an optimiser at its own defaults, with no local search."""
    summary = inspect.getdoc(optimizers.resolve(name)) or ""
    return Recipe(
        summary.partition("\n")[0],
        lambda: SwarmKMeans(optimizer=optimizers.resolve(name), refine="none", **_ZHENG[0]),
    )


# Every other optimiser is a method too, so a new one needs no line here.
RECIPES |= {name: _alone(name) for name in optimizers.names() if name not in RECIPES}


def methods() -> list[str]:
    """Return the names that `method` takes."""
    return list(RECIPES)


def method(name: str, **params: Any) -> BaseEstimator:
    """Return the estimator called `name`, with `params` in place of its own.

    Parameters:
        name: One of `methods()`, in any letter case.
        params: Parameters of the estimator, such as ``n_clusters=3``, or of its optimiser, such as
            ``optimizer__population_size=20``.
    """
    if (recipe := RECIPES.get(str(name).lower())) is None:
        raise ValueError(f"There is no method {name!r}. Choose from {', '.join(RECIPES)}.")
    return recipe.make().set_params(**params)
