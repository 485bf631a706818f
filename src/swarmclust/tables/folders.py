"""A folder of files as one table, in pieces that are small enough to work on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from swarmclust.backends.workers import Workers
from swarmclust.common.notices import bare_name
from swarmclust.common.words import listed
from swarmclust.files.atomic import whole_file
from swarmclust.files.limits import check_shape
from swarmclust.files.listing import FORMAT_SUFFIXES, PARQUET_SUFFIXES, list_folder, partition_keys
from swarmclust.tables.common_schema import CommonSchema, common_schema, widened
from swarmclust.tables.formats.arrays import describe_array
from swarmclust.tables.formats.ipc import describe_ipc
from swarmclust.tables.formats.parquet import describe_parquet, write_stored
from swarmclust.tables.formats.stored import (
    StoredFile,
    arrow_column,
    arrow_columns,
    arrow_table,
    stored_table,
)
from swarmclust.tables.source import Piece, Result
from swarmclust.tables.table import Table

_PIECE_CELLS = 2**21  # 16 MB of numbers, so that each of many threads can hold a few pieces
_FEWEST_ROWS = 1024  # in a part of a very wide file, since each part repeats the cost of a column
_CELL_BYTES = 8  # a long text or a list counts as one cell for each so many bytes
_WORK_OF_A_FILE = 5e6  # to open it and read or write its footer, in multiply-adds
_WORK_OF_A_CELL = 100  # to compress it
_DESCRIBE = {"Parquet": describe_parquet, "Arrow": describe_ipc, ".npy": describe_array}


class Part(NamedTuple):
    """Some rows of one file, which become one file of a labelled folder.

    Attributes:
        rows: Their positions in the file.
        name: The path of their output within its folder.
        keys: The columns that only the names of the file's folders hold, and their values.
        n_cells: About how much memory they take, in numbers.
    """

    file: StoredFile
    rows: range
    name: Path
    keys: Mapping[str, str | None]
    n_cells: int


def _for_parts(
    function: Callable[[int], Result], parts: Sequence[Part], n_threads: int | None
) -> list[Result]:
    """Return a function of each part's position. It runs in PyArrow, which frees other threads."""
    work = _WORK_OF_A_FILE + _WORK_OF_A_CELL * sum(part.n_cells for part in parts) / len(parts)
    with Workers(n_threads) as workers:
        return workers.map(function, range(len(parts)), work)


@dataclass(frozen=True, kw_only=True)
class FolderPiece(Piece):
    """A piece of a folder, with its `parts` and the Arrow table that is `stored` for each."""

    schema: CommonSchema
    parts: Sequence[Part]
    stored: Sequence[Any]
    n_threads: int | None

    def _passed_through(self, part: Part, stored: Any, start: int) -> list[tuple[Any, Any]]:
        """Return the columns to write for a part, which have the same types in every part."""
        import pyarrow as pa

        # A key that the path holds stays there alone: pandas refuses to find it in both places.
        in_path = part.keys.keys() & partition_keys(part.name)
        arrays = dict(zip(stored.column_names, stored.columns, strict=True))
        columns = []
        for place, name in enumerate(self.table.header):
            if name in in_path:
                continue
            if (field := self.schema.fields.get(name)) is None:
                cells = self.table.cells.to_series(place).slice(start, len(part.rows))
                columns.append(arrow_column(cells.alias(name)))
            elif name in arrays and arrays[name].type == field.type:
                columns.append((field, arrays[name]))
            elif name in arrays and arrays[name].type != pa.null():
                columns.append((field, arrays[name].cast(field.type)))
            else:
                columns.append((field, pa.nulls(len(part.rows), field.type)))
        return columns

    def write_under(self, folder: Path, added: pl.DataFrame) -> None:
        """Write each part as a Parquet file, with its rows of the `added` columns."""
        new = added.to_arrow()
        starts = list(accumulate((len(part.rows) for part in self.parts), initial=0))

        def write(position: int) -> None:
            part, stored, start = self.parts[position], self.stored[position], starts[position]
            columns = self._passed_through(part, stored, start)
            columns += arrow_columns(new.slice(start, len(part.rows)))
            # A worker may die in mid-write, and another then writes the same piece.
            with whole_file(folder / part.name) as file:
                write_stored(file, arrow_table(columns, stored.schema))

        _for_parts(write, self.parts, self.n_threads)


class UnreadPiece(NamedTuple):
    """All that a worker needs to read some consecutive parts, the first at row `start`."""

    source: str
    schema: CommonSchema
    decimal: str | None
    parts: Sequence[Part]
    start: int
    n_threads: int | None = 1

    def _cells(self, header: list[str], alike: Sequence[tuple[Part, Any]]) -> list[pl.Series]:
        """Return the columns of parts that have one schema. Any other is a key, or all gaps."""
        import pyarrow as pa

        parts, stored = zip(*alike, strict=True)
        path = parts[0].file.path
        lengths = [len(part.rows) for part in parts]
        table = stored_table(path, pa.concat_tables(stored))
        found = dict(zip(table.header, table.cells, strict=True))
        columns = []
        for name in header:
            kind = self.schema.types[name]
            if name in found and found[name].dtype != pl.Null:
                columns.append(widened(found[name], kind, path))
            else:
                keys = pl.Series([part.keys.get(name) for part in parts]).cast(kind)
                columns.append(keys.gather(np.arange(len(parts)).repeat(lengths)))
        return columns

    def read(self, names: Sequence[str] | None = None, likely: str | None = None) -> FolderPiece:
        """Return these columns, or all, in the folder's types. Rows count through the files."""
        written = dict(zip(self.schema.names, self.schema.types, strict=True))
        names = list(written if names is None else dict.fromkeys(names))
        header = [written[name] for name in names]
        wanted = set(header)

        def read_part(position: int) -> Any:
            part = self.parts[position]
            return part.file.read(wanted, slice(part.rows.start, part.rows.stop))

        # Many small files become cells at once, since each column has a cost of its own.
        stored = _for_parts(read_part, self.parts, self.n_threads)
        pairs = zip(self.parts, stored, strict=True)
        runs = groupby(pairs, lambda pair: pair[1].schema.remove_metadata().serialize())
        cells = pl.concat(
            pl.DataFrame(dict(zip(names, self._cells(header, list(alike)), strict=True)))
            for _, alike in runs
        )
        rows = np.arange(cells.height) + self.start + 1
        table = Table(self.source, cells, header, rows, row_labels=self.schema.row_labels)
        return FolderPiece(
            table,
            self.start,
            decimal=self.decimal,
            likely=likely,
            schema=self.schema,
            parts=self.parts,
            stored=stored,
            n_threads=self.n_threads,
        )


def _split(whole: Part, suffix: str) -> Iterator[Part]:
    """Yield a file's parts, whose outputs' names end in `suffix`."""
    height, name = len(whole.rows), whole.name
    step = max(_PIECE_CELLS * height // whole.n_cells, _FEWEST_ROWS)
    has_suffix = any(name.suffix.lower() in suffixes for suffixes in FORMAT_SUFFIXES.values())
    stem = name.stem if has_suffix else name.name
    for number, start in enumerate(range(0, height, step)):
        rows = whole.rows[start : start + step]
        numbered = f"{stem}-{number:05}" if height > step else stem
        n_cells = whole.n_cells * len(rows) // height
        yield whole._replace(rows=rows, name=name.with_name(numbered + suffix), n_cells=n_cells)


def _parts(files: Sequence[Part]) -> list[Part]:
    """Return the parts, named so that their outputs are one data set to pandas and Polars.

    That takes one suffix, and the same partition keys in every path.
    """
    suffixes = {file.name.suffix for file in files}
    shared = len(suffixes) == 1 and files[0].name.suffix.lower() in PARQUET_SUFFIXES
    suffix = files[0].name.suffix if shared else ".parquet"
    parts = [part for file in files for part in _split(file, suffix)]
    mixed = len({(tuple(partition_keys(file.name)), tuple(file.keys)) for file in files}) > 1
    if mixed or len({part.name for part in parts}) < len(parts):
        return [
            part._replace(name=(Path() if mixed else part.name.parent) / f"part-{i:06}{suffix}")
            for i, part in enumerate(parts)
        ]
    return parts


def _check_one_width(files: Sequence[StoredFile]) -> None:
    """Refuse arrays of different widths. Their columns have no names by which to match them."""
    for file in files:
        if file.schema.names != files[0].schema.names:
            raise ValueError(
                f"{files[0].path} has {len(files[0].schema):,} columns, but {file.path} has "
                f"{len(file.schema):,}. Keep only arrays of the same columns in the folder."
            )


class Folder:
    """The files under a folder, as far as their names and their footers describe them.

    Attributes:
        decimal: The decimal mark of its text, if the user has given it.
        schema: The columns that any of the files has.
        parts: All the rows, in order.
        notes: What was skipped, as sentences.
    """

    def __init__(self, source: str, decimal: str | None = None) -> None:
        root = Path(source).resolve()
        kind, paths, skipped = list_folder(root)
        # A file without rows has no say in a type: its writer could only guess one.
        files = [file for file in map(_DESCRIBE[kind], paths) if file.height]
        if not files:
            raise ValueError(f"{source} has no data rows. Check the export that made it.")
        if kind == ".npy":
            _check_one_width(files)
        names = [file.path.relative_to(root) for file in files]
        keys = [
            {key: value for key, value in partition_keys(name).items() if key not in columns}
            for name, columns in zip(names, (file.schema.names for file in files), strict=True)
        ]
        self.source, self.decimal = source, decimal
        self.schema = common_schema(source, files, keys)
        wholes = []
        for file, name, file_keys in zip(files, names, keys, strict=True):
            n_cells = max(file.height * len(self.schema.types), file.n_bytes // _CELL_BYTES, 1)
            wholes.append(Part(file, range(file.height), name, file_keys, n_cells))
        self.parts = _parts(wholes)
        self.n_rows = sum(file.height for file in files)
        self.n_cells = sum(whole.n_cells for whole in wholes)
        self.notes = [f"In {bare_name(source)}, skipped {listed(skipped)}."] if skipped else []

    def read(self, n_threads: int | None = None) -> FolderPiece:
        """Return all the rows as one piece."""
        check_shape(self.source, self.n_rows, len(self.schema.types))
        piece = UnreadPiece(self.source, self.schema, self.decimal, self.parts, 0, n_threads).read()
        return replace(piece, table=replace(piece.table, notes=self.notes))

    def pieces(self) -> list[UnreadPiece]:
        """Return the rows in pieces. Small files share one, since each piece has a cost."""
        groups: list[list[Part]] = []
        n_cells = 0
        for part in self.parts:
            if not groups or n_cells + part.n_cells > _PIECE_CELLS:
                groups.append([])
                n_cells = 0
            groups[-1].append(part)
            n_cells += part.n_cells
        starts = accumulate((sum(len(part.rows) for part in group) for group in groups), initial=0)
        return [
            UnreadPiece(self.source, self.schema, self.decimal, group, start)
            for group, start in zip(groups, starts, strict=False)
        ]
