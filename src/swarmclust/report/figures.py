"""The plots of one fit. One that would show nothing is left out."""

from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from swarmclust import plot
from swarmclust.common.arrays import Array
from swarmclust.common.words import percent
from swarmclust.plot.files import Drawing, draw
from swarmclust.plot.scatter import MOST_POINTS, axis_titles, project
from swarmclust.plot.style import styled
from swarmclust.profiles.findings import FitSummary
from swarmclust.profiles.rows import LabelledRows
from swarmclust.profiles.statistics import unwrapped
from swarmclust.report.histograms import has_long_tail
from swarmclust.report.page import inline_svg

_PROJECTED_VALUES = 2**22  # 32 MB, so fewer rows of a wide table are drawn
_NEIGHBORS = 5  # So many nearest dots show whether a dot lies among its own cluster.
_JUDGED_POINTS = 2000  # At most so many dots are judged in that way.
# Below this, on a scale from chance (0) to no overlap at all (1), a plot is a blur of colours.
_LEAST_SEPARATION = 0.3
_LEAST_GAIN = 1e-3  # a search that lowered its first cost by a smaller share draws a flat line


class PageFigure(NamedTuple):
    """A drawing and its caption."""

    drawing: Drawing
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
    points, labels = rows.values[complete][:, order], rows.labels[complete]
    names = names[order]
    if not (labels >= 0).any():
        return None
    medians = np.zeros((labels.max() + 1, 2))
    for label in np.unique(labels[labels >= 0]).tolist():
        medians[label] = [profile.quartiles(name, label)[1] for name in names]
    if profile.columns.longitudes:
        medians[:, 0] = unwrapped(medians[:, 0], points[:, 0])
        points[:, 0] = unwrapped(points[:, 0], points[:, 0])
    scales = {
        scale: "log"
        for scale, column in zip(("xscale", "yscale"), points.T, strict=True)
        if has_long_tail(column) and column.min() > 0
    }
    drawing = partial(styled, plot.clusters, points, labels, medians, names, **scales)
    caption = "Each dot is a row, and the numbers mark the clusters' medians."
    if not complete.all():
        caption += " Rows with a gap or a wild cell are left out."
    return PageFigure(drawing, caption)


def scatter(summary: FitSummary) -> PageFigure | str:
    """Return the rows on two axes, or a sentence on why they are not drawn, which may be empty."""
    profile, model = summary.profile, summary.model
    width = profile.rows.values.shape[1]
    if summary.colors or width < 2 or len(profile.groups) < 2:
        return ""  # the picture or the histograms show all that there is
    rows = profile.rows.take(profile.rows.sample(min(MOST_POINTS, _PROJECTED_VALUES // width), 1))
    if width == len(profile.columns.numbers) == 2:
        return _two_columns(summary, rows) or ""
    points, shares, _ = project(model.in_metric(model.prepare(rows.values)))
    if _separation(points, rows.labels) < _LEAST_SEPARATION:
        return (
            "There is no scatter plot: two axes would hold only "
            f"{percent(shares.sum())} of the variance, and the clusters would cover one another."
        )
    features = model.encoder.get_feature_names_out()
    named = np.delete(np.arange(width), model.encoder.embedded)
    titles = axis_titles(points, shares, rows.values[:, named], list(features[named]))
    settings = {"xticks": [], "yticks": [], "xlabel": titles[0], "ylabel": titles[1]}
    drawing = partial(styled, plot.clusters, points, rows.labels, None, ["", ""], **settings)
    drawn = "a row" if len(rows) == summary.n_valued else f"one of {len(rows):,} sampled rows"
    return PageFigure(
        drawing,
        f"Each dot is {drawn}, and similar rows lie close together. The axes are the two blends of "
        f"the columns along which rows differ most, and hold {percent(shares.sum())} of the "
        "variance. Clusters that overlap here may differ in the rest.",
    )


def _recorded(function: Any, estimator: Any, *names: str) -> Drawing:
    """Return a drawing of these attributes alone, since not every estimator can be pickled."""
    records = SimpleNamespace(**{name: getattr(estimator, name) for name in names})
    return partial(styled, function, records)


def k_evidence(summary: FitSummary) -> list[PageFigure]:
    """Return the plots of how the number of clusters was found."""
    estimator, figures = summary.estimator, []
    if len(summary.choice.runners_up) > 1:
        caption = "The score of each number of clusters that was tried."
        drawing = _recorded(plot.k_scores, estimator, "k_scores_", "n_clusters_")
        figures.append(PageFigure(drawing, caption))
    if hasattr(estimator, "delta_"):
        caption = "The decision graph: centres are dense, and far from any denser row."
        drawing = _recorded(plot.decision_graph, estimator, "delta_", "density_", "center_indices_")
        figures.append(PageFigure(drawing, caption))
    return figures


def convergence(summary: FitSummary) -> list[PageFigure]:
    """Return the plot of the search, if it improved more than once and visibly."""
    history: Any = getattr(summary.estimator, "history_", ())
    if len(history) < 3 or -np.diff(history["cost"]).sum() <= _LEAST_GAIN * abs(summary.cost):
        return []
    drawing = _recorded(plot.convergence, summary.estimator, "history_", "n_evaluations_")
    return [PageFigure(drawing, "Convergence of the search.")]


def svg_elements(figures: Sequence[PageFigure]) -> dict[Drawing, str]:
    """Draw a page's figures, all at once, and return the element of each drawing."""
    drawings = [figure.drawing for figure in figures]
    files = draw(drawings, ["svg"])
    return {drawing: inline_svg(file["svg"]) for drawing, file in zip(drawings, files, strict=True)}
