"""Which columns are clustered and as what, and why the others are not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from swarmclust.common.words import listed
from swarmclust.files.limits import MOST_CATEGORIES
from swarmclust.preparation import reasons as why
from swarmclust.preparation.codes import read_missing
from swarmclust.preparation.detection import detect_kinds, examine, found_codes
from swarmclust.preparation.encoding import Columns
from swarmclust.preparation.evidence import Evidence, Sample
from swarmclust.preparation.facts import Facts
from swarmclust.preparation.kinds import Category, Embedding, Kind, Quantity
from swarmclust.preparation.kinds.category import SENTENCES
from swarmclust.preparation.kinds.place import is_named_for, without_lone_coordinates
from swarmclust.preparation.request import Request
from swarmclust.preparation.selection import select
from swarmclust.preparation.values import BLANK, distinct_values
from swarmclust.tables.source import Source

# A column with one of these reasons against it may yet be of a kind that `detect_kinds` knows.
_OPEN_REASONS = (None, why.TEXT, why.MIXED_WITH_TEXT, why.MOSTLY_EMPTY, why.CONSTANT)


class ChosenColumns(NamedTuple):
    """What becomes of each column of a table.

    Attributes:
        encoder: Reads the columns to cluster on.
        label: The column of known classes, if there is one.
        left_out: Why each other column is not used.
        codes: The numbers that were found to stand for a gap, in each used column that has any.
    """

    encoder: Columns
    label: str | None
    left_out: dict[str, str]
    codes: dict[str, list[float]]


def _latitude_first(used: list[str], request: Request) -> list[str]:
    """Return the columns for a metric of the globe, as far as their names tell them apart."""
    latitudes = [name for name in used if is_named_for("latitude", name)]
    longitudes = [name for name in used if is_named_for("longitude", name)]
    if len(latitudes) == len(longitudes) == 1 and not (request.columns or request.include):
        used = [name for name in used if name in latitudes + longitudes]
    return sorted(used, key=lambda name: (name not in latitudes, name in longitudes))


def _reasons(source: Source, facts: Mapping[str, Facts], request: Request) -> dict[str, str | None]:
    """Return why each column is left out, or None. Each step overrules those before it."""
    finds_flags = request.scale == "auto"
    reasons = {name: why.reason_against(name, facts[name], finds_flags) for name in facts}
    reasons |= dict.fromkeys(why.saved_indexes(source, facts), why.IDENTIFIER)
    if wanted := dict.fromkeys(request.columns):
        reasons = wanted | {name: why.NOT_NAMED for name in facts if name not in wanted}
    for_profiles = dict.fromkeys(request.describe, why.DESCRIBED)
    if request.id is not None:
        for_profiles.setdefault(request.id, why.IDENTIFIER)
    reasons |= {name: reason for name, reason in for_profiles.items() if name not in wanted}
    categories = [name for name in request.categorical if name not in request.describe]
    reasons |= dict.fromkeys([*request.include, *categories])
    reasons |= dict.fromkeys(request.exclude, why.EXCLUDED)
    if request.weights is not None:
        reasons[request.weights] = why.WEIGHTS
    if request.label is not None:
        reasons[request.label] = why.KNOWN_CLASSES
    return reasons


def _label(
    source: Source, facts: Mapping[str, Facts], given: str | None, reasons: Mapping[str, str | None]
) -> str | None:
    """Return the column of known classes: the `given` one, or an unused one that is named so."""
    if given is None:
        named = (name for name in facts if why.is_named_for_classes(name) and reasons[name])
        return next((name for name in named if facts[name].holds_categories), None)
    if not facts[given].holds_categories:
        raise ValueError(
            f"Column {given!r} of {source.name} holds neither numbers nor text. Leave out `label`."
        )
    if facts[given].is_empty:
        raise ValueError(f"Column {given!r} of {source.name} is empty. Leave out `label`.")
    return given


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
    raise _nothing_to_use(source, facts, reasons)


def _nothing_to_use(
    source: Source, facts: Mapping[str, Facts], reasons: Mapping[str, str | None]
) -> ValueError:
    """Return the error for a table that has a reason against every column."""
    sample = source.sample([name for name, reason in reasons.items() if reason == why.TEXT])
    texts = [column.drop_nulls() for column in sample if column.dtype == pl.String]
    wanted = [name for name, reason in reasons.items() if reason not in why.UNWANTED]
    if mixed := [name for name in wanted if facts[name].has_mixed_units]:
        units = listed([unit or "none" for unit in facts[mixed[0]].mixed_units])
        advice = f"Column {mixed[0]!r} mixes the units {units}. Convert them to one unit."
    elif texts and all(text.n_unique() > min(MOST_CATEGORIES, len(text) / 2) for text in texts):
        advice = f"The text has too many different values for categories. {SENTENCES}"
    else:
        advice = "Name some with `columns`; text columns are then one-hot encoded."
    return ValueError(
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
            if why.reason_against(name, only_numbers, finds_flags=True) is None:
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
    missing = read_missing(request.missing) or ()
    kinds: dict[str, Kind] = {}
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
    """Return the `distinct_values` of these columns among all the rows."""
    parts = source.map_cells(distinct_values, names) if names else []
    return {name: set().union(*(part[name] for part in parts)) for name in names}


def _completed(source: Source, facts: Mapping[str, Facts], kinds: Sequence[Kind]) -> list[Kind]:
    """Add what a sample cannot show: each quantity's unit, and each category's rare values."""
    found = _values(source, [k.name for k in kinds if isinstance(k, Category)])
    completed = []
    for kind in kinds:
        if isinstance(kind, Quantity):
            kind = replace(kind, unit=_one_unit(source, kind.name, facts[kind.name]))
        elif isinstance(kind, Category) and len(found[kind.name]) <= MOST_CATEGORIES:
            kind = Category.of(kind.name, found[kind.name], kind.missing, BLANK in kind.values)
        completed.append(kind)
    return completed


def choose_columns(source: Source, facts: Mapping[str, Facts], request: Request) -> ChosenColumns:
    """Choose the columns to cluster on, and how each is read, for a resolved request."""
    reasons = _reasons(source, facts, request)
    label = _label(source, facts, request.label, reasons)
    kinds: dict[str, Kind] = {}
    codes = {}
    if request.scale == "auto":
        detected, unused, columns = _detected(source, facts, request, reasons)
        kinds = {name: kind for kind in detected for name in kind.sources}
        reasons |= unused | dict.fromkeys(kinds)
        if request.missing is None:
            codes = found_codes(columns, kinds)
    used = _used(source, facts, reasons)
    if request.metric == "haversine":
        reasons |= dict.fromkeys(used, why.NOT_A_PLACE)
        used = _latitude_first(used, request)
    kinds |= _plain_kinds(source, facts, request, [name for name in used if name not in kinds])
    chosen = _completed(source, facts, [kinds[name] for name in used if kinds[name].name == name])
    decimal = "," if any(facts[name].has_decimal_commas for name in used) else "."
    left_out = {name: reason for name in facts if (reason := reasons[name]) and name not in kinds}
    return ChosenColumns(Columns(chosen, decimal), label, left_out, codes)
