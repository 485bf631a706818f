"""Which columns are clustered and as what, and why the others are not."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from swarmclust.common.words import listed
from swarmclust.files.limits import MOST_CATEGORIES
from swarmclust.preparation import reasons as why
from swarmclust.preparation.codes import missing_text, read_missing
from swarmclust.preparation.detection import detect_kinds, examine
from swarmclust.preparation.encoding import Columns
from swarmclust.preparation.evidence import Evidence, Sample
from swarmclust.preparation.facts import Facts
from swarmclust.preparation.kinds import Category, Embedding, Kind, Quantity
from swarmclust.preparation.kinds.category import SENTENCES
from swarmclust.preparation.kinds.place import is_named_for, without_lone_coordinates
from swarmclust.preparation.names import named_columns, subject, words
from swarmclust.preparation.selection import select
from swarmclust.preparation.values import BLANK, distinct_values, split_values
from swarmclust.tables.source import Source
from swarmclust.tables.table import find_columns

_LISTS = ("columns", "include", "exclude", "categorical", "describe")
_SINGLE = ("label", "weights", "id")
_OUR_OUTPUT = re.compile(r"(cluster( distance| outlier| name)?|membership \d+)( \d+)?")
_CLASSES = ("label", "labels", "class")
_CODE = re.compile(
    r"id .*|unnamed 0( \d+)?"
    r"|(.* )?((cust|customer|user|client|order|product|item)?id"
    r"|zip|(zip|post)?code|(tele)?phone( number| no)?|ssn|sku|isbn)"
)
_STORED_INDEX = re.compile(r"index level \d+|null dask index")  # the names outlast the metadata
_SERIAL = re.compile(r"(.* )?(no|nr|number|key|row|ref|account)|index")
_YEAR = re.compile(r"\b(year|yr|jahr|año|année|anno)\b")
_DATE = re.compile(r"\b(date|datum|fecha|timestamp|dob|joined|created|updated)\b")
_MOMENT = re.compile(rf"{_DATE.pattern}|\b(time|datetime|ts|at|on)\b")
_FEWEST_FOR_A_PATTERN = 12  # fewer whole numbers than this run in sequence, say, by chance
# A column with one of these reasons against it may yet be of a kind that `detect_kinds` knows.
_OPEN_REASONS = (None, why.TEXT, why.MIXED_WITH_TEXT, why.MOSTLY_EMPTY, why.CONSTANT)


class Request(NamedTuple):
    """The parameters of a `Preparer`. Each name in a list may be several, with commas between."""

    columns: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    describe: Sequence[str] = ()
    label: str | None = None
    weights: str | None = None
    id: str | None = None
    scale: str = "standard"
    metric: str | None = None
    missing: str | None = None

    @classmethod
    def of(cls, **given: Any) -> "Request":
        """Return a request whose lists are each given as no name, one or several."""
        for key in given.keys() & _LISTS:
            names = () if given[key] is None else given[key]
            given[key] = list(map(str, [names] if np.isscalar(names) else names))
        for key in given.keys() & _SINGLE:
            if given[key] is not None:
                if not np.isscalar(given[key]):
                    raise ValueError(
                        f"`{key}` takes the name of one column, and not a "
                        f"{type(given[key]).__name__}. Add the values to the table as a column."
                    )
                given[key] = str(given[key])
        given["missing"] = missing_text(given.get("missing"))
        return cls(**given).with_metric(given.get("metric"))

    def with_metric(self, metric: str | None) -> "Request":
        """Return the request for a metric. The haversine takes degrees as they are."""
        scale = "none" if metric == "haversine" and self.scale == "auto" else self.scale
        return self._replace(metric=metric, scale=scale)

    def resolved(self, source: Source) -> "Request":
        """Return the request with each column under the name that it has in the source."""
        found: dict[str, Any] = {}
        for key in _LISTS:
            found[key] = named_columns(getattr(self, key), source.names, source.name)
        for key in _SINGLE:
            if (name := getattr(self, key)) is not None:
                (found[key],) = find_columns([str(name)], source.names, source.name)
        return self._replace(**found)


class ChosenColumns(NamedTuple):
    """What reads the columns to cluster on, the column of known classes, and why the rest are out.

    `codes` is the numbers that were found to stand for a gap, in each column that has any.
    """

    encoder: Columns
    label: str | None
    left_out: dict[str, str]
    codes: dict[str, list[float]]


def is_code(name: str, facts: Facts) -> bool:
    """Whether a column's name or its leading zeros show that its numbers measure nothing."""
    return facts.is_whole and (facts.has_leading_zeros or bool(_CODE.fullmatch(subject(name))))


def _is_identifier(name: str, facts: Facts) -> bool:
    if is_code(name, facts):
        return True
    if not facts.is_distinct or facts.low < 0:
        return False
    crowded = facts.high - facts.low < 1.2 * facts.n_numbers
    long_codes = facts.low >= 1e8 and len(f"{facts.low:.0f}") == len(f"{facts.high:.0f}")
    by_values = facts.n_numbers >= _FEWEST_FOR_A_PATTERN and (crowded or long_codes)
    return by_values or bool(_SERIAL.fullmatch(subject(name)))


def _is_date(about: str, facts: Facts) -> bool:
    """Whether numbers are dates: as 20240131, as a spreadsheet's days, or as Unix time."""
    if facts.has_numeric_dates or facts.within(20_000, 60_000):
        return bool(_DATE.search(about)) or (
            facts.has_numeric_dates and facts.n_numbers >= _FEWEST_FOR_A_PATTERN
        )
    return (facts.within(5e8, 3e9) or facts.within(5e11, 3e12)) and bool(_MOMENT.search(about))


def _reason(name: str, facts: Facts, knows_flags: bool) -> str | None:
    """Return why a column is no measurement, or None if it is one."""
    if _OUR_OUTPUT.fullmatch(words(name)):
        return why.EARLIER_OUTPUT
    if words(name) in _CLASSES:
        return why.KNOWN_CLASSES
    if facts.is_empty:
        return why.EMPTY
    if facts.list_lengths:
        return None if len(facts.list_lengths) == 1 else why.RAGGED_LISTS
    if not facts.is_numeric:
        if facts.has_dates:
            return why.DATES
        return why.MIXED_WITH_TEXT if facts.is_mostly_numbers else why.TEXT
    if facts.low == facts.high:
        return why.CONSTANT
    about = subject(name)
    if _is_date(about, facts):
        return why.DATES
    if facts.is_whole and facts.within(1500, 2200) and _YEAR.search(about):
        return why.YEARS
    is_flag = (
        knows_flags and facts.high - facts.low == 1 and facts.n_numbers >= _FEWEST_FOR_A_PATTERN
    )
    if facts.is_whole and not is_flag and _is_identifier(name, facts):
        return why.IDENTIFIER
    return why.MOSTLY_EMPTY if facts.is_mostly_gaps else None


def _latitude_first(used: list[str], request: Request) -> list[str]:
    """Return the columns for a metric of the globe, as far as their names tell them apart."""
    latitudes = [name for name in used if is_named_for("latitude", name)]
    longitudes = [name for name in used if is_named_for("longitude", name)]
    if len(latitudes) == len(longitudes) == 1 and not (request.columns or request.include):
        used = [name for name in used if name in latitudes + longitudes]
    return sorted(used, key=lambda name: (name not in latitudes, name in longitudes))


def _row_labels(source: Source, facts: Mapping[str, Facts]) -> list[str]:
    """Return the columns in which pandas, Dask or R have saved an index that had no name."""
    found = [n for n in facts if n in source.row_labels or _STORED_INDEX.fullmatch(words(n))]
    first, about = next(iter(facts.items()))
    if source.header[0].strip() in ("", "...1") and about.is_numeric and about.is_whole:
        found.append(first)
    return found


def _reasons(
    source: Source, facts: Mapping[str, Facts], request: Request
) -> tuple[dict[str, str | None], str | None]:
    """Return why each column is left out, or None, and the column of known classes."""
    names, label = list(facts), request.label
    reasons = {name: _reason(name, facts[name], request.scale == "auto") for name in names}
    reasons |= dict.fromkeys(_row_labels(source, facts), why.IDENTIFIER)
    if wanted := dict.fromkeys(request.columns):
        reasons = wanted | {name: why.NOT_NAMED for name in names if name not in wanted}
    for_profiles = dict.fromkeys(request.describe, why.DESCRIBED)
    if request.id is not None:
        for_profiles.setdefault(request.id, why.IDENTIFIER)
    reasons |= {name: reason for name, reason in for_profiles.items() if name not in wanted}
    categories = [name for name in request.categorical if name not in request.describe]
    reasons |= dict.fromkeys([*request.include, *categories])
    reasons |= dict.fromkeys(request.exclude, why.EXCLUDED)
    if request.weights is not None:
        reasons[request.weights] = why.WEIGHTS
    if label is None:
        classes = (
            n for n in names if words(n) in _CLASSES and reasons[n] and facts[n].holds_categories
        )
        return reasons, next(classes, None)
    if not facts[label].holds_categories:
        raise ValueError(
            f"Column {label!r} of {source.name} holds neither numbers nor text. Leave out `label`."
        )
    if facts[label].is_empty:
        raise ValueError(f"Column {label!r} of {source.name} is empty. Leave out `label`.")
    return reasons | {label: why.KNOWN_CLASSES}, label


def _one_unit(source: Source, name: str, facts: Facts) -> str:
    """Return a column's unit in all pieces. Bare numbers go with any, unless it is a percentage."""
    found = sorted(facts.units)
    if len(facts.units - {""}) > 1 or facts.units == {"", "%"}:
        raise ValueError(
            f"The files in {source.name} give column {name!r} in the units "
            f"{listed([unit or 'none' for unit in found])}. Convert them to one unit."
        )
    return max(found, default="")


def _used(
    source: Source, facts: Mapping[str, Facts], reasons: Mapping[str, str | None]
) -> list[str]:
    """Return the columns that have no reason against them, or else the least bad."""
    last_resort = [why.CONSTANT]
    if len(reasons) == 1:  # a table's only column is its data, whatever it looks like
        last_resort += [why.IDENTIFIER, why.YEARS]
    for allowed in ([None], [why.MOSTLY_EMPTY], last_resort):
        if used := [name for name, reason in reasons.items() if reason in allowed]:
            return used
    sample = source.sample([name for name, reason in reasons.items() if reason == why.TEXT])
    texts = [column.drop_nulls() for column in sample if column.dtype == pl.String]
    if mixed := [
        n
        for n, reason in reasons.items()
        if facts[n].has_mixed_units and reason not in why.UNWANTED
    ]:
        units = listed([unit or "none" for unit in facts[mixed[0]].mixed_units])
        advice = f"Column {mixed[0]!r} mixes the units {units}. Convert them to one unit."
    elif texts and all(text.n_unique() > min(MOST_CATEGORIES, len(text) / 2) for text in texts):
        advice = f"The text has too many different values for categories. {SENTENCES}"
    else:
        advice = "Name some with `columns`; text columns are then one-hot encoded."
    raise ValueError(
        f"{source.name} has no column to cluster on: "
        f"{listed([f'{name} ({reason})' for name, reason in reasons.items()])}. {advice}"
    )


def _without_gap_words(
    facts: Mapping[str, Facts], reasons: Mapping[str, str | None], columns: Mapping[str, Evidence]
) -> dict[str, Facts]:
    """Return the facts, less the words of each measurement whose words all stand for a gap."""
    revised = dict(facts)
    for name, column in columns.items():
        if reasons[name] == why.MIXED_WITH_TEXT and not column.words:
            only_numbers = facts[name]._replace(n_words=0)
            if _reason(name, only_numbers, knows_flags=True) is None:
                revised[name] = only_numbers
    return revised


def _detected(
    source: Source, facts: Mapping[str, Facts], request: Request, reasons: Mapping[str, str | None]
) -> tuple[list[Kind], dict[str, str], dict[str, Evidence]]:
    """Return the kinds that ``auto`` uses, why it leaves out others, and its evidence."""
    names = [
        name
        for name, about in facts.items()
        if reasons[name] in _OPEN_REASONS
        and not (name in request.categorical or about.list_lengths or about.is_constant)
    ]
    sample = Sample(source, names, request.weights)
    columns = examine(sample, facts, read_missing(request.missing))
    kinds = detect_kinds(sample, _without_gap_words(facts, reasons, columns), columns)
    for name, about in facts.items():
        if not reasons[name] and (embedding := Embedding.detect(name, about)):
            kinds[name] = embedding
    candidates = [kinds[name] for name in facts if name in kinds and kinds[name].name == name]
    used, unused = select(candidates, {*request.columns, *request.include}, sample, columns)
    return without_lone_coordinates(used), unused, columns


def _plain_kinds(
    source: Source, facts: Mapping[str, Facts], request: Request, names: Sequence[str]
) -> dict[str, Kind]:
    """Return kinds by how the columns are stored, for those that must be used in any case."""
    missing, kinds = read_missing(request.missing) or (), dict[str, Kind]()
    for name in names:
        if embedding := Embedding.detect(name, facts[name]):
            kinds[name] = embedding
        elif facts[name].is_mostly_numbers and name not in request.categorical:
            kinds[name] = Quantity(name, missing)
    for name, found in _values(source, [name for name in names if name not in kinds]).items():
        blank = request.scale == "auto" and name in request.categorical
        kinds[name] = Category.of(name, found, missing, blank)
    return kinds


def _values(source: Source, names: Sequence[str]) -> dict[str, set[str]]:
    parts = source.map_cells(distinct_values, names) if names else []
    return {name: set().union(*(part[name] for part in parts)) for name in names}


def _completed(source: Source, facts: Mapping[str, Facts], kinds: Sequence[Kind]) -> list[Kind]:
    """Add what a sample cannot show: each quantity's unit, and each category's rare values."""
    found, completed = _values(source, [k.name for k in kinds if isinstance(k, Category)]), []
    for kind in kinds:
        if isinstance(kind, Quantity):
            kind = replace(kind, unit=_one_unit(source, kind.name, facts[kind.name]))
        elif isinstance(kind, Category) and len(found[kind.name]) <= MOST_CATEGORIES:
            kind = Category.of(kind.name, found[kind.name], kind.missing, BLANK in kind.values)
        completed.append(kind)
    return completed


def choose_columns(source: Source, facts: Mapping[str, Facts], request: Request) -> ChosenColumns:
    """Choose the columns to cluster on, and how each is read, for a resolved request."""
    reasons, label = _reasons(source, facts, request)
    kinds: dict[str, Kind] = {}
    codes = {}
    if request.scale == "auto":
        detected, unused, columns = _detected(source, facts, request, reasons)
        kinds = {name: kind for kind in detected for name in kind.sources}
        reasons |= unused | dict.fromkeys(kinds)
        if request.missing is None:
            codes = {n: split_values(c.missing)[0] for n, c in columns.items() if n in kinds}
    used = _used(source, facts, reasons)
    if request.metric == "haversine":
        reasons |= dict.fromkeys(used, why.NOT_A_PLACE)
        used = _latitude_first(used, request)
    kinds |= _plain_kinds(source, facts, request, [name for name in used if name not in kinds])
    chosen = _completed(source, facts, [kinds[name] for name in used if kinds[name].name == name])
    decimal = "," if any(facts[name].has_decimal_commas for name in used) else "."
    left_out = {name: reason for name in facts if (reason := reasons[name]) and name not in kinds}
    codes = {name: found for name, found in codes.items() if found}
    return ChosenColumns(Columns(chosen, decimal), label, left_out, codes)
