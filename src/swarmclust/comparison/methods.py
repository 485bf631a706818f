"""The methods of a comparison, put on equal terms."""

import contextlib
import inspect
import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from swarmclust import optimizers
from swarmclust.common.checks import holding_warnings
from swarmclust.common.words import listed
from swarmclust.comparison.fingerprint import fingerprint
from swarmclust.comparison.parsing import as_clusterer, read_method, split_methods
from swarmclust.comparison.scoring import StudyObjective
from swarmclust.estimators.centers import CenterSearch
from swarmclust.estimators.fuzzy import SwarmFuzzyCMeans
from swarmclust.estimators.kmeans import SwarmKMeans
from swarmclust.estimators.neighbors import NeighborClusterer
from swarmclust.metrics import index_named
from swarmclust.optimizers.baselines import OneStart
from swarmclust.tables.table import unique_names

# The parameters that a comparison sets. A method can keep its own of the first two kinds.
_AIMS = {"objective", "fuzziness"}
_LIMITS = {"max_evaluations", "max_iter", "max_time"}
_PER_RUN = {"n_clusters", "random_state", "n_threads"}

_LOCAL_SEARCHES = {"each": "each candidate", "best": "final best", "kmeans": "final k-means"}
# A fit of this size reaches every stage, and so loads every kernel.
_WARMING_ROWS = 64
_WARMING_EVALUATIONS = 200
_warm: set[object] = set()


def _last(key: str) -> str:
    """Return a nested parameter's own name."""
    return key.rpartition("__")[2]


def describe(value: Any, hidden: Collection[tuple[int, str]] = ()) -> str:
    """Return a method as text: all of an optimiser's parameters, and an estimator's changed ones.

    Each of `hidden` is the `id` of an estimator, and the name of a parameter to leave out.
    """
    if isinstance(value, np.ndarray):
        return f"array{value.shape}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(describe(each, hidden) for each in value)}]"
    if hasattr(value, "__name__"):
        return str(value.__name__)
    if hasattr(value, "search") and hasattr(value, "__dict__"):
        shown = {key: each for key, each in vars(value).items() if not key.startswith("_")}
    elif hasattr(value, "get_params"):
        defaults = {key: p.default for key, p in inspect.signature(type(value)).parameters.items()}
        shown = {
            key: each
            for key, each in value.get_params(deep=False).items()
            if (id(value), key) not in hidden and repr(each) != repr(defaults.get(key))
        }
    else:
        return repr(value)
    settings = (f"{key}={describe(each, hidden)}" for key, each in shown.items())
    return f"{type(value).__name__}({', '.join(settings)})"


def _is_plain(search: CenterSearch) -> bool:
    return search.optimizer is None or isinstance(search.optimizer, OneStart)


@dataclass(frozen=True)
class Method:
    """A clusterer with the comparison's objective and budget, wherever it can take them.

    Attributes:
        given_as: Its title before any renaming, which decides its seeds.
        counts, seeds: The parameters, at any depth, that take k and a run's seed.
        is_budgeted: Whether it was given the comparison's budget.
        replaced: What the user had set, and the comparison's terms replaced.
    """

    name: str
    given_as: str
    estimator: Any
    counts: tuple[str, ...]
    seeds: tuple[str, ...]
    is_budgeted: bool
    replaced: tuple[str, ...]

    @property
    def optimizes(self) -> str | None:
        """The objective that it searches on, if it is one of ours."""
        if not isinstance(self.estimator, CenterSearch):
            return None
        objective = getattr(self.estimator, "objective", "fuzzy")
        if callable(objective):
            return StudyObjective.checked(objective, 2).name
        return index_named(objective) or objective

    @cached_property
    def parameters(self) -> str:
        """The clusterer that runs, as text, without the k, seed and threads that a run is given."""
        threads = [key for key in self.estimator.get_params() if _last(key) == "n_threads"]
        per_run = [*self.counts, *self.seeds, *threads]
        return describe(self.estimator, {(id(self._owner(key)), _last(key)) for key in per_run})

    def _owner(self, key: str) -> Any:
        """Return the estimator, or the part of it, that has a nested parameter."""
        return self.estimator.get_params().get(key.rpartition("__")[0], self.estimator)

    @cached_property
    def local_search(self) -> str:
        """Where it applies local search, in words. That of another library is unknown."""
        for part in (self.estimator, *self.estimator.get_params().values()):
            if isinstance(part, CenterSearch):
                is_alone = _is_plain(part) and part.refine != "none"
                return "alone" if is_alone else _LOCAL_SEARCHES.get(part.refine, "none")
        return "none" if isinstance(self.estimator, NeighborClusterer) else "unknown"

    @cached_property
    def fixed_counts(self) -> dict[str, Any]:
        """Its own number of clusters, where it cannot choose one."""
        params = self.estimator.get_params()
        choosers = CenterSearch | NeighborClusterer
        return {
            key: params[key] for key in self.counts if not isinstance(self._owner(key), choosers)
        }

    def make(self, n_clusters: int | str, seed: int) -> Any:
        """Return a fresh estimator for one run."""
        settings = dict.fromkeys(self.counts, n_clusters) | dict.fromkeys(self.seeds, seed)
        if n_clusters == "auto":
            settings |= self.fixed_counts
        return clone(self.estimator).set_params(**settings)

    def warm_up(self) -> None:
        """Load the compiled kernels, which would otherwise count in the first run's seconds."""
        kind = type(self.estimator)
        if self.parameters in _warm or not kind.__module__.startswith("swarmclust."):
            return
        _warm.add(self.parameters)
        model, X = self.make(3, 0), np.random.default_rng(0).random((_WARMING_ROWS, 2))
        X.flags.writeable = False
        if hasattr(model, "max_evaluations"):
            model.max_evaluations = _WARMING_EVALUATIONS
        if callable(getattr(model, "objective", None)):  # it is written for the user's columns
            model.objective = lambda X, labels, centers: 0
        # Whatever goes wrong here goes wrong again in a run, which records it.
        with holding_warnings(), contextlib.suppress(Exception):
            model.fit(X)


def _with_objective(search: CenterSearch, objective: StudyObjective) -> CenterSearch:
    """Return `search` on the comparison's objective, unless the method is bound to its own."""
    is_fuzzy = isinstance(search, SwarmFuzzyCMeans)
    wants_fuzzy = objective.is_sum and objective.name == "fuzzy"
    if is_fuzzy and wants_fuzzy:
        return search.set_params(fuzziness=objective.fuzziness)
    # Plain k-means and anything that ends in fuzzy c-means take steps that serve one objective,
    # and the memetic optimiser's moves lower only distances.
    is_memetic = search.optimizer == "memetic" or isinstance(search.optimizer, optimizers.Memetic)
    is_bound = _is_plain(search) or (is_fuzzy and search.refine != "none")
    if is_bound or (is_memetic and not objective.is_sum):
        return search
    aim = objective.function or objective.name
    if not is_fuzzy and not wants_fuzzy:
        return search.set_params(objective=aim)
    other = (
        SwarmKMeans(objective=aim) if is_fuzzy else SwarmFuzzyCMeans(fuzziness=objective.fuzziness)
    )
    params = search.get_params(deep=False)
    return other.set_params(**{name: params[name] for name in other.get_params() & params.keys()})


def _count_parameters(estimator: Any) -> tuple[str, ...]:
    """Return the parameters that take k. In a pipeline, only those of the last step do."""
    if isinstance(estimator, Pipeline):
        step, clusterer = estimator.steps[-1]
        return tuple(f"{step}__{key}" for key in _count_parameters(clusterer))
    params = estimator.get_params()
    counts = {key: value for key, value in params.items() if _last(key) == "n_clusters"}
    if not counts and "n_components" in params:  # a mixture model
        return ("n_components",)
    # None leaves the number open. Birch's may be a clusterer, whose own parameter then takes k.
    return tuple(
        key
        for key, value in counts.items()
        if value is not None and not hasattr(value, "get_params")
    )


def _on_terms(
    name: str, given: Any, objective: StudyObjective, budget: int | None, kept: Collection[str]
) -> Method:
    """Return a clusterer with the objective and budget, unless `kept` names its own."""
    estimator = clone(given)
    if isinstance(estimator, CenterSearch) and _AIMS.isdisjoint(kept):
        estimator = _with_objective(estimator, objective)
    params = estimator.get_params()

    def called(*wanted: str) -> tuple[str, ...]:
        return tuple(key for key in params if _last(key) in wanted)

    terms: dict[str, Any] = dict.fromkeys(called("n_threads"), 1)
    has_own_limit = any(params[key] is not None for key in called(*_LIMITS.intersection(kept)))
    budgeted = () if budget is None or has_own_limit else called("max_evaluations")
    for key in budgeted:
        limits = (key.replace("max_evaluations", limit) for limit in ("max_iter", "max_time"))
        terms |= {key: budget} | {limit: None for limit in limits if limit in params}
    after = estimator.set_params(**terms).get_params()
    defaults = inspect.signature(type(given)).parameters
    replaced = tuple(
        f"{key}={describe(value)}"
        for key, value in given.get_params().items()
        if _last(key) in _AIMS | _LIMITS
        and value not in (None, after.get(key), getattr(defaults.get(key), "default", None))
    )
    return Method(
        name=name,
        given_as=name,
        estimator=estimator,
        counts=_count_parameters(estimator),
        seeds=called("random_state"),
        is_budgeted=bool(budgeted),
        replaced=replaced,
    )


def _clusterer(name: str, given: Any) -> tuple[Any, set[str]]:
    """Return a checked clusterer, and the parameters that its text, if it is one, sets."""
    try:
        estimator, named = read_method(given) if isinstance(given, str) else (given, set())
        estimator = as_clusterer(estimator)
        if isinstance(estimator, type) or not (
            hasattr(estimator, "get_params") and hasattr(estimator, "fit_predict")
        ):
            raise ValueError(
                f"It is {estimator!r}. Give a name from swarmclust.methods(), or an instance of an "
                "optimiser or of a scikit-learn clusterer, such as KMeans()."
            )
        if refused := sorted(named & _PER_RUN):
            raise ValueError(
                f"The comparison sets {listed(refused)} for every method. Leave it out."
            )
        if isinstance(getattr(estimator, "optimizer", None), optimizers.Optimizer):
            optimizers.resolve(estimator.optimizer)
    except ValueError as error:
        raise ValueError(f"Method {name!r}: {error}") from error
    return estimator, named


def _titled(methods: Any) -> dict[str, Any]:
    if isinstance(methods, Mapping):
        return {str(name): given for name, given in methods.items()}
    if isinstance(methods, str):
        methods = split_methods(methods)
    given = list(methods) if isinstance(methods, Iterable) else [methods]
    names = unique_names(item if isinstance(item, str) else type(item).__name__ for item in given)
    return dict(zip(names, given, strict=True))


def _differences(first: Any, second: Any) -> set[str]:
    """Return the names of the plain parameters in which two clusterers differ."""
    one, other = first.get_params(), second.get_params()
    return {
        _last(key)
        for key in one.keys() | other.keys()
        if not hasattr(one.get(key), "get_params")
        and fingerprint(one.get(key)) != fingerprint(other.get(key))
    }


def make_methods(
    methods: Any, objective: StudyObjective, budget: int | None, sets_k: bool = True
) -> list[Method]:
    """Put names, estimators, optimisers, or a mapping from titles to those, on equal terms.

    Two methods that those terms would make the same keep the objectives or limits in which they
    differ, as does one whose text sets them. `sets_k` says that every data set has a fixed k.
    """
    titled = _titled(methods)
    given = {name: _clusterer(name, each) for name, each in titled.items()}
    if not given:
        raise ValueError("There are no methods to compare. Name at least one.")

    def made() -> list[Method]:
        return [_on_terms(name, e, objective, budget, kept) for name, (e, kept) in given.items()]

    def identity(method: Method) -> str:
        return fingerprint(method.make(2 if sets_k else "auto", 0))

    identities = {method.name: identity(method) for method in made()}
    for first, second in itertools.combinations(given, 2):
        if identities[first] == identities[second]:
            differences = _differences(given[first][0], given[second][0])
            if differences and differences.isdisjoint(_AIMS | _LIMITS):
                raise ValueError(
                    f"Methods {first!r} and {second!r} differ only in {listed(sorted(differences))}"
                    ", which the comparison sets. Leave one out. To compare several k, give the "
                    "data under several names, and n_clusters for each name."
                )
            for name in (first, second):
                given[name][1].update(differences)
    # A named recipe's objective and iterations are its paper's, and not the user's choice.
    return [
        method if hasattr(titled[method.name], "fit_predict") else replace(method, replaced=())
        for method in made()
    ]


def renamed(methods: list[Method], names: str | Sequence[str]) -> list[Method]:
    """Return the methods under other names, which may be one text with commas between."""
    titles = [str(name).strip() for name in (names.split(",") if isinstance(names, str) else names)]
    if not len(methods) == len(titles) == len(set(titles) - {""}):
        raise ValueError(
            f"`names` needs a different name for each of {listed([m.name for m in methods])}, "
            f"in that order; got {', '.join(titles)}."
        )
    return [replace(method, name=title) for method, title in zip(methods, titles, strict=True)]
