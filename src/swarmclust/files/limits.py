"""The largest inputs that are read."""

import zipfile

import numpy as np

MOST_PIXELS = 150_000_000
MOST_SHEET_CELLS = 100_000_000  # A sheet is held as a full rectangle of Python's objects.
MOST_CELLS = 2_000_000_000
MOST_COLUMNS = 200_000
MOST_CATEGORIES = 500  # in a one-hot column

_ALWAYS_UNPACKED = 2**28  # So many bytes are unpacked however small the file is.
_MOST_EXPANSION = 100  # Beyond that, the content may be so many times the file's size.


def check_shape(source: str, height: int, width: int, cell_bytes: int = 8) -> None:
    """Refuse a table that is past the limits, or that this process plainly cannot hold."""
    if width > MOST_COLUMNS:
        raise ValueError(
            f"{source} has {width:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Save it with one row for each thing to cluster, and fewer columns."
        )
    if height * width > MOST_CELLS:
        raise ValueError(
            f"{source} has {height:,} rows by {width:,} columns, and the limit is {MOST_CELLS:,} "
            "cells. Use a folder of Parquet files, which is read piece by piece."
        )
    # Polars aborts when memory runs out. NumPy raises MemoryError, and touches no page to do so.
    np.empty(height * width * cell_bytes, np.uint8)


def check_unpacked(source: object, packed: int, unpacked: int, remedy: str) -> None:
    """Refuse a file that unpacks to far more than real data do."""
    if unpacked > max(_ALWAYS_UNPACKED, _MOST_EXPANSION * packed):
        raise ValueError(
            f"{source} unpacks to more than {_ALWAYS_UNPACKED >> 20} MiB and more than "
            f"{_MOST_EXPANSION} times its size, which is the limit. {remedy}"
        )


def check_archive(source: object, archive: zipfile.ZipFile, remedy: str) -> None:
    """Apply `check_unpacked` to a ZIP archive, from its directory alone."""
    members = archive.infolist()
    packed = sum(member.compress_size for member in members)
    unpacked = sum(member.file_size for member in members)
    check_unpacked(source, packed, unpacked, remedy)
