"""Which files of a folder hold its rows, and what their paths say about those rows."""

import json
import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
# Hive, Trino and Impala write no suffix, and pandas' manual ends the name in the codec.
_POSSIBLE_SUFFIXES = ("", ".gzip", ".gz", ".snappy", ".zstd")
# A folder is read as the first of these formats that it has.
FORMAT_SUFFIXES = {
    "Parquet": PARQUET_SUFFIXES,
    "Arrow": (".arrow", ".arrows", ".feather", ".ipc"),
    ".npy": (".npy",),
}
_CACHED = re.compile(r"cache-[0-9a-f]{16}.*\.arrow")  # Hugging Face's copies of a data set's rows
_SUMMARIES = ("_metadata", "_common_metadata")  # Parquet footers without rows
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
# In these formats a log says which files are current. The others hold deleted or outdated rows.
_LOGS = {
    "_delta_log": "a Delta Lake table",
    "metadata/*.metadata.json*": "an Iceberg table",
    ".hoodie": "a Hudi table",
    "snapshot/snapshot-[0-9]*": "a Paimon table",
    "_spark_metadata": "the output of a Spark stream",
}
_JOB_IN_NAME = re.compile(r"\btid-(\d+)")  # Databricks names each file after the job that wrote it


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name)


def walk(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Yield everything under a folder, and any reason to skip it. Links come last."""
    root = folder.resolve()
    seen = {root, *root.parents}
    direct, links = deque[tuple[Path, Path]](), deque[tuple[Path, Path]]()

    def enter(parent: Path, real_parent: Path) -> None:
        for name in sorted(child.name for child in parent.iterdir()):
            if (child := parent / name).is_symlink():
                links.append((child, Path(os.path.realpath(child))))
            else:
                direct.append((child, real_parent / name))

    enter(folder, root)
    while direct or links:
        path, target = (direct or links).popleft()
        if _is_hidden(path):
            yield path, "hidden"
        elif not path.exists():
            yield path, "a broken link"
        elif target in seen:
            yield path, "a link to what is already read"
        else:
            seen.add(target)
            yield path, None
            if path.is_dir():
                enter(path, target)


def _format_of(path: Path) -> str | None:
    """Return the format of a file that may hold a part of a table."""
    suffix = path.suffix.lower()
    if not path.is_file():
        return None
    if suffix in _POSSIBLE_SUFFIXES:
        with path.open("rb") as file:
            return "Parquet" if file.read(4) == b"PAR1" else None
    return next((kind for kind, suffixes in FORMAT_SUFFIXES.items() if suffix in suffixes), None)


def _check_no_log(folder: Path) -> None:
    for pattern, table in _LOGS.items():
        if log := next(folder.glob(pattern), None):
            raise ValueError(
                f"{folder} is {table} (it holds {log.relative_to(folder)}), whose files include "
                "rows that were deleted or replaced. Export its current rows as plain Parquet."
            )


def _uncommitted(folder: Path, files: Sequence[Path]) -> dict[Path, str]:
    """Return which of a folder's files Databricks would not read, and why.

    A job writes ``_started_ID``, then its files, and then ``_committed_ID``, which lists the files
    that it added and those that they replace.
    """
    added: dict[str, set[str]] = {}
    removed: set[str] = set()
    unfinished = {marker.name.removeprefix("_started_") for marker in folder.glob("_started_*")}
    for marker in folder.glob("_committed_*"):
        unfinished.discard(job := marker.name.removeprefix("_committed_"))
        with suppress(ValueError, KeyError, TypeError):  # the marker counts even without its lists
            lists = json.loads(marker.read_bytes())
            added[job] = set(lists["added"])
            removed.update(lists["removed"])
    reasons = {}
    for file in files:
        job = match[1] if (match := _JOB_IN_NAME.search(file.name)) else ""
        if file.name in removed:
            reasons[file] = "replaced by a later job"
        elif job in unfinished or (job in added and file.name not in added[job]):
            reasons[file] = "never committed"
        elif unfinished and not job and not any(file.name in names for names in added.values()):
            raise ValueError(
                f"{folder} holds _started_{min(unfinished)} from a job that did not finish, and "
                f"{file.name} may be that job's. Remove the job's files and that marker."
            )
    return reasons


def _natural_order(path: Path) -> list[str]:
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def _sort_out(folder: Path) -> tuple[dict[str, list[Path]], dict[Path, str]]:
    """Return a folder's files by format, and why each other entry that may hold rows is skipped."""
    files: dict[str, list[Path]] = {}
    skipped = {}
    for path, why in walk(folder):
        if why is None and path.is_dir():
            _check_no_log(path)
        elif _CACHED.fullmatch(path.name):
            skipped[path] = "a cache"
        elif why is None and (kind := _format_of(path)):
            files.setdefault(kind, []).append(path)
        elif why != "hidden" or path.is_dir() or (path.name not in _SUMMARIES and _format_of(path)):
            skipped[path] = why or "another format"
    return files, skipped


def list_folder(folder: Path) -> tuple[str, list[Path], list[str]]:
    """Return a folder's format, its files in order, and the name of all else that may hold rows."""
    _check_no_log(top := folder.resolve())
    while "=" in top.name or top.name == "data":  # a part of a table, whose log is further up
        _check_no_log(top := top.parent)
    by_format, skipped = _sort_out(folder)
    if (kind := next(filter(by_format.get, FORMAT_SUFFIXES), None)) is None:
        raise ValueError(
            f"The folder {folder} holds no Parquet, Arrow or .npy files. Name a file instead."
        )
    files = by_format.pop(kind)
    skipped |= {path: "another format" for paths in by_format.values() for path in paths}
    by_parent: dict[Path, list[Path]] = {}
    for file in files:
        by_parent.setdefault(file.parent, []).append(file)
    for parent, siblings in by_parent.items():
        skipped |= _uncommitted(parent, siblings)
    if not (files := [file for file in files if file not in skipped]):
        raise ValueError(f"No job that wrote to {folder} has finished. Run the job again.")
    named = [f"{path.relative_to(folder)} ({why})" for path, why in skipped.items()]
    return kind, sorted(files, key=_natural_order), named


def partition_keys(name: Path) -> dict[str, str | None]:
    """Return the columns that a path such as ``country=UK/0.parquet`` gives its file's rows."""
    pairs = (part.partition("=") for part in name.parent.parts)
    return {
        unquote(key): None if value == _NULL_KEY else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }
