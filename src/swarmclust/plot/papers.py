"""Figures that show how a paper's method works."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from swarmclust.common.arrays import Array
from swarmclust.plot.style import INK, PAGE_WIDTH, axes, color, plain

_ACROSS = 3  # panels


def _with_legend(figure: Figure) -> Figure:
    """Add one key for all panels, which draw the same things."""
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper right", ncols=2, frameon=False)
    return figure


def swarm_snapshots(
    X: Array, panels: Mapping[str, tuple[Array, Array]], columns: Sequence[str]
) -> Figure:
    """Draw the first two columns of `X` under each panel's best centres and all its swarm's."""
    figure = Figure(figsize=(PAGE_WIDTH, 4.2), layout="constrained")
    grid = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for ax, (title, (best, swarm)) in zip(grid, panels.items(), strict=True):
        inks = [color(label) for label in cdist(X, best).argmin(axis=1)]
        axes(ax).scatter(X[:, 0], X[:, 1], s=14, c=inks, alpha=0.55, linewidths=0)
        ax.scatter(*swarm.T[:2], s=5, c=INK, linewidths=0, label="Every candidate's centres")
        ax.scatter(*best.T[:2], s=70, c="white", marker="X", edgecolors=INK, label="The best's")
        ax.set_title(title, size=10, color=INK)
        ax.set_xlabel(plain(columns[0]))
    grid[0].set_ylabel(plain(columns[1]))
    return _with_legend(figure)


def cutoff_profiles(curves: Mapping[str, Array]) -> Figure:
    """Draw a panel for each data set, from rows of a cutoff, its silhouette and its ARI."""
    down = -(-len(curves) // _ACROSS)
    figure = Figure(figsize=(PAGE_WIDTH, 0.4 + 2.7 * down), layout="constrained")
    for place, (name, curve) in enumerate(curves.items()):
        ax = axes(figure.add_subplot(down, min(len(curves), _ACROSS), place + 1))
        for column, label in enumerate(("Silhouette", "ARI")):
            ax.plot(curve[:, 0], curve[:, column + 1], ".-", color=color(column), label=label)
        ax.set_title(plain(name), size=10, color=INK)
        ax.set(xlabel="Cutoff", ylim=(-0.1, 1.05))
    return _with_legend(figure)
