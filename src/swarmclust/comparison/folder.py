"""The output folder: what may be written in it, and what an earlier comparison left there."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from swarmclust.common.words import listed
from swarmclust.comparison.journal import NAME, Journal, open_journal
from swarmclust.files.atomic import whole_file
from swarmclust.files.outputs import Outputs

FRAMES = ("runs", "summary", "against_control", "ranks", "tests", "curves", "success")
_OUTPUTS = (
    *(f"{name}.csv" for name in FRAMES),
    "summary.md",
    "summary.tex",
    "claims.csv",
    "effects.csv",
    "report.html",
    "figures",
)


class OutputFolder:
    """A folder whose outputs always belong to one comparison."""

    def __init__(self, path: Path, journal: Journal) -> None:
        self.path, self.journal = path, journal

    def clear(self) -> None:
        """Remove what the last comparison wrote. Its runs stay in the journal."""
        written = set(self.journal.recall("written", []))
        for path in [*self.path.iterdir(), *self.path.glob("figures/*")]:
            if path.relative_to(self.path).as_posix() in written:
                path.unlink()
        self.journal.note("written", [])

    def check_ours(self, names: Iterable[str]) -> None:
        """Refuse to write under names that are taken by files that no comparison wrote."""
        written = set(self.journal.recall("written", []))
        if taken := [n for n in names if n not in written and os.path.lexists(self.path / n)]:
            raise ValueError(
                f"{self.path} already holds {listed(taken)}, which no comparison wrote. "
                "Move that away, or choose another folder."
            )

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Write each file, by its path in the folder, whole or not at all."""
        self.check_ours(files)
        self.journal.note("written", sorted({*self.journal.recall("written", []), *files}))
        for name, content in files.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            with whole_file(self.path / name) as draft:
                draft.write_bytes(
                    content.encode(errors="replace") if isinstance(content, str) else content
                )

    def appending(self, name: str) -> BinaryIO:
        """Open a file to add to. Each write goes out at once, so a kill leaves no half line."""
        return (self.path / name).open("ab", buffering=0)


def check_apart(path: Path, inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Refuse a folder for results that is inside an input, or whose results are an input."""
    outputs = Outputs(inputs)
    for name in (".", NAME, *_OUTPUTS):
        outputs.check_outside_inputs(path / name)


@contextmanager
def open_folder(path: Path) -> Iterator[OutputFolder]:
    """Yield the folder for this comparison alone, unless that would overwrite someone's files."""
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file. Name a folder for the results.")
    taken = [name for name in _OUTPUTS if (path / name).exists()]
    if taken and not (path / NAME).exists():
        raise ValueError(
            f"{path} already holds {listed(taken)}, with no {NAME} to show that a comparison "
            "wrote them. Choose another folder."
        )
    path.mkdir(parents=True, exist_ok=True)
    with open_journal(path) as journal:
        folder = OutputFolder(path, journal)
        folder.check_ours(
            name for name in taken if not (name == "figures" and (path / name).is_dir())
        )
        yield folder
