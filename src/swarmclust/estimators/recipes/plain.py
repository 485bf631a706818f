"""Each optimiser that has no recipe of its name, so that a new file is at once a method."""

import inspect

from swarmclust import optimizers
from swarmclust.estimators.kmeans import SwarmKMeans
from swarmclust.estimators.recipes import Recipe, centers


def _alone(name: str) -> Recipe:
    summary = inspect.getdoc(optimizers.resolve(name)) or ""
    return Recipe(
        summary.partition("\n")[0],
        lambda: SwarmKMeans(optimizer=optimizers.resolve(name), refine="none", **centers.ZHENG[0]),
    )


RECIPES = {name: _alone(name) for name in optimizers.names() if name not in centers.RECIPES}
