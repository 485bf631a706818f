"""Optimisers by name. Any class in this folder that sets `name` is found."""

import functools
import math
import pkgutil
from importlib import import_module
from numbers import Real
from typing import Any

from swarmclust.common.checks import check_count
from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.driver import Searcher


@functools.cache
def classes() -> dict[str, type[Optimizer]]:
    """Return every optimiser of this package under its class name."""
    return {
        member.__name__: member
        for module in pkgutil.iter_modules(import_module(__package__).__path__)
        for member in vars(import_module(f"{__package__}.{module.name}")).values()
        if isinstance(member, type) and issubclass(member, Optimizer)
    }


def _named() -> dict[str, type[Optimizer]]:
    return {kind.name: kind for kind in classes().values() if "name" in vars(kind)}


def names() -> list[str]:
    """Return the names of the optimisers that can minimise any function."""
    return sorted(_named())


def _check_parameters(optimizer: Optimizer) -> None:
    """Values keep the kind and sign of their defaults, and probabilities are at most 1."""
    kind = type(optimizer)
    for key, default in vars(kind()).items():
        name, value = f"{kind.__name__}'s {key}", getattr(optimizer, key)
        if isinstance(default, bool) and value not in (True, False):
            raise ValueError(f"{name} must be True or False; got {value!r}.")
        if type(default) not in (int, float) or not 0 <= default < math.inf:
            continue
        most = 1.0 if key.endswith("probability") else math.inf
        if isinstance(default, int):
            check_count(name, value, kind.fewest if key == "population_size" else min(default, 1))
        elif not (isinstance(value, Real) and math.isfinite(value) and 0 <= float(value) <= most):
            span = "from 0 to 1" if most == 1 else "of 0 or more"
            raise ValueError(f"{name} must be a finite number {span}; got {value!r}.")


def resolve(optimizer: Any) -> Searcher:
    """Return the optimiser of that name at its defaults, or the given one, checked."""
    if isinstance(optimizer, str) and optimizer.lower() in _named():
        return _named()[optimizer.lower()]()
    if isinstance(optimizer, type):
        raise ValueError(f"optimizer is a class. Pass an instance: {optimizer.__name__}().")
    if not callable(getattr(optimizer, "search", None)):
        raise ValueError(
            f"optimizer must be one of {', '.join(map(repr, names()))}, 'memetic' (for clustering "
            f"only), or an object with a `search` generator; got {optimizer!r}."
        )
    if type(optimizer).__module__.startswith(f"{__package__}."):
        _check_parameters(optimizer)
    return optimizer
