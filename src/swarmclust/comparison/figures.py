"""A comparison's figures. Importing this loads Matplotlib."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.comparison.results import Comparison, ScoreMatrix
from swarmclust.comparison.statistics import ALPHA, Ranking, critical_difference
from swarmclust.comparison.tables import MEASURES, blocks, capitalized, target_of
from swarmclust.comparison.terms import setting
from swarmclust.plot import comparison as plot
from swarmclust.plot.files import Drawing
from swarmclust.report.sections import CaptionedFigure

_SUCCESS_POINTS = 200  # of a curve, enough to look smooth


def _shown_labels(result: Comparison, place: int) -> dict[str, Array]:
    """Return each method's labels in its cheapest run, or its first if it has no cost."""
    chosen = {}
    for method, name in enumerate(result.methods):
        if finished := [run for run in result.runs_of(place, method) if len(run.labels)]:
            chosen[name] = min(finished, key=lambda run: run.values.get("cost", np.inf)).labels
    return chosen


def convergence_figure(result: Comparison, place: int, only: Sequence[str] = ()) -> CaptionedFigure:
    """Return one data set's convergence curves, for all methods or `only` some."""
    case, costs = result.study.cases[place], result.values("cost")[place].copy()
    curves = {
        name: [run.curve for run in result.runs_of(place, method) if len(run.curve)]
        for method, name in enumerate(result.methods)
    }
    if only:  # the others keep their places, and so their colours, but are not drawn
        costs[[name not in only for name in curves]] = np.nan
    end = result.last_evaluation(place)
    caption = f"Mean cost against evaluations on {case.name}. {setting(result, [case])}"
    name = "-".join([case.name, *only, "convergence"])
    return CaptionedFigure(name, caption, partial(plot.mean_convergence, curves, costs, end))


def case_figures(result: Comparison, place: int) -> list[CaptionedFigure]:
    """Return one data set's convergence curves, box plots and scatter plots."""
    case, figures = result.study.cases[place], []
    about = setting(result, [case])

    def add(kind: str, caption: str, drawing: Drawing, wide: bool = False) -> None:
        figures.append(CaptionedFigure(f"{case.name}-{kind}", f"{caption} {about}", drawing, wide))

    has_curves = any(
        len(run.curve) for task, run in result.run_results.items() if task.case == place
    )
    if has_curves and result.target(place) is not None:
        figures.append(convergence_figure(result, place))
        budgets = np.geomspace(1, result.last_evaluation(place), _SUCCESS_POINTS).round()
        shares = result.shares_reached(place, budgets)
        if any(each is not None for each in shares.values()):
            caption = f"Share of runs that reached a cost of {target_of(result, place)}."
            add("success", caption, partial(plot.success_curves, shares, budgets))
    for measure in ("cost" if result.study.compares_costs(case) else "silhouette", "ari"):
        if not np.isnan(values := result.values(measure)[place]).all():
            title = capitalized(MEASURES[measure])
            drawing = partial(plot.boxes, dict(zip(result.methods, values, strict=True)), title)
            add(f"{measure}-boxes", f"{title} of each run.", drawing)
    if labels := _shown_labels(result, place):
        classes = None if case.y is None else case.y[case.shown]
        grid = partial(plot.cluster_grid, case.X[case.shown], labels, classes, case.columns)
        caption = "Clusters of each method's cheapest run, or of its first if it has no cost."
        add("clusters", caption, grid, wide=True)
    return figures


def rank_figure(result: Comparison, matrix: ScoreMatrix, ranking: Ranking) -> CaptionedFigure:
    """Return a critical-difference diagram."""
    gap = critical_difference(len(matrix.methods), ranking.blocks)
    caption = (
        f"Mean rank by {MEASURES[matrix.measure]} over {blocks(matrix, ranking.blocks)}. "
        f"A bar joins methods closer than Nemenyi's critical difference at {ALPHA:g}. "
        f"{setting(result, matrix.cases)}"
    )
    drawing = partial(
        plot.critical_difference, dict(zip(matrix.methods, ranking.ranks, strict=True)), gap
    )
    return CaptionedFigure(f"critical-difference-{matrix.measure}", caption, drawing)


def score_figures(result: Comparison) -> list[CaptionedFigure]:
    """Return mean AMI and ARI by data set and method, if several sets have classes."""
    places = [place for place, case in enumerate(result.study.cases) if case.y is not None]
    if len(places) < 2:
        return []
    cases = [result.study.cases[place] for place in places]
    figures = []
    for measure in ("ami", "ari"):
        means = np.ma.masked_invalid(result.values(measure)[places]).mean(axis=2).filled(np.nan)
        title = f"Mean {MEASURES[measure]}"
        scores = dict(zip(result.methods, means.T, strict=True))
        drawing = partial(plot.score_bars, scores, [case.name for case in cases], title)
        caption = f"{title} by data set. {setting(result, cases)}"
        is_wide = means.size > plot.MOST_NARROW_BARS
        figures.append(CaptionedFigure(f"{measure}-by-data-set", caption, drawing, wide=is_wide))
    return figures
