"""A fitted `Scaler` as SQL. Each function here mirrors one part of its `transform`."""

import math
from collections.abc import Sequence

import numpy as np

from swarmclust.preparation import tails
from swarmclust.preparation.scaling import Scaler
from swarmclust.sql.syntax import Step, case, minus, number

_RADIANS = number(math.pi / 180)


def _tamed(scaler: Scaler, j: int, value: str) -> str:
    if np.isnan(scaler.tame_[0, j]):
        return value
    tame = scaler.tame_[:, j]
    tail = scaler.tails_[1, j]
    low, high = map(float, tails.wild_beyond(*tame))
    is_alone = scaler.n_features_in_ == 1
    below = number(tame[0]) if tail < 0 or is_alone else "NULL"
    above = number(tame[1]) if tail > 0 or is_alone else "NULL"
    return case([(f"{value} < {number(low)}", below), (f"{value} > {number(high)}", above)], value)


def _straightened(value: str, end: float, unit: float) -> str:
    if unit == 0:
        return value
    distance = f"{minus(value, end)} / {number(unit)}"
    straight = case([(f"{distance} > 0", f"LN(1 + {distance})")], distance)
    return straight if unit > 0 else f"-{straight}"


def _reshaped(scaler: Scaler, values: Sequence[str]) -> list[str]:
    shaped = list(map(_straightened, values, *scaler.tails_))
    for x, y in scaler.spheres:
        latitude, longitude = (f"{values[j]} * {_RADIANS}" for j in (x, y))
        shaped[x] = f"COS({latitude}) * COS({longitude})"
        shaped[y] = f"COS({latitude}) * SIN({longitude})"
        shaped.append(f"SIN({latitude})")
    return shaped


def _score(value: str, offset: float, spread: float) -> str:
    return minus(value, offset) if spread == 1 else f"{minus(value, offset)} / {number(spread)}"


def _limited(score: str, knee: float, factor: float) -> str:
    limited = score
    if math.isfinite(knee):
        top = number(knee + tails.PAST_KNEE)
        bend = number(tails.PAST_KNEE**2)
        drawn = f"{top} - {bend} / {minus(f'ABS({score})', knee - tails.PAST_KNEE)}"
        above, below = f"{score} > {number(knee)}", f"{score} < {number(-knee)}"
        limited = case([(above, drawn), (below, f"-({drawn})")], score)
    return limited if factor == 1 else f"{limited} * {number(factor)}"


def scaling_steps(scaler: Scaler, names: Sequence[str]) -> list[Step]:
    """Return the steps that scale the columns `names`, but leave them in their order.

    A sphere's third axis has a name too, after those of the scaler's input.
    """
    values = names[: scaler.n_features_in_]
    offsets = scaler.offset_
    spreads = scaler.spread_
    if scaler.kind != "auto":
        scores = dict(zip(names, map(_score, values, offsets, spreads), strict=True))
        return [Step("scaled", "The values on one scale.", scores, is_computed_once=True)]
    tamed = {value: _tamed(scaler, j, value) for j, value in enumerate(values)}
    scores = dict(zip(names, map(_score, _reshaped(scaler, values), offsets, spreads), strict=True))
    limited = dict(zip(names, map(_limited, names, scaler.knees_, scaler.factors), strict=True))
    return [
        Step("ordinary", "A wild cell is a gap or, in a long tail, the last tame value.", tamed),
        Step(
            "scores",
            "The values on one scale, with long tails straightened.",
            scores,
            is_computed_once=True,
        ),
        Step(
            "weighted",
            "Far values are drawn in, and columns get their weights.",
            limited,
            is_computed_once=True,
        ),
    ]
