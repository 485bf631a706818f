"""One type for each column of a folder, whose files may each have their own."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from swarmclust.tables.formats.footers import unnamed_index
from swarmclust.tables.formats.stored import StoredFile, stored_table
from swarmclust.tables.table import literal_names

_Types = dict[str, pl.DataType]


class CommonSchema(NamedTuple):
    """The columns of a folder, under the names that its files have.

    Attributes:
        types: The type of each column's cells.
        fields: Arrow's field for each column on whose type the files agree.
        row_labels: The columns that any of the files marks as an index without a name.
    """

    types: _Types
    fields: dict[str, Any]
    row_labels: frozenset[str]

    @property
    def names(self) -> list[str]:
        """The names of the columns among the cells."""
        return literal_names(list(self.types))


def widened(column: pl.Series, kind: pl.DataType, path: Path) -> pl.Series:
    """Return a file's column in the type that it has in the whole folder, if no cell changes."""
    if column.dtype == kind:
        return column
    if column.dtype == pl.Enum:  # some of a file's rows may know fewer of its categories
        column = column.cast(pl.String)
    with suppress(pl.exceptions.PolarsError):
        # A strict cast refuses to add or drop a struct's fields. The way back shows any loss.
        wide = column.cast(kind, strict=kind == pl.String)
        if kind == pl.String or wide.cast(column.dtype, strict=False).equals(column):
            return wide
    raise ValueError(
        f"Column {column.name!r} is {column.dtype} in {path}, and other files need {kind}, which "
        "cannot hold its values. Give the files one schema."
    )


def _types_of(file: StoredFile, stored: Any) -> _Types:
    table = stored_table(file.path, stored)
    return dict(zip(table.header, table.cells.dtypes, strict=True))


def _distinct_schemas(files: Sequence[StoredFile]) -> list[tuple[Any, _Types]]:
    """Return each different Arrow schema among the files, with the types of its cells."""
    by_schema: dict[bytes, list[StoredFile]] = {}
    for file in files:
        key = file.schema.remove_metadata().serialize().to_pybytes()
        by_schema.setdefault(key, []).append(file)
    found = []
    for alike in by_schema.values():
        schema = alike[0].schema
        types = _types_of(alike[0], schema.empty_table())
        # The type of an ordered category includes its values, which only the rows have.
        if ordered := {field.name for field in schema if getattr(field.type, "ordered", False)}:
            read = [_types_of(file, file.read(ordered, slice(None))) for file in alike]
            found += [(schema, types | each) for each in read]
        else:
            found.append((schema, types))
    return found


def _common_types(source: str, distinct: Sequence[_Types]) -> _Types:
    """Return every column of any file, in a type that serves all."""
    kinds: dict[str, set[pl.DataType]] = {}
    for types in distinct:
        for name, kind in types.items():
            kinds.setdefault(name, set()).add(kind)
    common = {}
    for name, found in kinds.items():
        if len(found) > 1:
            found.discard(pl.Null())  # a file in which the column is empty has no say
        if len(found) > 1:
            # In the files' order, which decides that of a struct's fields.
            columns = [pl.DataFrame(schema={"cells": t[name]}) for t in distinct if name in t]
            as_text = pl.selectors.enum().cast(pl.String)  # different orders make no one order
            try:
                columns = [column.with_columns(as_text) for column in columns]
                relaxed = pl.concat(columns, how="vertical_relaxed")
            except pl.exceptions.PolarsError as error:
                raise ValueError(
                    f"The files in {source} disagree on the type of column {name!r} ({error}). "
                    "Give them one schema."
                ) from None
            found = set(relaxed.dtypes)
        (common[name],) = found
    return common


def _common_field(name: str, distinct: Sequence[tuple[Any, _Types]]) -> Any:
    """Return Arrow's field for a column whose cells have one type in all files, or else None."""
    import pyarrow as pa

    filled = [(schema, types) for schema, types in distinct if types.get(name, pl.Null) != pl.Null]
    kinds = {types[name] for _, types in filled}
    if len(kinds) != 1 and {kind.base_type() for kind in kinds} != {pl.Enum}:
        return None
    field = filled[0][0].field(name)
    if len(filled) > 1:
        schemas = [pa.schema([schema.field(name)]) for schema, _ in filled]
        if len({tuple((each.field(0).metadata or {}).items()) for each in schemas}) > 1:
            return None  # Polars lists an Enum's values there
        try:
            field = pa.unify_schemas(schemas, promote_options="permissive").field(0)
        except pa.ArrowException:  # such as text beside UUIDs, which are read as text
            return None
    return field if len(filled) == len(distinct) else field.with_nullable(True)


def _key_type(values: Sequence[str | None]) -> pl.DataType:
    """Return a partition key's type: numeric only if every value reads back the same.

    ``pyarrow.dataset`` would read the postcode 007 as the number 7.
    """
    text = pl.Series(values, dtype=pl.String)
    kinds = pl.Int64(), pl.Float64(), pl.String()
    return next(k for k in kinds if text.cast(k, strict=False).cast(pl.String).equals(text))


def common_schema(
    source: str, files: Sequence[StoredFile], keys: Sequence[Mapping[str, str | None]]
) -> CommonSchema:
    """Return the columns of the files, and then those that each file has as partition `keys`."""
    distinct = _distinct_schemas(files)
    types = _common_types(source, [types for _, types in distinct])
    key_names = dict.fromkeys(key for file_keys in keys for key in file_keys)
    fields = {name: _common_field(name, distinct) for name in types if name not in key_names}
    for key in key_names:
        types.setdefault(key, _key_type([file_keys.get(key) for file_keys in keys]))
    agreed = {name: field for name, field in fields.items() if field is not None}
    row_labels = frozenset[str]().union(*(unnamed_index(file.schema) for file in files))
    return CommonSchema(types, agreed, row_labels)
