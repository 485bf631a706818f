"""Arrays in the form that kernels expect."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

_CACHE_LINE = 64
_WORTH_ALIGNING = 8192


def padded(count: int, unit: int) -> int:
    """Round `count` up to a multiple of `unit`."""
    return -(-count // unit) * unit


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros on cache lines of their own, so that threads never write to a shared line.

    Larger arrays also start on a line, so that no vector load straddles two.
    """
    count, size = math.prod(shape), np.dtype(dtype).itemsize
    start = margin = 2 * _CACHE_LINE // size
    buffer = np.zeros(count + 3 * margin, dtype)
    if count * size >= _WORTH_ALIGNING:
        start += -buffer.ctypes.data % _CACHE_LINE // size
    return buffer[start : start + count].reshape(shape)


def frozen(array: Array) -> Array:
    """Return a read-only C-ordered view or copy: Numba compiles anew for every other kind."""
    view = np.array(array, order="C", copy=None if array.flags.aligned else True).view()
    view.flags.writeable = False
    return view
