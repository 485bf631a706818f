"""A paper's test of its optimiser alone, on the sphere function."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from swarmclust.comparison.curves import evaluations_to_reach
from swarmclust.comparison.papers.measures import Sample, Samples
from swarmclust.optimizers import minimize, resolve
from swarmclust.plot.comparison import mean_convergence
from swarmclust.report.sections import CaptionedFigure

SPHERE = "sphere"  # what claims call it, in place of a data set
_BOUNDS = -5.12, 5.12  # the usual ones


def run_side_test(
    test: Mapping[str, Any], runs: int, seed: int, **changes: Any
) -> tuple[Samples, CaptionedFigure]:
    """Count each optimiser's evaluations to reach a target, or all that it made if it does not."""
    box, steps = [_BOUNDS] * test["dimensions"], test["iterations"]
    samples, curves = Samples(), {}
    for place, name in enumerate(test["optimizers"]):
        optimizer: Any = resolve(name)
        optimizer.set_params(population_size=test["population"], **changes)
        found = [
            minimize(lambda x: x @ x, box, optimizer, max_iter=steps, random_state=[seed, place, i])
            for i in range(runs)
        ]
        curves[name] = [np.c_[m.history["evaluations"], m.history["cost"]] for m in found]
        budget = found[0].n_evaluations
        needed = evaluations_to_reach(curves[name], test["target"], budget)
        columns = {"speed": needed, "cost": np.array([m.cost for m in found])}
        samples[SPHERE, name] = Sample(columns, {})
    caption = (
        f"Side test: the sphere function in {test['dimensions']} dimensions, with a population of "
        f"{test['population']} and {steps:,} iterations."
    )
    finals = np.array([sample.runs["cost"] for sample in samples.values()])
    drawing = partial(mean_convergence, curves, finals, budget, logarithmic=True)
    return samples, CaptionedFigure("side-test", caption, drawing)
