"""Why a column is left out: the words that a user reads, and the rules that need only its facts."""

import re
from collections.abc import Mapping

from swarmclust.preparation.facts import Facts
from swarmclust.preparation.names import subject, words
from swarmclust.tables.source import Source

# The user's request.
NOT_NAMED = "not in `columns`"
EXCLUDED = "in `exclude`"
DESCRIBED = "only described"
WEIGHTS = "weights"

# What the column's name and cells show.
EARLIER_OUTPUT = "earlier output"
KNOWN_CLASSES = "known classes"
IDENTIFIER = "identifier"
DATES = "dates"
YEARS = "calendar years"
TEXT = "text"
MIXED_WITH_TEXT = "numbers mixed with text"
RAGGED_LISTS = "lists of different lengths"
EMPTY = "empty"
MOSTLY_EMPTY = "mostly empty"
CONSTANT = "constant"

# What it would add to the other columns.
UNRELATED_FLAG = "unrelated flag, which `include` would use"
FLAG_BESIDE_EMBEDDING = "flag beside an embedding"
UNUSED_DUMMIES = "dummy columns"
NOT_A_PLACE = "no latitude or longitude"

# No value of a column with one of these reasons may be shown.
UNWANTED = (NOT_NAMED, EXCLUDED)
# A column with one of these sorts the rows into groups, even if it holds numbers.
GROUPING = (KNOWN_CLASSES, UNRELATED_FLAG, FLAG_BESIDE_EMBEDDING, UNUSED_DUMMIES)

# Patterns for a name's `words`.
_OUR_OUTPUT = re.compile(r"(cluster( distance| outlier| name)?|membership \d+)( \d+)?")
_SAVED_INDEX = re.compile(r"index level \d+|null dask index")  # a CSV copy has only these names
# Patterns for a name's `subject`.
_ID = re.compile(
    r"id .*|unnamed 0( \d+)?"
    r"|(.* )?((cust|customer|user|client|order|product|item)?id"
    r"|zip|(zip|post)?code|(tele)?phone( number| no)?|ssn|sku|isbn)"
)
_SERIAL = re.compile(r"(.* )?(no|nr|number|key|row|ref|account)|index")
_YEAR = re.compile(r"\b(year|yr|jahr|año|année|anno)\b")
_DATE = re.compile(r"\b(date|datum|fecha|timestamp|dob|joined|created|updated)\b")
_MOMENT = re.compile(rf"{_DATE.pattern}|\b(time|datetime|ts|at|on)\b")

_FEWEST_FOR_A_PATTERN = 12  # fewer numbers may run in sequence, or look like dates, by chance
_SERIAL_RANGE = 1.2  # times their count, within which serial numbers lie though some are missing
_LONG_ID = 1e8  # the least number of nine digits
_CALENDAR_YEARS = (1500, 2200)
_SPREADSHEET_DAYS = (20_000, 60_000)  # 1954 to 2064
_UNIX_SECONDS = (5e8, 3e9)  # 1985 to 2065
_UNIX_MILLISECONDS = (5e11, 3e12)


def is_named_for_classes(name: str) -> bool:
    """Whether a column's name says that it holds known classes."""
    return words(name) in ("label", "labels", "class")


def is_surely_an_id(name: str, facts: Facts) -> bool:
    """Whether a column's name or its leading zeros show that its numbers measure nothing."""
    return facts.is_whole and (facts.has_leading_zeros or bool(_ID.fullmatch(subject(name))))


def _is_identifier(name: str, facts: Facts) -> bool:
    if is_surely_an_id(name, facts):
        return True
    if not facts.is_distinct or facts.low < 0:
        return False
    if _SERIAL.fullmatch(subject(name)):
        return True
    fill_range = facts.high - facts.low < _SERIAL_RANGE * facts.n_numbers
    are_long = facts.low >= _LONG_ID and len(f"{facts.low:.0f}") == len(f"{facts.high:.0f}")
    return facts.n_numbers >= _FEWEST_FOR_A_PATTERN and (fill_range or are_long)


def _is_date(name: str, facts: Facts) -> bool:
    """Whether numbers are dates: as 20240131, as a spreadsheet's days, or as Unix time."""
    if facts.has_numeric_dates and facts.n_numbers >= _FEWEST_FOR_A_PATTERN:
        return True
    if facts.has_numeric_dates or facts.within(*_SPREADSHEET_DAYS):
        return bool(_DATE.search(subject(name)))
    if facts.within(*_UNIX_SECONDS) or facts.within(*_UNIX_MILLISECONDS):
        return bool(_MOMENT.search(subject(name)))
    return False


def reason_against(name: str, facts: Facts, finds_flags: bool) -> str | None:
    """Return why a column is no measurement, or None if it is one.

    If the scale `finds_flags`, two neighbouring whole numbers are no identifier under any name.
    """
    if _OUR_OUTPUT.fullmatch(words(name)):
        return EARLIER_OUTPUT
    if is_named_for_classes(name):
        return KNOWN_CLASSES
    if facts.is_empty:
        return EMPTY
    if facts.list_lengths:
        return None if len(facts.list_lengths) == 1 else RAGGED_LISTS
    if not facts.is_numeric:
        if facts.has_dates:
            return DATES
        return MIXED_WITH_TEXT if facts.is_mostly_numbers else TEXT
    if facts.low == facts.high:
        return CONSTANT
    if _is_date(name, facts):
        return DATES
    if facts.is_whole and facts.within(*_CALENDAR_YEARS) and _YEAR.search(subject(name)):
        return YEARS
    may_be_flag = facts.high - facts.low == 1 and facts.n_numbers >= _FEWEST_FOR_A_PATTERN
    if not (finds_flags and may_be_flag) and _is_identifier(name, facts):
        return IDENTIFIER
    return MOSTLY_EMPTY if facts.is_mostly_gaps else None


def saved_indexes(source: Source, facts: Mapping[str, Facts]) -> list[str]:
    """Return the columns in which pandas, Dask or R have saved an index that had no name."""
    found = [n for n in facts if n in source.row_labels or _SAVED_INDEX.fullmatch(words(n))]
    first = source.names[0]
    is_unnamed = source.header[0].strip() in ("", "...1")  # the second is how R reads the first
    if is_unnamed and facts[first].is_numeric and facts[first].is_whole:
        found.append(first)
    return found
