"""`plot.clusters` takes any whole numbers as labels, and names what it cannot draw."""

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from swarmclust import plot
from swarmclust.plot.style import NOISE, color

X = np.random.default_rng(0).normal(size=(256, 3))
HALVES = np.arange(256) % 2


def drawn(*args, **options):
    return plot.clusters(*args, **options, ax=Figure().add_subplot())


@pytest.mark.parametrize("labels", [np.arange(256, dtype=np.uint8), HALVES * 10**12 - 1])
def test_a_colour_follows_from_the_label_however_large_it_is(labels):
    dots = drawn(X, labels).collections[0]
    expected = [NOISE if label < 0 else color(label) for label in labels.tolist()]
    assert sorted(map(to_hex, dots.get_facecolors())) == sorted(expected)


@pytest.mark.parametrize("width", [2, 3])
def test_a_row_with_a_gap_is_left_out(width):
    gappy = np.vstack([np.full(width, np.nan), X[1:, :width]])
    ax = drawn(gappy, HALVES)
    assert len(ax.collections[0].get_offsets()) == len(X) - 1
    assert np.isfinite([number.get_position() for number in ax.texts]).all()


@pytest.mark.parametrize(
    ("rows", "names", "message"),
    [
        (X, ["a"], "each of the 3 columns; got 1"),
        (X[:, :0], None, "rows by columns"),
        (X * np.nan, None, "NaN or infinity"),
    ],
)
def test_a_mistake_is_named(rows, names, message):
    with pytest.raises(ValueError, match=message):
        drawn(rows, HALVES, names=names)
