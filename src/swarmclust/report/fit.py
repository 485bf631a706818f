"""The page that reports one fit, and its cards in a notebook."""

import base64
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from swarmclust.common.words import number, percent
from swarmclust.plot.style import NOISE, color
from swarmclust.profiles import examples, robustness
from swarmclust.profiles.findings import FitSummary
from swarmclust.profiles.statistics import ratio
from swarmclust.profiles.traits import Traits
from swarmclust.report import figures
from swarmclust.report.histograms import Distribution, distribution
from swarmclust.report.page import render, write_page

_FEW_CLUSTERS = 12  # so many get cards and histograms; of more, the largest do
_MOST_COMPARED = 60  # clusters side by side in a table
_MOST_CELLS = 5000  # in the table of medians; a browser is slow past this
_MOST_DISTRIBUTIONS = 9
_MOST_BREAKDOWNS = 30
_FEWEST_VALUES = 12  # A category shows this many values, or one for each cluster if that is more.
_TYPICAL_ROWS = 3
_ORANGE = "232, 136, 43"
_BLUE = "47, 111, 186"
_MOST_OPACITY = 0.4  # Text must stay legible on the strongest shade.


class Cell(NamedTuple):
    """A figure in a table, with smaller lines below it, and its background."""

    text: str
    below: list[str]
    shade: str = "none"


def _shade(delta: float) -> str:
    """Return a background for a difference from -1 to 1."""
    opacity = min(abs(np.nan_to_num(delta)), 1) * _MOST_OPACITY
    return f"rgba({_ORANGE if delta > 0 else _BLUE}, {opacity:.2f})"


def _ink(summary: FitSummary, label: int) -> str:
    """Return a cluster's colour, which in a picture is its own."""
    if label < 0:
        return NOISE
    return summary.colors[label] if summary.colors else color(label)


def _largest(summary: FitSummary, count: int) -> list[int]:
    """Return the labels of the `count` largest clusters in order, and then that of any noise."""
    profile = summary.profile
    largest = np.argsort(-profile.totals.weights[:-1], kind="stable")[:count]
    return [*sorted(largest.tolist()), *profile.groups[profile.n_clusters :]]


def _median(traits: Traits, name: str, j: int, label: int | None) -> Cell:
    """Return a cluster's cell for the column `name` at place `j`, or for None that of all rows."""
    profile, totals = traits.profile, traits.profile.totals
    groups = slice(None) if label is None else [label]
    below = []
    if totals.binary[j]:
        text = percent(ratio(totals.sums[groups, j].sum(), totals.counts[groups, j].sum()))
    else:
        digits = profile.digits(name)
        lower, text, upper = (number(each, digits) for each in profile.quartiles(name, label))
        if upper != lower:
            below.append(f"{lower} to {upper}")
    if (blank := ratio(totals.gaps[groups, j].sum(), totals.weights[groups].sum())) >= 0.01:
        below.append(f"{percent(blank)} blank")
    return Cell(text, below, "none" if label is None else _shade(traits.deltas[label, j]))


def _medians(traits: Traits | None, labels: list[int]) -> dict[str, list[Cell]]:
    if traits is None:
        return {}
    names = list(traits.profile.columns.numbers)
    return {
        names[j]: [_median(traits, names[j], j, label) for label in (None, *labels)]
        for j in traits.ranked_numbers[: _MOST_CELLS // len(labels)]
    }


def _distributions(traits: Traits | None, labels: list[int]) -> list[Distribution]:
    if traits is None:
        return []
    profile, names = traits.profile, list(traits.profile.columns.numbers)
    varied = [names[j] for j in traits.ranked_numbers if not profile.totals.binary[j]]
    found = (distribution(profile, name, labels) for name in varied[:_MOST_DISTRIBUTIONS])
    return list(filter(None, found))


def _breakdown(summary: FitSummary, name: str, labels: list[int]) -> dict[str, list[Cell]]:
    """Return the shares of a category's commonest values, in all rows and then in each cluster."""
    _, values, shares, overall = summary.profile.breakdowns[name]
    peaks = np.nan_to_num(shares[labels]).max(axis=0)
    shown = np.sort(np.argsort(-peaks, kind="stable")[: max(_FEWEST_VALUES, len(labels))])
    rows = [(values[i], overall[i], shares[labels, i]) for i in shown]
    if (rest := 1 - overall[shown].sum()) > 1e-9:
        by_cluster = (1 - shares[labels][:, shown].sum(axis=1)).round(9)
        rows.append(("(all others)", rest, by_cluster))
    return {
        value: [
            Cell(percent(whole), []),
            *(Cell(percent(share), [], _shade(1.5 * (share - whole))) for share in by_cluster),
        ]
        for value, whole, by_cluster in rows
    }


def _cards(summary: FitSummary, method: str) -> dict[str, Any]:
    """Return what the cards need, in a page or a notebook."""
    labels = _largest(summary, _FEW_CLUSTERS)
    return {
        "summary": summary,
        "subtitle": summary.headline(method),
        "cards": [summary.card(label) for label in labels],
        "is_few": summary.profile.n_clusters <= _FEW_CLUSTERS,
        "ink": partial(_ink, summary),
        "verdict": robustness.verdict,
    }


def notebook_view(summary: FitSummary, method: str) -> str:
    """Return the cards and what was done, as HTML for a notebook. Nothing is fitted again."""
    return render("notebook.html", **_cards(summary, method), stability=None)


def write_report(path: Path, summary: FitSummary, method: str, command: str) -> None:
    """Write the page for a fit that `command` repeats."""
    profile, traits = summary.profile, summary.traits
    refits = robustness.Refits(summary)
    labels = _largest(summary, _MOST_COMPARED)  # the clusters in the tables
    few = _largest(summary, _FEW_CLUSTERS)  # those that get histograms
    categories = [name for name in traits.ranked_categories if profile.breakdowns[name].values]
    shown = examples.shown_columns(summary)
    typical, outliers = [], None
    if not summary.colors:
        count = _TYPICAL_ROWS if labels == few else 1
        typical = examples.typical_rows(summary, labels, shown, count)
        outliers = examples.outlying_rows(summary, shown)
    stability = refits.stability()
    scatter = figures.scatter(summary)
    k_evidence, convergence = figures.k_evidence(summary), figures.convergence(summary)
    plots = [*k_evidence, *convergence]
    if isinstance(scatter, figures.PageFigure):
        plots.append(scatter)
    write_page(
        path,
        "fit.html",
        **_cards(summary, method),
        title=f"Clusters in {summary.title}",
        command=command,
        labels=labels,
        preview=summary.preview and base64.b64encode(summary.preview()).decode(),
        scatter=scatter,
        medians=_medians(traits, labels),
        described=_medians(traits.of_described, labels),
        distributions=_distributions(traits, few),
        described_distributions=_distributions(traits.of_described, few),
        breakdowns={n: _breakdown(summary, n, labels) for n in categories[:_MOST_BREAKDOWNS]},
        example_columns=shown,
        typical=typical,
        outliers=outliers,
        stability=stability if np.isfinite(stability).any() else None,
        robustness=robustness,
        n_refitted=len(refits.rows),
        runner_up=refits.runner_up(),
        k_evidence=k_evidence,
        convergence=convergence,
        svg=figures.svg_elements(plots),
    )
