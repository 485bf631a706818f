"""The plots of one fit. One that would show nothing is left out."""

from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from scipy.spatial import KDTree
from sklearn.preprocessing import normalize

from swarmclust import plot
from swarmclust.io.cells import Array
from swarmclust.plot.scatter import MOST_POINTS, axis_titles, project
from swarmclust.plot.style import new_axes
from swarmclust.report.histograms import has_long_tail
from swarmclust.report.page import svg
from swarmclust.report.profiles import unwrapped
from swarmclust.report.rows import LabelledRows
from swarmclust.report.summary import FitSummary
from swarmclust.report.words import percent

_PROJECTED_VALUES = 2**22
_NEIGHBORS = 5
_JUDGED_POINTS = 2000
# Below this, on a scale from chance (0) to no overlap at all (1), a plot is a blur of colours.
_LEAST_SEPARATION = 0.3
_LEAST_GAIN = 1e-3  # a search that lowered its first cost by a smaller share draws a flat line


class PageFigure(NamedTuple):
    """A drawing and its caption."""

    drawing: Markup
    caption: str


def _separation(points: Array, labels: Array) -> float:
    """Return how much more often than by chance the neighbours of a point share its cluster."""
    step = 1 + len(points) // _JUDGED_POINTS
    points, labels = points[::step], labels[::step]
    chance = np.square(np.unique(labels, return_counts=True)[1] / len(labels)).sum()
    count = min(_NEIGHBORS, len(labels) // (2 * len(set(labels))))
    if not count or chance == 1:
        return 1.0  # so few points can be told apart wherever they lie
    near = KDTree(points).query(points, count + 1)[1][:, 1:]
    return ((labels[near] == labels[:, None]).mean() - chance) / (1 - chance)


def _two_columns(summary: FitSummary, rows: LabelledRows) -> PageFigure | None:
    """Draw two columns of numbers in their own units, with the longitude across."""
    profile, names = summary.profile, list(summary.profile.columns.numbers)
    order = slice(None, None, -1 if names[1] in profile.columns.longitudes else 1)
    complete = ~(np.isnan(rows.values).any(axis=1) | rows.wild)
    points, labels, names = rows.values[complete][:, order], rows.labels[complete], names[order]
    if not (labels >= 0).any():
        return None
    medians = np.zeros((labels.max() + 1, 2))
    for label in np.unique(labels[labels >= 0]).tolist():
        medians[label] = [profile.quartiles(name, label)[1] for name in names]
    if profile.columns.longitudes:
        medians[:, 0] = unwrapped(medians[:, 0], points[:, 0])
        points[:, 0] = unwrapped(points[:, 0], points[:, 0])
    ax = plot.clusters(points, labels, medians, names, new_axes())
    for column, set_scale in zip(points.T, (ax.set_xscale, ax.set_yscale), strict=True):
        if has_long_tail(column) and column.min() > 0:
            set_scale("log")
    caption = "Each dot is a row, and the numbers mark the clusters' medians."
    return PageFigure(
        svg(ax), caption + " Rows with a gap or a wild cell are left out." * (not complete.all())
    )


def scatter(summary: FitSummary) -> PageFigure | str:
    """Return the rows on two axes, or a sentence on why they are not drawn, which may be empty."""
    profile, model = summary.profile, summary.model
    width = profile.rows.values.shape[1]
    if summary.colors or width < 2 or len(profile.groups) < 2:
        return ""  # the picture or the histograms show all that there is
    rows = profile.rows.take(profile.rows.sample(min(MOST_POINTS, _PROJECTED_VALUES // width), 1))
    if width == len(profile.columns.numbers) == 2:
        return _two_columns(summary, rows) or ""
    X = model.prepare(rows.values)
    points, shares, _ = project(normalize(X) if model.by_angle else X)
    if _separation(points, rows.labels) < _LEAST_SEPARATION:
        return (
            "There is no scatter plot: two axes would hold only "
            f"{percent(shares.sum())} of the variance, and the clusters would cover one another."
        )
    features = model[0].get_feature_names_out()
    named = np.delete(np.arange(width), model[0].positions("list"))
    titles = axis_titles(points, shares, rows.values[:, named], features[named])
    ax = plot.clusters(points, rows.labels, names=["", ""], ax=new_axes())
    ax.set(xticks=[], yticks=[], xlabel=titles[0], ylabel=titles[1])
    drawn = "a row" if len(rows) == summary.n_valued else f"one of {len(rows):,} sampled rows"
    return PageFigure(
        svg(ax),
        f"Each dot is {drawn}, and similar rows lie close together. The axes are the two blends of "
        f"the columns along which rows differ most, and hold {percent(shares.sum())} of the "
        "variance. Clusters that overlap here may differ in the rest.",
    )


def k_evidence(summary: FitSummary) -> list[PageFigure]:
    """Return the plots of how the number of clusters was found."""
    estimator, figures = summary.estimator, []
    if len(summary.runners_up) > 1:
        caption = "The score of each number of clusters that was tried."
        figures.append(PageFigure(svg(plot.k_scores(estimator, new_axes())), caption))
    if hasattr(estimator, "delta_"):
        caption = "The decision graph: centres are dense, and far from any denser row."
        figures.append(PageFigure(svg(plot.decision_graph(estimator, new_axes())), caption))
    return figures


def convergence(summary: FitSummary) -> list[PageFigure]:
    """Return the plot of the search, if it improved more than once and visibly."""
    history: Any = getattr(summary.estimator, "history_", ())
    if len(history) < 3 or -np.diff(history["cost"]).sum() <= _LEAST_GAIN * abs(summary.cost):
        return []
    ax = plot.convergence(summary.estimator, new_axes())
    return [PageFigure(svg(ax), "Convergence of the search.")]
