"""How the summary of a model's batches is saved."""

from typing import Any

import numpy as np
from scipy import sparse

from swarmclust.estimators.sparse import as_sparse_rows
from swarmclust.kernels.sparse.rows import SparseRows
from swarmclust.saving.fields import (
    COORDINATES,
    LARGEST,
    ArrayOf,
    Entries,
    Field,
    ListOf,
    Sizes,
    require,
)
from swarmclust.search.stream import Stream
from swarmclust.search.summary import WeightedRows


class _BatchField(Field):
    """Weighted rows: dense, or as the three arrays of SciPy's compressed rows."""

    dense = ArrayOf("float64 float32", None, "features", within=COORDINATES)
    values = ArrayOf("float64", None, within=COORDINATES)
    positions = ArrayOf("int64 int32", None)
    weights = ArrayOf("float64", None, within=(0, LARGEST))

    def write(self, value: Any) -> Any:
        rows = value.rows
        stored = {"weights": self.weights.write(value.weights)}
        if not isinstance(rows, SparseRows):
            return stored | {"rows": self.dense.write(rows)}
        indices, indptr = map(self.positions.write, (rows.indices, rows.indptr))
        return stored | {"data": self.values.write(rows.data), "indices": indices, "indptr": indptr}

    def read(self, stored: Any, sizes: Sizes) -> Any:
        weights = self.weights.read(stored["weights"], sizes)
        if "rows" in stored:
            rows = self.dense.read(stored["rows"], sizes)
        else:
            positions = (self.positions.read(stored[name], sizes) for name in ("indices", "indptr"))
            arrays = self.values.read(stored["data"], sizes), *positions
            rows = as_sparse_rows(sparse.csr_array(arrays, (len(weights), sizes["features"])))
        require(len(rows) == len(weights) and np.any(weights), "its weights do not suit its rows")
        return WeightedRows(rows, weights)


class StreamField(Field):
    """A `Stream`, with its waiting batches joined into one."""

    parts = Entries(reduced=ListOf(_BatchField()), waiting=ListOf(_BatchField()))

    def write(self, value: Any) -> Any:
        waiting = [WeightedRows.merge(*value.waiting)] if value.waiting else []
        return self.parts.write({"reduced": value.reduced, "waiting": waiting})

    def read(self, stored: Any, sizes: Sizes) -> Any:
        reduced, waiting = self.parts.read(stored, sizes).values()
        require(reduced or waiting, "it has no rows")
        return Stream(tuple(reduced), tuple(waiting))
