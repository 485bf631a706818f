"""Reading a table from any source."""

import io
import re
import sys
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from swarmclust.io.cells import Table
from swarmclust.io.delimited import read_delimited
from swarmclust.io.limits import MOST_PARQUET_CELLS
from swarmclust.io.options import ReadOptions
from swarmclust.io.workbooks import read_workbook

DEMOS = ("iris", "wine", "breast_cancer", "digits", "diabetes")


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


def _read_demo(source: str) -> Table:
    name = source.removeprefix("demo:").lower()
    if name not in DEMOS:
        raise ValueError(
            f"There is no demo table named {name!r}. Choose from {', '.join(DEMOS)}, "
            "or the pictures china and flower."
        )
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    cells = pl.DataFrame(bunch.data, schema=list(map(str, bunch.feature_names)), orient="row")
    return Table.of(source, cells.with_columns(label=bunch.target))


def _read_parquet(source: str, file: BinaryIO) -> pl.DataFrame:
    try:
        rows = pl.scan_parquet(file.read())
        height, width = rows.select(pl.len()).collect().item(), len(rows.collect_schema())
        if height * width > MOST_PARQUET_CELLS:
            raise ValueError(
                f"{source} has {height:,} rows by {width:,} columns, and the limit for one file is "
                f"{MOST_PARQUET_CELLS:,} cells. Put it in a folder, which is read piece by piece."
            )
        return rows.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"{source} is damaged ({error}). Get a fresh copy.") from None


def _read_array(source: str, file: BinaryIO) -> pl.DataFrame:
    try:
        array = np.load(file, allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise ValueError(f"{source} is not a whole array of numbers ({error}).") from None
    if array.dtype.names and array.ndim == 1:
        return pl.DataFrame({name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2) or array.dtype.kind not in "iufb" or not array.size:
        raise ValueError(
            f"{source} holds {array.dtype} of shape {array.shape}. Save numbers, rows by columns."
        )
    dtype = array.dtype.newbyteorder("=") if array.dtype.kind in "iu" else np.float64
    columns = array.reshape(len(array), -1).T.astype(dtype, order="C")
    return pl.DataFrame({f"column_{place}": column for place, column in enumerate(columns, 1)})


def _read_file(source: str, file: BinaryIO, options: ReadOptions) -> Table:
    """Read a file by what its first bytes say it is, so that pipes need no suffix."""
    magic = file.read(6)
    file.seek(0)
    if magic.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return read_workbook(source, file.read(), options)
    if options.sheet is not None:
        raise ValueError(f"{source} is not a workbook, so it has no sheets. Leave out --sheet.")
    if magic.startswith(b"PAR1") and not magic[4:].isalnum():
        return Table.of(source, _read_parquet(source, file))
    if magic == b"\x93NUMPY":
        return Table.of(source, _read_array(source, file))
    if magic and (suffix := Path(source).suffix.lower()) in (".xlsx", ".parquet", ".npy"):
        raise ValueError(f"{source} is damaged, or not a {suffix} file. Save it again.")
    return read_delimited(source, file.read(), options)


def read_table(source: str | Path, options: ReadOptions | None = None) -> Table:
    """Return the table in a file, a folder of Parquet files, ``-`` (stdin) or ``demo:NAME``."""
    source, path, options = str(source), Path(source), options or ReadOptions()
    if source.startswith("demo:"):
        return _read_demo(source)
    if source == "-":
        table = _read_file("standard input", io.BytesIO(sys.stdin.buffer.read()), options)
    elif path.is_dir():
        parts = [
            _read_parquet(str(file), io.BytesIO(file.read_bytes())) for file in parquet_files(path)
        ]
        table = Table.of(source, pl.concat(parts, how="diagonal_relaxed"))
    elif path.exists():
        with path.open("rb") as file:
            table = _read_file(
                source, file if file.seekable() else io.BytesIO(file.read()), options
            )
    else:
        raise ValueError(f"There is no file {source}. Check the path.")
    if table.cells.is_empty():
        raise ValueError(f"{table.source} has no data rows. Check the export that made it.")
    return table
