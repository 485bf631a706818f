"""What a fit or a prediction reads and writes, and whether its outputs are safe to write."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from swarmclust.common.notices import bare_name
from swarmclust.files.outputs import (
    PICTURE_SUFFIXES,
    TABLE_SUFFIXES,
    FileKind,
    Outputs,
    kind_by_name,
)
from swarmclust.tables.options import ReadOptions

STDOUT = Path("-")
# Those that cannot be read are listed too, or they would be refused as text of a wrong encoding.
_PICTURES = (
    *PICTURE_SUFFIXES,
    ".jfif",
    ".gif",
    ".heic",
    ".heif",
    ".avif",
    ".dng",
    ".psd",
    ".ppm",
    ".pgm",
)
_LOSSLESS = (".png", ".tif", ".tiff")
PATHS = ("out", "label_image", "membership_maps", "report", "model")
_OF_ANY_NAME: dict[str, FileKind] = {"model": "model", "report": "web page"}


def shareable(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return arguments as a report shows them: files by name alone, and no scheduler."""
    return {
        key: bare_name(value) if key in PATHS and value is not None else value
        for key, value in arguments.items()
        if key != "scheduler"
    }


@dataclass
class Job:
    """The input of one command and its outputs, each named as its parameter.

    Making a job refuses, before any work, parameters that do not suit the input and unsafe outputs.

    Attributes:
        data: A frame, or the name of a file, a folder, ``-`` or ``demo:NAME``.
        saved_model: The model that a prediction reads.
        kind: ``table``, ``picture`` or ``folder``. A folder that goes to one file is a table.
        inputs: The paths that are read.
    """

    data: Any
    reading: ReadOptions = field(default_factory=ReadOptions)
    scheduler: str | None = None
    out: Path | None = None
    label_image: Path | None = None
    membership_maps: Path | None = None
    details: bool = False
    report: Path | None = None
    model: Path | None = None
    saved_model: Path | None = None

    def __post_init__(self) -> None:
        is_path = isinstance(self.data, str | os.PathLike)
        self.data = os.fspath(self.data) if is_path else self.data
        self.kind = _kind_of(self.data, self.out) if is_path else "table"
        self.inputs = [self.data] if is_path else []
        if self.saved_model is not None:
            self.inputs.append(self.saved_model)
        reading = asdict(self.reading)
        self.only_for("table or folder", decimal=reading.pop("decimal"), details=self.details)
        self.only_for("table", **reading)
        self.only_for("folder", scheduler=self.scheduler)
        self.only_for("picture", label_image=self.label_image, membership_maps=self.membership_maps)
        if self.details and self.out is None:
            raise ValueError("`details` adds columns to the output. Pass `out` as well.")
        self.outputs = Outputs(self.inputs)
        for name in PATHS:
            if (path := getattr(self, name)) is not None:
                self._add_output(path, name)

    def only_for(self, kinds: str, **parameters: object) -> None:
        """Refuse parameters that would be ignored. `kinds` is such as ``table or folder``."""
        for name, value in parameters.items():
            if value and self.kind not in kinds.split(" or "):
                raise ValueError(f"`{name}` is for a {kinds}, not a {self.kind}. Leave it out.")

    def _add_output(self, path: Path, parameter: str) -> None:
        if parameter in _OF_ANY_NAME:
            self.outputs.add_file(path, _OF_ANY_NAME[parameter], parameter)
        elif self.kind == "folder":
            self.outputs.add_folder(path, parameter)
        elif self.kind == "picture":
            self._add_by_suffix(
                path, parameter, PICTURE_SUFFIXES if parameter == "out" else _LOSSLESS
            )
        elif path != STDOUT:
            self._add_by_suffix(path, parameter, TABLE_SUFFIXES)

    def _add_by_suffix(self, path: Path, parameter: str, suffixes: tuple[str, ...]) -> None:
        """Add a file whose name chooses its format, which must be one of `suffixes`."""
        kind = kind_by_name(path)
        if kind is None or not path.name.lower().endswith(suffixes):
            self.outputs.check_outside_inputs(path, parameter)  # the graver fault comes first
            raise ValueError(
                f"`{parameter}` {path}: for a {self.kind}, end the name in {', '.join(suffixes)}."
            )
        self.outputs.add_file(path, kind, parameter)


def _kind_of(data: str, out: Path | None) -> str:
    if data.lower() in ("demo:china", "demo:flower") or data.lower().endswith(_PICTURES):
        return "picture"
    if data == "-" or not Path(data).is_dir() or out == STDOUT:
        return "table"
    # A folder of Parquet files is often named like one such file.
    if out is not None and out.name.lower().endswith(TABLE_SUFFIXES) and out.suffix != ".parquet":
        return "table"
    return "folder"
