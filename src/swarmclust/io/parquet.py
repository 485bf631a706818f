"""Reading and writing Parquet files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from swarmclust.io.limits import check_shape


def parquet_files(folder: Path) -> list[Path]:
    """Return a folder's Parquet files at any depth, in the order of their numbered names."""

    def order(path: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]

    files = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".parquet", ".parq", ".pq")
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise ValueError(f"The folder {folder} holds no Parquet files. Name a file instead.")
    return sorted(files, key=order)


@contextmanager
def scanned(source: object, file: Path | bytes) -> Iterator[pl.LazyFrame]:
    """Yield a file's rows, unread. Damage that reading them meets is put down to `source`."""
    file = file.absolute() if isinstance(file, Path) else file  # or Polars expands a leading ~
    try:
        yield pl.scan_parquet(file, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"{source} is damaged ({error}). Get a fresh copy.") from None


def footer(source: object, file: Path | bytes) -> tuple[int, list[str]]:
    """Return a file's number of rows and its columns, without reading the rows."""
    with scanned(source, file) as rows:
        return rows.select(pl.len()).collect().item(), rows.collect_schema().names()


def read_parquet(source: str, file: Path | bytes) -> pl.DataFrame:
    """Return the rows of a file."""
    height, names = footer(source, file)
    check_shape(source, height, len(names))
    with scanned(source, file) as rows:
        return rows.collect()


def read_parquet_folder(folder: Path) -> pl.DataFrame:
    """Return the rows of every file in a folder. A column that a file lacks is gaps there."""
    files = parquet_files(folder)
    heights, names = zip(*(footer(file, file) for file in files), strict=True)
    check_shape(str(folder), sum(heights), len(set().union(*names)))
    try:
        return pl.concat([read_parquet(str(file), file) for file in files], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise ValueError(
            f"The files in {folder} disagree on a column's type ({error}). Give them one schema."
        ) from None


def write_parquet(path: Path, rows: pl.DataFrame) -> None:
    """Write a Parquet file, with any failure of the disk as an `OSError`."""
    try:
        rows.write_parquet(path)
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error)) from None
