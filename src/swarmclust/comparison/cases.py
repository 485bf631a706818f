"""The data sets of a comparison, checked and scaled."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils import Bunch

from swarmclust.common import checks
from swarmclust.common.arrays import Array
from swarmclust.common.missing import finite_floats
from swarmclust.common.words import counted, listed
from swarmclust.preparation.dataset import Dataset, class_codes, scale_rows
from swarmclust.preparation.preparer import load_dataset
from swarmclust.preparation.scaling import SCALES, Scaler
from swarmclust.tables.table import unique_names

_MOST_SHOWN = 4000  # rows of a scatter plot, whose labels are kept for every run


@dataclass(frozen=True)
class Case:
    """A data set as every method sees it.

    Attributes:
        X: The scaled rows.
        y: Each row's class from 0, or -1 where it is unknown. No method is ever given it.
        n_clusters: A number, or ``"auto"`` for each method to choose.
        reference: The optimum that the robustness index is measured from.
    """

    name: str
    X: Array
    y: Array | None
    n_clusters: int | str
    scale: str
    columns: list[str]
    reference: float | None

    @property
    def is_auto(self) -> bool:
        """Whether each method chooses its own number of clusters."""
        return self.n_clusters == "auto"

    def allows(self, n_clusters: int) -> bool:
        """Whether a result with so many clusters has a cost that is fair to the others."""
        return n_clusters > 0 and (self.is_auto or n_clusters <= int(self.n_clusters))

    @property
    def shown(self) -> slice:
        """The rows that scatter plots show."""
        return slice(None, None, -(-len(self.X) // _MOST_SHOWN))


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def names_of(sources: list[Any]) -> list[str]:
    """Name files by their stems, or in full where two share one. Arrays are numbered."""
    paths = [os.fspath(source) if _is_path(source) else "" for source in sources]
    stems = [Path(path.removeprefix("demo:").removesuffix(".gz")).stem for path in paths]
    counts = Counter(stems)
    names = []
    for stem, path in zip(stems, paths, strict=True):
        if stem in ("", "-"):  # an array, or standard input
            names.append("data")
        else:
            names.append(stem if counts[stem] == 1 else path)
    return unique_names(names)


def _named(datasets: Any) -> dict[str, Any]:
    if isinstance(datasets, Mapping) and not isinstance(datasets, Bunch):
        return {str(name): source for name, source in datasets.items()}
    is_many = isinstance(datasets, list | tuple) and all(
        _is_path(item) or isinstance(item, Bunch) or _is_pair(item) or _is_matrix(item)
        for item in datasets
    )
    sources = list(datasets) if is_many else [datasets]
    return dict(zip(names_of(sources), sources, strict=True))


def paths_of(datasets: Any) -> list[str]:
    """Return the files and folders among the data sets."""
    return [os.fspath(source) for source in _named(datasets).values() if _is_path(source)]


def _is_matrix(item: Any) -> bool:
    if isinstance(item, list):
        return bool(item) and np.ndim(item[0]) == 1
    return len(getattr(item, "shape", ())) == 2


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and _is_matrix(item[0])


def _classes(y: Any, n_rows: int) -> Array:
    if np.shape(y) != (n_rows,):
        raise ValueError(f"y has shape {np.shape(y)}. Give one label for each of {n_rows} rows.")
    # As text, labels are read as a file's are: "nan" is a gap, and "None" is a class.
    texts = [None if label is None else str(label) for label in np.asanyarray(y).tolist()]
    return class_codes(pl.Series(texts, dtype=pl.String))


def reading_notes(dataset: Dataset) -> list[str]:
    """Return what a user should know of how a file was read."""
    unused = [f"{name} ({why})" for name, why in dataset.left_out.items() if name != dataset.label]
    notes = list(dataset.notes)
    if unused:
        notes.append(f"Left out {listed(unused)}.")
    if dropped := dataset.source.n_rows - len(dataset.X):
        notes.append(f"Left out {counted(dropped, 'incomplete row')}.")
    return [f"{dataset.source.name}: {note}" for note in notes]


def _read(source: Any, scale: str) -> tuple[Array, Array | None, list[str]]:
    """Return the scaled rows, their classes and the columns' names."""
    if _is_path(source):
        source = load_dataset(source, scale=scale)
        for note in reading_notes(source):
            warnings.warn(note, stacklevel=5)
    if isinstance(source, Dataset):
        source = source.rescaled(scale)
        names = source.scaler.get_feature_names_out(source.encoder.get_feature_names_out())
        return source.X, source.y, list(names)
    if isinstance(source, Bunch):
        source = source.data, source.target
    rows, y = source if _is_pair(source) else (source, None)
    X = finite_floats(rows, "X")
    columns = getattr(rows, "columns", [f"Column {j + 1}" for j in range(X.shape[1])])
    classes = None if y is None else _classes(y, len(X))
    return scale_rows(Scaler(scale), X)[1], classes, list(map(str, columns))


def _by_name(setting: Any, names: Iterable[str]) -> dict[str, Any]:
    """Return each data set's value of a setting, which is None where a mapping leaves it out."""
    if not isinstance(setting, Mapping):
        return dict.fromkeys(names, setting)
    return dict.fromkeys(names) | {str(name): value for name, value in setting.items()}


def _case(name: str, source: Any, k: Any, scale: Any, reference: Any) -> Case:
    X, y, columns = _read(source, checks.check_choice("scale", scale, SCALES))
    X.flags.writeable = False
    y = None if y is None or y.max() < 0 else y
    if isinstance(k, str) and k == "classes":
        if y is None:
            raise ValueError(
                "it has no known classes to count. Give a number of clusters, or labels: a column "
                "named by `label`, or the pair (X, y)."
            )
        k = len(np.unique(y[y >= 0]))
    if not checks.is_auto(k):
        k = checks.check_count("n_clusters", k, also="'classes' or 'auto'")
        if k > len(X):
            raise ValueError(f"{k} clusters are more than its {len(X)} rows. Ask for fewer.")
    if reference is not None and not (
        isinstance(reference, Real) and 0 < abs(float(reference)) < np.inf
    ):
        raise ValueError(f"reference must be a finite number other than 0; got {reference!r}.")
    return Case(name, X, y, k, scale, columns, None if reference is None else float(reference))


def make_cases(datasets: Any, n_clusters: Any, scale: Any, reference: Any) -> list[Case]:
    """Read every data set. Each setting is one value for all, or a mapping from their names."""
    sources = _named(datasets)
    if not sources:
        raise ValueError("There are no data sets to compare on. Give at least one.")
    ks, scales, references = (_by_name(each, sources) for each in (n_clusters, scale, reference))
    if unknown := [repr(name) for name in references if name not in sources]:
        raise ValueError(
            f"There is a reference for {listed(unknown)}, but the data sets are "
            f"{listed(list(sources))}. Use one of those names."
        )
    if len(sources) > 1 and reference is not None and not isinstance(reference, Mapping):
        raise ValueError("A reference optimum belongs to one data set. Give each with its name.")
    cases = []
    for name, source in sources.items():
        try:
            cases.append(_case(name, source, ks[name], scales[name], references[name]))
        except ValueError as error:
            raise ValueError(f"Data set {name!r}: {error}") from error
    return cases
