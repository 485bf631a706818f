"""What a comparison runs, and how one run is made and scored."""

import hashlib
import json
import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from swarmclust.common.arrays import Array
from swarmclust.common.checks import holding_warnings
from swarmclust.common.host import owns_process
from swarmclust.comparison.cases import Case
from swarmclust.comparison.methods import Method
from swarmclust.comparison.scoring import StudyObjective, index_scores, label_scores
from swarmclust.estimators.neighbors import NeighborClusterer

_LONGEST_MESSAGE = 500  # characters of a failure or of a run's warnings, which are a table's cell


class Task(NamedTuple):
    """One run, by the positions of its data set and method. Runs count from 1."""

    case: int
    method: int
    run: int


class RunResult(NamedTuple):
    """What is kept of a run.

    Attributes:
        values: Its cells in the table of runs. A failed run has only ``failure``.
        curve: Rows of evaluations and the cost then; empty if the method keeps no history.
        labels: Those of the rows that scatter plots show.
    """

    values: dict[str, Any]
    curve: Array = np.zeros((0, 2))
    labels: Array = np.zeros(0, np.int32)

    @classmethod
    def failed(cls, error: BaseException) -> "RunResult":
        """Return the result of a run that raised `error`."""
        return cls(
            {"failure": " ".join(f"{type(error).__name__}: {error}".split())[:_LONGEST_MESSAGE]}
        )


@contextmanager
def _recording_warnings() -> Iterator[list[str]]:
    """Collect a run's warnings. In a program's own process, other libraries' go to the program."""
    with holding_warnings() as messages:
        if not owns_process():
            yield messages
            return
        with warnings.catch_warnings(action="always"):
            warnings.showwarning = lambda message, *_, **__: messages.append(str(message))
            yield messages


def _count(model: Any, attribute: str) -> int | None:
    """Return a count that a clusterer reports, or that the last step of a pipeline does."""
    count = getattr(model[-1] if isinstance(model, Pipeline) else model, attribute, None)
    return int(count) if isinstance(count, int | float | np.number) else None


def _centers(model: Any, case: Case) -> Array | None:
    """Return centres whose cost is comparable: at most k, and not those of a density method."""
    centers = getattr(model, "cluster_centers_", None)
    if centers is None or isinstance(model, NeighborClusterer):
        return None
    centers = np.asarray(centers, np.float64)
    if centers.shape[1:] != case.X.shape[1:] or not case.allows(len(centers)):
        return None
    return centers


@dataclass(frozen=True)
class Study:
    """Every method on every data set, `runs` times.

    Attributes:
        indices: Whether each run is also scored by the validity indices.
        tolerance: A run reaches the target when its cost is within this share of the optimum.
        control: The position of the method that the main table tests the others against.
        measure: What that table shows, if it was asked for.
    """

    cases: list[Case]
    methods: list[Method]
    objective: StudyObjective
    runs: int
    max_evaluations: int | None
    random_state: int
    indices: bool = True
    tolerance: float = 0.01
    control: int = 0
    measure: str | None = None

    def compares_costs(self, case: Case) -> bool:
        """Whether a lower cost is a better result. Where methods choose k, a sum is not."""
        return not (case.is_auto and self.objective.is_sum)

    @property
    def compares_all_costs(self) -> bool:
        """Whether a lower cost is a better result on every data set."""
        return all(map(self.compares_costs, self.cases))

    def tasks(self) -> list[Task]:
        """Return the runs in the order of the table."""
        shape = len(self.cases), len(self.methods), self.runs
        return [Task(case, method, run + 1) for case, method, run in np.ndindex(shape)]

    def seed(self, task: Task) -> int:
        """Return a run's seed. It follows from names, so adding a method changes no other."""
        names = self.random_state, self.cases[task.case].name, self.methods[task.method].given_as
        start = int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest())
        return (start + task.run) % 2**31

    def row(self, task: Task, result: RunResult) -> dict[str, Any]:
        """Return a run's row of the table."""
        case, method = self.cases[task.case], self.methods[task.method]
        budget, spent = self.max_evaluations, result.values.get("evaluations")
        return {
            "dataset": case.name,
            "method": method.name,
            "run": task.run,
            "seed": self.seed(task),
            "objective": self.objective.name,
            "k": str(case.n_clusters) if any(c.is_auto for c in self.cases) else case.n_clusters,
            "scale": case.scale,
            "parameters": method.parameters,
            "local_search": method.local_search,
            "over_budget": None if budget is None or spent is None else max(spent - budget, 0),
            **result.values,
        }

    def run(self, task: Task) -> RunResult:
        """Fit and score one run. A failure is a result like any other."""
        case, method = self.cases[task.case], self.methods[task.method]
        try:
            with _recording_warnings() as caught:
                model = method.make(case.n_clusters, self.seed(task))
                X = case.X if method.optimizes else case.X.copy()  # others may write to it
                began = time.perf_counter()
                labels = np.asarray(model.fit_predict(X))
                seconds = time.perf_counter() - began
            result = self._score(case, model, labels)
        except Exception as error:
            return RunResult.failed(error)
        said = dict.fromkeys(" ".join(message.split()) for message in caught)
        result.values.update(seconds=seconds, warning=" ".join(said)[:_LONGEST_MESSAGE] or None)
        return result

    def _score(self, case: Case, model: Any, labels: Array) -> RunResult:
        if labels.shape != (len(case.X),):
            raise ValueError(f"it gave labels of shape {labels.shape} for {len(case.X)} rows.")
        labels = labels.astype(np.int32)
        values: dict[str, Any] = {
            "evaluations": _count(model, "n_evaluations_"),
            "iterations": _count(model, "n_iter_"),
            "clusters_found": int((np.unique(labels) >= 0).sum()),
            **({} if case.y is None else label_scores(case.y, labels)),
            **(index_scores(case.X, labels) if self.indices else {}),
        }
        result = RunResult(values, labels=labels[case.shown].copy())
        if (cost := self._cost(case, labels, _centers(model, case))) is None:
            return result
        values["cost"] = cost
        history = getattr(model, "history_", None)
        if not (isinstance(history, np.recarray) and "centers" in (history.dtype.names or ())):
            return result
        costs: Any = history["cost"]
        if not math.isclose(costs[-1], cost, rel_tol=1e-9):  # it searched on another objective
            costs = [self.objective.cost(case.X, earlier) for earlier in history["centers"]]
        curve = np.column_stack([history["evaluations"], costs])
        return result._replace(curve=curve[np.isfinite(curve[:, 1])])

    def _cost(self, case: Case, labels: Array, centers: Array | None) -> float | None:
        """Return a result's cost, or None if it has none that can be set beside the others'."""
        if centers is not None and not np.isfinite(centers).all():
            raise ValueError("its centres are not finite.")
        if self.objective.is_sum:
            cost = None if centers is None else self.objective.cost(case.X, centers)
        elif case.allows(found := len(np.unique(labels))) and (found > 1 or case.n_clusters == 1):
            cost = self.objective.partition_cost(case.X, labels, centers)
        else:
            cost = None
        if cost is not None and not math.isfinite(cost):
            raise ValueError("its cost is not finite.")
        return cost
