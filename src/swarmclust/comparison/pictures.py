"""A comparison's figures. Importing this loads Matplotlib."""

from collections.abc import Sequence

import numpy as np

from swarmclust.comparison.results import Comparison, Panel
from swarmclust.comparison.sheets import MEASURES, blocks, setting
from swarmclust.comparison.statistics import ALPHA, Ranking, critical_difference
from swarmclust.io.cells import Array
from swarmclust.plot import comparison as plot
from swarmclust.report.sections import Picture


def _shown_labels(result: Comparison, place: int) -> dict[str, Array]:
    """Return each method's labels in its cheapest run, or its first if it has no cost."""
    chosen = {}
    for entrant, name in enumerate(result.methods):
        if finished := [run for run in result.outcomes_of(place, entrant) if len(run.labels)]:
            chosen[name] = min(finished, key=lambda run: run.values.get("cost", np.inf)).labels
    return chosen


def convergence_picture(result: Comparison, place: int, only: Sequence[str] = ()) -> Picture:
    """Return one data set's convergence curves, for all methods or `only` some."""
    case, costs = result.plan.cases[place], result.values("cost")[place].copy()
    curves = {
        name: [run.curve for run in result.outcomes_of(place, entrant) if len(run.curve)]
        for entrant, name in enumerate(result.methods)
    }
    costs[[bool(only) and name not in only for name in curves]] = np.nan
    end = result.plan.max_evaluations or np.nan_to_num(result.values("evaluations")[place]).max()
    caption = f"Mean cost against evaluations on {case.name}. {setting(result, [case])}"
    name = "-".join([case.name, *only, "convergence"])
    return Picture(name, caption, plot.mean_convergence(curves, costs, end))


def case_pictures(result: Comparison, place: int) -> list[Picture]:
    """Return one data set's convergence curves, box plots and scatter plots."""
    case, pictures = result.plan.cases[place], []
    about = setting(result, [case])

    def add(kind: str, caption: str, drawing: object, wide: bool = False) -> None:
        pictures.append(Picture(f"{case.name}-{kind}", f"{caption} {about}", drawing, wide))

    if not np.isnan(result.values("cost")[place]).all():
        pictures.append(convergence_picture(result, place))
    for measure in ("cost", "ari"):
        if not np.isnan(values := result.values(measure)[place]).all():
            title = MEASURES[measure][0].upper() + MEASURES[measure][1:]
            drawing = plot.boxes(dict(zip(result.methods, values, strict=True)), title)
            add(f"{measure}-boxes", f"{title} of each run.", drawing)
    if labels := _shown_labels(result, place):
        classes = None if case.y is None else case.y[case.shown]
        grid = plot.cluster_grid(case.X[case.shown], labels, classes, case.columns)
        caption = "Clusters of each method's cheapest run, or of its first if it has no cost."
        add("clusters", caption, grid, wide=True)
    return pictures


def rank_picture(result: Comparison, panel: Panel, ranking: Ranking) -> Picture:
    """Return a critical-difference diagram."""
    gap = critical_difference(len(panel.methods), ranking.blocks)
    caption = (
        f"Mean rank by {MEASURES[panel.measure]} over {blocks(panel, ranking.blocks)}. A bar joins "
        f"methods closer than Nemenyi's critical difference at {ALPHA:g}. "
        f"{setting(result, panel.cases)}"
    )
    drawing = plot.critical_difference(dict(zip(panel.methods, ranking.ranks, strict=True)), gap)
    return Picture(f"critical-difference-{panel.measure}", caption, drawing)


def score_pictures(result: Comparison) -> list[Picture]:
    """Return mean AMI and ARI by data set and method, if several sets have classes."""
    places = [place for place, case in enumerate(result.plan.cases) if case.y is not None]
    cases, pictures = [result.plan.cases[place] for place in places], []
    for measure in ("ami", "ari") if len(cases) > 1 else ():
        means = np.ma.masked_invalid(result.values(measure)[places]).mean(axis=2).filled(np.nan)
        title = f"Mean {MEASURES[measure]}"
        scores = dict(zip(result.methods, means.T, strict=True))
        drawing = plot.score_bars(scores, [case.name for case in cases], title)
        caption = f"{title} by data set. {setting(result, cases)}"
        pictures.append(Picture(f"{measure}-by-data-set", caption, drawing, wide=means.size > 30))
    return pictures
