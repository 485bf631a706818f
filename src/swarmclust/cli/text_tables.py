"""A comparison's tables on the terminal."""

import textwrap
from collections.abc import Iterable

from swarmclust.cli.console import show
from swarmclust.common.words import one_line
from swarmclust.report.sections import TextTable

_WIDTH = 100


def _body(table: TextTable) -> str:
    """Return aligned columns or, for a table of sentences, a paragraph for each row."""
    if len(table.words) < len(table.header):
        return table.tabulated("plain", one_line)
    lines = []
    for first, second, *rest in table.rows:
        lines += textwrap.wrap(f"{first}: {second}.", _WIDTH, subsequent_indent="  ")
        details = " ".join(filter(None, rest))
        lines += textwrap.wrap(details, _WIDTH, initial_indent="    ", subsequent_indent="    ")
    return "\n".join(lines)


def show_tables(tables: Iterable[TextTable], notes: Iterable[str] = ()) -> None:
    """Print notes, and then tables below their captions."""
    parts = ["\n".join(textwrap.fill(note, _WIDTH, break_on_hyphens=False) for note in notes)]
    parts += [f"{textwrap.fill(table.caption, _WIDTH)}\n{_body(table)}" for table in tables]
    show("\n\n".join(filter(None, parts)))
