"""Outputs are written whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex[:12]}-{path.name[-50:]}")


@contextmanager
def _naming(path: Path, draft: Path) -> Iterator[None]:
    """Name the output, not its draft, when the disk refuses it."""
    try:
        yield
    except OSError as error:
        about_another = error.filename is not None and draft.name not in str(error.filename)
        if about_another or isinstance(error, BrokenPipeError) or hasattr(error, "output"):
            raise
        reason = os.strerror(error.errno) if error.errno else str(error)
        named = type(error)(f"Could not write {path}: {reason}. It was left as it was.")
        vars(named)["output"] = path
        raise named from error


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, with the same suffix, that replaces it once the block ends.

    A link is followed, and a file that is replaced keeps its permissions.
    """
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a file. Choose another name.")
    draft = _beside(target.with_name(path.name))
    try:
        with _naming(path, draft):
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yield a draft folder that becomes `path`, which must be new or empty, once the block ends."""
    target = path.resolve()
    check_new_folder(path)
    draft = _beside(target)
    try:
        with _naming(path, draft):
            draft.mkdir(parents=True)
            yield draft
            if target.exists():
                target.rmdir()
            draft.replace(target)
    finally:
        # Moved first, so that a task that is still running cannot add to it as it is removed.
        with suppress(FileNotFoundError):
            shutil.rmtree(draft.replace(_beside(target)), ignore_errors=True)


def check_new_folder(path: Path) -> None:
    """Refuse a folder that holds files: they would be lost, or mixed with the new ones."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ValueError(f"{path} already exists and is not an empty folder. Choose a new name.")
