"""Methods that cluster by density."""

from swarmclust.estimators.classic import DPC, KNNDPC, WBADPC, QuantileDBSCAN
from swarmclust.estimators.density import DensityPeaks
from swarmclust.estimators.recipes import Recipe

RECIPES = {
    "density-peaks": Recipe("Clusters of any shape, and their number, by density.", DensityPeaks),
    "wbadpc": Recipe("Density peaks with the cutoff tuned by a weighted bat search.", WBADPC),
    "dpc": Recipe("Density peaks with the cutoff at 2% of the distances.", DPC),
    "knn-dpc": Recipe("Density peaks on the 6 nearest neighbours.", KNNDPC),
    "dbscan": Recipe("DBSCAN at a radius that makes 80% of the rows core rows.", QuantileDBSCAN),
}
