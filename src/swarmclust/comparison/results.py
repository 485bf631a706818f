"""A finished comparison: its runs, their summary and the tests."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.comparison import statistics
from swarmclust.comparison.cases import Case
from swarmclust.comparison.curves import budgets_up_to, curve_of, share_reached
from swarmclust.comparison.study import RunResult, Study, Task
from swarmclust.metrics import INDICES

LABEL_SCORES = ("error_rate", "ari", "ami")
_HIGHER_IS_BETTER = ("ari", "ami", *(name for name in INDICES if INDICES[name].higher_is_better))
TESTED = ("cost", *LABEL_SCORES, *INDICES)
ONE_CLUSTER = "finds at most one cluster"
_MERGED_CENTERS = "has merged centres"
_MERGE_WARNING = "centres have merged"  # in what a fuzzy fit warns of

# The columns of the tables, and the groups of them that several tables have.
_FACTS = {"parameters": str, "local_search": str, "evaluations": float}
_RIVAL_FACTS = {f"rival_{name}": kind for name, kind in _FACTS.items()}
_SETTING = {"objective": str, "k": str, "scale": str}
_RANKS = (
    {"measure": str, "method": str, "mean_rank": float, "blocks": int, "block": str}
    | {"friedman_statistic": float, "friedman_p": float}
    | _SETTING
    | _FACTS
)
_TESTS = (
    {"dataset": str, "measure": str, "method": str, "rival": str}
    | {"wins": int, "ties": int, "losses": int, "a12": float, "rank_biserial": float}
    | {"p_value": float, "p_holm": float, "better": str}
    | _SETTING
    | _FACTS
    | _RIVAL_FACTS
)
_AGAINST_CONTROL = {
    "dataset": str,
    "measure": str,
    "method": str,
    "control": str,
    "a12": float,
    "p_value": float,
    "p_holm": float,
    "outcome": str,
}
_CURVES = {"dataset": str, "method": str, "run": int, "evaluations": int, "cost": float}
_SUCCESS = {"dataset": str, "method": str, "target": float, "budget": int, "share": float}


def lower_is_better(measure: str, values: Any) -> Any:
    """Return a measure's values, negated if a higher one is better."""
    return -values if measure in _HIGHER_IS_BETTER else values


def run_columns(study: Study) -> dict[str, type]:
    """Return the names and types of the columns in the table of runs."""
    labelled = any(case.y is not None for case in study.cases)
    return {
        "dataset": str,
        "method": str,
        "run": int,
        "seed": int,
        "cost": float,
        "evaluations": int,
        "seconds": float,
        **dict.fromkeys(LABEL_SCORES if labelled else (), float),
        "clusters_found": int,
        "objective": str,
        "k": str if any(case.is_auto for case in study.cases) else int,
        "scale": str,
        **dict.fromkeys(INDICES if study.indices else (), float),
        "parameters": str,
        "local_search": str,
        "iterations": int,
        "over_budget": int,
        "warning": str,
        "failure": str,
    }


class ScoreMatrix(NamedTuple):
    """Scores to test, blocks by methods, signed so that lower is better."""

    measure: str
    cases: list[Case]
    methods: list[str]
    scores: Array

    @property
    def dataset(self) -> str | None:
        """The data set whose runs the blocks are, or None if they are several sets' means."""
        return self.cases[0].name if len(self.cases) == 1 else None

    def setting(self, study: Study) -> tuple[str, str, str]:
        """Return the objective, k and scaling, listed by data set where they differ."""
        ks, scales = [str(c.n_clusters) for c in self.cases], [c.scale for c in self.cases]
        k, scale = (" ".join(each) if len(set(each)) > 1 else each[0] for each in (ks, scales))
        return study.objective.name, k, scale


class Comparison:
    """What `compare` returns. Each table is a Polars data frame.

    Attributes:
        runs: A row for each run.
        summary: A row for each data set and method.
        against_control: Wilcoxon's rank-sum test of each method against the control on each data
            set, with Holm's correction for these tests alone.
        ranks: Each method's mean rank, with Friedman's test.
        tests: Wilcoxon's signed-rank test of each pair of methods, with Holm's correction.
        curves: Each run's cost against its evaluations.
        success: The share of each method's runs that have reached the target, by budget.
        n_resumed: How many runs were taken from the output folder rather than made again.
    """

    def __init__(
        self, study: Study, run_results: dict[Task, RunResult], n_resumed: int = 0
    ) -> None:
        self.study = study
        self.run_results = run_results
        self.n_resumed = n_resumed
        rows = [study.row(task, run_results[task]) for task in study.tasks()]
        self.runs = pl.DataFrame(rows, schema=run_columns(study))
        self.methods = [method.name for method in study.methods]

    def __repr__(self) -> str:
        return f"Comparison of {len(self.runs):,} runs\n{self.summary}"

    def values(self, measure: str) -> Array:
        """Return a column of `runs` as data sets by methods by runs, with NaN where it is empty."""
        shape = len(self.study.cases), len(self.methods), self.study.runs
        if measure not in self.runs.columns:
            return np.full(shape, np.nan)
        return self.runs[measure].cast(pl.Float64).to_numpy().reshape(shape)

    def runs_of(self, case: int, method: int) -> list[RunResult]:
        """Return one method's runs on one data set."""
        return [self.run_results[Task(case, method, run + 1)] for run in range(self.study.runs)]

    @cached_property
    def degenerate(self) -> dict[tuple[str, str], str]:
        """By data set and method, what is wrong with most of the runs, where something is."""
        flaws = {}
        for place, case in enumerate(self.study.cases):
            for method, name in enumerate(self.methods):
                runs = [run.values for run in self.runs_of(place, method)]
                are_whole = [run.get("clusters_found") in (0, 1) for run in runs]
                are_merged = [_MERGE_WARNING in (run.get("warning") or "") for run in runs]
                if np.mean(are_whole) > 0.5 and case.n_clusters != 1:
                    flaws[case.name, name] = ONE_CLUSTER
                elif np.mean(are_merged) > 0.5:
                    flaws[case.name, name] = _MERGED_CENTERS
        return flaws

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Best, mean, worst, deviation and median of the cost, and the other scores' means."""
        cost = pl.col("cost")
        scores = [pl.col(name) for name in (*LABEL_SCORES, *INDICES) if name in self.runs.columns]
        summary = self.runs.group_by("dataset", "method", maintain_order=True).agg(
            pl.col("objective", "k", "scale").first(),
            pl.col("failure").null_count().cast(int).alias("runs"),
            pl.col("failure").count().cast(int).alias("failed"),
            cost.min().alias("best"),
            cost.mean().alias("mean"),
            cost.max().alias("worst"),
            cost.std().alias("std"),
            cost.median().alias("median"),
            *(part for score in scores for part in (score.mean(), score.std().name.suffix("_std"))),
            *(score.median().name.suffix("_median") for score in scores),
            pl.col("evaluations", "seconds", "iterations", "clusters_found").mean(),
            pl.col("over_budget").max(),
            pl.col("parameters", "local_search").first(),
        )
        flaws = [self.degenerate.get(pair) for pair in summary.select("dataset", "method").rows()]
        summary = summary.with_columns(degenerate=pl.Series(flaws, dtype=pl.String))
        references = [case.reference for case in self.study.cases for _ in self.methods]
        if not any(references):
            return summary
        return summary.with_columns(reference=pl.Series(references, dtype=pl.Float64)).with_columns(
            robustness=100 * (pl.col("mean") - pl.col("reference")) / pl.col("reference").abs()
        )

    def method_facts(self, cases: Sequence[Case]) -> dict[str, tuple[str, str, float | None]]:
        """Return each method's parameters, local search and mean evaluations on `cases`."""
        runs = self.runs.filter(pl.col("dataset").is_in([case.name for case in cases]))
        spent = dict(runs.group_by("method").agg(pl.col("evaluations").mean()).rows())
        return {m.name: (m.parameters, m.local_search, spent[m.name]) for m in self.study.methods}

    @cached_property
    def curves(self) -> pl.DataFrame:
        """A row for each improvement in each run."""
        cases = self.study.cases
        rows = [
            (cases[task.case].name, self.methods[task.method], task.run, int(evaluations), cost)
            for task in self.study.tasks()
            for evaluations, cost in curve_of(self.run_results[task]).tolist()
        ]
        return pl.DataFrame(rows, schema=_CURVES, orient="row")

    def target(self, place: int) -> float | None:
        """Return the cost that counts as a success on a data set: near its reference or best."""
        case, costs = self.study.cases[place], self.values("cost")[place]
        if np.isnan(costs).all() or not self.study.compares_costs(case):
            return None
        optimum = float(np.nanmin(costs)) if case.reference is None else case.reference
        return optimum + max(self.study.tolerance, statistics.TIE) * abs(optimum)

    def last_evaluation(self, place: int) -> int:
        """Return the budget or, if it is more, the most that a run spent on a data set."""
        spent = np.nan_to_num(self.values("evaluations")[place]).max()
        return int(max(self.study.max_evaluations or 1, spent))

    def shares_reached(self, place: int, budgets: Array) -> dict[str, Array | None]:
        """Return each method's share of runs that have reached the target by each budget."""
        if (target := self.target(place)) is None:
            return dict.fromkeys(self.methods)
        return {
            name: share_reached(self.runs_of(place, method), target, budgets)
            for method, name in enumerate(self.methods)
        }

    @cached_property
    def success(self) -> pl.DataFrame:
        """The share of runs that have reached the target by 1, 2, 5, 10... evaluations."""
        rows = []
        for place, case in enumerate(self.study.cases):
            last, target = self.last_evaluation(place), self.target(place)
            budgets = sorted({*budgets_up_to(last), self.study.max_evaluations or last})
            facts = self.method_facts([case])
            for name, shares in self.shares_reached(place, np.array(budgets)).items():
                points = () if shares is None else zip(budgets, shares.tolist(), strict=True)
                rows += [(case.name, name, target, *point, *facts[name]) for point in points]
        return pl.DataFrame(rows, schema=_SUCCESS | _FACTS, orient="row")

    def _matrices(self, measure: str) -> Iterator[ScoreMatrix]:
        """Yield a matrix of runs for each data set, and one of means if there are several sets.

        Each has the methods with a score on all its sets, and is left out if they are under two.
        """
        values = np.ma.masked_invalid(lower_is_better(measure, self.values(measure)))
        scored: Any = values.count(axis=2) > 0
        if measure == "cost":
            scored[[not self.study.compares_costs(case) for case in self.study.cases]] = False
        places = np.flatnonzero(scored.any(axis=1)).tolist()
        groups = [[place] for place in places]
        if len(places) > 1:
            groups.append(places)
        for group in groups:
            scores = values[group[0]].T if len(group) == 1 else values[group].mean(axis=2)
            kept = np.flatnonzero(scored[group].all(axis=0))
            cases, methods = [self.study.cases[i] for i in group], [self.methods[j] for j in kept]
            if len(kept) > 1:
                yield ScoreMatrix(measure, cases, methods, scores[:, kept].filled(np.nan))

    @cached_property
    def _tested(self) -> list[list[ScoreMatrix]]:
        """The matrices of each measure that methods are ranked and tested by."""
        measures = ["cost", "silhouette", "ari"]
        if self.study.compares_all_costs:
            measures.remove("silhouette")
        return [list(self._matrices(measure)) for measure in measures]

    @cached_property
    def rankings(self) -> list[tuple[ScoreMatrix, statistics.Ranking]]:
        """Ranks by each measure: over the data sets' means, or over the runs of a lone set."""
        rankings = []
        for matrices in self._tested:
            for matrix in matrices:
                complete = matrix.scores[~np.isnan(matrix.scores).any(axis=1)]
                if len(complete) and (matrix.dataset is None or len(matrices) == 1):
                    rankings.append((matrix, statistics.friedman(complete)))
        return rankings

    @cached_property
    def ranks(self) -> pl.DataFrame:
        """Mean ranks, 1 being best."""
        rows = []
        for matrix, ranking in self.rankings:
            facts, setting = self.method_facts(matrix.cases), matrix.setting(self.study)
            block = "dataset" if matrix.dataset is None else "run"
            test = ranking.blocks, block, ranking.statistic, ranking.p_value
            for place in ranking.ranks.argsort(kind="stable"):
                method, rank = matrix.methods[place], ranking.ranks[place]
                rows.append((matrix.measure, method, rank, *test, *setting, *facts[method]))
        return pl.DataFrame(rows, schema=_RANKS, orient="row")

    @cached_property
    def tests(self) -> pl.DataFrame:
        """Pairwise tests on the runs of each data set or, where `dataset` is empty, their means."""
        rows = []
        for matrix in itertools.chain(*self._tested):
            facts, setting = self.method_facts(matrix.cases), matrix.setting(self.study)
            across_sets = matrix.dataset is None
            relative = across_sets and matrix.measure == "cost"
            family = statistics.pairwise_tests(matrix.scores, across_sets, relative)
            for first, second, *figures, better in family:
                method, rival = matrix.methods[first], matrix.methods[second]
                winner = None if better is None else matrix.methods[better]
                test = matrix.dataset, matrix.measure, method, rival, *figures, winner
                rows.append((*test, *setting, *facts[method], *facts[rival]))
        return pl.DataFrame(rows, schema=_TESTS, orient="row")

    @cached_property
    def measure(self) -> str:
        """What the main table shows: the measure asked for, or the first that most results have."""
        measures = (
            ["cost", "ari", "silhouette"] if self.study.compares_all_costs else ["silhouette"]
        )
        return self.study.measure or max(
            measures, key=lambda name: np.isfinite(self.values(name)).any(axis=2).sum()
        )

    @cached_property
    def against_control(self) -> pl.DataFrame:
        """Whether each method wins, ties or loses against the control on each data set."""
        control = self.methods[self.study.control]
        values = lower_is_better(self.measure, self.values(self.measure))
        tests = {}
        for case, by_method in zip(self.study.cases, values, strict=True):
            finished = [runs[~np.isnan(runs)] for runs in by_method]
            control_runs = finished[self.study.control]
            for name, runs in zip(self.methods, finished, strict=True):
                if name != control and len(runs) and len(control_runs):
                    tests[case.name, name] = statistics.rank_sum_test(runs, control_runs)
        adjusted = statistics.holm(np.array([p_value for _, p_value in tests.values()]))
        rows = []
        for ((dataset, name), (a12, p_value)), p_holm in zip(tests.items(), adjusted, strict=True):
            outcome = "tie"
            if p_holm < statistics.ALPHA:
                outcome = "win" if a12 > 0.5 else "loss"
            rows.append((dataset, self.measure, name, control, a12, p_value, p_holm, outcome))
        return pl.DataFrame(rows, schema=_AGAINST_CONTROL, orient="row")
