"""A folder of Parquet files, read piece by piece on Dask, so that no process holds it all."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from swarmclust.io.cells import Table
from swarmclust.io.parquet import footer, parquet_files, scanned

Result = TypeVar("Result")

_PIECE_CELLS = 2**21
_SMALL_CELLS = 2**17
_HELD_BYTES = 2**27
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Piece:
    """Some rows of one file, and the name of their output inside a folder.

    Attributes:
        held: The rows, if they are so few that keeping them beats opening their file again.
    """

    path: Path
    start: int
    length: int
    name: Path
    held: pl.DataFrame | None = None

    def load(self, names: Sequence[str] | None = None) -> pl.DataFrame:
        """Read the rows from their file, in those of `names` that it has."""
        with scanned(self.path, self.path) as rows:
            if names is not None:
                wanted = set(names)
                places = [j for j, name in enumerate(rows.collect_schema()) if name in wanted]
                rows = rows.select(pl.nth(places))
            return rows.slice(self.start, self.length).collect()

    def read(self, names: Sequence[str] | None = None) -> Table:
        """Return the rows. A column in `names` that this file lacks is all gaps."""
        cells = self.load(names) if self.held is None else self.held
        if names is not None and list(names) != cells.columns:
            own = cells.to_dict()
            cells = pl.DataFrame(
                [own[n] if n in own else pl.Series(n, [None] * self.length) for n in names]
            )
        return Table.of(str(self.path), cells, self.start + 1)


def _held(pieces: Sequence[Piece], width: int) -> Iterator[Piece]:
    room = _HELD_BYTES
    for piece in pieces:
        if room > 0 and piece.length * width <= _SMALL_CELLS:
            cells = piece.load()
            piece, room = replace(piece, held=cells), room - int(cells.estimated_size())
        yield piece


@contextmanager
def dask_scheduler(address: str | None) -> Iterator[None]:
    """Run Dask's work on this machine's threads, or on the cluster at `address`."""
    if not find_spec("dask") or (address and not find_spec("distributed")):
        raise ValueError("A folder is read with Dask. Install it: pip install 'swarmclust[dask]'.")
    if address is None:
        yield
        return
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError):
        raise ValueError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise ValueError(
                f"The scheduler has no workers. Start some with `dask worker {address}`."
            ) from None
        try:
            yield
        except KilledWorker as error:
            raise ValueError(f"Workers keep dying, perhaps short of memory: {error}") from None


@dataclass
class Folder:
    """The pieces of a folder in order, and the columns that any of its files has."""

    source: str
    pieces: list[Piece]
    names: list[str]

    @classmethod
    def at(cls, source: str, local: bool) -> "Folder":
        """Divide a folder. If the work is `local`, small files are read now and kept."""
        root, pieces, names = Path(source).resolve(), [], dict[str, None]()
        for path in parquet_files(root):
            height, schema = footer(path, path)
            names |= dict.fromkeys(schema)
            step, name = max(_PIECE_CELLS // max(len(schema), 1), 1024), path.relative_to(root)
            for part, start in enumerate(range(0, height, step)):
                own = name.with_stem(f"{name.stem}-{part:05}") if height > step else name
                pieces.append(Piece(path, start, min(step, height - start), own))
        if not pieces:
            raise ValueError(f"{source} has no data rows. Check the export that made it.")
        if len({piece.name for piece in pieces}) < len(pieces):
            pieces = [
                replace(p, name=p.name.with_stem(f"part-{i:06}")) for i, p in enumerate(pieces)
            ]
        return cls(source, list(_held(pieces, len(names))) if local else pieces, list(names))

    @property
    def n_rows(self) -> int:
        """The rows in all files."""
        return sum(piece.length for piece in self.pieces)

    def map(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        """Return ``function(piece, *args)`` for each piece."""
        from dask.base import compute
        from dask.delayed import delayed

        shared = [delayed(arg, traverse=False) for arg in args]
        tasks = [delayed(partial(function, piece))(*shared) for piece in self.pieces]
        return list(compute(*tasks))
