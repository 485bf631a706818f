"""Which files of a folder hold its rows, and what their paths say about those rows."""

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
# Hive, Trino and Impala write no suffix, and pandas' manual ends the name in the codec.
_POSSIBLE_SUFFIXES = ("", ".gzip", ".gz", ".snappy", ".zstd")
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


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name)


def walk(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Yield everything under a folder, and any reason to skip it. Links come last."""
    root = folder.resolve()
    seen, direct, links = {root}, deque[Path](), deque[Path]()

    def enter(parent: Path) -> None:
        for child in sorted(parent.iterdir()):
            (links if child.is_symlink() else direct).append(child)

    enter(folder)
    while direct or links:
        path = (direct or links).popleft()
        if _is_hidden(path):
            yield path, "hidden"
        elif not path.exists():
            yield path, "a broken link"
        elif (target := path.resolve()) in seen or target in root.parents:
            yield path, "a link to what is already read"
        else:
            seen.add(target)
            yield path, None
            if path.is_dir():
                enter(path)


def _is_parquet(path: Path) -> bool:
    suffix = path.suffix.lower()
    if not path.is_file() or suffix not in PARQUET_SUFFIXES + _POSSIBLE_SUFFIXES:
        return False
    with path.open("rb") as file:
        return suffix in PARQUET_SUFFIXES or file.read(4) == b"PAR1"


def _check_no_log(folder: Path) -> None:
    for pattern, table in _LOGS.items():
        if log := next(folder.glob(pattern), None):
            raise ValueError(
                f"{folder} is {table} (it holds {log.relative_to(folder)}), whose files include "
                "rows that were deleted or replaced. Export its current rows as plain Parquet."
            )


def _natural_order(path: Path) -> list[str]:
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def list_folder(folder: Path) -> tuple[list[Path], list[str]]:
    """Return a folder's Parquet files in order, and the name of all else that may hold rows."""
    _check_no_log(top := folder.resolve())
    while "=" in top.name or top.name == "data":  # a part of a table, whose log is further up
        _check_no_log(top := top.parent)
    files, skipped = [], []
    for path, why in walk(folder):
        if why is None and path.is_dir():
            _check_no_log(path)
        elif why is None and _is_parquet(path):
            files.append(path)
        elif (
            why != "hidden" or path.is_dir() or (path.name not in _SUMMARIES and _is_parquet(path))
        ):
            skipped.append(f"{path.relative_to(folder)} ({why or 'not a .parquet file'})")
    if not files:
        raise ValueError(f"The folder {folder} holds no Parquet files. Name a file instead.")
    return sorted(files, key=_natural_order), skipped


def partition_keys(name: Path) -> dict[str, str | None]:
    """Return the columns that a path such as ``country=UK/0.parquet`` gives its file's rows."""
    pairs = (part.partition("=") for part in name.parent.parts)
    return {
        unquote(key): None if value == _NULL_KEY else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }
