"""Arrays in the form that kernels expect."""

import ctypes
import functools
import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Spec = tuple[tuple[int, ...], type | np.dtype[Any]]  # an array's shape and type

_CACHE_LINE = 64
_MARGIN = 2 * _CACHE_LINE  # processors fetch lines in pairs


def padded(count: int, unit: int) -> int:
    """Round `count` up to a multiple of `unit`."""
    return -(-count // unit) * unit


@functools.lru_cache(maxsize=64)
def _starts(*specs: Spec) -> list[int]:
    sizes = (math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in specs)
    return [0, *itertools.accumulate(padded(size, _CACHE_LINE) for size in sizes)]


def _lines(n_bytes: int) -> tuple[Array, int]:
    """Return zeros with a margin around `n_bytes`, and where those start, on a cache line."""
    buffer = np.zeros(n_bytes + 3 * _MARGIN, np.uint8)
    return buffer, _MARGIN + -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) % _CACHE_LINE


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros on cache lines of their own.

    No vector load then straddles two lines, and no two threads write to one.
    """
    return np.ndarray(shape, dtype, *_lines(math.prod(shape) * np.dtype(dtype).itemsize))


def aligned_together(**specs: Spec) -> dict[str, Array]:
    """Return such an array for each name from one allocation, which a small fit notices."""
    *starts, n_bytes = _starts(*specs.values())
    buffer, first = _lines(n_bytes)
    places = zip(specs.items(), starts, strict=True)
    return {name: np.ndarray(*spec, buffer, first + start) for (name, spec), start in places}


def frozen(array: Array) -> Array:
    """Return a read-only C-ordered view or copy: Numba compiles anew for every other kind."""
    view = np.array(array, order="C", copy=None if array.flags.aligned else True).view()
    view.flags.writeable = False
    return view
