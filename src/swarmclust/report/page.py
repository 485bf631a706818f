"""Filling a template, with figures inside it."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context

from swarmclust import __version__
from swarmclust.io.atomic import whole_file
from swarmclust.io.cells import counted
from swarmclust.io.outputs import check_replaceable
from swarmclust.report.words import number, percent, shortened

_SAVING: Any = {
    "svg.fonttype": "none",  # text stays text, so the browser's fonts cover every script
    "svg.hashsalt": "swarmclust",
    "svg.image_inline": True,
    "pdf.fonttype": 42,  # TrueType fonts are embedded, as publishers ask
}
_UNSIGNED = {"svg": ["Creator", "Date", "Format", "Type"], "pdf": ["CreationDate"]}
_TEMPLATES = Environment(
    loader=PackageLoader("swarmclust.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(number=number, percent=percent, shortened=shortened, counted=counted)


def saved(drawing: Any, file_format: str, dpi: int) -> bytes:
    """Return a figure, or the figure of some axes, as an SVG or PDF file with no date."""
    file, metadata = io.BytesIO(), dict.fromkeys(_UNSIGNED[file_format])
    with rc_context(_SAVING), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        drawing.figure.savefig(file, format=file_format, dpi=dpi, metadata=metadata)
    return file.getvalue()


def svg(drawing: Any) -> Markup:
    """Return a figure as an element for a page."""
    text = saved(drawing, "svg", dpi=160).decode()
    element = text[text.index("<svg") :]
    return Markup(re.sub(r' xmlns(:xlink)?="[^"]*"', "", element, count=2))


def render(template: str, **context: Any) -> str:
    """Return the page that a template makes."""
    return _TEMPLATES.get_template(template).render(version=__version__, **context)


def write_page(path: Path, template: str, **context: Any) -> None:
    """Write the page that a template makes, whole or not at all, and only in place of a page."""
    check_replaceable(path, "web page")
    page = render(template, **context)
    with whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
