"""A folder of Parquet files, read piece by piece on Dask, so that no process holds it all."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from swarmclust.io.cells import Array, Table
from swarmclust.io.columns import Choice, Facts, choose_columns, column_facts
from swarmclust.io.encoding import Columns, as_categories, check_categories
from swarmclust.io.numbers import read_numbers
from swarmclust.io.parquet import footer, parquet_files, scanned
from swarmclust.io.scaling import Moments, Scaler

Result = TypeVar("Result")

_PIECE_CELLS = 2**21
_HELD_VALUES = 2**24  # rows that are no more are held, not read again for each pass of the fit
_SAMPLE_CELLS = 2**22
_SAMPLE_ROWS = 200_000
_CONNECT_SECONDS = 10


class Piece(NamedTuple):
    """Some rows of one file, and the name of their output inside a folder."""

    path: Path
    start: int
    length: int
    name: Path

    def read(self, names: Sequence[str] | None = None) -> Table:
        """Return the rows. A column in `names` that this file lacks is all gaps."""
        with scanned(self.path, self.path) as whole:
            rows = whole.slice(self.start, self.length)
            if names is not None:
                wanted = set(names)
                rows = rows.select(
                    pl.nth([j for j, n in enumerate(rows.collect_schema()) if n in wanted])
                )
            cells = rows.collect()
        own = set(cells.columns)
        gaps = [pl.Series(n, [None] * self.length) for n in names or () if n not in own]
        return Table.of(str(self.path), pl.DataFrame([*cells, *gaps]), self.start + 1)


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
    def at(cls, source: str) -> "Folder":
        """Divide a folder, from its files' footers alone."""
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
                p._replace(name=p.name.with_stem(f"part-{i:06}")) for i, p in enumerate(pieces)
            ]
        return cls(source, pieces, list(names))

    @property
    def n_rows(self) -> int:
        """The rows in all files."""
        return sum(piece.length for piece in self.pieces)

    def map(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        """Return ``function(piece, *args)`` for each piece."""
        from dask.base import compute
        from dask.delayed import delayed

        shared = [delayed(arg, traverse=False) for arg in args]
        tasks = [delayed(function)(piece, *shared) for piece in self.pieces]
        return list(compute(*tasks))


def _facts(piece: Piece, names: list[str]) -> dict[str, Facts]:
    cells = piece.read(names).cells
    return column_facts(cells, read_numbers(cells, likely="."))


def _categories(piece: Piece, names: list[str]) -> dict[str, set[str]]:
    found = {c.name: set(as_categories(c).drop_nulls().unique()) for c in piece.read(names).cells}
    return {
        name: set(values and check_categories(name, list(values))) for name, values in found.items()
    }


def _complete_rows(piece: Piece, encoder: Columns) -> tuple[Array, list[str]]:
    values, problems = encoder.encode(piece.read(encoder.names))
    gappy = np.isnan(values).any(axis=1)
    return values[~gappy] if gappy.any() else values, [f"{piece.path}: {p}" for p in problems]


def _survey(
    piece: Piece, encoder: Columns, share: float
) -> tuple[Moments | None, Array, list[str]]:
    rows, problems = _complete_rows(piece, encoder)
    rng, sample = np.random.default_rng([piece.start, piece.length]), rows
    if share < 1:
        sample = rows[np.sort(rng.choice(len(rows), math.ceil(share * len(rows)), replace=False))]
    return Moments.of(rows) if len(rows) else None, sample, problems


def _scaled(piece: Piece, encoder: Columns, scaler: Scaler) -> Array:
    return scaler.transform(_complete_rows(piece, encoder)[0])


def _lazy_rows(
    pieces: Sequence[Piece], moments: Sequence[Moments | None], encoder: Columns, scaler: Scaler
) -> Any:
    import dask.array as da
    from dask.delayed import delayed

    read, steps = delayed(_scaled), [delayed(step, traverse=False) for step in (encoder, scaler)]
    return da.concatenate(
        [
            da.from_delayed(read(piece, *steps), (own.rows, len(own.mean)), float)
            for piece, own in zip(pieces, moments, strict=True)
            if own is not None
        ]
    )


class LazyDataset(NamedTuple):
    """A folder, ready to cluster: `X` is its complete rows, scaled: a Dask array if many."""

    choice: Choice
    encoder: Columns
    scaler: Scaler
    X: Any
    sample: Array
    notes: list[str]


def load_folder(
    folder: Folder, label: str | None, scale: str, columns: Sequence[str], exclude: Sequence[str]
) -> LazyDataset:
    """Choose columns and scale them as `load_dataset` does, in two passes over the files."""
    parts = folder.map(_facts, folder.names)
    facts = {name: reduce(Facts.merge, (part[name] for part in parts)) for name in folder.names}
    choice = choose_columns(folder.source, facts, columns, exclude, label)
    texts = [name for name in choice.used if facts[name].numbers <= facts[name].words]
    found = folder.map(_categories, texts) if texts else []
    categories = {n: check_categories(n, list(set().union(*(f[n] for f in found)))) for n in texts}
    encoder = Columns(choice.used, categories)
    width = len(encoder.get_feature_names_out())
    held = folder.n_rows * width <= _HELD_VALUES
    share = 1 if held else min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // width, 1000)) / folder.n_rows
    moments, samples, problems = zip(*folder.map(_survey, encoder, share), strict=True)
    if not any(moments):
        raise ValueError(
            f"No row of {folder.source} is complete. Leave the emptiest columns out with --exclude."
        )
    sample, whole = np.concatenate(samples), reduce(Moments.merge, filter(None, moments))
    scaler = Scaler(scale, encoder.one_hot_positions()).fit(sample, moments=whole)
    sample = scaler.transform(sample)
    X = sample if held else _lazy_rows(folder.pieces, moments, encoder, scaler)
    notes = [problem for own in problems for problem in own][:8]
    return LazyDataset(
        choice, encoder, scaler, X, sample[:: 1 + len(sample) // _SAMPLE_ROWS], notes
    )
