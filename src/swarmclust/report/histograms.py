"""A column's distribution in each cluster, as shapes for a page."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from swarmclust.common.arrays import Array
from swarmclust.common.words import number
from swarmclust.profiles.statistics import Profile, unwrapped

_MOST_BINS = 36
_FEWEST_BINS = 12
_TRIMMED = 0.005  # of each end, so that one wild cell does not flatten the rest
_LONG_TAIL = 10  # on a linear axis, half of the rows would lie in less than one part in so many
_WIDE_RATIO = 20  # A logarithmic axis looks much like a linear one unless its ends differ so much.
_MOST_TICKS = 5
_MOST_TICK_CHARACTERS = 32  # more would run into each other under a histogram


class Histogram(NamedTuple):
    """One cluster's bars, as the points of an outline in a box of 100 by 100, and its median."""

    label: int
    outline: str
    median: float


class Distribution(NamedTuple):
    """A column's histograms on one axis, whose `ticks` are places from 0 to 100 and their text."""

    name: str
    is_logarithmic: bool
    ticks: list[tuple[float, str]]
    histograms: list[Histogram]


def has_long_tail(values: Array) -> bool:
    """Whether values without gaps are best shown on a logarithmic axis."""
    low, median, high = np.quantile(values, [_TRIMMED, 0.5, 1 - _TRIMMED])
    return bool(low >= 0 and high - low > _LONG_TAIL * (median - low) and high > _WIDE_RATIO * low)


def _axis(values: Array, low: float, high: float) -> tuple[Callable[[Array], Array], Array, bool]:
    """Return a function from values to places, the values to mark, and whether it is a log."""
    if low >= 0 and has_long_tail(values):
        # Zero has no logarithm, so a column that reaches it is shifted by one of its small values.
        shift = 0 if low > 0 else np.quantile(values[values > 0], 0.1)
        powers = 10 ** np.arange(np.floor(np.log10(low + shift)), np.log10(high))
        ticks = np.outer(powers, [1, 3] if len(powers) <= 3 else [1]).ravel()
        ticks = ticks[(low + shift <= ticks) & (ticks <= high)]
        if len(ticks) > 1:
            ticks = ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]
            ticks = np.r_[0, ticks] if shift else ticks
            return lambda x: np.log(np.maximum(x, low) + shift), ticks, True
    whole = bool((values % 1 == 0).all())
    locator = MaxNLocator(_MOST_TICKS, steps=[1, 2, 5, 10], integer=whole)
    return np.asarray, np.asarray(locator.tick_values(low, high)), False


def distribution(profile: Profile, name: str, labels: Sequence[int]) -> Distribution | None:
    """Return the histograms of these clusters, or None if the column has one value."""
    values, _ = profile.filled(name)
    filled = {label: profile.filled(name, label) for label in labels}
    groups = {label: members for label, (members, _) in filled.items() if len(members)}
    if not groups:
        return None
    if name in profile.columns.longitudes:
        groups = {label: unwrapped(members, values) for label, members in groups.items()}
        values = unwrapped(values, values)
    ends = np.quantile(values, [_TRIMMED, 1 - _TRIMMED], method="nearest")
    medians = np.array([profile.quartiles(name, label)[1] for label in groups])
    if name in profile.columns.longitudes:
        medians = unwrapped(medians, values)
    low, high = min(ends[0], *medians), max(ends[1], *medians)
    if not high > low:
        return None
    place, ticks, is_logarithmic = _axis(values, low, high)
    start, end = place(np.array([low, high]))
    bins = int(np.clip(2 * np.sqrt(len(values) / len(groups)), _FEWEST_BINS, _MOST_BINS))
    if not is_logarithmic and (values % 1 == 0).all() and high - low < 10 * _MOST_BINS:
        width = np.ceil((high - low + 1) / bins)  # the same count of whole numbers in every bar
        bins = int(np.ceil((high - low + 1) / width))
        start, end = low - 0.5, low - 0.5 + bins * width

    def across(x: Array) -> Array:
        return 100 * (place(x) - start) / (end - start)

    edges = np.linspace(0, 100, bins + 1)
    histograms = []
    for (label, members), median in zip(groups.items(), medians, strict=True):
        _, weights = filled[label]
        counts, _ = np.histogram(across(members).clip(0, 100), bins, (0, 100), weights=weights)
        corners = zip(edges.repeat(2), np.r_[0, counts.repeat(2), 0] / counts.max(), strict=True)
        outline = " ".join(f"{x:.1f},{100 - 100 * y:.0f}" for x, y in corners)
        histograms.append(Histogram(label, outline, float(across(median))))
    marked = [
        (float(across(tick)), number(tick, profile.digits(name)))
        for tick in ticks
        if low <= tick <= high
    ]
    if sum(len(text) for _, text in marked) > _MOST_TICK_CHARACTERS:
        marked = marked[::2]
    return Distribution(name, is_logarithmic, marked, histograms)
