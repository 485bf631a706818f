"""Telling each column's kind. The kinds are asked in turn, from the most particular one on."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from swarmclust.files.limits import MOST_CATEGORIES
from swarmclust.preparation.codes import find_codes, looks_like_code
from swarmclust.preparation.evidence import Evidence, Sample
from swarmclust.preparation.facts import Facts
from swarmclust.preparation.kinds import (
    Category,
    Component,
    Dummies,
    Flag,
    Kind,
    Ordered,
    Place,
    Quantity,
)
from swarmclust.preparation.values import split_values


def _is_plain(facts: Facts) -> bool:
    """Whether a column can only be a quantity, which spares counting its values."""
    has_code = looks_like_code(facts.low) or looks_like_code(facts.high)
    return not (facts.n_words or facts.has_few_values or has_code or facts.is_mostly_gaps)


def _is_free_text(facts: Facts, sample: Sample, name: str) -> bool:
    """Whether a column has far too many words for any kind, which spares reading them."""
    if facts.n_words <= facts.n_numbers:
        return False
    return not facts.holds_categories or sample.cells.columns[name].n_unique() > MOST_CATEGORIES


def _has_only_codes(column: Evidence) -> bool:
    """Whether a column of words has no numbers but codes such as 99 and -1, not counting 8 or 9."""
    return sum(column.words.values()) > sum(column.numbers.values()) and all(
        looks_like_code(number) and not 0 < number < 10 for number in column.numbers
    )


def examine(
    sample: Sample, facts: Mapping[str, Facts], missing: Sequence[float | str] | None
) -> dict[str, Evidence]:
    """Return the evidence on each column that needs any. Without `missing`, codes are found."""
    columns = {
        name: Evidence(sample.cells.columns[name], sample.cells.numbers[name], missing or ())
        for name in sample.names
        if (missing or not _is_plain(facts[name])) and not _is_free_text(facts[name], sample, name)
    }
    if missing is None:
        found = find_codes({name: column.numbers for name, column in columns.items()})
        for name, column in columns.items():
            if codes := list(column.numbers) if _has_only_codes(column) else found.get(name):
                columns[name] = replace(column, missing=codes)
    return columns


def found_codes(columns: Mapping[str, Evidence], names: Container[str]) -> dict[str, list[float]]:
    """Return the numbers that `examine` took for gaps, in those of `names` that have any."""
    codes = {name: split_values(columns[name].missing)[0] for name in columns if name in names}
    return {name: numbers for name, numbers in codes.items() if numbers}


def detect_kinds(
    sample: Sample, facts: Mapping[str, Facts], columns: Mapping[str, Evidence]
) -> dict[str, Kind]:
    """Return the kind of each of the sample's columns that has one, given `examine`'s evidence."""
    kinds: dict[str, Kind] = {}

    def settle(found: Sequence[Kind | None]) -> None:
        kinds.update((name, kind) for kind in found if kind for name in kind.sources)

    def unsettled() -> list[Evidence]:
        return [column for name, column in columns.items() if name not in kinds]

    if columns:  # otherwise the sample need not be read
        settle(Dummies.detect([columns.get(name) for name in sample.names], sample.cells))
    settle([Flag.detect(column) for column in unsettled()])
    settle(Ordered.detect(unsettled()))
    for column in unsettled():
        if facts[column.name].holds_categories and not facts[column.name].has_mixed_units:
            settle([Category.detect(column)])

    rest = {name: facts[name] for name in sample.names if name not in kinds}
    varied = {name: f for name, f in rest.items() if f.is_numeric and f.low < f.high}
    together = Component.detect(varied, sample) or Place.detect(varied)
    quantities = {name: Quantity(name) for name in varied} | {k.name: k for k in together}
    for name, kind in quantities.items():
        kinds[name] = replace(kind, missing=columns[name].gaps) if name in columns else kind
    return kinds
