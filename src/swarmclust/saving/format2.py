"""The migration from format 2, which version 0.3.0 wrote, to format 3.

A stored object has a `kind`, `parameters` and `attributes`. Each function in `_CHANGES` edits the
stored objects of some kinds in place, and a table's steps are changed before the table. The names
here are those of the files, so they stay when the code changes. Nothing of the package is imported:
a document goes in, and a document comes out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Stored = dict[str, Any]


def _part_history(stored: Stored) -> None:
    """Put the history's figures apart from its centres, which format 3 no longer writes."""
    figures = stored["attributes"]["history_"]
    centers = figures.pop("centers")
    stored["attributes"]["history_"] = {"figures": figures, "centers": centers}


def _add_votes(stored: Stored) -> None:
    """Give each k an unknown share of the votes, which format 2 did not count."""
    scores = stored["attributes"]["k_scores_"]
    scores["votes"] = scores["score"] * float("nan")


def _add_whitening(stored: Stored) -> None:
    """Say that no metric was learnt."""
    stored["attributes"]["whitening_"] = None


def _columns_by_kind(stored: Stored) -> None:
    """Give each column one object, in place of its entries in several lists."""
    old = stored["parameters"]
    categories, lists, units, ranges = (
        dict(old.pop(key, None) or ()) for key in ("categories", "lists", "units", "ranges")
    )
    names = old.pop("names")
    answers = set(old.pop("answers", ()))
    kinds = []
    if not {*categories, *lists, *answers, *ranges} <= set(names):
        raise ValueError("its columns do not match its features")
    for name in names:
        if name in answers:
            kind, fields = "flag", {}  # by default a flag is yes or no, as 1 or 0
        elif name in lists:
            kind, fields = "embedding", {"length": lists[name]}
        elif name in categories:
            kind, fields = "category", {"values": categories[name]}
        else:
            kind, fields = "quantity", {"unit": units.get(name), "usual": ranges.get(name)}
        kinds.append({"kind": kind, "parameters": {"name": name, **fields}, "attributes": {}})
    old["kinds"] = kinds


def _keep_column_order(stored: Stored) -> None:
    """Say that the scaler neither turns nor moves a column."""
    width = len(stored["attributes"]["offset_"])
    stored["attributes"] |= {"signs_": np.ones(width), "order_": np.arange(width, dtype=np.int64)}


_CHANGES: list[tuple[set[str], Callable[[Stored], None]]] = [
    ({"swarm-kmeans", "swarm-fcm", "sklearn-kmeans"}, _part_history),
    ({"swarm-kmeans", "swarm-fcm", "sklearn-kmeans"}, _add_votes),
    ({"swarm-kmeans"}, _add_whitening),
    ({"columns"}, _columns_by_kind),
    ({"scaler"}, _keep_column_order),
]


def migrate(stored: Stored) -> Stored:
    """Return a format 2 model as format 3."""
    if stored["kind"] == "table":
        for step in stored["parameters"]["steps"].values():
            migrate(step)
    for kinds, change in _CHANGES:
        if stored["kind"] in kinds:
            change(stored)
    return stored
