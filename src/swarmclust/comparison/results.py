"""A finished comparison: its runs, their summary and the tests."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from swarmclust.comparison import statistics
from swarmclust.comparison.cases import Case
from swarmclust.comparison.plan import Outcome, Plan, Task
from swarmclust.io.cells import Array

LABEL_SCORES = ("error_rate", "ari", "ami")
HIGHER_IS_BETTER = ("ari", "ami")
_SETTING = {"objective": str, "k": str, "scale": str}
_RANKS = {"measure": str, "method": str, "mean_rank": float, "blocks": int, "block": str}
_FRIEDMAN = {"friedman_statistic": float, "friedman_p": float}
_TESTS = {"dataset": str, "measure": str, "method": str, "rival": str}
_DUEL = {"wins": int, "ties": int, "losses": int, "p_value": float, "p_holm": float, "better": str}


def run_columns(plan: Plan) -> dict[str, type]:
    """Return the names and types of the columns in the table of runs."""
    labelled = any(case.y is not None for case in plan.cases)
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
        "k": int,
        "scale": str,
        "warning": str,
        "failure": str,
    }


class Panel(NamedTuple):
    """Scores to test, blocks by methods, signed so that lower is better."""

    measure: str
    cases: list[Case]
    methods: list[str]
    scores: Array

    def setting(self, plan: Plan) -> tuple[str, str, str]:
        """Return the objective, k and scaling, listed by data set where they differ."""
        ks, scales = [str(c.n_clusters) for c in self.cases], [c.scale for c in self.cases]
        k, scale = (" ".join(each) if len(set(each)) > 1 else each[0] for each in (ks, scales))
        return plan.criterion.name, k, scale


class Comparison:
    """What `compare` returns. Each table is a Polars data frame.

    Attributes:
        runs: A row for each run.
        summary: A row for each data set and method.
        ranks: Each method's mean rank, with Friedman's test.
        tests: Wilcoxon's signed-rank test of each pair of methods, with Holm's correction.
        n_resumed: How many runs were taken from the output folder rather than made again.
    """

    def __init__(self, plan: Plan, outcomes: dict[Task, Outcome], n_resumed: int = 0) -> None:
        self.plan, self.outcomes, self.n_resumed = plan, outcomes, n_resumed
        rows = [plan.row(task, outcomes[task]) for task in plan.tasks()]
        self.runs = pl.DataFrame(rows, schema=run_columns(plan))
        self.methods = [entrant.name for entrant in plan.entrants]

    def __repr__(self) -> str:
        return f"Comparison of {len(self.runs):,} runs\n{self.summary}"

    def values(self, measure: str) -> Array:
        """Return a column of `runs` as data sets by methods by runs, with NaN where it is empty."""
        shape = len(self.plan.cases), len(self.methods), self.plan.runs
        if measure not in self.runs.columns:
            return np.full(shape, np.nan)
        return self.runs[measure].cast(pl.Float64).to_numpy().reshape(shape)

    def outcomes_of(self, case: int, entrant: int) -> list[Outcome]:
        """Return one method's runs on one data set."""
        return [self.outcomes[Task(case, entrant, run + 1)] for run in range(self.plan.runs)]

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Best, mean, worst and sample deviation of the cost, and the means of the other scores."""
        cost = pl.col("cost")
        scores = [pl.col(name) for name in LABEL_SCORES if name in self.runs.columns]
        summary = self.runs.group_by("dataset", "method", maintain_order=True).agg(
            pl.col("objective", "k", "scale").first(),
            pl.col("failure").null_count().cast(int).alias("runs"),
            pl.col("failure").count().cast(int).alias("failed"),
            *(cost.min().alias("best"), cost.mean().alias("mean"), cost.max().alias("worst")),
            cost.std().alias("std"),
            *(part for score in scores for part in (score.mean(), score.std().name.suffix("_std"))),
            pl.col("evaluations", "seconds").mean(),
        )
        references = [case.reference for case in self.plan.cases for _ in self.methods]
        if not any(references):
            return summary
        return summary.with_columns(reference=pl.Series(references, dtype=pl.Float64)).with_columns(
            robustness=100 * (pl.col("mean") / pl.col("reference") - 1)
        )

    def _panel(self, measure: str, cases: list[Case], scores: Array, keep: Array) -> list[Panel]:
        """Return the panel of the methods at `keep`, if they are at least two."""
        methods = [name for name, kept in zip(self.methods, keep, strict=True) if kept]
        sign = -1 if measure in HIGHER_IS_BETTER else 1
        return [Panel(measure, cases, methods, sign * scores[:, keep])] * (len(methods) > 1)

    def _panels(self, measure: str) -> tuple[list[Panel], list[Panel]]:
        """Return a panel of runs for each data set, and one of means if there are several sets."""
        values = np.ma.masked_invalid(self.values(measure))
        scored: Any = values.count(axis=2) > 0
        places = np.flatnonzero(scored.any(axis=1))
        cases = [self.plan.cases[place] for place in places]
        each = [
            panel
            for case, place in zip(cases, places, strict=True)
            for panel in self._panel(measure, [case], values[place].data.T, scored[place])
        ]
        if len(places) < 2:
            return each, []
        means = values[places].mean(axis=2).filled(np.nan)
        return each, self._panel(measure, cases, means, scored[places].all(axis=0))

    @cached_property
    def rankings(self) -> list[tuple[Panel, statistics.Ranking]]:
        """Ranks by cost and by ARI: over the data sets' means, or over the runs of a lone set."""
        found = []
        for each, overall in map(self._panels, ("cost", "ari")):
            for panel in overall or each[: len(each) == 1]:
                whole = panel.scores[~np.isnan(panel.scores).any(axis=1)]
                if len(whole):
                    found.append((panel, statistics.friedman(whole)))
        return found

    @cached_property
    def ranks(self) -> pl.DataFrame:
        """Mean ranks, 1 being best."""
        rows = [
            (
                *(panel.measure, panel.methods[place], ranking.ranks[place], ranking.blocks),
                "run" if len(panel.cases) == 1 else "dataset",
                *(ranking.statistic, ranking.p_value, *panel.setting(self.plan)),
            )
            for panel, ranking in self.rankings
            for place in ranking.ranks.argsort(kind="stable")
        ]
        return pl.DataFrame(rows, schema=_RANKS | _FRIEDMAN | _SETTING, orient="row")

    @cached_property
    def duels(self) -> list[tuple[Panel, list[statistics.Duel]]]:
        """Each family of pairwise tests."""
        panels = [p for measure in ("cost", "ari") for part in self._panels(measure) for p in part]
        return [(panel, statistics.duels(panel.scores)) for panel in panels]

    @cached_property
    def tests(self) -> pl.DataFrame:
        """Pairwise tests on the runs of each data set or, where `dataset` is empty, their means."""

        def rows() -> Iterator[tuple[Any, ...]]:
            for panel, family in self.duels:
                dataset = panel.cases[0].name if len(panel.cases) == 1 else None
                for first, second, *figures, better in family:
                    pair = panel.methods[first], panel.methods[second]
                    winner = None if better is None else panel.methods[better]
                    yield dataset, panel.measure, *pair, *figures, winner, *panel.setting(self.plan)

        return pl.DataFrame(list(rows()), schema=_TESTS | _DUEL | _SETTING, orient="row")
