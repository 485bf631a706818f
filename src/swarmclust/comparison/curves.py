"""Convergence curves as tables: each run's, and the share of runs that have reached a target."""

import itertools

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.comparison.study import RunResult


def curve_of(run: RunResult) -> Array:
    """Return rows of evaluations and cost. A method that keeps no history gives only its end."""
    end = run.values.get("evaluations"), run.values.get("cost")
    return run.curve if len(run.curve) or None in end else np.array([end], np.float64)


def budgets_up_to(last: int) -> list[int]:
    """Return 1, 2, 5, 10 and so on, ending in `last`."""
    steps = (step * 10**power for power in itertools.count() for step in (1, 2, 5))
    return [*itertools.takewhile(lambda budget: budget < last, steps), last]


def evaluations_to_reach(curves: list[Array], target: float, budget: int) -> Array:
    """Return each curve's evaluations until its cost is at most `target`, or else the budget."""
    return np.array([curve[curve[:, 1] <= target, 0].min(initial=budget) for curve in curves])


def share_reached(runs: list[RunResult], target: float, budgets: Array) -> Array | None:
    """Return the share of runs whose cost is at most `target` at each budget.

    A failed run never reaches it. A method that counts no evaluations has no shares.
    """
    curves = [curve for curve in map(curve_of, runs) if len(curve)]
    reached = [
        np.r_[False, curve[:, 1] <= target][np.searchsorted(curve[:, 0], budgets, side="right")]
        for curve in curves
    ]
    return np.sum(reached, axis=0) / len(runs) if curves else None
