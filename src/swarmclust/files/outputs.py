"""What may be written: nothing inside an input, and no file in place of one of another kind.

A file is known by its real path, and by its inode on drives that keep them, which also sees through
hard links and mounts. Its kind is told by its content, since a model or a report may have any name.
"""

import os
import re
import sys
import unicodedata
import zipfile
import zlib
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from swarmclust.files.listing import walk

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet")
FileKind = Literal[
    "text table", "gzip file", "workbook", "Parquet file", "picture", "web page", "model"
]

_SUFFIXES: dict[FileKind, tuple[str, ...]] = {
    "text table": (".csv", ".tsv", ".txt"),
    "gzip file": (".gz",),
    "workbook": (".xlsx",),
    "Parquet file": (".parquet",),
    "picture": PICTURE_SUFFIXES,
    "web page": (".html", ".htm"),
}
_TIFF = rb"II[*+]\0|MM\0[*+]"
_SIGNATURES: dict[FileKind, bytes] = {
    "gzip file": rb"\x1f\x8b",
    "Parquet file": rb"PAR1[\0-\x08\x0e-\x1f]",  # a control code, as PAR1 may begin a column's name
    "picture": rb"\x89PNG|\xff\xd8\xff|BM.{4}\0{4}|RIFF.{4}WEBP|" + _TIFF,
    "web page": rb"(\xef\xbb\xbf)?\s*(?i:<!doctype html|<html[\s>])",
}
_SIGNATURE_BYTES = 256
# A custom property of each workbook that we write. It holds the names of the sheets, joined by
# slashes, which no sheet's name can have. Spreadsheet programs keep it when they save.
SHEETS_PROPERTY = "swarmclust sheets"


def kind_by_name(path: Path) -> FileKind | None:
    """Return the kind of file that a name stands for."""
    name = path.name.lower()
    return next((kind for kind, ends in _SUFFIXES.items() if name.endswith(ends)), None)


def is_own_workbook(archive: zipfile.ZipFile) -> bool:
    """Whether we wrote a workbook, and no sheet has since been added, renamed or moved."""
    with suppress(KeyError, ElementTree.ParseError):
        properties = ElementTree.fromstring(archive.read("docProps/custom.xml"))
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        written = properties.findtext(f"*[@name='{SHEETS_PROPERTY}']/*")
        return written == "/".join(sheet.get("name", "") for sheet in sheets)
    return False


def _archive_content(path: Path) -> str | None:
    with suppress(zipfile.BadZipFile, zlib.error), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if "document.npy" in names:
            return "model"
        if "xl/workbook.xml" in names:
            sheets = sum(bool(re.fullmatch(r"xl/\w+sheets/[^/]+\.xml", name)) for name in names)
            if sheets > 1 and not is_own_workbook(archive):
                return f"workbook of {sheets} sheets"
            return "workbook"
    return None


def _tiff_content(path: Path) -> str | None:
    from tifffile import TiffFile, TiffFileError

    with suppress(TiffFileError), TiffFile(path) as file:
        return f"picture of {len(file.pages)} pages" if len(file.pages) > 1 else "picture"
    return None


def _content(path: Path) -> str | None:
    """Return a file's kind, if it is known.

    A TIFF of several pages, or another program's workbook of several sheets, is described as such.
    That matches no `FileKind`, so it is never replaced.
    """
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    if start.startswith(b"PK\3\4"):
        return _archive_content(path)
    if re.match(_TIFF, start):
        return _tiff_content(path)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return kind
    named = kind_by_name(path)
    return named if named in ("text table", "web page") else None  # text has no signature


def _called(path: Path, parameter: str) -> str:
    return f"`{parameter}` {path}" if parameter else str(path)


def check_replaceable(path: Path, kind: FileKind, parameter: str = "") -> None:
    """Refuse to write a `kind` of file at `path`, unless that is new, empty or of the same kind."""
    name = _called(path, parameter)
    if not path.exists():
        return
    if not path.is_file():
        raise ValueError(f"{name} is {'a folder' if path.is_dir() else 'not a file'}. Name a file.")
    if not os.access(path, os.W_OK):
        raise ValueError(f"{name} is read-only. Choose another name.")
    if path.stat().st_size and (found := _content(path)) != kind:
        what = f"a {found} with a new {kind}" if found else f"a file that is not a {kind}"
        raise ValueError(
            f"{name} would overwrite {what}. Choose another name, or delete that file first."
        )


def _is_labelled_part(path: Path) -> bool:
    from pyarrow.parquet import read_schema

    if _content(path) != "Parquet file":
        return False
    return "cluster" in map(str.lower, read_schema(path).names)


def check_replaceable_folder(path: Path, names: Collection[Path]) -> None:
    """Refuse to write labelled Parquet files, by these `names`, as the folder `path`.

    A folder may be there only if all that it holds is an earlier version of those files.
    """
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} already exists and is not a folder. Choose a new name.")
    for held in path.rglob("*"):
        name = held.relative_to(path)
        if held.is_symlink() or not (held.is_dir() or (name in names and _is_labelled_part(held))):
            raise ValueError(
                f"{path} already exists and holds {name}, which is not an earlier output for "
                "these files. Choose a new or empty folder."
            )


def _folded(name: str) -> str:
    """Return a name as a disk that ignores letter case would see it."""
    return unicodedata.normalize("NFC", name).casefold()


def _identities(paths: Iterable[Path]) -> set[Hashable]:
    """Return the marks of the paths that exist. Two paths that share any mark are one file."""
    found = set[Hashable]()
    for path in paths:
        with suppress(OSError):
            status, real = path.stat(), os.path.realpath(path)
            found.add(real)
            found.add((_folded(real), status.st_size, status.st_mtime_ns))  # in any letter case
            # Some network drives give all files one inode, most often 0.
            if status.st_ino not in (0, Path(real).parent.stat().st_ino):
                found.add((status.st_dev, status.st_ino))
    return found


def _parts_of(source: str) -> list[Path]:
    """Return an input and all that is in it, wherever its links lead."""
    if source == "-":
        with suppress(OSError):  # standard input may have no file behind it
            return [Path(f"/dev/fd/{sys.stdin.fileno()}")]
        return []
    path = Path(source)
    if not path.is_dir():
        return [path]
    return [path, *(entry for entry, why in walk(path) if why is None)]


class Outputs:
    """The outputs of one job, each checked against its inputs and its other outputs.

    Add each before the work starts, so that a refusal costs no time and leaves nothing behind.

    Parameters:
        inputs: The files and folders that the job reads, with ``-`` for standard input.
    """

    def __init__(self, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
        self._inputs = {source: _identities(_parts_of(os.fspath(source))) for source in inputs}
        self._added: dict[Path, str] = {}

    def check_outside_inputs(self, path: Path, parameter: str = "") -> None:
        """Refuse a path that is an input, or lies inside one."""
        target = Path(os.path.realpath(path))
        around = _identities([target, *target.parents])
        for source, parts in self._inputs.items():
            if around & parts:
                raise ValueError(
                    f"{_called(path, parameter)} would overwrite or alter the input {source}. "
                    "Choose a name outside it."
                )

    def _add(self, path: Path, parameter: str) -> None:
        self.check_outside_inputs(path, parameter)
        name, place = _called(path, parameter), Path(_folded(os.path.realpath(path)))
        if place in self._added:
            raise ValueError(f"{self._added[place]} and {name} both name one file. Rename one.")
        for folder in place.parents:
            if folder in self._added:
                raise ValueError(
                    f"{name} is inside {self._added[folder]}. Choose a name outside it."
                )
        parent = Path(os.path.realpath(path)).parent
        if not (parent.is_dir() and os.access(parent, os.W_OK)):
            raise ValueError(f"{name}: the folder {path.parent} is missing or read-only.")
        self._added[place] = name

    def add_file(self, path: Path, kind: FileKind, parameter: str = "") -> None:
        """Add a `kind` of file, or refuse it. Messages call it by its `parameter`."""
        self._add(path, parameter)
        check_replaceable(path, kind, parameter)

    def add_folder(self, path: Path, parameter: str = "") -> None:
        """Add a folder that is written as a whole, before any file, so that none goes inside it.

        Once the names of its files are known, `check_replaceable_folder` judges what it holds.
        """
        self._add(path, parameter)
        for held in path.glob("**/*.*"):  # an input may link to a file in it
            if any(_identities([held]) & parts for parts in self._inputs.values()):
                raise ValueError(
                    f"{_called(path, parameter)} already exists and holds the input {held}. "
                    "Choose a new name."
                )
