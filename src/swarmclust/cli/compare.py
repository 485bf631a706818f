"""``swarmclust compare``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from swarmclust.cli.console import notice, printing_notices
from swarmclust.cli.flags import Reading, with_flags

Repeated = Annotated[tuple[str, ...], Parameter(negative="", show_default=False)]


def _references(given: tuple[str, ...]) -> float | dict[str, float]:
    try:
        found = {name: float(value) for name, _, value in (t.rpartition("=") for t in given)}
    except ValueError:
        raise ValueError(
            f"--reference takes a number, or NAME=NUMBER for each data set; got {', '.join(given)}."
        ) from None
    return found[""] if list(found) == [""] else found


@printing_notices()
def compare(
    data: Annotated[list[str], Parameter(negative="")],
    /,
    *,
    methods: str,
    n_clusters: Annotated[str, Parameter(name=["-k", "--n-clusters"])],
    out: Path,
    objective: str = "sse",
    scale: Literal["auto", "standard", "minmax", "robust", "none"] = "none",
    label: str | None = None,
    runs: int = 20,
    max_evaluations: int = 10_000,
    seed: int = 0,
    jobs: int | None = None,
    reference: Repeated = (),
    tolerance: float = 0.01,
    fuzziness: float = 2.0,
    names: str | None = None,
    control: str | None = None,
    measure: str | None = None,
    columns: Repeated = (),
    exclude: Repeated = (),
    indices: bool = True,
    figures: bool = True,
    reading: Reading = None,
) -> None:
    """Compare methods over many runs, and write a paper's tables and figures.

    Args:
        data: Tables, or demo:NAME for a set that scikit-learn bundles.
        methods: Names with commas between; `swarmclust methods` lists them. Set parameters as in
            pso:inertia=0.5, and name your own class as in wolf.py:GreyWolf.
        n_clusters: The number of clusters, "classes" for each table's number of known classes, or
            "auto" for each method to choose.
        out: The folder for the results. Runs that it already holds are reused, except those of
            your own code.
        objective: Scores every method, and is what each optimises wherever it can: sse, distance,
            fuzzy, silhouette, davies_bouldin, calinski_harabasz, or FILE.py:FUNCTION.
        scale: How to put the columns on one scale.
        label: The column of known classes, used only for scoring. By default, label or class.
        runs: How often each method runs on each table.
        max_evaluations: The budget of each run, in passes over the data.
        seed: Decides the seed of every run.
        jobs: The most runs at once. By default, the usable cores.
        reference: A known optimum for the robustness index, or NAME=NUMBER for each table.
        tolerance: A run succeeds within this share of the reference, or else of the best cost.
        fuzziness: The exponent m of the fuzzy objective.
        names: Short names for the methods, in their order, with commas between.
        control: The method that the main table tests the others against. By default, the first.
        measure: What the main table shows: cost, error_rate, ari, ami, silhouette, davies_bouldin
            or calinski_harabasz. By default the cost, unless some methods have none.
        columns: Cluster on these columns alone, with commas between.
        exclude: Leave these columns out.
        indices: Score each run's silhouette, Davies-Bouldin and Calinski-Harabasz.
        figures: Draw the figures and write report.html.
        reading: How to read the tables.
    """
    if n_clusters not in ("classes", "auto") and not n_clusters.isdecimal():
        raise ValueError(f"-k must be a whole number, 'classes' or 'auto'; got {n_clusters!r}.")
    if jobs is not None and jobs < 1 and jobs != -1:
        raise ValueError(f"--jobs must be at least 1; got {jobs}.")
    from swarmclust import comparison
    from swarmclust.cli.text_tables import show_tables
    from swarmclust.comparison import cases, tables, terms
    from swarmclust.comparison.folder import check_apart
    from swarmclust.comparison.parsing import read_objective
    from swarmclust.preparation.preparer import load_dataset

    check_apart(out, data)
    datasets = {}
    for name, source in zip(cases.names_of(data), data, strict=True):
        datasets[name] = load_dataset(
            source, label=label, scale=scale, columns=columns, exclude=exclude, options=reading
        )
        notice(*map(with_flags, cases.reading_notes(datasets[name])))
    result = comparison.compare(
        datasets,
        methods,
        n_clusters=int(n_clusters) if n_clusters.isdecimal() else n_clusters,
        objective=read_objective(objective),
        scale=scale,
        runs=runs,
        max_evaluations=max_evaluations,
        random_state=seed,
        n_jobs=jobs,
        out=out,
        reference=_references(reference),
        fuzziness=fuzziness,
        tolerance=tolerance,
        names=names,
        control=control,
        measure=measure,
        indices=indices,
        figures=figures,
        verbose=True,
    )
    if not result.summary["runs"].sum():
        raise ValueError(f"Every run failed. {out / 'runs.csv'} says why.")
    shown = [tables.main_table(result)]
    if len(datasets) == 1:  # the main table then leaves room for more
        shown = [*tables.summary_tables(result, result.study.cases[0]), *shown]
    show_tables(shown, terms.terms(result) + terms.troubles(result))
    notice(f"Wrote {out / ('report.html' if figures else 'summary.md')} and the tables beside it.")
