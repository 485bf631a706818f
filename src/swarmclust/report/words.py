"""Numbers and names for people to read."""

import math


def number(value: float | None, digits: int = 4) -> str:
    """Return about `digits` significant digits, with thousands marks, or a dash for no value."""
    if value is None or math.isnan(value):
        return "\N{EN DASH}"
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:,.{digits}g}"  # adding 0 takes the sign from -0


def percent(share: float) -> str:
    """Return a share as a whole percentage, which is 0% or 100% only for none or all."""
    if math.isnan(share):
        return "\N{EN DASH}"
    text = f"{share + 0.0:.0%}"
    if text in ("0%", "-0%") and share:
        return "<1%"
    return ">99%" if text == "100%" and share < 1 else text


def one_line(text: str) -> str:
    """Return a user's text without line breaks or control codes."""
    return "".join(c for c in " ".join(text.split()) if c.isprintable())


def shortened(text: str, longest: int = 60) -> str:
    """Return a user's text on one line, of at most `longest` characters."""
    line = one_line(text)
    return line if len(line) <= longest else line[: longest - 1] + "…"
