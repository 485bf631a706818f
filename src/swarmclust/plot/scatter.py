"""A two-dimensional picture of clusters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from numpy.typing import NDArray
from scipy.stats import rankdata

from swarmclust.common.axes import principal_axes
from swarmclust.common.missing import REMEDY, refuse_missing
from swarmclust.plot.style import INK, NOISE, axes, color, plain

MOST_POINTS = 10_000  # more would only hide each other
_MOST_NUMBERED = 60  # clusters; more numbers would cover the points
_LEAST_CORRELATION = 0.4  # of a column with an axis, for the axis to stand for it
_NAMED_COLUMNS = 3  # in the title of an axis
_LONGEST_TITLES = 70, 46  # characters that fit along each side


def _sample(labels: NDArray[Any]) -> NDArray[Any]:
    """Return shuffled rows to draw, with some from every cluster however small."""
    count = min(len(labels), MOST_POINTS)
    drawn = np.random.default_rng(0).choice(len(labels), count, replace=False)
    clustered = np.flatnonzero(labels >= 0)
    places = labels[clustered]
    if places.max() >= len(labels):  # a table with a place for each number could be of any size
        places = np.unique(places, return_inverse=True)[1]
    examples = np.full(int(places.max()) + 1, -1)
    examples[places] = clustered
    return np.r_[drawn, np.setdiff1d(examples[examples >= 0], drawn)]


def _checked(X: Any, labels: Any, centers: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the rows and their labels as arrays, if they and the centres belong together."""
    for name, values in {"X": X, "labels": labels, "centers": centers}.items():
        refuse_missing(values, name)
    if hasattr(X, "__dask_graph__"):
        from dask.base import compute

        X, labels = compute(X, labels)  # at once, as a shuffled frame has a new order each time
    X, labels = np.asarray(X), np.asarray(labels)
    if (
        X.ndim != 2
        or not X.shape[1]
        or labels.shape != X.shape[:1]
        or labels.dtype.kind not in "iu"
    ):
        raise ValueError(
            f"X has shape {X.shape}, and labels has shape {labels.shape} and type {labels.dtype}. "
            "Give rows by columns, and one whole number for each row."
        )
    if not (labels >= 0).any():
        raise ValueError("No row is in a cluster, so there is nothing to draw.")
    shape, n_clusters = np.shape(centers), int(labels.max()) + 1
    if centers is not None and (shape[1:] != X.shape[1:] or shape[0] < n_clusters):
        raise ValueError(
            f"centers has shape {shape}. Give one for each of the {n_clusters} clusters, "
            f"with the {X.shape[1]} columns of X."
        )
    return X, labels


def _drawn_rows(X: NDArray[Any], labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a sample of the rows and its labels, without rows that have a gap or an infinity."""
    rows = _sample(labels)
    rows = rows[np.isfinite(X[rows].astype(np.float64)).all(axis=1)]
    if not (labels[rows] >= 0).any():
        raise ValueError(f"The rows of the clusters contain NaN or infinity. {REMEDY}")
    return X[rows].astype(np.float64), labels[rows].astype(np.intp).clip(-1)


def project(X: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Return rows on their two principal axes, each axis's share of the variance, and the axes."""
    offsets = X - X.mean(axis=0)
    lengths, directions = principal_axes(offsets, 2)
    shares, plane = np.zeros(2), np.zeros((X.shape[1], 2))  # the rows may span fewer than two axes
    shares[: len(lengths)] = lengths**2 / (np.square(offsets).sum() or 1)
    # An axis has no sign of its own, so its weightiest column is made to grow along it.
    signs = [np.sign(axis[np.abs(axis).argmax()]) for axis in directions]
    plane[:, : len(lengths)] = directions.T * signs
    return offsets @ plane, shares, plane


def axis_titles(
    points: NDArray[Any], shares: NDArray[Any], columns: NDArray[Any], names: Sequence[str]
) -> list[str]:
    """Title two principal axes by the `columns` whose ranks follow them. Gaps are allowed."""
    gaps = np.isnan(columns)
    ranks = rankdata(np.where(gaps, np.inf, columns), axis=0) - ((~gaps).sum(axis=0) + 1) / 2
    ranks[gaps] = 0
    titles = []
    for number, (along, share) in enumerate(zip(points.T, shares, strict=True), 1):
        lengths = np.linalg.norm(ranks, axis=0) * np.linalg.norm(along)
        correlations = along @ ranks / np.where(lengths, lengths, 1)
        words: list[str] = []
        for j in np.argsort(-np.abs(correlations), kind="stable")[:_NAMED_COLUMNS]:
            is_flag = np.isin(columns[~gaps[:, j], j], (0, 1)).all()
            down, up = ("less", "more") if is_flag else ("lower", "higher")
            word = f"{up if correlations[j] > 0 else down} {plain(names[j], 36)}"
            fits = len(", ".join([*words, word])) <= _LONGEST_TITLES[number - 1]
            if fits and abs(correlations[j]) >= _LEAST_CORRELATION:
                words.append(word)
        meaning = f"{', '.join(words)} \N{RIGHTWARDS ARROW}\n" if words else ""
        titles.append(f"{meaning}Component {number} ({share:.0%} of variance)")
    return titles


def clusters(
    X: Any,
    labels: Any,
    centers: Any = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw rows coloured by cluster. More than two columns are shown on two principal components.

    Parameters:
        X: The rows as they were clustered, of shape (n_samples, n_features). Those with NaN are
            left out.
        labels: Each row's cluster. Rows labelled -1 are drawn in grey.
        centers: Where to write each cluster's number. By default, at its mean.
        names: The columns' names. By default, those of a data frame.
        ax: Where to draw.
    """
    names = getattr(X, "columns", None) if names is None else names
    X, labels = _checked(X, labels, centers)
    names = [f"Column {j + 1}" for j in range(X.shape[1])] if names is None else list(names)
    if len(names) < X.shape[1]:
        raise ValueError(f"Give a name for each of the {X.shape[1]} columns; got {len(names)}.")
    points, labels = _drawn_rows(X, labels)
    ax = axes(ax)
    numbers = np.unique(labels[labels >= 0])
    if centers is None:
        marks = np.array([points[labels == number].mean(axis=0) for number in numbers])
    else:
        marks = np.asarray(centers)[numbers]
    titles = [plain(name) for name in names[:2]]
    if points.shape[1] == 1:
        points, marks = np.c_[points, labels], np.c_[marks, numbers]
        titles = [titles[0], "Cluster"]
        ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    elif points.shape[1] > 2:
        projected, shares, plane = project(points)
        titles = axis_titles(projected, shares, points, names)
        points, marks = projected, (marks - points.mean(axis=0)) @ plane
    groups, codes = np.unique(labels, return_inverse=True)
    colors = to_rgba_array([NOISE if group < 0 else color(group) for group in groups])[codes]
    size = float(np.clip(7000 / len(points), 3, 26))
    ax.scatter(
        points[:, 0], points[:, 1], s=size, c=colors, alpha=0.8, linewidths=0, rasterized=True
    )
    if len(numbers) <= _MOST_NUMBERED:
        for number, (x, y) in zip(numbers, marks, strict=True):
            ring = {"boxstyle": "circle,pad=0.25", "fc": "white", "ec": color(number), "lw": 1.5}
            ax.text(x, y, str(number), ha="center", va="center", size=8, color=INK, bbox=ring)
    ax.set_xlabel(titles[0], size=9)
    ax.set_ylabel(titles[1], size=9)
    return ax
