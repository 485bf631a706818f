"""`compare`: from data sets and methods to finished runs."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from swarmclust.backends.workers import default_threads
from swarmclust.common import checks
from swarmclust.common.words import counted, listed
from swarmclust.comparison.cases import make_cases, paths_of
from swarmclust.comparison.folder import OutputFolder, check_apart, open_folder
from swarmclust.comparison.journal import run_keys
from swarmclust.comparison.methods import make_methods, renamed
from swarmclust.comparison.results import TESTED, Comparison, run_columns
from swarmclust.comparison.runner import run_all
from swarmclust.comparison.scoring import StudyObjective
from swarmclust.comparison.study import RunResult, Study, Task
from swarmclust.comparison.terms import overruns
from swarmclust.comparison.writeup import write_up
from swarmclust.tables.formulas import csv_text

MOST_RUNS = 1_000_000  # the results of all runs are held in memory


@contextmanager
def _progress(shown: bool, done: int, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function that counts one more run on a bar on standard error."""
    if shown and done:
        sys.stderr.write(f"Resuming: {done:,} of {counted(total, 'run')} are already done.\n")
    if not shown or done == total:
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=3) as bar:
        task = bar.add_task("Runs", total=total, completed=done)
        yield lambda: bar.advance(task)


def _finish(study: Study, folder: OutputFolder | None, n_jobs: int, verbose: bool) -> Comparison:
    """Make the runs that the folder does not already hold, keeping each as it ends."""
    run_results: dict[Task, RunResult] = {}
    columns = run_columns(study)
    keys = run_keys(study) if folder else {}

    def cells(task: Task) -> Iterator[Any]:
        return map(study.row(task, run_results[task]).get, columns)

    if folder:
        run_results = {task: run for task, key in keys.items() if (run := folder.journal.find(key))}
        if verbose and (others := folder.journal.count() - len(run_results)):
            sys.stderr.write(
                f"The journal also holds {counted(others, 'run')} with other settings, left out "
                "of the new tables. Repeat their command to get their tables back.\n"
            )
        folder.clear()
        folder.write({"runs.csv": csv_text([columns, *map(cells, run_results)])})
    n_resumed = len(run_results)
    tasks = study.tasks()
    with (
        _progress(verbose, n_resumed, len(tasks)) as advance,
        folder.appending("runs.csv") if folder else nullcontext() as table,
    ):
        for task, result in run_all(study, [t for t in tasks if t not in run_results], n_jobs):
            run_results[task] = result
            if folder and task in keys:
                folder.journal.add(keys[task], result)
            if table:
                table.write(csv_text([cells(task)]).encode(errors="replace"))
            advance()
    return Comparison(study, run_results, n_resumed)


def _check_measure(study: Study) -> None:
    """Refuse a measure that the runs will not have, or that cannot rank them."""
    measures = [name for name in TESTED if name in run_columns(study)]
    if not study.compares_all_costs:
        measures.remove("cost")
    checks.check_choice("measure", study.measure, measures)


def compare(
    datasets: Any,
    methods: Any,
    *,
    n_clusters: Any,
    objective: Any = "sse",
    scale: Any = "none",
    runs: int = 20,
    max_evaluations: int | None = 10_000,
    random_state: Any = None,
    n_jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    reference: Any = None,
    tolerance: float = 0.01,
    fuzziness: float = 2.0,
    names: str | Sequence[str] | None = None,
    control: str | None = None,
    measure: str | None = None,
    indices: bool = True,
    figures: bool = True,
    verbose: bool | None = None,
) -> Comparison:
    """Run each method on each data set many times, on equal terms, and compare the results.

    Parameters:
        datasets: A mapping from names to data sets, a list of them, or one. Each is an array or
            data frame, a pair ``(X, y)``, a file or ``"demo:NAME"``. Labels only score results.
        methods: Names from `methods`, text such as ``"pso:inertia=0.5"`` or ``"wolf.py:GreyWolf"``,
            optimisers, scikit-learn clusterers, or a mapping from titles to any of these.
        n_clusters: A number, ``"classes"`` for the number of known classes, ``"auto"`` for each
            method to choose, or a mapping from the data sets' names. It replaces a method's own.
        objective: ``"sse"``, ``"distance"``, ``"fuzzy"``, ``"silhouette"``, ``"davies_bouldin"``,
            ``"calinski_harabasz"``, or a function ``objective(X, labels, centers)`` to minimise.
            It scores every method, and replaces a method's own wherever that can optimise it.
        scale: ``"none"``, ``"auto"``, ``"standard"``, ``"minmax"`` or ``"robust"``, or a mapping
            from the data sets' names to these.
        runs: How often each method runs on each data set, each time with its own seed.
        max_evaluations: The budget of a run. None leaves each method its own stopping rule.
        random_state: Decides every run's seed. None draws one, or resumes the one in `out`.
        n_jobs: The most runs at once; None or -1 for the usable cores. It changes no result.
        out: A folder for the tables, figures and report. Runs that it already holds are reused,
            except those of your own code.
        reference: A known optimum, or a mapping to them, for the robustness index and the target.
        tolerance: A run succeeds within this share of `reference`, or else of the best cost found.
        fuzziness: The exponent m of the fuzzy objective.
        names: Short names for the methods, in their order. They change no result.
        control: The method that the main table tests the others against. By default, the first.
        measure: What the main table shows: ``"cost"``, ``"error_rate"``, ``"ari"``, ``"ami"`` or a
            validity index. By default the cost, unless some methods have none.
        indices: Whether to score each run's silhouette, Davies-Bouldin and Calinski-Harabasz.
        figures: Whether `out` gets the figures and the report as well as the tables.
        verbose: Show a progress bar on standard error. None shows it on a terminal.

    Examples:
        >>> X = [[0], [1], [2], [10], [11], [12]]
        >>> compare({"B": X}, ["swarm-kmeans"], n_clusters=2, runs=3).runs["cost"].to_list()
        [4.0, 4.0, 4.0]
    """
    checked_objective = StudyObjective.checked(objective, fuzziness)
    if tolerance != 0:
        tolerance = checks.check_above("tolerance", tolerance, 0, "0")
    budget = checks.check_optional_count("max_evaluations", max_evaluations)
    n_jobs = checks.check_optional_count("n_jobs", None if n_jobs == -1 else n_jobs)
    drawn = int(checks.check_seed(random_state).integers(2**31))
    seed = int(random_state) if hasattr(random_state, "__index__") else drawn
    if out is not None:
        check_apart(Path(out), paths_of(datasets))
    cases = make_cases(datasets, n_clusters, scale, reference)
    sets_k = not any(case.is_auto for case in cases)
    methods = make_methods(methods, checked_objective, budget, sets_k)
    if names is not None:
        methods = renamed(methods, names)
    titles = [method.name for method in methods]
    place = 0 if control is None else titles.index(checks.check_choice("control", control, titles))
    runs = checks.check_count("runs", runs)
    if (total := runs * len(cases) * len(methods)) > MOST_RUNS:
        raise ValueError(f"That is {total:,} runs, and the limit is {MOST_RUNS:,}. Ask for fewer.")
    study = Study(
        cases=cases,
        methods=methods,
        objective=checked_objective,
        runs=runs,
        max_evaluations=budget,
        random_state=seed,
        indices=indices or not sets_k,  # the silhouette ranks the methods that choose k
        tolerance=tolerance,
        control=place,
        measure=measure,
    )
    if measure is not None:
        _check_measure(study)
    with nullcontext() if out is None else open_folder(Path(out)) as folder:
        if folder:
            if random_state is None:
                study = replace(study, random_state=folder.journal.recall("seed", seed))
            folder.journal.note("seed", study.random_state)
        shown = bool(sys.stderr and sys.stderr.isatty()) if verbose is None else verbose
        result = _finish(study, folder, n_jobs or default_threads(), shown)
        if folder:
            write_up(folder, result, figures)
    if over := overruns(result):
        warnings.warn(f"Over the budget of {budget:,}: {listed(over)}.", stacklevel=2)
    if len(failed := result.runs.drop_nulls("failure")):
        dataset, method, why = failed.select("dataset", "method", "failure").row(0)
        warnings.warn(
            f"{len(failed):,} of {counted(total, 'run')} failed; the column 'failure' says why. "
            f"The first was {method} on {dataset}: {why}",
            stacklevel=2,
        )
    return result
