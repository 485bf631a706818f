"""Tables as Markdown, and as LaTeX that needs no package. A user's text stays text in both."""

import re
import unicodedata
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from swarmclust.common.words import one_line
from swarmclust.report.sections import Bold, Section, TextTable

_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_ESCAPES = str.maketrans(
    {symbol: f"\\{symbol}" for symbol in "#$%&_{}"}
    | {symbol: f"{{{symbol}}}" for symbol in "[]*"}  # these would attach to the row before
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"`": r"\textasciigrave{}", '"': "''"}
    | {"\N{PLUS-MINUS SIGN}": r"$\pm$", "\N{EN DASH}": "--"}
)
_MOST_ABREAST = 5  # columns that fit a page with each deviation beside its mean


def _markdown(text: str) -> str:
    escaped = _MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text))
    return f"**{escaped}**" if isinstance(text, Bold) else escaped


def _latex(text: str) -> str:
    line = unicodedata.normalize("NFC", one_line(text))
    # Braces part two hyphens, which LaTeX would set as a dash.
    line = "-{}".join(part.translate(_LATEX_ESCAPES) for part in re.split("-(?=-)", line))
    line = re.sub("[^ -~]", lambda c: rf"\swarmchar{{{c[0]}}}{{{ord(c[0]):04X}}}", line)
    return rf"\textbf{{{line}}}" if isinstance(text, Bold) else line


def _stacked(row: Sequence[str]) -> list[Sequence[str]]:
    """Return a row as two, with each deviation below its mean."""
    parts = [cell.partition(" \N{PLUS-MINUS SIGN}") for cell in row[1:]]
    means = [type(cell)(mean) for cell, (mean, _, _) in zip(row[1:], parts, strict=True)]
    deviations = [sign + rest for _, sign, rest in parts]
    return [[row[0], *means], ["", *deviations]] if any(deviations) else [row]


_TEMPLATES = Environment(
    block_start_string="<%",  # Jinja's usual braces are LaTeX's too
    block_end_string="%>",
    variable_start_string="<<",
    variable_end_string=">>",
    comment_start_string="<#",
    comment_end_string="#>",
    loader=PackageLoader("swarmclust.comparison"),
    undefined=StrictUndefined,
    trim_blocks=True,
)


def markdown(sections: Sequence[Section], level: int = 2) -> str:
    """Return the notes and tables of `sections`, under headings of this level."""
    template = _TEMPLATES.get_template("summary.md")
    return template.render(sections=sections, level=level, text=_markdown)


def latex(table: TextTable, label: str, comment: str) -> str:
    """Return a table for a document to input, and to refer to by `label`."""
    if len(table.header) > _MOST_ABREAST:
        table = table._replace(rows=[line for row in table.rows for line in _stacked(row)])
    template = _TEMPLATES.get_template("summary.tex")
    return template.render(table=table, label=label, comment=comment, text=_latex) + "\n"
