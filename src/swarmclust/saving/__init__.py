"""Saving and loading models.

A model becomes a document of plain values and arrays, as the schema of its kind says
(`schemas`, `fields`), and the document becomes a file (`archive`). A document of an earlier format
is first migrated (`format1`, then `format2`), and is then checked like any other.
"""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from swarmclust import __version__
from swarmclust.common.notices import notice
from swarmclust.files.atomic import whole_file
from swarmclust.files.limits import check_archive
from swarmclust.files.outputs import check_replaceable
from swarmclust.saving import archive, format1, format2
from swarmclust.saving.schemas import MODEL

FORMAT_VERSION = 3
_MIGRATIONS = {1: format1.migrate, 2: format2.migrate}  # each leads to the next format
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError),
)


def _estimator(model: Any) -> Any:
    return model[-1] if hasattr(model, "steps") else model


def _disclosure(estimator: Any) -> str | None:
    """Say what a model holds that gives its rows away, if anything does."""
    held = vars(estimator)
    if "points_" in held:
        return "the fitted rows, which a density model needs in order to predict"
    if "_stream" in held:
        return "a summary of the batches, with some of their rows, for partial_fit to go on from"
    if isinstance(held.get("membership_"), np.ndarray):
        return "membership_, from which the fitted rows can be worked out"
    return None


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or a pipeline that `load` returned, to exactly `path`.

    The file holds no pickle, and later versions of swarmclust open it. If it holds the fitted
    rows, or what gives them away, a notice says so.

    Raises:
        ValueError: If the model is not fitted, holds a class or function from outside swarmclust,
            or was edited so that `load` would refuse it; or if `path` is a file of another kind.
    """
    name = type(model).__name__
    if hasattr(model, "pipeline"):
        raise ValueError(f"A {name} cannot be saved whole. Save its pipeline: result.pipeline.")
    stored = MODEL.write(model)
    if not hasattr(_estimator(model), "n_clusters_"):
        raise ValueError(f"This {name} is not fitted. Call fit before save.")
    try:
        MODEL.read(stored, {})
    except ValueError as error:
        raise ValueError(f"This {name} is damaged ({error}). Fit it again.") from None
    document = {"format_version": FORMAT_VERSION, "swarmclust": __version__, "model": stored}
    check_replaceable(Path(path), "model")
    with whole_file(Path(path)) as draft:
        archive.write(draft, document)
    if held := _disclosure(_estimator(model)):
        notice(f"{path} holds {held}. Share it only as you would the data.")


@contextmanager
def _reporting_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(
            f"{path} is damaged, or is not a swarmclust model ({cause}). Fit and save it again."
        ) from None


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model in a file that `save` or ``swarmclust fit --model`` wrote.

    The command line's models are pipelines that take raw rows and match columns by name.

    Raises:
        ValueError: If the file is damaged, is not a model, or has a newer format.
    """
    with Path(path).open("rb") as file:
        with _reporting_damage(path):
            zipped = zipfile.ZipFile(file)
        check_archive(path, zipped, "It is not a model that swarmclust wrote.")
        with _reporting_damage(path):
            if (version := archive.read_version(zipped)) <= FORMAT_VERSION:
                stored = archive.read(zipped, has_checksum=version != 1)["model"]
                for earlier in range(version, FORMAT_VERSION):
                    stored = _MIGRATIONS[earlier](stored)
                model = MODEL.read(stored, {})
                if hasattr(_estimator(model), "_rebuild_index"):
                    _estimator(model)._rebuild_index()
                return model
    raise ValueError(
        f"{path} has format version {version}, from a newer swarmclust; {__version__} reads "
        f"up to version {FORMAT_VERSION}. Upgrade swarmclust."
    )
