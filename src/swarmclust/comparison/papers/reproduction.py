"""Running a paper's experiment under each reading, and judging the paper's claims."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from swarmclust.common.words import counted, number
from swarmclust.comparison.experiment import compare
from swarmclust.comparison.figures import convergence_figure
from swarmclust.comparison.folder import check_apart, open_folder
from swarmclust.comparison.papers.claims import EFFECTS, RULES, Verdict, effects, judge
from swarmclust.comparison.papers.figures import cutoff_figure, snapshot_figure
from swarmclust.comparison.papers.measures import MEASURES, PRINTED, Sample, Samples, samples_of
from swarmclust.comparison.papers.sets import FoundSets, gather
from swarmclust.comparison.papers.setup import Paper, Reading, load_paper
from swarmclust.comparison.papers.side_test import run_side_test
from swarmclust.comparison.papers.tuning import tuned
from swarmclust.comparison.results import Comparison
from swarmclust.comparison.tables import capitalized, table_on
from swarmclust.comparison.writeup import write_up
from swarmclust.report.sections import CaptionedFigure, Section, TextTable
from swarmclust.tables.formulas import csv_text


class Reproduction(NamedTuple):
    """The runs, a verdict on each claim and each ablation, and the screen that shows them."""

    comparison: Comparison
    verdicts: list[Verdict]
    ablations: list[Verdict]
    screen: Section


@dataclass(frozen=True)
class Experiment:
    """A paper, the data sets that were found for it, and how to make its runs."""

    paper: Paper
    found: FoundSets
    runs: int
    seed: int
    n_jobs: int | None
    verbose: bool | None

    def _sets_of(self, reading: Reading) -> list[str]:
        found = self.found.datasets
        return [name for name in reading.datasets or found if name in found]

    def compare(self, reading: Reading, out: Path) -> Comparison:
        """Run a reading's methods into a folder."""
        paper, names = self.paper, self._sets_of(reading)
        optima = {name: cost for name, cost in self.found.optima.items() if name in names}
        return compare(
            {name: self.found.datasets[name] for name in names},
            {title: paper.estimator(title, **each) for title, each in reading.methods.items()},
            n_clusters=reading.n_clusters or paper.datasets,
            objective=paper.objective,
            scale=reading.scale or paper.scale,
            runs=self.runs,
            max_evaluations=paper.max_evaluations,
            random_state=self.seed,
            n_jobs=self.n_jobs,
            out=out,
            reference=None if reading.scale else optima,
            measure=paper.measure,
            indices=False,
            figures=False,
            verbose=self.verbose,
        )

    def samples(self, reading: Reading, ours: Comparison, out: Path) -> Samples:
        """Return the results that another reading puts in place of `ours`."""
        samples = tuned(reading.tuned, ours.study.cases)
        if reading.methods and self._sets_of(reading):
            samples |= samples_of(self.compare(reading, out))
        if reading.side_test and (test := self.paper.side_test):
            samples |= run_side_test(test, self.runs, self.seed, **reading.side_test)[0]
        return samples


def _beside_printed(paper: Paper, result: Comparison, samples: Samples) -> TextTable:
    rows = []
    for case in result.study.cases:
        for method, printed in paper.printed.get(case.name, {}).items():
            for measure, figure in printed.items():
                ours = number(samples[case.name, method].figure(measure), 6)
                title = capitalized(MEASURES[measure].title)
                rows.append([case.name, method, title, f"{figure:,}", ours])
    header = "Data set", "Method", "Measure", "The paper", "Ours"
    caption = "The paper's surviving figures beside ours."
    return table_on(result, result.study.cases, caption, header, rows, words=(0, 1, 2))


def _figures(paper: Paper, result: Comparison) -> list[CaptionedFigure]:
    figures = [
        convergence_figure(result, place, paper.curves[case.name])._replace(
            name=f"{case.name}-paper-convergence"
        )
        for place, case in enumerate(result.study.cases)
        if case.name in paper.curves
    ]
    if paper.snapshots:
        figures.append(snapshot_figure(result, paper.snapshots))
    if paper.cutoffs:
        figures.append(cutoff_figure(result, paper.cutoffs))
    return figures


def _screen(experiment: Experiment, verdicts: list[Verdict], ablations: list[Verdict]) -> Section:
    paper = experiment.paper
    tried = f"Our other readings are: {'; '.join(paper.readings)}."
    claims = [
        (f"{v.claim} ({v.where})", v.verdict, v.evidence, v.readings, v.remarks) for v in verdicts
    ]
    ideas = [(v.claim, v.verdict, v.evidence, v.remarks) for v in ablations]
    tables = [
        TextTable(
            f"The paper's claims, from {counted(experiment.runs, 'run')}. {RULES}",
            ("Claim", "Verdict", "Lead", "Reading", "Remarks"),
            claims,
            range(5),
        ),
        TextTable(
            "Our ablations, which the paper does not claim.",
            ("Idea", "Verdict", "Lead", "Remarks"),
            ideas,
            range(4),
        ),
    ]
    return Section(paper.title, [*paper.notes, tried, *experiment.found.notes], tables)


def reproduce(
    name: str,
    out: Path,
    *,
    data: Path | None = None,
    download: bool = False,
    runs: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> Reproduction:
    """Run a paper's experiment into the folder `out`. `runs` replaces the setup's number."""
    paper = load_paper(name)
    check_apart(out, [data] if data else [])
    runs = paper.runs if runs is None else runs
    experiment = Experiment(paper, gather(paper, data, download), runs, seed, n_jobs, verbose)
    result = experiment.compare(Reading({title: {} for title in paper.methods}), out)
    samples = samples_of(result)
    figures = _figures(paper, result)
    for dataset, printed in paper.printed.items():
        samples[dataset, PRINTED] = Sample({}, printed[name])
    if paper.side_test:
        found, figure = run_side_test(paper.side_test, runs, seed)
        samples |= found
        figures.append(figure)
    readings = {
        title: experiment.samples(reading, result, out / "readings" / re.sub(r"\W+", "-", title))
        for title, reading in paper.readings.items()
    }

    verdicts = [judge(claim, samples, readings) for claim in paper.claims]
    ablations = [judge(ablation, samples, {}) for ablation in paper.ablations]
    marked = [v._replace(claim=f"Ablation: {v.claim}") for v in ablations]
    leads = [row for claim in paper.claims for row in effects(claim, samples, readings)]
    leads += [row for ablation in paper.ablations for row in effects(ablation, samples, {})]
    screen = _screen(experiment, verdicts, ablations)
    tables = list(screen.tables)
    if paper.printed:
        tables.append(_beside_printed(paper, result, samples))
    opening = Section("Against the paper", screen.notes, tables, figures)
    with open_folder(out) as folder:
        folder.write({"claims.csv": csv_text([Verdict._fields, *verdicts, *marked])})
        folder.write({"effects.csv": csv_text([EFFECTS, *leads])})
        write_up(folder, result, figures=True, title=paper.title, opening=[opening])
    return Reproduction(result, verdicts, ablations, screen)
