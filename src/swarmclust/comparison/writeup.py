"""From a comparison to its files."""

from collections.abc import Sequence

import polars as pl

from swarmclust.comparison import formats, sheets
from swarmclust.comparison.folder import Folder
from swarmclust.comparison.latex import latex
from swarmclust.comparison.results import Comparison
from swarmclust.io.cells import counted
from swarmclust.report.sections import Section


def as_csv(table: pl.DataFrame) -> str:
    """Return a table with its header."""
    return formats.csv_lines([table.columns, *table.rows()])


def _sections(result: Comparison) -> list[Section]:
    """Return the ranks, and then a section for each data set."""
    tests = [(p.cases, sheets.duel_sheet(result, p, family)) for p, family in result.duels]
    ranks = [sheets.rank_sheet(result, *ranking) for ranking in result.rankings]
    overall = ranks + [sheet for cases, sheet in tests if len(cases) > 1]
    sections = [Section("Overall", sheets.terms(result) + sheets.troubles(result), overall)]
    for case in result.plan.cases:
        size = f"{counted(len(case.X), 'row')} of {counted(case.X.shape[1], 'column')}."
        own = [sheet for cases, sheet in tests if len(cases) == 1 and cases[0] is case]
        sections.append(Section(case.name, [size], sheets.summary_sheets(result, case) + own))
    return sections


def _illustrated(result: Comparison, sections: Sequence[Section]) -> list[Section]:
    from swarmclust.comparison import pictures

    ranks = [pictures.rank_picture(result, *ranking) for ranking in result.rankings]
    drawn = [ranks + pictures.score_pictures(result)]
    drawn += [pictures.case_pictures(result, place) for place in range(len(result.plan.cases))]
    return [part._replace(pictures=own) for part, own in zip(sections, drawn, strict=True)]


def write_up(
    folder: Folder,
    result: Comparison,
    figures: bool,
    title: str = "Comparison of clustering methods",
    opening: Sequence[Section] = (),
) -> None:
    """Write the tables and, with `figures`, the page and its figures. `opening` goes first."""
    tables = {name: getattr(result, name) for name in ("runs", "summary", "ranks", "tests")}
    folder.write({f"{name}.csv": as_csv(table) for name, table in tables.items()})
    sections = _sections(result)
    folder.write(
        {
            "summary.md": f"# {title}\n\n{formats.markdown([*opening, *sections])}",
            "summary.tex": latex([*opening, *sections]),
        }
    )
    if figures:
        from swarmclust.report.comparison import comparison_files

        folder.write(comparison_files(title, [*opening, *_illustrated(result, sections)]))
