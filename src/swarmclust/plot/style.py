"""The look that every figure shares."""

import sys
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_hex
from matplotlib.figure import Figure

INK = "#1f2933"
MUTED = "#616e7c"
GRID = "#e4e7eb"
NOISE = "#b4bcc4"
_PALETTE = (
    "#2f6fba",  # blue
    "#e8882b",  # orange
    "#2a9d74",  # green
    "#d1495b",  # red
    "#8462b5",  # purple
    "#3fb3d4",  # light blue
    "#c7a91f",  # yellow
    "#d47fb4",  # pink
    "#8a6246",  # brown
    "#66737f",  # grey
)
PAGE_WIDTH = 11.5  # inches across a report
WIDTH = 5.6  # inches, so that two figures fit side by side
HEIGHT = 3.9  # inches
_GOLDEN_TURN = 0.381966  # each further hue falls in the widest gap left


def color(number: int) -> str:
    """Return the colour of a cluster or a method."""
    if number < len(_PALETTE):
        return _PALETTE[number]
    hsv = number * _GOLDEN_TURN % 1, 0.5 + 0.3 * (number % 2), 0.6 + 0.14 * (number % 3)
    return to_hex(tuple(hsv_to_rgb(hsv)))


def plain(text: object, longest: int = 40) -> str:
    """Return a user's text as a short label that Matplotlib will not read as mathematics."""
    label = "".join(c for c in " ".join(str(text).split()) if c.isprintable())
    if len(label) > longest:
        label = label[: longest - 1] + "…"
    return label.replace("$", r"\$")


def new_axes(
    size: tuple[float, float] = (WIDTH, HEIGHT), figure: Callable[..., Figure] = Figure
) -> Axes:
    """Return axes in the house style, on a figure that pyplot neither shows nor keeps."""
    return axes(figure(figsize=size, layout="constrained").add_subplot())


def styled(function: Callable[..., Axes], *args: Any, **properties: Any) -> Axes:
    """Return new axes on which `function` has drawn, with these properties set."""
    ax = function(*args, ax=new_axes())
    ax.set(**properties)
    return ax


def axes(ax: Axes | None) -> Axes:
    """Return `ax`, or new axes, in the house style.

    New axes belong to pyplot if the program uses it, so that ``plt.show()`` and notebooks work.
    """
    if ax is None:
        pyplot = sys.modules.get("matplotlib.pyplot")
        return new_axes(figure=pyplot.figure if pyplot else Figure)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(colors=MUTED, labelsize=9)
    ax.grid(color=GRID, linewidth=0.6)
    ax.set_axisbelow(True)
    return ax
