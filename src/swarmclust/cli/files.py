"""What kind of input a command has, and whether its outputs are safe to write."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from swarmclust.io.atomic import check_new_folder
from swarmclust.io.options import PICTURE_SUFFIXES, TABLE_SUFFIXES, ReadOptions

Kind = Literal["table", "picture", "folder"]
Source = Annotated[str, Parameter(allow_leading_hyphen=True)]
Output = Annotated[Path | None, Parameter(group="Output", allow_leading_hyphen=True)]
Reading = Annotated[ReadOptions | None, Parameter(name="*", group="Reading")]

STDOUT = Path("-")
# Those that cannot be read are listed too, or they would be refused as text of a wrong encoding.
_PICTURES = (*PICTURE_SUFFIXES, ".gif", ".heic", ".heif", ".avif", ".dng", ".psd")
_LOSSLESS = (".png", ".tif", ".tiff")


def kind_of(data: str, out: Path | None) -> Kind:
    """Return what `data` is. A folder that goes to one CSV file or sheet is read as a table."""
    if data.lower() in ("demo:china", "demo:flower") or data.lower().endswith(_PICTURES):
        return "picture"
    one_file = out is not None and (
        out == STDOUT or (out.name.lower().endswith(TABLE_SUFFIXES) and out.suffix != ".parquet")
    )
    return "folder" if data != "-" and Path(data).is_dir() and not one_file else "table"


def only_for(kind: Kind, wanted: tuple[Kind, ...], **flags: object) -> None:
    """Refuse flags that would be ignored for this kind of input."""
    for name, value in flags.items():
        if value and kind not in wanted:
            flag = f"--{name.replace('_', '-')}"
            raise ValueError(f"{flag} is for a {' or '.join(wanted)}, not a {kind}. Leave it out.")


def _is_input(path: Path, source: str) -> bool:
    with suppress(OSError, ValueError):
        if source == "-":
            return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
        if Path(source).is_dir() and path.suffix.lower() in ("", ".parquet"):
            return path.resolve().is_relative_to(Path(source).resolve())
        return path.samefile(source)
    return False


def check_outputs(kind: Kind, inputs: list[str], outputs: Mapping[str, Path | None]) -> None:
    """Refuse, before any work, outputs that cannot be written or would destroy something."""
    suffixes: dict[str, tuple[str, ...]] = {
        "--out": {"table": TABLE_SUFFIXES, "picture": PICTURE_SUFFIXES, "folder": ("",)}[kind],
        "--label-image": _LOSSLESS,
        "--membership-maps": _LOSSLESS,
    }
    seen: dict[Path, str] = {}
    for flag, path in outputs.items():
        if path is None or (path == STDOUT and (flag, kind) == ("--out", "table")):
            continue
        if any(_is_input(path, source) for source in inputs):
            raise ValueError(
                f"{flag} {path} would overwrite or alter the input. Choose another name."
            )
        if (other := seen.setdefault(path.resolve(), flag)) != flag:
            raise ValueError(f"{other} and {flag} both name {path}. Give each its own.")
        if not path.name.lower().endswith(allowed := suffixes.get(flag, ("",))):
            raise ValueError(f"{flag} {path}: for a {kind}, end the name in {', '.join(allowed)}.")
        if (flag, kind) == ("--out", "folder"):
            check_new_folder(path)
        elif path.is_dir():
            raise ValueError(f"{flag} {path} is a folder. Name a file.")
        if not os.access(path.resolve().parent, os.W_OK):
            raise ValueError(f"{flag} {path}: the folder {path.parent} is missing or read-only.")
