"""Labelled data: files, and many kinds drawn afresh from a seed. Noise has the label -1."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from benchmarks.tools import features

Rng = np.random.Generator
Labelled = tuple[np.ndarray, np.ndarray]


def labelled(data: Path, name: str) -> Labelled:
    """Return the columns and the classes of one of the benchmark files."""
    path = next(data.glob(f"*/{name}.csv*"))
    return features(path), pd.factorize(pd.read_csv(path)["label"])[0]


def _join(*parts: np.ndarray, noise: np.ndarray | None = None) -> Labelled:
    labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    if noise is None:
        return np.vstack(parts), labels
    return np.vstack([*parts, noise]), np.append(labels, np.full(len(noise), -1))


def _size(rng: Rng, least: int, most: int) -> int:
    return int(np.exp(rng.uniform(np.log(least), np.log(most))))


def _blob(rng: Rng, n: int, center: object, spread: object = 1.0) -> np.ndarray:
    return center + rng.normal(size=(n, len(center))) * spread


def _box(rng: Rng, n: int, low: object, high: object) -> np.ndarray:
    return rng.uniform(low, high, (n, len(low)))


def _sphere(rng: Rng, n: int, d: int = 2) -> np.ndarray:
    X = rng.normal(size=(n, d))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def _ball(rng: Rng, n: int, d: int = 2) -> np.ndarray:
    return _sphere(rng, n, d) * rng.random((n, 1)) ** (1 / d)


def _curve(rng: Rng, blur: float, *columns: np.ndarray) -> np.ndarray:
    X = np.column_stack(columns)
    return X + rng.normal(size=X.shape) * blur


def _arc(rng: Rng, n: int, radius: float, blur: float, turn: float = 1.0) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi * turn, n)
    return _curve(rng, blur, radius * np.cos(angle), radius * np.sin(angle))


def _spaced(rng: Rng, k: int, d: int, gap: float) -> np.ndarray:
    centers, side = np.zeros((1, d)), gap
    while len(centers) < k:
        side *= 1.005
        candidate = rng.uniform(-side / 2, side / 2, d)
        if np.linalg.norm(centers - candidate, axis=1).min() >= gap:
            centers = np.vstack([centers, candidate])
    return centers


def spirals(rng: Rng) -> Labelled:
    """Interlocked arms that thin out towards their ends."""
    arms, n, blur = rng.integers(2, 4), _size(rng, 200, 1000), rng.uniform(0.02, 0.15)
    turns = rng.uniform(1.5, 3 * np.pi, (arms, n))
    angles = turns + 2 * np.pi * np.arange(arms)[:, None] / arms
    pairs = zip(turns, angles, strict=True)
    return _join(*(_curve(rng, blur, t * np.cos(a), t * np.sin(a)) for t, a in pairs))


def moons(rng: Rng) -> Labelled:
    """Two half circles of unequal density."""
    n, blur = _size(rng, 100, 800), rng.uniform(0.04, 0.11)
    other = [1, 0.5] - _arc(rng, int(n * rng.uniform(1, 3)), 1, blur, 0.5)
    return _join(_arc(rng, n, 1, blur, 0.5), other)


def rings(rng: Rng) -> Labelled:
    """Concentric rings with equal numbers of rows."""
    n, blur = _size(rng, 250, 1000), rng.uniform(0.01, 0.12)
    return _join(*(_arc(rng, n, radius + 1, blur) for radius in range(rng.integers(2, 5))))


def chain(rng: Rng) -> Labelled:
    """Linked rings in three dimensions."""
    n, blur = _size(rng, 200, 800), rng.uniform(0.03, 0.1)
    a, b = rng.uniform(0, 2 * np.pi, (2, n))
    first = _curve(rng, blur, np.cos(a), np.sin(a), 0 * a)
    return _join(first, _curve(rng, blur, 1 + np.cos(b), 0 * b, np.sin(b)))


def core_in_shell(rng: Rng) -> Labelled:
    """A dense core inside a sparse shell."""
    n, d = _size(rng, 150, 800), rng.integers(2, 4)
    shell = _sphere(rng, n, d) * rng.normal(10, 0.5, (n, 1))
    return _join(_blob(rng, n, np.zeros(d), rng.uniform(0.5, 1.8)), shell)


def unequal_densities(rng: Rng) -> Labelled:
    """Gaussians whose widths differ up to tenfold."""
    spreads, n = np.exp(rng.uniform(0, 2.3, rng.integers(2, 6))), _size(rng, 60, 500)
    places = np.cumsum(spreads * 5.5) - spreads * 2.75
    return _join(*(_blob(rng, n, [x, 0], s) for x, s in zip(places, spreads, strict=True)))


def unequal_sizes(rng: Rng) -> Labelled:
    """Gaussians of 30 to 2,000 rows."""
    centers = _spaced(rng, rng.integers(3, 8), 2, 6)
    return _join(*(_blob(rng, _size(rng, 30, 2000), center) for center in centers))


def touching(rng: Rng) -> Labelled:
    """Gaussians 3.3 to 4.5 deviations apart."""
    n, centers = _size(rng, 80, 1000), _spaced(rng, rng.integers(2, 7), 2, rng.uniform(3.3, 4.5))
    return _join(*(_blob(rng, n, center) for center in centers))


def nested(rng: Rng) -> Labelled:
    """Distinct Gaussians that gather in distant groups."""
    n, groups = _size(rng, 40, 300), _spaced(rng, rng.integers(2, 4), 2, 40)
    centers = [group + c for group in groups for c in _spaced(rng, rng.integers(1, 5), 2, 5.5)]
    return _join(*(_blob(rng, n, center) for center in centers))


def touching_solids(rng: Rng) -> Labelled:
    """Uniform balls that almost touch."""
    n, d = _size(rng, 100, 500), rng.integers(2, 4)
    centers = _spaced(rng, rng.integers(2, 6), d, rng.uniform(2.0, 2.2))
    return _join(*(center + _ball(rng, n, d) for center in centers))


def bars(rng: Rng) -> Labelled:
    """Long uniform bars, side by side."""
    n, gap, length = _size(rng, 200, 800), rng.uniform(0.6, 1.2), rng.uniform(4, 15)
    rows = np.arange(rng.integers(2, 6)) * (1 + gap)
    return _join(*(_box(rng, n, [0, y], [length, y + 1]) for y in rows))


def cigars(rng: Rng) -> Labelled:
    """Long Gaussians, side by side."""
    n, length = _size(rng, 100, 600), rng.uniform(3, 8)
    rows = np.arange(rng.integers(2, 5)) * rng.uniform(5, 7)
    return _join(*(_blob(rng, n, [rng.normal(0, 3), y], [length, 1]) for y in rows))


def waves(rng: Rng) -> Labelled:
    """Thin curves that run beside each other."""
    xs = rng.uniform(0, 10, (rng.integers(2, 5), _size(rng, 150, 2000)))
    blur = rng.choice([0.002, 0.03, 0.1])
    return _join(*(_curve(rng, blur, x, np.sin(x) + 1.3 * i) for i, x in enumerate(xs)))


def face(rng: Rng) -> Labelled:
    """Blobs, an arc and a ring together."""
    n = _size(rng, 80, 500)
    eyes = [_blob(rng, n, [x, 1.5], 0.3) for x in (-1.6, 1.6)]
    nose = _box(rng, n, [-0.3, -1], [0.3, 0.4])
    return _join(*eyes, nose, -_arc(rng, 2 * n, 2.8, 0.1, 0.5), _arc(rng, 3 * n, 5, 0.1))


def noisy_blobs(rng: Rng) -> Labelled:
    """Gaussians over 5% to 30% of uniform noise."""
    n, centers = _size(rng, 100, 600), _spaced(rng, rng.integers(3, 9), 2, 7)
    count = int(n * len(centers) * rng.uniform(0.05, 0.3))
    noise = _box(rng, count, centers.min(axis=0) - 8, centers.max(axis=0) + 8)
    return _join(*(_blob(rng, n, center) for center in centers), noise=noise)


def noisy_shapes(rng: Rng) -> Labelled:
    """Thick bands, a ring and discs over 10% of uniform noise."""
    n = _size(rng, 400, 1500)
    xs = rng.uniform(0, 10, (2, n))
    bands = [np.column_stack([x, np.sin(x) + 1.9 * i + rng.random(n)]) for i, x in enumerate(xs)]
    ring = _sphere(rng, n) * rng.uniform(1.5, 2.2, (n, 1)) + [13, 1.5]
    disc, bar = _ball(rng, n // 4) * 0.8 + [13, 1.5], _box(rng, n, [0, -2.6], [15, -1.8])
    return _join(*bands, ring, disc, bar, noise=_box(rng, n // 2, [-1, -4], [16, 5]))


def outliers(rng: Rng) -> Labelled:
    """Moons, and a few tiny groups far away."""
    X, y = moons(rng)
    far = np.vstack([_blob(rng, rng.integers(1, 5), c, 0.05) for c in 5 * _sphere(rng, 4)])
    return _join(X[y == 0], X[y == 1], noise=far)


def small_blobs(rng: Rng) -> Labelled:
    """Gaussians of 10 to 40 rows."""
    n, centers = _size(rng, 10, 40), _spaced(rng, rng.integers(2, 10), rng.integers(2, 4), 6)
    return _join(*(_blob(rng, n, center) for center in centers))


def heavy_tails(rng: Rng) -> Labelled:
    """Student's t clusters."""
    n, centers = _size(rng, 100, 600), _spaced(rng, rng.integers(2, 7), rng.integers(2, 6), 7)
    spreads = np.sqrt(3 / rng.chisquare(3, (len(centers), n, 1)))
    return _join(*(_blob(rng, n, c, s) for c, s in zip(centers, spreads, strict=True)))


def rounded(rng: Rng) -> Labelled:
    """Gaussians recorded in whole numbers, so that most rows repeat."""
    n, centers = _size(rng, 100, 3000), _spaced(rng, rng.integers(2, 6), rng.integers(1, 4), 5.5)
    X, y = _join(*(_blob(rng, n, center) for center in centers))
    return np.round(X * rng.uniform(0.8, 3)), y


def table(rng: Rng, gap: float = 5.0) -> Labelled:
    """Standardised, correlated classes of unequal size and spread, in 4 to 20 columns."""
    d, n, parts = _size(rng, 4, 21), _size(rng, 50, 300), []
    for center in _spaced(rng, rng.integers(2, 6), d, gap):
        mixing = (np.eye(d) + rng.normal(size=(d, d)) * 0.5 / d**0.5) * rng.uniform(0.6, 1.2)
        parts.append(center + rng.normal(size=(int(n * rng.uniform(0.4, 1.5)), d)) @ mixing)
    X, y = _join(*parts)
    return scale(X), y


def skewed_table(rng: Rng) -> Labelled:
    """Standardised classes with skewed columns."""
    X, y = table(rng, 6.0)
    return scale(np.exp(X * rng.uniform(0.1, 0.8, X.shape[1]))), y


def wide(rng: Rng) -> Labelled:
    """Gaussians in 30 to 200 columns."""
    d, n = _size(rng, 30, 200), _size(rng, 40, 300)
    centers = _sphere(rng, rng.integers(2, 9), d) * rng.uniform(1.6, 2.4) * d**0.25
    return _join(*(_blob(rng, n, center) for center in centers))


FAMILIES: list[Callable[[Rng], Labelled]] = [
    *(spirals, moons, rings, chain, core_in_shell, bars, cigars, waves, face, touching_solids),
    *(unequal_densities, unequal_sizes, touching, nested, small_blobs, heavy_tails, rounded),
    *(noisy_blobs, noisy_shapes, outliers, table, skewed_table, wide),
]

SINGLES: dict[str, Callable[[Rng, int], np.ndarray]] = {
    "Gaussian": lambda rng, n: rng.normal(size=(n, 2)),
    "square": lambda rng, n: rng.random((n, 2)),
    "line": lambda rng, n: rng.random((n, 1)) * [1, 2],
    "blurred line": lambda rng, n: _curve(rng, 0.01, rng.random(n), np.zeros(n)),
    "ring": lambda rng, n: _arc(rng, n, 1, 0),
    "blurred ring": lambda rng, n: _arc(rng, n, 1, 0.05),
    "Gaussian, 1 column": lambda rng, n: rng.normal(size=(n, 1)),
    "Gaussian, 10 columns": lambda rng, n: rng.normal(size=(n, 10)),
    "cube, 5 columns": lambda rng, n: rng.random((n, 5)),
    "log-normal, 4 columns": lambda rng, n: np.exp(rng.normal(size=(n, 4)) * 0.6),
    "rounded Gaussian": lambda rng, n: np.round(rng.normal(size=(n, 2)) * 2),
}
