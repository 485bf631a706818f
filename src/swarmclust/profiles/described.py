"""The columns that a user asks to have profiled, though they are not clustered."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from swarmclust.preparation.codes import code_notes, read_missing
from swarmclust.preparation.dataset import Dataset
from swarmclust.preparation.detection import detect_kinds, examine, found_codes
from swarmclust.preparation.evidence import Sample
from swarmclust.preparation.kinds import Flag, Kind, Ordered, Quantity
from swarmclust.preparation.reasons import is_surely_an_id
from swarmclust.preparation.request import Request
from swarmclust.preparation.values import holds_categories
from swarmclust.tables.source import Source

MOST_VALUES = 60  # a column with more is no category that a reader could take in


class Described(NamedTuple):
    """The kind of each column of numbers, the columns of categories, and notices on them."""

    numbers: Mapping[str, Kind]
    categories: Sequence[str]
    notes: list[str]


def _check_categories(source: Source, names: Sequence[str]) -> None:
    for column in source.sample(names):
        if not holds_categories(column):
            raise ValueError(
                f"Column {column.name!r} holds {column.dtype}, and `describe` takes numbers or "
                "categories. Leave it out."
            )
        if column.n_unique() > max(MOST_VALUES, column.count() / 2):
            raise ValueError(
                f"Column {column.name!r} has another value in most rows, so `describe` has nothing "
                "to count. Group its values first, or pass it as `id` to name rows by it."
            )


def choose_described(data: Dataset, request: Request) -> Described:
    """Tell how each described column is read, by the rules for the clustered ones."""
    names = [name for name in request.describe if name in data.left_out]
    facts = data.facts
    examined = [
        name
        for name in names
        if name not in request.categorical and not is_surely_an_id(name, facts[name])
    ]
    sample = Sample(data.source, examined, request.weights)
    evidence = examine(sample, facts, read_missing(request.missing))
    kinds = detect_kinds(sample, facts, evidence)
    numbers: dict[str, Kind] = {}
    for name in examined:
        if isinstance(kind := kinds.get(name), Flag | Ordered):
            if not kind.is_worded:
                numbers[name] = kind
        elif facts[name].is_mostly_numbers:
            numbers[name] = Quantity(name, evidence[name].gaps if name in evidence else ())
    categories = [name for name in names if name not in numbers]
    _check_categories(data.source, categories)
    codes = found_codes(evidence, numbers) if request.missing is None else {}
    return Described(numbers, categories, code_notes(codes))
