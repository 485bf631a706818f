"""An estimator's state as JSON and plain arrays, and back. Nothing in it is code."""

import dataclasses
import functools
import inspect
import math
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

_PACKAGE = "swarmclust"
# A class in one of these is saved by its bare name, so that it is free to move between files.
_HOMES = ("", ".optimizers", ".io.pipeline", ".io.encoding", ".io.scaling")
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


def _find_class(name: str) -> Any:
    """Return one of this package's estimators or records, and nothing else."""
    module, _, bare = name.rpartition(":")
    for home in [f".{module}"] if module else _HOMES:
        found = getattr(import_module(_PACKAGE + home), bare, None)
        if isinstance(found, type) and _is_ours(found):
            return found
    raise LookupError(f"it holds an unknown {name}")


def _is_ours(kind: type) -> bool:
    plain = dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
    return kind.__module__.startswith(f"{_PACKAGE}.") and (plain or issubclass(kind, BaseEstimator))


def _class_name(kind: type) -> str:
    if not _is_ours(kind):
        raise ValueError(
            f"A {kind.__name__} cannot be saved: a model file holds no code, so it takes only "
            "swarmclust's own estimators and optimisers. Replace it with set_params, or use joblib."
        )
    try:
        if _find_class(kind.__name__) is kind:
            return kind.__name__
    except LookupError:
        pass
    return f"{kind.__module__.removeprefix(f'{_PACKAGE}.')}:{kind.__name__}"


def own_state(instance: Any) -> dict[str, Any]:
    """Return an object's attributes, less its caches and its lazy results on Dask."""
    if hasattr(instance, "_fields"):
        return instance._asdict()
    return {
        name: value
        for name, value in vars(instance).items()
        if not hasattr(type(value), "__dask_graph__")
        and not isinstance(getattr(type(instance), name, None), functools.cached_property)
    }


def _pack_array(array: NDArray[Any], arrays: dict[str, NDArray[Any]]) -> Any:
    if array.dtype.names:
        return {"records": {name: _pack_array(array[name], arrays) for name in array.dtype.names}}
    if array.dtype.hasobject:
        items = list(array.flat)
        forms = {(i.shape, i.dtype) if isinstance(i, np.ndarray) else None for i in items}
        alike = len(forms) == 1 and None not in forms
        return {"objects": [array.shape, pack(np.stack(items) if alike else items, arrays)]}
    name = f"array_{len(arrays)}"
    arrays[name] = np.asarray(array)
    return {"array": name}


def pack(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    """Return `value` as JSON's types, and add its arrays to `arrays`."""
    match value:
        case np.generic():
            return pack(value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray():
            return _pack_array(value, arrays)
        case list() | range():
            return [pack(item, arrays) for item in value]
        case tuple() if not hasattr(value, "_fields"):
            return {"tuple": pack(list(value), arrays)}
        case dict():
            return {"dict": [pack(list(pair), arrays) for pair in value.items()]}
        case np.random.Generator():
            return {"generator": pack(value.bit_generator.state, arrays)}
        case np.random.RandomState():
            return {"random_state": pack(value.get_state(legacy=False), arrays)}
        case _ if hasattr(value, "to_numpy"):  # centres given as a data frame
            return _pack_array(value.to_numpy(), arrays)
    name = _class_name(type(value))
    return {"object": [name, {key: pack(item, arrays) for key, item in own_state(value).items()}]}


def _instance(kind: Any, state: dict[str, Any]) -> Any:
    if issubclass(kind, tuple):
        return kind(**state)
    instance = kind.__new__(kind)
    # A parameter that was added after the file was saved takes its default.
    parameters = inspect.signature(kind).parameters.values()
    vars(instance).update({p.name: p.default for p in parameters if p.default is not p.empty})
    vars(instance).update(state)
    return instance


def _bit_generator(state: dict[str, Any]) -> Any:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise LookupError("it holds an unknown random generator")
    bits = getattr(np.random, state["bit_generator"])()
    bits.state = state
    return bits


def unpack(node: Any, arrays: Mapping[str, NDArray[Any]]) -> Any:
    """Return the value that `pack` was given."""
    match node:
        case list():
            return [unpack(item, arrays) for item in node]
        case {"array": name}:
            return arrays[name]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(unpack(items, arrays))
        case {"dict": pairs}:
            return dict(unpack(pairs, arrays))
        case {"objects": [shape, items]}:
            return np.fromiter(unpack(items, arrays), object).reshape(shape)
        case {"records": fields}:
            columns = {name: unpack(field, arrays) for name, field in fields.items()}
            layout = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
            return np.rec.fromarrays(list(columns.values()), np.dtype(layout))
        case {"generator": state}:
            return np.random.Generator(_bit_generator(unpack(state, arrays)))
        case {"random_state": state}:
            legacy = np.random.RandomState(_bit_generator(unpack(state, arrays)))
            legacy.set_state(unpack(state, arrays))
            return legacy
        case {"object": [name, state]}:
            return _instance(_find_class(name), {k: unpack(v, arrays) for k, v in state.items()})
        case dict():
            raise LookupError(f"it holds an unknown {', '.join(node)}")
    return node
