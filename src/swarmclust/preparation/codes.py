"""Numbers such as 99 and -9999 that stand for a gap."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.common.words import listed
from swarmclust.preparation.values import as_categories

Missing = str | float | Iterable[str | float] | None

_CODE = re.compile(r"-?(9+[6-9]|9{2,}\.9+|8+|77+|9)|-[17]")
# A code is far if the empty stretch before it is this share of the other values' range, as 8 is
# from 1 to 5, and this many of their usual steps.
_FAR_SHARE = 0.75
_FAR_STEPS = 3
_NEGATIVE_STEPS = 2  # a column's only negative value needs no more, as -1 is from 1 to 5
_LONG_NEGATIVE = -97  # from here down, it is no step of any scale
_MANY_VALUES = 10  # fewer must be whole numbers that fill half of their range, as prices do not
_SURELY_A_CODE = -999  # from here down, a far value that repeats needs no other evidence


def missing_text(missing: Missing) -> str | None:
    """Return one code or several in the form that `read_missing` takes."""
    if missing is None or isinstance(missing, str):
        return missing
    return ",".join(map(str, missing if isinstance(missing, Iterable) else [missing])) or "none"


def read_missing(missing: str | None) -> list[float | str] | None:
    """Return the numbers and words in text such as ``99,-1``, or None if they are to be found."""
    if missing is None:
        return None
    if missing.strip().lower() == "none":
        return []
    words = as_categories(pl.Series(missing.split(","))).drop_nulls()
    numbers = words.cast(pl.Float64, strict=False)
    return [
        number if number is not None and math.isfinite(number) else word  # a cell of inf is a word
        for word, number in zip(words, numbers, strict=True)
    ]


def looks_like_code(number: float) -> bool:
    """Whether a number is one that people use for a gap."""
    return bool(_CODE.fullmatch(f"{number:.7g}"))


def _step(values: Array) -> float:
    """Return the usual distance between neighbours among sorted values."""
    return float(np.median(np.diff(values)))


def _is_far(code: float, others: Array) -> bool:
    if len(others) < 2:
        return False
    span = others[-1] - others[0]
    stretch = max(code - others[-1], others[0] - code)
    is_filled = len(others) >= _MANY_VALUES or 2 * len(others) > span or code < 0
    return bool(is_filled and stretch >= max(_FAR_SHARE * span, _FAR_STEPS * _step(others)))


def _candidates(counts: Mapping[float, int]) -> tuple[list[float], list[float]]:
    """Return the codes far beyond a column's other values, and those that need no more evidence."""
    values = list(counts)
    lows = list(takewhile(lambda value: value < 0 and looks_like_code(value), values))
    highs = list(takewhile(lambda value: value > 0 and looks_like_code(value), values[::-1]))
    while highs and not _is_far(highs[-1], np.array(values[len(lows) : -len(highs)])):
        highs.pop()
    values = values[: len(values) - len(highs)]
    others = np.array(values[len(lows) :])
    are_only_negatives = bool(lows) and len(others) > 1 and others[0] >= 0
    if are_only_negatives and (
        lows[-1] <= _LONG_NEGATIVE or others[0] - lows[-1] >= _NEGATIVE_STEPS * _step(others)
    ):
        return lows + highs, lows
    while lows and not _is_far(lows[-1], np.array(values[len(lows) :])):
        lows.pop()
    return lows + highs, [code for code in lows if code <= _SURELY_A_CODE and counts[code] > 1]


def find_codes(columns: Mapping[str, Mapping[float, int]]) -> dict[str, Sequence[float]]:
    """Return each column's codes for a gap, given the counts of its numbers in rising order.

    A code lies far beyond the column's other values. It must also do so repeatedly in several
    columns, and in most of those that hold it, unless it is negative among values that are not.
    """
    found = {name: _candidates(counts) for name, counts in columns.items() if counts}
    far = Counter(code for codes, _ in found.values() for code in codes)
    repeated = Counter(
        code for name, (codes, _) in found.items() for code in codes if columns[name][code] > 1
    )
    accepted = {code for _, proven in found.values() for code in proven}
    for code, n_columns in repeated.items():
        if n_columns > 1 and 2 * far[code] > sum(code in counts for counts in columns.values()):
            accepted.add(code)
    return {name: sorted(accepted.intersection(codes)) for name, (codes, _) in found.items()}


def code_notes(codes: Mapping[str, Sequence[float]]) -> list[str]:
    """Name the codes that were found in these columns."""
    if not codes:
        return []
    shown = [f"{code:.12g}" for code in sorted(set().union(*codes.values()))]
    return [
        f"Took {listed(shown)} for a missing value in {listed(list(codes))}. "
        "`missing='none'` keeps such numbers, and `missing` can name other codes."
    ]
