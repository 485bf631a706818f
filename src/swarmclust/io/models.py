"""Saving and loading models, as a NumPy archive of arrays and one JSON document."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from swarmclust import __version__
from swarmclust.io.atomic import whole_file
from swarmclust.io.limits import check_archive
from swarmclust.io.state import pack, unpack

FORMAT_VERSION = 1
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ValueError, TypeError, LookupError, AttributeError, ImportError),
)


def _estimator(model: Any) -> Any:
    return model[-1] if hasattr(model, "steps") else model


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or a pipeline that `load` returned, to exactly `path`.

    The file holds no pickle, and later versions of swarmclust open it.
    """
    arrays: dict[str, Any] = {}
    state = pack(model, arrays)
    if not hasattr(_estimator(model), "n_clusters_"):
        raise ValueError(f"This {type(model).__name__} is not fitted. Call fit before save.")
    document = {"format_version": FORMAT_VERSION, "swarmclust": __version__, "model": state}
    arrays["document"] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    with whole_file(Path(path)) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def _check_shapes(model: Any) -> None:
    """Kernels trust shapes, so a file whose parts disagree must not reach them."""
    estimator = _estimator(model)
    shape = estimator.n_clusters_, estimator.n_features_in_
    centers = estimator.cluster_centers_
    if centers.shape != shape or not np.isfinite(centers).all():
        raise ValueError("its centres do not fit its columns")
    if hasattr(estimator, "_check_state"):
        estimator._check_state()


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model in a file that `save` or ``swarmclust fit --model`` wrote.

    The command line's models are pipelines that take raw rows and match columns by name.

    Raises:
        ValueError: If the file is damaged, is not a model, or has a newer format.
    """

    def damaged(error: Exception) -> ValueError:
        return ValueError(
            f"{path} is damaged, or is not a swarmclust model ({error}). Fit and save it again."
        )

    with Path(path).open("rb") as file:
        try:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
        except _DAMAGE as error:
            raise damaged(error) from None
        assert archive.zip is not None
        check_archive(path, archive.zip, "It is not a model that swarmclust wrote.")
        try:
            document = json.loads(archive["document"].tobytes())
            if (version := document["format_version"]) <= FORMAT_VERSION:
                model = unpack(document["model"], archive)
                _check_shapes(model)
                return model
        except _DAMAGE as error:
            raise damaged(error) from None
    raise ValueError(
        f"{path} has format version {version}, from a newer swarmclust; {__version__} reads "
        f"up to version {FORMAT_VERSION}. Upgrade swarmclust."
    )
