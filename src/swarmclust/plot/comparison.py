"""Figures that set several methods side by side. A method's colour follows from its position."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, PercentFormatter
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from swarmclust.common.arrays import Array
from swarmclust.plot.scatter import project
from swarmclust.plot.style import (
    GRID,
    HEIGHT,
    INK,
    MUTED,
    NOISE,
    PAGE_WIDTH,
    WIDTH,
    color,
    new_axes,
    plain,
)

_DASHES = ("-", "--", "-.")
_MARKS = "os^Dv<>"
_MARK_EVERY = 40  # points of a curve
_LONGEST_NAME = 26  # characters; two such names fit side by side in a legend
_LETTER_INCHES = 0.07  # at 9 points
_CURVE_POINTS = 200  # enough to look smooth
_MOST_DOTS = 200  # runs shown on a box; more would only hide each other
MOST_NARROW_BARS = 30  # a figure with more bars takes the page's whole width
_MOST_MATCHED = 500  # clusters; matching them takes cubic time
_PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:,.9g}")


def _name(name: str) -> str:
    """Shorten a name in the middle, since the methods of a sweep differ at the end."""
    half = _LONGEST_NAME // 2
    short = name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
    return plain(short)


def _size_with_legend(n_methods: int) -> tuple[float, float]:
    """Return a figure's inches, with 0.2 more for each row of a two-column legend past three."""
    return WIDTH, HEIGHT + 0.1 * max(n_methods - 6, 0)


def _legend(ax: Axes, handles: list[Any], names: list[str]) -> None:
    """Put a key above the axes, in as many columns as the longest name allows."""
    names = list(map(_name, names))
    room = int(12 * ax.figure.bbox.width / ax.figure.dpi)  # in letters, at 12 an inch
    longest = max(map(len, names)) + 7  # an entry's line and gaps are as wide as 7 letters
    across = max(room // longest, 1)
    legend = ax.legend(
        handles, [""] * len(names), loc="lower right", bbox_to_anchor=(1, 1), frameon=False,
        fontsize=9, labelspacing=0.3, columnspacing=1, handletextpad=0.5, ncols=across,
    )  # fmt: skip
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)  # Matplotlib would drop a name that starts with _


def _line(ax: Axes, x: Array, y: Array, place: int, count: int, is_level: bool = False) -> Line2D:
    """Draw the curve of one of `count` methods."""
    dashes = ":" if is_level else _DASHES[place // 5 % len(_DASHES)]
    # Staggered marks keep a curve in sight where others lie on top of it.
    marks = slice(place * _MARK_EVERY // count, None, _MARK_EVERY)
    style = dashes + _MARKS[place % len(_MARKS)]
    return ax.plot(x, y, style, color=color(place), lw=1.6, markevery=marks, ms=4)[0]


def _against_evaluations(ax: Axes, title: str) -> None:
    ax.set(xscale="log", xlabel="Evaluations", ylabel=title)
    low, high = ax.get_xlim()
    if high < 100 * low:  # powers of ten alone may leave one tick
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.minorticks_off()
    ax.xaxis.set_major_formatter(_PLAIN_NUMBERS)


def mean_curve(curves: Sequence[Array], at: Array) -> Array:
    """Return the mean of step curves, each of rows (x, y); NaN until all of them have begun."""
    steps = (np.r_[np.nan, c[:, 1]][np.searchsorted(c[:, 0], at, side="right")] for c in curves)
    return np.mean(list(steps), axis=0)


def mean_convergence(
    curves: Mapping[str, Sequence[Array]], costs: Array, end: float, logarithmic: bool = False
) -> Axes:
    """Draw each method's mean cost against evaluations.

    Parameters:
        curves: Each method's runs, as rows of evaluations and cost.
        costs: The final costs, methods by runs. A method without curves is drawn level at its mean.
        end: The last evaluation to show.
        logarithmic: Whether the costs' axis is, for a function whose minimum is 0.
    """
    ax = new_axes(_size_with_legend(len(curves)))
    handles, names = [], []
    starts = [max(curve[0, 0] for curve in runs) for runs in curves.values() if runs]
    start = max(min(starts, default=1), 1)
    at = np.geomspace(start, max(end, 10 * start), _CURVE_POINTS)
    for place, ((name, runs), finals) in enumerate(zip(curves.items(), costs, strict=True)):
        if not np.isnan(finals).all():
            mean = mean_curve(runs, at + 1e-6) if runs else np.full(len(at), np.nanmean(finals))
            handles.append(_line(ax, at, mean, place, len(curves), is_level=not runs))
            names.append(name if runs else f"{name[:18]} (final)")
    # First guesses can cost many times the optimum, and would flatten all that follows.
    finals = [line.get_ydata()[-1] for line in handles]  # type: ignore[index]
    low, high = np.nanmin(finals), np.nanmax(finals)
    top = max(low + 2.5 * (high - low), low + 0.3 * abs(low))
    if logarithmic:
        ax.set_yscale("log")
    elif ax.get_ylim()[1] > top > low:
        ax.set_ylim(low - 0.04 * (top - low), top)
    _widen(ax, "y")
    _against_evaluations(ax, "Mean cost")
    ax.yaxis.set_major_formatter(_PLAIN_NUMBERS)
    _legend(ax, handles, names)
    return ax


def success_curves(shares: Mapping[str, Array | None], budgets: Array) -> Axes:
    """Draw each method's share of runs that have reached a target by each budget, if it has one."""
    ax = new_axes(_size_with_legend(len(shares)))
    first = min(budgets[s > 0].min(initial=budgets[-1]) for s in shares.values() if s is not None)
    shown = budgets >= min(first / 2, budgets[-1] / 10)  # before that, every curve is at zero
    drawn = {
        name: _line(ax, budgets[shown], share[shown], place, len(shares))
        for place, (name, share) in enumerate(shares.items())
        if share is not None
    }
    ax.set_ylim(-0.03, 1.03)
    _against_evaluations(ax, "Runs at the target")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(ax, list(drawn.values()), list(drawn))
    return ax


def _widen(ax: Axes, axis: str) -> None:
    """Keep an axis from magnifying rounding errors when every method ties."""
    low, high = getattr(ax, f"get_{axis}lim")()
    if high - low < (least := 1e-4 * abs(high)):
        ax.set(**{f"{axis}lim": (low - least, high + least)})


def boxes(values: Mapping[str, Array], title: str) -> Axes:
    """Draw a box plot of each method's values, with each run as a dot. NaN is no value."""
    kept = [
        (place, name, scores[~np.isnan(scores)])
        for place, (name, scores) in enumerate(values.items())
        if not np.isnan(scores).all()
    ]
    ax = new_axes((WIDTH, max(HEIGHT, 1 + 0.22 * len(kept))))
    for row, (place, _, scores) in enumerate(kept):
        low, first, median, third, high = np.quantile(scores, [0, 0.25, 0.5, 0.75, 1])
        ink = color(place)
        ax.plot([low, high], [row, row], color=ink, linewidth=1)
        ax.barh(row, third - first, 0.6, first, color=f"{ink}44", edgecolor=ink, zorder=2)
        ax.plot([median] * 2, [row - 0.3, row + 0.3], color=INK, linewidth=1.6, zorder=4)
        dots = scores[:_MOST_DOTS]
        ax.plot(dots, row + np.linspace(-0.2, 0.2, len(dots)), ".", color=ink, ms=4, zorder=3)
    ax.use_sticky_edges = False
    ax.set_yticks(range(len(kept)), [_name(name) for _, name, _ in kept], color=INK)
    ax.set(xlabel=title, ylim=(len(kept) - 0.4, -0.6))
    _widen(ax, "x")
    ax.xaxis.set(major_locator=MaxNLocator(4), major_formatter=_PLAIN_NUMBERS)
    ax.grid(False, axis="y")
    return ax


def score_bars(scores: Mapping[str, Array], datasets: Sequence[str], title: str) -> Axes:
    """Draw each method's score on each data set, grouped by data set."""
    is_wide = len(scores) * len(datasets) > MOST_NARROW_BARS
    ax = new_axes((PAGE_WIDTH if is_wide else WIDTH, HEIGHT))
    width, middles = 0.8 / len(scores), np.arange(len(datasets))
    handles = [
        ax.bar(middles - 0.4 + (place + 0.5) * width, values, width, color=color(place))
        for place, values in enumerate(scores.values())
    ]
    ax.set_xticks(middles, list(map(_name, datasets)), color=INK, rotation=25, ha="right")
    ax.set_ylabel(title)
    ax.grid(False, axis="x")
    _legend(ax, handles, list(scores))
    return ax


def cliques(ranks: Array, gap: float) -> list[tuple[int, int]]:
    """Return the first and last of each longest stretch of sorted ranks closer than `gap`."""
    lasts = np.searchsorted(ranks, ranks + gap) - 1
    return [
        (first, int(last))
        for first, last in enumerate(lasts)
        if last > first and (first == 0 or last > lasts[first - 1])
    ]


def critical_difference(ranks: Mapping[str, float], gap: float) -> Axes:
    """Draw Demšar's diagram: mean ranks on a line, with bars joining those closer than `gap`."""
    names = sorted(ranks, key=ranks.__getitem__)
    count = len(names)
    ordered = np.array([ranks[name] for name in names])
    bars = cliques(ordered, gap)
    left = (count + 1) // 2  # the better half of the methods are named on the left
    top = 0.9 + 0.45 * len(bars)
    margins = 2 * _LETTER_INCHES * max(len(f"{_name(name)} (0.00)") for name in names)
    ax = new_axes((max(WIDTH, 3 + margins), 1.1 + 0.24 * (top + left)))
    for place, (name, rank) in enumerate(zip(names, ordered, strict=True)):
        on_left = place < left
        depth = top + (place if on_left else count - 1 - place)
        edge = 1 if on_left else count
        ink = color(list(ranks).index(name))
        ax.plot([rank, rank, edge], [0, depth, depth], color=ink, linewidth=1.3, clip_on=False)
        ax.annotate(
            f"{_name(name)} ({rank:.2f})", (edge, depth), (-5 if on_left else 5, 0), size=9,
            textcoords="offset points", ha="right" if on_left else "left", va="center", color=INK,
        )  # fmt: skip
    for row, (first, last) in enumerate(bars):
        ends = ordered[[first, last]] + np.array([-0.008, 0.008]) * count
        ax.plot(ends, [0.5 + 0.45 * row] * 2, color=INK, linewidth=3, clip_on=False)
    ax.set(xlim=(1, count), ylim=(top + left - 0.5, 0), yticks=[])
    ax.set_title(f"Mean rank (critical difference {gap:.2f})", size=10, color=INK)
    ax.xaxis.set(ticks_position="top", major_locator=MaxNLocator(integer=True))
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, color=MUTED)
    ax.grid(False)
    return ax


def _matched_colors(labels: Array, guide: Array) -> Array:
    """Colour each cluster as the group of `guide` that it best matches, and noise pale grey."""
    groups, codes = np.unique(labels, return_inverse=True)
    numbers = np.arange(len(groups))
    if len(groups) <= _MOST_MATCHED:
        overlap = contingency_matrix(codes, guide)[:, np.unique(guide) >= 0]
        overlap[groups < 0] = 0
        padded = np.pad(overlap, [(0, 0), (0, max(len(groups) - overlap.shape[1], 0))])
        numbers = linear_sum_assignment(padded, maximize=True)[1]
    inks = [NOISE if g < 0 else color(int(n)) for g, n in zip(groups, numbers, strict=True)]
    return to_rgba_array(inks)[codes]


def cluster_grid(
    X: Array, labels: Mapping[str, Array], classes: Array | None, columns: Sequence[str]
) -> Figure:
    """Draw the same rows once for each labelling, after their known `classes` if there are any."""
    panels = [("Known classes", classes)] if classes is not None else []
    panels += labels.items()
    titles = list(columns)
    if X.shape[1] == 1:
        X, titles = np.c_[X, np.arange(len(X))], [*titles, "Row"]
    elif X.shape[1] > 2:
        X, titles = project(X)[0], ["First principal component", "Second component"]
    across = min(max(len(panels), 3), 5)
    if 5 < len(panels) <= 8:  # two rows of four are fuller than two of five
        across = 4
    down = -(-len(panels) // across)
    height = 8.8 / across * down + 0.4
    figure = Figure(figsize=(PAGE_WIDTH, height))
    frame = {"left": 0.035, "right": 0.995, "bottom": 0.35 / height, "top": 1 - 0.3 / height}
    grid = figure.add_gridspec(down, across, wspace=0.05, hspace=0.2, **frame)
    size = float(np.clip(12_000 / len(X) / across, 1.5, 20))
    for place, (name, groups) in enumerate(panels):
        ax = figure.add_subplot(grid[place], xticks=[], yticks=[])
        inks = _matched_colors(groups, panels[0][1])
        ax.scatter(X[:, 0], X[:, 1], s=size, c=inks, linewidths=0, rasterized=True)
        ax.set_title(_name(name), size=10, color=INK, pad=4, y=1)
        ax.spines[:].set_color(GRID)
    figure.supxlabel(plain(titles[0]), size=10, color=MUTED, x=min(len(panels) / across, 1) / 2)
    figure.supylabel(plain(titles[1]), size=10, color=MUTED, x=0.01)
    return figure
