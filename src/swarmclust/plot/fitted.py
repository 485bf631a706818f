"""What a fitted model has recorded: its search, its choice of k, or its decision graph."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from swarmclust.plot.style import INK, MUTED, axes, color

_MOST_DOTS = 20_000  # more would only hide each other
_MOST_LINEAR = 20  # clusters; past this the numbers tried grow geometrically, and so does the axis


def _recorded(model: Any, name: str, remedy: str) -> tuple[Any, Any]:
    """Return the estimator, which may end a pipeline, and one of its records."""
    estimator = model[-1] if hasattr(model, "steps") else model
    record = getattr(estimator, name, ())
    if not len(record):
        raise ValueError(f"This {type(estimator).__name__} has no {name}. {remedy}")
    return estimator, record


def convergence(model: Any, ax: Axes | None = None) -> Axes:
    """Draw a fitted model's best cost so far against the evaluations spent."""
    estimator, history = _recorded(model, "history_", "Fit a model that searches for centres.")
    ax = axes(ax)
    spent, cost = history["evaluations"], history["cost"]
    end = max(estimator.n_evaluations_, spent[-1])
    ax.step(np.r_[spent, end], np.r_[cost, cost[-1]], where="post", color=color(0))
    ax.plot(spent, cost, "o", color=color(0), markersize=3.5)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.set(xlabel="Evaluations", ylabel="Best cost so far", xlim=(0, None))
    return ax


def k_scores(model: Any, ax: Axes | None = None) -> Axes:
    """Draw the score of each number of clusters that ``n_clusters="auto"`` tried."""
    estimator, scores = _recorded(model, "k_scores_", 'Fit it with n_clusters="auto".')
    ax = axes(ax)
    ax.plot(scores["n_clusters"], scores["score"], "o-", color=color(0), markersize=3.5)
    chosen = estimator.n_clusters_
    ax.axvline(chosen, color=color(1), linestyle="--", zorder=1, label=f"Chosen: {chosen}")
    if scores["n_clusters"].max() > _MOST_LINEAR:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.minorticks_off()
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Number of clusters", ylabel="Score (higher is better)")
    ax.legend(frameon=False)
    return ax


def decision_graph(model: Any, ax: Axes | None = None) -> Axes:
    """Plot each row's distance to a denser row against its density, and mark the centres.

    Of many rows it draws those farthest from a denser row, and an even sample of the rest.
    """
    remedy = "For a decision graph, fit DensityPeaks or one of the methods wbadpc, dpc and knn-dpc."
    estimator, delta = _recorded(model, "delta_", remedy)
    density, centers = estimator.density_, estimator.center_indices_
    stride = -(-len(delta) // _MOST_DOTS)
    shown = np.union1d(np.arange(0, len(delta), stride), delta.argsort()[-_MOST_DOTS // 10 :])
    colors = [color(number) for number in range(len(centers))]
    ax = axes(ax)
    ax.scatter(density[shown], delta[shown], 7, MUTED, alpha=0.5, linewidths=0, rasterized=True)
    ax.scatter(density[centers], delta[centers], 46, colors, edgecolors=INK, label="Centres")
    ax.set(xlabel="Density", ylabel="Distance to a denser row")
    ax.legend(frameon=False, loc="best")
    return ax
