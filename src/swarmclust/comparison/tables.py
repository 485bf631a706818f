"""A comparison's tables, for people to read."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import polars as pl

from swarmclust.common.words import counted, number
from swarmclust.comparison.cases import Case
from swarmclust.comparison.results import LABEL_SCORES, Comparison, ScoreMatrix, lower_is_better
from swarmclust.comparison.statistics import ALPHA, TIE, Ranking, can_be_significant
from swarmclust.comparison.terms import degenerate_runs, setting, with_local_search
from swarmclust.metrics import INDICES
from swarmclust.report.sections import Bold, TextTable

DASH = number(None)
MEASURES = {
    "cost": "cost",
    "ari": "ARI",
    "ami": "AMI",
    "error_rate": "error rate (%)",
    "silhouette": "silhouette",
    "davies_bouldin": "Davies-Bouldin",
    "calinski_harabasz": "Calinski-Harabasz",
}
_DECIMALS = {"error_rate": 2, "calinski_harabasz": 1}  # other scores have 3
_MOST_BUDGETS = 7  # columns of the table of successes; the first few are all zero
_MARKS = {"win": "(+)", "tie": "(=)", "loss": "(-)"}


def capitalized(title: str) -> str:
    """Return a title with its first letter in capitals, and the others as they are."""
    return title[0].upper() + title[1:]


def fixed(value: float | None, decimals: int) -> str:
    """Return a number with so many decimals, or a dash for no value."""
    return DASH if value is None else f"{value:z,.{decimals}f}"


def _cost_format(best: float | None) -> str:
    """Return a format that shows about seven digits of costs near `best`, so that columns align."""
    if not best or not 1e-3 <= abs(best) < 1e12:
        return ".7g"
    return f",.{min(max(6 - math.floor(math.log10(abs(best))), 0), 7)}f"


def table_on(
    result: Comparison, cases: Sequence[Case], caption: str, *content: Any, **options: Any
) -> TextTable:
    """Return a table about `cases`, which names their setting."""
    return TextTable(f"{caption} {setting(result, cases)}", *content, **options)


def _lowest_in_bold(cells: list[str], values: pl.Series) -> list[str]:
    lowest = min(values.drop_nulls(), default=0)
    return [
        Bold(cell) if value is not None and math.isclose(value, lowest, rel_tol=TIE) else cell
        for cell, value in zip(cells, values, strict=True)
    ]


def _costs(rows: pl.DataFrame) -> dict[str, list[str]]:
    """Return the columns that sum up the cost."""
    style = _cost_format(rows["best"].min())  # type: ignore[arg-type]
    names = {
        "Best": "best",
        "Median": "median",
        "Mean": "mean",
        "Worst": "worst",
        "Deviation": "std",
    }
    columns = {
        title: [DASH if value is None else format(value, style) for value in rows[name]]
        for title, name in names.items()
    }
    return columns | {"Mean": _lowest_in_bold(columns["Mean"], rows["mean"])}


def _means(rows: pl.DataFrame, measure: str, marks: Sequence[str] = ()) -> list[str]:
    """Return each method's mean and deviation, followed by its mark. The best mean is bold."""
    if measure == "cost":
        names = "mean", "std"
        style = _cost_format(rows["best"].min())  # type: ignore[arg-type]
    else:
        names = measure, f"{measure}_std"
        style = f"z,.{_DECIMALS.get(measure, 3)}f"
    cells = [
        " \N{PLUS-MINUS SIGN} ".join(format(v, style) for v in pair if v is not None) or DASH
        for pair in rows.select(names).rows()
    ]
    if marks:
        cells = [f"{cell} {mark}".strip() for cell, mark in zip(cells, marks, strict=True)]
    return _lowest_in_bold(cells, lower_is_better(measure, rows[names[0]]))


def _scores(rows: pl.DataFrame, names: Sequence[str]) -> dict[str, list[str]]:
    """Return a column of means and deviations for each of these scores."""
    return {capitalized(MEASURES[name]): _means(rows, name) for name in names}


def _spending(rows: pl.DataFrame) -> dict[str, list[str]]:
    """Return the columns of mean evaluations, seconds and failures, where there are any."""
    quickest = min(filter(None, rows["seconds"]), default=1)
    decimals = min(max(1 - math.floor(math.log10(quickest)), 0), 5)
    columns = {}
    if rows["evaluations"].count():
        spent = rows.select("evaluations", "over_budget").rows()
        columns["Evaluations"] = [
            fixed(mean, 0) + (" (over)" if over else "") for mean, over in spent
        ]
    columns["Seconds"] = [fixed(value, decimals) for value in rows["seconds"]]
    if rows["failed"].sum():
        columns["Failed"] = list(map(str, rows["failed"]))
    return columns


def summary_tables(result: Comparison, case: Case) -> list[TextTable]:
    """Return one data set's tables of costs, label scores and indices, where it has them."""
    rows = result.summary.filter(pl.col("dataset") == case.name)
    runs = counted(result.study.runs, "run")
    tables: list[TextTable] = []

    def add(caption: str, columns: dict[str, list[str]]) -> None:
        columns = {"Method": list(rows["method"])} | columns
        if not tables:  # only the first table says what the methods spent
            columns |= _spending(rows)
        cells = list(zip(*columns.values(), strict=True))
        tables.append(table_on(result, [case], caption, list(columns), cells))

    has_scores = case.y is not None or result.study.indices
    if (rows["best"].count() and result.study.compares_costs(case)) or not has_scores:
        caption, columns = f"Cost on {case.name}, {runs}.", _costs(rows)
        if case.reference is not None:
            columns["Robustness"] = [fixed(value, 3) for value in rows["robustness"]]
            caption += f" Robustness is the mean's excess over {case.reference:.8g}, in percent."
        add(caption, columns)
    about = f"{case.name}: mean and deviation of {runs}."
    if case.y is not None:
        add(f"Agreement with the classes of {about}", _scores(rows, LABEL_SCORES))
    if result.study.indices:
        found = {"Clusters": [fixed(value, 1) for value in rows["clusters_found"]]}
        add(f"Validity indices on {about}", _scores(rows, list(INDICES)) | found)
    return tables


def target_of(result: Comparison, place: int) -> str:
    """Return what counts as a success on a data set, in words."""
    optimum = "the best found" if result.study.cases[place].reference is None else "the reference"
    return f"{result.target(place):.7g}, within {100 * result.study.tolerance:g}% of {optimum}"


def success_tables(result: Comparison, place: int) -> list[TextTable]:
    """Return the percentage of runs that reached the target by each budget, if any were counted."""
    case = result.study.cases[place]
    success = result.success.filter(pl.col("dataset") == case.name)
    budgets = sorted(set(success["budget"]))[-_MOST_BUDGETS:]
    by_method = success.group_by("method", maintain_order=True).agg("share")
    rows = [
        [name, *(fixed(100 * share, 0) for share in shares[-_MOST_BUDGETS:])]
        for name, shares in by_method.rows()
    ]
    if not rows:
        return []
    caption = (
        f"Percent of {counted(result.study.runs, 'run')} on {case.name} that reached a cost of "
        f"{target_of(result, place)}, by each number of evaluations."
    )
    header = ["Method", *(f"{budget:,}" for budget in budgets)]
    return [table_on(result, [case], caption, header, rows)]


def blocks(matrix: ScoreMatrix, count: int) -> str:
    """Return what a test's blocks are, in words."""
    if matrix.dataset is not None:
        return f"{counted(count, 'run')} on {matrix.dataset}"
    return f"the means on {counted(count, 'data set')}"


def _p(value: float) -> str:
    return f"{value:.2g}" if value < 0.01 else f"{value:.3f}"


def rank_table(result: Comparison, matrix: ScoreMatrix, ranking: Ranking) -> TextTable:
    """Return the methods in the order of their mean ranks."""
    if ranking.p_value is None:
        test = "Friedman's test needs three methods and two runs or data sets."
    else:
        test = f"Friedman's statistic is {ranking.statistic:.2f}, p = {_p(ranking.p_value)}."
    over = blocks(matrix, ranking.blocks)
    caption = f"Mean rank by {MEASURES[matrix.measure]} over {over}; 1 is best. {test}"
    facts = result.method_facts(matrix.cases)
    rows = []
    for place in ranking.ranks.argsort(kind="stable"):
        name = matrix.methods[place]
        _, local_search, spent = facts[name]
        rows.append((name, local_search, fixed(spent, 0), fixed(ranking.ranks[place], 2)))
    header = ("Method", "Local search", "Evaluations", "Mean rank")
    return table_on(result, matrix.cases, caption, header, rows, words=(0, 1))


def methods_table(result: Comparison) -> TextTable:
    """Return what each method was, and what it spent."""
    facts = result.method_facts(result.study.cases)
    rows = [
        (name, local_search, fixed(spent, 0), parameters)
        for name, (parameters, local_search, spent) in facts.items()
    ]
    header = "Method", "Local search", "Evaluations", "Parameters"
    return TextTable("The methods, with the mean evaluations of a run.", header, rows, (0, 1, 3))


def _main_caption(result: Comparison) -> str:
    study, n_tests = result.study, len(result.against_control)
    caption = (
        f"{capitalized(MEASURES[result.measure])}: mean and deviation of "
        f"{counted(study.runs, 'run')}, with the best mean in bold."
    )
    if n_tests:
        caption += (
            f" A method wins (+), ties (=) or loses (-) against {result.methods[study.control]} by "
            f"Wilcoxon's rank-sum test at {ALPHA:g}, with Holm's correction for "
            f"{counted(n_tests, 'test')}."
        )
        all_tie = (result.against_control["outcome"] == "tie").all()
        if all_tie and not can_be_significant(n_tests, study.runs):
            caption += " These runs are too few to tell methods apart."
    if study.max_evaluations:
        caption += f" Budget: {counted(study.max_evaluations, 'evaluation')}."
    if searchers := with_local_search(result):
        caption += f" With local search: {', '.join(searchers)}."
    if failed := result.summary["failed"].sum():
        caption += f" Left out: {counted(int(failed), 'failed run')}."
    return " ".join([caption, *degenerate_runs(result)])


def main_table(result: Comparison) -> TextTable:
    """Return methods by data sets, with each method's wins, ties and losses against the control.

    The data sets are the columns, unless they outnumber the methods.
    """
    cases, methods = result.study.cases, result.methods
    tests = result.against_control.select("dataset", "method", "outcome").rows()
    marks = {(dataset, method): _MARKS[outcome] for dataset, method, outcome in tests}
    lines = [["Method" if len(cases) <= len(methods) else "Data set", *methods]]
    for case in cases:
        rows = result.summary.filter(pl.col("dataset") == case.name)
        case_marks = [marks.get((case.name, method), "") for method in methods]
        lines.append([case.name, *_means(rows, result.measure, case_marks)])
    if tests:
        counts = Counter((method, outcome) for _, method, outcome in tests)
        records = ["/".join(str(counts[method, each]) for each in _MARKS) for method in methods]
        records[result.study.control] = "control"
        lines.append(["+/=/-", *records])
    header, *body = lines if len(cases) > len(methods) else zip(*lines, strict=True)
    return table_on(result, cases, _main_caption(result), header, body)
