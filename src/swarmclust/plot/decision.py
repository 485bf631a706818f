"""The decision graph of a density peaks model."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from swarmclust.plot.style import INK, MUTED, axes, color

_MOST_DOTS = 20_000


def decision_graph(model: Any, ax: Axes | None = None) -> Axes:
    """Plot each row's distance to a denser row against its density, and mark the centres.

    Of many rows it draws those farthest from a denser row, and an even sample of the rest.
    """
    model = model[-1] if isinstance(model, Pipeline) else model
    check_is_fitted(model)
    if not hasattr(model, "delta_"):
        raise ValueError(
            f"{type(model).__name__} has no decision graph. Fit DensityPeaks, or one of the "
            "methods wbadpc, dpc and knn-dpc."
        )
    density, delta, centers = model.density_, model.delta_, model.center_indices_
    stride = -(-len(delta) // _MOST_DOTS)
    shown = np.union1d(np.arange(0, len(delta), stride), delta.argsort()[-_MOST_DOTS // 10 :])
    colors = [color(number) for number in range(len(centers))]
    ax = axes(ax)
    ax.scatter(density[shown], delta[shown], 7, MUTED, alpha=0.5, linewidths=0, rasterized=True)
    ax.scatter(density[centers], delta[centers], 46, colors, edgecolors=INK, label="Centres")
    ax.set(xlabel="Density", ylabel="Distance to a denser row")
    ax.legend(frameon=False, loc="best")
    return ax
