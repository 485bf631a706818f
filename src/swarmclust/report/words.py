"""Numbers for people to read."""

import math


def number(value: float | None, digits: int = 4) -> str:
    """Return about `digits` significant digits, with thousands marks, or a dash for no value."""
    if value is None or math.isnan(value):
        return "\N{EN DASH}"
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}"
