"""Names, values and small expressions in standard SQL. Users' text enters a query only here."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

_MOST_ALIAS_BYTES = 56  # PostgreSQL cuts a name at 63, and a number may have to be added
_TERMS_A_GROUP = 50  # SQLite and DuckDB refuse a sum of 1,000 terms, unless it is bracketed
_ALIASES_A_LINE = 6
_PART = re.compile(r'"((?:[^"]|"")+)"(?=\.|\Z)|([^.]+)')


def _between(quote: str, text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the null character in {text!r:.60}. Remove it.")
    return quote + text.replace(quote, 2 * quote) + quote


def identifier(name: str) -> str:
    """Return the quoted name of a column."""
    return _between('"', name)


def string(text: str) -> str:
    """Return text as a quoted value."""
    return _between("'", text)


def table_name(name: str) -> str:
    """Quote each part of a name such as ``sales.customers``. A quoted part may hold a dot."""
    parts = list(_PART.finditer(name))
    if not parts or ".".join(part[0] for part in parts) != name:
        raise ValueError(f"`table` is {name!r}. Give a name such as customers or sales.customers.")
    return ".".join(identifier(part[2] or part[1].replace('""', '"')) for part in parts)


def aliases(names: Iterable[str]) -> list[str]:
    """Return a quoted name for each of `names` that no database confuses with another."""
    taken = {"cluster"}
    found = []
    for name in names:
        short = name.encode()[:_MOST_ALIAS_BYTES].decode(errors="ignore") or "unnamed"
        choices = chain([short], (f"{short} {place}" for place in count(2)))
        alias = next(choice for choice in choices if choice.lower() not in taken)
        taken.add(alias.lower())
        found.append(identifier(alias))
    return found


def number(value: float) -> str:
    """Return a number in a form that no database divides as a whole number."""
    return repr(float(f"{value:.15g}") + 0.0)


def minus(expression: str, value: float) -> str:
    """Return an expression less a number, in brackets."""
    if value == 0:
        return expression
    return f"({expression} {'-' if value > 0 else '+'} {number(abs(value))})"


def is_among(expression: str, values: Sequence[str]) -> str:
    """Return the condition that an expression is one of some values, which are already SQL."""
    if len(values) == 1:
        return f"{expression} = {values[0]}"
    return f"{expression} IN ({', '.join(values)})"


def case(branches: Sequence[tuple[str, str]], otherwise: str | None = None) -> str:
    """Return the result of the first condition that holds. Without `otherwise`, that is NULL."""
    if not branches:
        return otherwise or "NULL"
    whens = " ".join(f"WHEN {condition} THEN {result}" for condition, result in branches)
    return f"CASE {whens} ELSE {otherwise} END" if otherwise else f"CASE {whens} END"


def _groups(items: Sequence[str], size: int) -> list[Sequence[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def sum_lines(terms: Sequence[str]) -> list[str]:
    """Return the sum of any number of terms, with one on each line."""
    lines = []
    for group in map(list, _groups(terms, _TERMS_A_GROUP)):
        if len(terms) > _TERMS_A_GROUP:
            group[0] = f"({group[0]}"
            group[-1] = f"{group[-1]})"
        lines += group
    return [lines[0], *(f"+ {line}" for line in lines[1:])]


def indented(lines: Iterable[str]) -> list[str]:
    """Indent lines. They are never joined and split again, since a name may hold a line break."""
    return [f"  {line}" for line in lines]


def listed_lines(items: Sequence[str]) -> list[str]:
    """Return an indented line for each item, with commas between them."""
    return indented([*(f"{item}," for item in items[:-1]), items[-1]])


class Step(NamedTuple):
    """One step of the work on a row.

    Attributes:
        columns: The expression for each alias, in terms of the step before.
        is_computed_once: Whether to select it as DISTINCT. That changes nothing in a single row,
            but keeps a database from computing the step again wherever a later one uses it.
    """

    name: str
    comment: str
    columns: dict[str, str]
    is_computed_once: bool = False

    @property
    def changes_nothing(self) -> bool:
        """Whether it only passes its columns on."""
        return all(alias == expression for alias, expression in self.columns.items())

    def select(self, source: str | None) -> list[str]:
        """Return the lines of its SELECT from the step called `source`, or from nothing."""
        items = [f"{value} AS {alias}" for alias, value in self.columns.items() if value != alias]
        kept = [alias for alias, value in self.columns.items() if value == alias]
        items += [", ".join(group) for group in _groups(kept, _ALIASES_A_LINE)]
        lines = ["SELECT DISTINCT" if self.is_computed_once else "SELECT", *listed_lines(items)]
        return [*lines, f"FROM {source}"] if source else lines
