"""The types of the values in a saved model: how each is stored, and what makes it valid.

Kernels trust shapes and indices, so a field's `read` is all that stands between a file and them.

Lengths have names, such as ``"features"``. The first field that meets a name records its length in
`sizes`, and every later field of the same model must agree.
"""

import math
import sys
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmclust import optimizers
from swarmclust.backends.base import LARGEST_VALUE
from swarmclust.optimizers.baselines import OneStart

Sizes = dict[str, int]

LARGEST = sys.float_info.max
COORDINATES = (-2 * LARGEST_VALUE, 2 * LARGEST_VALUE)  # a mean may round to past the rows' limit
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


def require(condition: Any, complaint: str) -> None:
    """Raise ValueError unless `condition` holds."""
    if not condition:
        raise ValueError(complaint)


def _agree(sizes: Sizes, name: str, length: int) -> None:
    if sizes.setdefault(name, length) != length:
        raise ValueError(f"it has {length:,} {name}, but the model has {sizes[name]:,}")


def foreign(value: Any) -> ValueError:
    """Return the error for a value that no field can hold."""
    return ValueError(
        f"A {type(value).__name__} cannot be saved: a model file holds no code, so it takes only "
        "swarmclust's own estimators and optimisers. Replace it with set_params, or use joblib."
    )


class Field:
    """None, a boolean, a number or a string. Its subclasses are the stricter and larger types."""

    def write(self, value: Any) -> Any:
        """Return `value` as JSON's types and arrays."""
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, bool | int | float | str | None):
            raise foreign(value)
        return value

    def read(self, stored: Any, sizes: Sizes) -> Any:
        """Return the value that `write` was given, or raise ValueError if it is not valid."""
        require(isinstance(stored, bool | int | float | str | None), "it is not a single value")
        return stored


@dataclass
class OrNone(Field):
    """None, or a value of another type."""

    other: Field

    def write(self, value: Any) -> Any:
        return None if value is None else self.other.write(value)

    def read(self, stored: Any, sizes: Sizes) -> Any:
        return None if stored is None else self.other.read(stored, sizes)


class OneOf(Field):
    """One of a few values."""

    def __init__(self, *choices: str | bool | None) -> None:
        self.choices = choices

    def read(self, stored: Any, sizes: Sizes) -> Any:
        known = super().read(stored, sizes) in self.choices
        require(known, f"it is not one of {', '.join(map(repr, self.choices))}")
        return stored


@dataclass
class Count(Field):
    """A whole number from `low` to `high`, which may be the length called `of`."""

    low: int = 0
    high: float = math.inf
    of: str | None = None

    def read(self, stored: Any, sizes: Sizes) -> Any:
        require(type(stored) is int, "it is not a whole number")
        require(self.low <= stored <= self.high, f"{stored} is out of range")
        if self.of:
            _agree(sizes, self.of, stored)
        return stored


@dataclass
class Number(Field):
    """A number. If `above` is given, it is greater than that and at most `high`."""

    above: float | None = None
    high: float = LARGEST

    def read(self, stored: Any, sizes: Sizes) -> Any:
        require(type(stored) in (int, float), "it is not a number")
        require(self.above is None or self.above < stored <= self.high, f"{stored} is out of range")
        return stored


class ArrayOf(Field):
    """An array.

    Parameters:
        dtypes: The names of the types that it may have. Any other is saved as the first.
        shape: The name of each axis's length, or None for any length.
        within: The least and greatest value. A name stands for that length less one, which is the
            greatest index. Without bounds, even NaN is valid.
    """

    def __init__(
        self, dtypes: str, *shape: str | None, within: tuple[float, float | str] | None = None
    ) -> None:
        self.dtypes = dtypes.split()
        self.shape = shape
        self.within = within

    def write(self, value: Any) -> Any:
        array = np.asarray(value)
        dtype = array.dtype.name if array.dtype.name in self.dtypes else self.dtypes[0]
        return np.asarray(array, dtype)

    def read(self, stored: Any, sizes: Sizes) -> Any:
        is_typed = isinstance(stored, np.ndarray) and stored.dtype in self.dtypes
        require(is_typed, f"it is not an array of {' or '.join(self.dtypes)}")
        require(stored.ndim == len(self.shape), f"it has the shape {stored.shape}")
        for name, length in zip(self.shape, stored.shape, strict=True):
            if name:
                _agree(sizes, name, length)
        if self.within and stored.size:
            low, high = self.within
            high = sizes[high] - 1 if isinstance(high, str) else high
            least, most = stored.min().item(), stored.max().item()
            require(low <= least and most <= high, "it has a value out of range")
        return np.ascontiguousarray(stored)


class Entries(Field):
    """A dictionary with fixed keys, of which the `optional` ones may be absent."""

    def __init__(self, optional: Collection[str] = (), /, **fields: Field) -> None:
        self.optional = optional
        self.fields = fields

    def write(self, value: Any) -> Any:
        return {
            name: kind.write(value[name]) for name, kind in self.fields.items() if name in value
        }

    def read(self, stored: Any, sizes: Sizes) -> Any:
        require(isinstance(stored, dict), "it is not a dictionary")
        unknown = sorted(stored.keys() - self.fields.keys())
        require(not unknown, f"{unknown} is unknown")
        values = {}
        for name, kind in self.fields.items():  # in order, so that lengths are known before indices
            try:
                require(name in stored or name in self.optional, "it is missing")
                if name in stored:
                    values[name] = kind.read(stored[name], sizes)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        return values


class Records(Entries):
    """A record array, stored by column."""

    def write(self, value: Any) -> Any:
        return super().write({name: value[name] for name in self.fields})

    def read(self, stored: Any, sizes: Sizes) -> Any:
        columns = super().read(stored, sizes)
        layout = [(name, column.dtype) for name, column in columns.items()]
        return np.rec.fromarrays(list(columns.values()), layout)


class Steps(Entries):
    """A pipeline's steps, which have fixed names and a fixed order."""

    def write(self, value: Any) -> Any:
        require(
            [name for name, _ in value] == list(self.fields),
            f"Only a pipeline with the steps {', '.join(self.fields)} can be saved. Use joblib.",
        )
        return super().write(dict(value))

    def read(self, stored: Any, sizes: Sizes) -> Any:
        return list(super().read(stored, sizes).items())


class History(Field):
    """The records of a fit's improvements, without their centres.

    Formats 1 and 2 held those too, end to end, and they are read if they are there. Otherwise each
    record is read with None for its centres.
    """

    figures = Records(
        iteration=ArrayOf("int64", "improvements"),
        evaluations=ArrayOf("int64", "improvements"),
        seconds=ArrayOf("float64", "improvements"),
        cost=ArrayOf("float64", "improvements"),
    )
    heights = ArrayOf("int64", "improvements", within=(0, math.inf))
    rows = ArrayOf("float64", None, "features")

    def write(self, value: Any) -> Any:
        return {"figures": self.figures.write(value), "centers": None}

    def read(self, stored: Any, sizes: Sizes) -> Any:
        figures = self.figures.read(stored["figures"], sizes)
        centers = np.full(len(figures), None)
        if stored["centers"] is not None and len(figures):
            heights = self.heights.read(stored["centers"]["heights"], sizes)
            rows = self.rows.read(stored["centers"]["rows"], sizes)
            require(sum(heights.tolist()) == len(rows), "its heights do not add up to its rows")
            centers = np.fromiter(np.split(rows, heights.cumsum()[:-1]), object)
        columns = [figures[name] for name in figures.dtype.names]
        return np.rec.fromarrays([*columns, centers], [*figures.dtype.descr, ("centers", object)])


@dataclass
class ListOf(Field):
    """A sequence, which is read as a list."""

    item: Field

    def write(self, value: Any) -> Any:
        return [self.item.write(item) for item in value]

    def read(self, stored: Any, sizes: Sizes) -> Any:
        require(isinstance(stored, list), "it is not a list")
        return [self.item.read(item, sizes) for item in stored]


class NameList(Field):
    """One or more strings that all differ, read as a list."""

    def write(self, value: Any) -> Any:
        return ListOf(Field()).write(value)

    def read(self, stored: Any, sizes: Sizes) -> Any:
        is_text = isinstance(stored, list) and all(isinstance(name, str) for name in stored)
        require(is_text and 0 < len(set(stored)) == len(stored), "it is not a list of names")
        return stored


class FeatureNames(NameList):
    """A string for each feature, in an object array. Data frames may repeat a name."""

    def read(self, stored: Any, sizes: Sizes) -> Any:
        require(isinstance(stored, list), "it is not a list")
        super().read(list(dict.fromkeys(stored)), sizes)
        _agree(sizes, "features", len(stored))
        return np.array(stored, object)


@dataclass
class ByName(Field):
    """A dictionary whose keys are users' text. It is stored as pairs, as "array" is a valid key."""

    item: Field

    def write(self, value: Any) -> Any:
        return [[str(name), self.item.write(item)] for name, item in value.items()]

    def read(self, stored: Any, sizes: Sizes) -> Any:
        if stored:
            NameList().read([name for name, _ in stored], sizes)
        return {name: self.item.read(item, sizes) for name, item in stored}


class Init(Field):
    """The name of a way to start, or centres, which are read as an array."""

    centers = ArrayOf("float64 float32", None, None)

    def write(self, value: Any) -> Any:
        return self.centers.write(value) if np.ndim(value) else super().write(value)

    def read(self, stored: Any, sizes: Sizes) -> Any:
        return self.centers.read(stored, sizes) if np.ndim(stored) else super().read(stored, sizes)


class Seed(Field):
    """A number, None, or one of NumPy's random generators with its current state."""

    def write(self, value: Any) -> Any:
        if isinstance(value, np.random.Generator):
            return {"generator": dict(value.bit_generator.state)}
        if isinstance(value, np.random.RandomState):
            return {"random_state": value.get_state(legacy=False)}
        return super().write(value)

    def read(self, stored: Any, sizes: Sizes) -> Any:
        match stored:
            case {"generator": state}:
                return np.random.Generator(self._bits(state))
            case {"random_state": state}:
                legacy = np.random.RandomState(self._bits(state))
                legacy.set_state(state)
                return legacy
        return super().read(stored, sizes)

    def _bits(self, state: dict[str, Any]) -> Any:
        bits = getattr(np.random, OneOf(*_BIT_GENERATORS).read(state["bit_generator"], {}))()
        # NumPy takes these positions in its buffers on trust.
        Count(0, 624).read(state["state"].get("pos", 0), {})
        Count(0, 4).read(state.get("buffer_pos", 0), {})
        bits.state = state
        return bits


class OptimizerField(Field):
    """An optimiser's name, or an instance of one of ours as its name and parameters.

    Optimisers need no schema each: their parameters are single values, and `fit` checks them.
    """

    def _classes(self) -> dict[str, Any]:
        named = {name: type(optimizers.resolve(name)) for name in optimizers.names()}
        return named | {"memetic": optimizers.Memetic, "one-start": OneStart}

    def write(self, value: Any) -> Any:
        if isinstance(value, optimizers.Optimizer):
            for name, kind in self._classes().items():
                if type(value) is kind:
                    given = value.get_params(deep=False)
                    parameters = {key: Field().write(item) for key, item in given.items()}
                    return {"name": name, "parameters": parameters}
        return super().write(value)

    def read(self, stored: Any, sizes: Sizes) -> Any:
        if not isinstance(stored, dict):
            return super().read(stored, sizes)
        classes = self._classes()
        kind = classes[OneOf(*classes).read(stored["name"], sizes)]
        fields = dict.fromkeys(kind().get_params(deep=False), Field())
        return kind(**Entries(fields.keys(), **fields).read(stored["parameters"], sizes))
