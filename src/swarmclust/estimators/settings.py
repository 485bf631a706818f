"""From an estimator's parameters to a search's settings."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from swarmclust.backends.base import LARGEST_VALUE
from swarmclust.estimators import checks
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import Objective
from swarmclust.optimizers import Memetic
from swarmclust.search.effort import EFFORTS
from swarmclust.search.settings import Settings


def _start(init: Any, k: int, d: int) -> str | Array:
    if isinstance(init, str):
        return checks.check_choice("init", init, ("auto", "rows", "uniform", "memberships"))
    centers: Array = check_array(init, dtype=np.float64, input_name="init")
    if centers.shape != (k, d) or np.abs(centers).max() > LARGEST_VALUE:
        raise ValueError(
            f"init has shape {centers.shape}. Give one centre a row, in the data's range, "
            f"with shape {(k, d)}."
        )
    return centers


def read_settings(estimator: Any, objective: Objective, k: int, d: int, began: float) -> Settings:
    """Check an estimator's search parameters, for `k` centres in `d` columns."""
    if not isinstance(estimator.optimizer, Memetic):
        checks.check_choice("optimizer", estimator.optimizer, ("memetic",))
    max_time = estimator.max_time
    return Settings(
        objective=objective,
        effort=EFFORTS[checks.check_choice("effort", estimator.effort, EFFORTS)],
        rng=checks.check_seed(estimator.random_state),
        optimizer=None if isinstance(estimator.optimizer, str) else estimator.optimizer,
        refine=checks.check_choice("refine", estimator.refine, ("each",)),
        init=_start(estimator.init, k, d),
        max_time=None if max_time is None else checks.check_above("max_time", max_time, 0, "None"),
        max_evaluations=checks.check_optional_count("max_evaluations", estimator.max_evaluations),
        max_iter=checks.check_optional_count("max_iter", estimator.max_iter),
        began=began,
    )
