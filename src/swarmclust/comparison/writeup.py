"""From a comparison to its files."""

from collections.abc import Sequence

from swarmclust.common.words import counted
from swarmclust.comparison import formats, tables, terms
from swarmclust.comparison.folder import FRAMES, OutputFolder
from swarmclust.comparison.results import Comparison
from swarmclust.report.sections import Section
from swarmclust.tables.formulas import csv_text


def _sections(result: Comparison) -> list[Section]:
    """Return the overall results, and then a section for each data set."""
    notes = [*terms.terms(result), *terms.troubles(result), terms.machine(result)]
    ranks = [tables.rank_table(result, *ranking) for ranking in result.rankings]
    overall = [tables.main_table(result), tables.methods_table(result), *ranks]
    sections = [Section("Overall", notes, overall)]
    for place, case in enumerate(result.study.cases):
        size = f"{counted(len(case.X), 'row')} of {counted(case.X.shape[1], 'column')}."
        scores = tables.summary_tables(result, case) + tables.success_tables(result, place)
        sections.append(Section(case.name, [size], scores))
    return sections


def _illustrated(result: Comparison, sections: Sequence[Section]) -> list[Section]:
    from swarmclust.comparison import figures

    ranks = [figures.rank_figure(result, *ranking) for ranking in result.rankings]
    drawn = [ranks + figures.score_figures(result)]
    drawn += [figures.case_figures(result, place) for place in range(len(result.study.cases))]
    return [part._replace(figures=shown) for part, shown in zip(sections, drawn, strict=True)]


def write_up(
    folder: OutputFolder,
    result: Comparison,
    figures: bool,
    title: str = "Comparison of clustering methods",
    opening: Sequence[Section] = (),
) -> None:
    """Write the tables and, with `figures`, the page and its figures. `opening` goes first."""
    frames = {f"{name}.csv": getattr(result, name) for name in FRAMES}
    folder.write({name: csv_text([t.columns, *t.rows()]) for name, t in frames.items()})
    sections = _sections(result)
    label = f"tab:{result.measure.replace('_', '-')}"
    folder.write(
        {
            "summary.md": f"# {title}\n\n{formats.markdown([*opening, *sections])}",
            "summary.tex": formats.latex(tables.main_table(result), label, terms.machine(result)),
        }
    )
    if figures:
        from swarmclust.report.comparison import comparison_files

        folder.write(comparison_files(title, [*opening, *_illustrated(result, sections)]))
