"""Methods that search for centres."""

from swarmclust.estimators.kmeans import SwarmKMeans
from swarmclust.estimators.recipes import Recipe

RECIPES = {
    "swarm-kmeans": Recipe("Near-optimal k-means by a memetic swarm. The default.", SwarmKMeans),
}
