"""What the papers' claims are about: statistics of a method's runs on a data set."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.comparison.curves import evaluations_to_reach
from swarmclust.comparison.results import Comparison

NEAR = 0.01  # a run has converged once its cost is within this share of the lowest
# These two stand as methods with exact results, so that a claim can name them as rivals.
LOWEST_KNOWN = "the lowest known"
PRINTED = "the printed figures"


class Unit(NamedTuple):
    """How a lead is counted and written.

    Attributes:
        margin: Two results that differ by no more than this are level.
        is_relative: Whether a lead is a percentage of the larger of the two methods' means.
    """

    margin: float
    is_relative: bool
    style: str
    suffix: str


# `RULES` in claims.py states each margin in words.
_COST = Unit(0.1, True, "z.2f", "%")  # about the least gap between the papers' own mean costs
_ERROR_RATE = Unit(1.0, False, "z.1f", " points")  # one or two rows of their data sets
_ARI = Unit(0.02, False, "z.3f", " in ARI")  # what a point of error rate is worth
_WORK = Unit(10.0, True, "z.0f", "%")  # less than a convergence plot shows


class Measure(NamedTuple):
    """A statistic of one column of the runs."""

    title: str
    column: str
    statistic: Callable[..., Any]
    unit: Unit


_deviation = partial(np.std, ddof=1)
MEASURES = {
    "best": Measure("best cost", "cost", np.min, _COST),
    "mean": Measure("mean cost", "cost", np.mean, _COST),
    "worst": Measure("worst cost", "cost", np.max, _COST),
    "std": Measure("deviation of the cost", "cost", _deviation, _COST),
    "error_rate": Measure("error rate (%)", "error_rate", np.mean, _ERROR_RATE),
    "error_rate_std": Measure("deviation of the error rate", "error_rate", _deviation, _ERROR_RATE),
    "ari": Measure("ARI", "ari", np.mean, _ARI),
    "speed": Measure("evaluations to converge", "speed", np.mean, _WORK),
    "evaluations": Measure("evaluations", "evaluations", np.mean, _WORK),
}


class Sample(NamedTuple):
    """A method's results on a data set.

    Attributes:
        runs: Columns with a value for each run.
        exact: By measure, figures that are not from random runs.
        flaw: What makes most of the runs degenerate, if anything does.
    """

    runs: Mapping[str, Array]
    exact: Mapping[str, float]
    flaw: str | None = None

    def values(self, measure: str) -> Array:
        """Return the runs' values behind a measure."""
        values = self.runs.get(MEASURES[measure].column, np.zeros(0))
        return values[~np.isnan(values)]

    def figure(self, measure: str) -> float | None:
        """Return a measure, unless there are too few runs for it."""
        statistic, values = MEASURES[measure].statistic, self.values(measure)
        if len(values) < (2 if statistic is _deviation else 1):
            return self.exact.get(measure)
        return float(statistic(values))


Samples = dict[tuple[str, str], Sample]  # by data set and method


def samples_of(result: Comparison) -> Samples:
    """Return a comparison's runs. One that never converges is charged the whole budget."""
    columns = {name: result.values(name) for name in ("cost", "error_rate", "ari", "evaluations")}
    samples = Samples()
    for place, case in enumerate(result.study.cases):
        goal = (1 + NEAR) * np.nanmin(columns["cost"][place], initial=case.reference or np.inf)
        budget = result.last_evaluation(place)
        for method, name in enumerate(result.methods):
            runs = {column: values[place, method] for column, values in columns.items()}
            curves = [run.curve for run in result.runs_of(place, method) if len(run.curve)]
            runs["speed"] = evaluations_to_reach(curves, goal, budget)
            samples[case.name, name] = Sample(runs, {}, result.degenerate.get((case.name, name)))
        if case.reference:
            samples[case.name, LOWEST_KNOWN] = Sample({}, {"mean": case.reference})
    return samples
