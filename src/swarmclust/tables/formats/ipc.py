"""Reading Arrow's IPC files, also called Feather, and the streams that Hugging Face saves."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.files.limits import check_shape
from swarmclust.tables.formats.stored import (
    StoredFile,
    reporting_faults,
    stored_table,
    wanted_names,
)
from swarmclust.tables.table import Table

_FILE_START = b"ARROW1"


@contextmanager
def _opened(source: object, file: Path | bytes) -> Iterator[tuple[Any, Callable[[slice], Any]]]:
    """Yield the schema, and a function that gives a slice of the batches."""
    import pyarrow as pa

    with reporting_faults(source):
        if isinstance(file, Path):
            with pa.memory_map(str(file.absolute())) as mapped:
                content = mapped.read_buffer()
        else:
            content = pa.py_buffer(file)
        if content[: len(_FILE_START)] == pa.py_buffer(_FILE_START):
            reader = pa.ipc.open_file(content)
            batch_numbers = range(reader.num_record_batches)
            yield reader.schema, lambda part: (reader.get_batch(i) for i in batch_numbers[part])
        else:
            stream = pa.ipc.open_stream(content)
            yield stream.schema, lambda part: islice(stream, part.start, part.stop)


def _joined(source: object, schema: Any, batches: Any, wanted: Container[str] | None) -> Any:
    import pyarrow as pa

    names = wanted_names(source, schema, wanted)
    stored = pa.Table.from_batches(list(batches), schema).select(names)
    stored.validate(full=True)  # unlike Parquet's, this reader trusts the offsets in the file
    return stored


def read_ipc(source: str, file: Path | bytes) -> Table:
    """Return the table in a file or a stream."""
    with _opened(source, file) as (schema, batches):
        stored = _joined(source, schema, batches(slice(None)), None)
    check_shape(source, *stored.shape)
    return stored_table(source, stored)


def _read_rows(path: Path, starts: Array, wanted: Container[str] | None, part: slice) -> Any:
    """Read some rows, from only the batches that hold them. Each batch has a start."""
    rows = range(starts[-1])[part]
    first = int(np.searchsorted(starts, rows.start, "right")) - 1
    last = int(np.searchsorted(starts, rows.stop))
    with _opened(path, path) as (schema, batches):
        stored = _joined(path, schema, batches(slice(first, last)), wanted)
    return stored.slice(rows.start - starts[first], len(rows))


def describe_ipc(path: Path) -> StoredFile:
    """Return what a folder needs to know of one of its files."""
    with _opened(path, path) as (schema, batches):
        wanted_names(path, schema, None)  # refuses repeated names
        sizes = [(batch.num_rows, batch.get_total_buffer_size()) for batch in batches(slice(None))]
    starts = np.cumsum([0, *(n_rows for n_rows, _ in sizes)])
    n_bytes = sum(size for _, size in sizes)
    return StoredFile(path, int(starts[-1]), n_bytes, schema, partial(_read_rows, path, starts))
