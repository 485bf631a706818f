"""Finding, reading and generating the papers' data sets."""

import hashlib
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.comparison.papers.openml import fetch_table
from swarmclust.comparison.papers.setup import Paper, read_setup
from swarmclust.preparation.dataset import class_codes
from swarmclust.preparation.values import as_categories
from swarmclust.tables.numbers import table_numbers
from swarmclust.tables.reading import read_table
from swarmclust.tables.table import find_columns


class FoundSets(NamedTuple):
    """The sets that were found, their known optima, and sentences on what is missing or differs."""

    datasets: dict[str, tuple[Array, Array]]
    optima: dict[str, float]
    notes: list[str]


def _generate(about: Mapping[str, Any]) -> tuple[Array, Array]:
    draw = getattr(np.random.default_rng(0), about["draw"])
    parts = [draw(*shape, (about["rows"], about["columns"])) for shape in about["classes"]]
    return np.vstack(parts), np.arange(len(parts)).repeat(about["rows"])


def read_set(source: str | Path) -> tuple[Array, Array]:
    """Return every column as numbers, and the classes.

    A gap takes its column's mean, or its commonest word, and each word becomes a column.
    """
    table = read_table(source)
    (label,) = find_columns(["label"], table.cells.columns, table.source)
    columns = []
    for name, read in table_numbers(table, None).items():
        if name == label:
            continue
        known = ~np.isnan(read.values)
        if known.sum() > len(read.words):
            columns.append(np.where(known, read.values, read.values[known].mean()))
        elif len(read.words):
            words = as_categories(table.cells[name])
            commonest = words.drop_nulls().mode().min()
            columns += list(words.fill_null(pl.lit(commonest)).to_dummies().to_numpy().T)
    if not columns:
        raise ValueError(f"{table.source} has only its labels. Add the features before them.")
    classes = class_codes(table.cells[label])
    return np.column_stack(columns).astype(np.float64), np.where(classes < 0, None, classes)  # type: ignore[call-overload]


def fingerprint(X: Array, y: Array) -> str:
    """Return a digest of the values and of how the classes divide the rows.

    Copies of a set differ in the order of their rows and the names of their classes, so neither
    counts. Values count to nine digits, which hides the rounding of a mean that fills a gap.
    """
    classes: dict[Any, list[str]] = {}
    for row, label in zip((X + 0.0).tolist(), y.tolist(), strict=True):  # adding turns -0 into 0
        classes.setdefault(label, []).append(",".join(f"{value:.9g}" for value in row))
    text = "\n\n".join(sorted("\n".join(sorted(rows)) for rows in classes.values()))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _download(name: str, about: Mapping[str, Any]) -> tuple[Array, Array]:
    """Return OpenML's copy, read exactly as a user's file would be."""
    table = fetch_table(name, about["openml"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{name}.csv"
        (table.drop_nulls() if about.get("complete_rows") else table).write_csv(path)
        return read_set(path)


def _find(
    name: str, about: Mapping[str, Any], folder: Path | None, download: bool, notes: list[str]
) -> tuple[Array, Array] | None:
    """Return the user's file, or else OpenML's copy, or else scikit-learn's. Add to `notes`."""
    paths = [folder / f"{name}{suffix}" for suffix in (".csv", ".csv.gz")] if folder else []
    if path := next(filter(Path.exists, paths), None):
        data = read_set(path)
        if fingerprint(*data) != about["fingerprint"]:
            notes.append(f"{path.name} differs from the copy that our published results used.")
        return data
    if "openml" in about and download:
        data = _download(name, about)
        if fingerprint(*data) == about["fingerprint"]:
            return data
        notes.append(
            f"OpenML's {name} (data set {about['openml']}) was not used, because its values differ "
            "from those of our published results."
        )
    if "bundled" in about:
        notes.append(f"{name} is the copy that scikit-learn bundles.")
        return read_set(f"demo:{about['bundled']}")
    saving = f"it as {name}.csv in the `data` folder, with its classes in a column called label."
    if "openml" in about and not download:
        remedy = f"Add `download=True`, or save {saving}"
    else:
        remedy = f"Save {saving}"
    notes.append(f"Missing: {name}. {remedy} It is from {about['source']}")
    return None


def gather(paper: Paper, folder: Path | None, download: bool = False) -> FoundSets:
    """Find or generate each of a paper's sets. Only `download` lets it use the network."""
    if folder is not None and not folder.is_dir():
        raise ValueError(f"There is no folder {folder}. Check the path, or leave out `data`.")
    catalogue = read_setup("sets")
    found = FoundSets({}, {}, [])
    for name in paper.datasets:
        about = catalogue[name]
        if "draw" in about:
            found.datasets[name] = _generate(about)
        elif data := _find(name, about, folder, download, found.notes):
            order = np.lexsort(data[0].T[::-1])  # so that every copy gives the same runs
            found.datasets[name] = data[0][order], data[1][order]
            optima = about.get("optima", {}).get(fingerprint(*data), {})
            if optimum := optima.get(f"{paper.objective}-{paper.scale_of(name)}"):
                found.optima[name] = optimum
    return found
