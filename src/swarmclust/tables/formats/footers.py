"""What other programs note in a Parquet file's footer, and keeping it true once columns are added.

pandas and Spark list a file's columns there, and trust that list over the file's own schema.
"""

import json
from typing import Any

_PANDAS = b"pandas"
_SPARK = b"org.apache.spark.sql.parquet.row.metadata"
# Readers of these would miss the added columns, and do as well with the file's own schema.
_OTHER_SCHEMAS = (b"parquet.avro.schema", b"avro.schema", b"iceberg.schema")
_SPARK_TYPES = {
    "bool": "boolean",
    "int32": "integer",
    "int64": "long",
    "float": "float",
    "double": "double",
    "large_string": "string",
}
_STAND_IN_NAMES = (None, "index")  # fastparquet gives an unnamed index the second


def unnamed_index(schema: Any) -> frozenset[str]:
    """Return the columns in which pandas has stored an index that had no name."""
    noted = schema.pandas_metadata or {}
    return frozenset(
        column["field_name"]
        for column in noted.get("columns", [])
        if column.get("field_name") in noted["index_columns"] and column["name"] in _STAND_IN_NAMES
    )


def _for_pandas(noted: dict[str, Any], changed: set[str]) -> dict[str, Any]:
    """Return pandas' notes, without the types of the columns that are new or `changed`."""
    columns = [
        column | {"numpy_type": "object", "pandas_type": "object", "metadata": None}
        if column.get("field_name") in changed
        else column
        for column in noted.get("columns", [])
    ]
    listed = {column.get("field_name") for column in columns}
    index = []
    for level in noted.get("index_columns", []):
        if isinstance(level, dict) and level["name"] in changed - listed:
            level = level["name"]  # a named range, which is now a column
            types = {"numpy_type": "int64", "pandas_type": "int64", "metadata": None}
            columns.append({"name": level, "field_name": level, **types})
        index.append(level)
    # pandas would fail to read a new column's name as a number, a date or a tuple.
    levels = noted.get("column_indexes", [])
    is_text = len(levels) == 1 and levels[0].get("numpy_type") in ("object", "str", "string")
    return noted | {
        "columns": columns,
        "index_columns": index,
        "column_indexes": levels if is_text else [],
    }


def _for_spark(noted: dict[str, Any], changed: set[str], schema: Any) -> dict[str, Any] | None:
    """Return Spark's schema of the new file, or None if Spark had better work it out."""
    known = {field["name"]: field for field in noted.get("fields", [])}
    fields = []
    for field in schema:
        if field.name in known and field.name not in changed:
            fields.append(known[field.name])
        elif kind := _SPARK_TYPES.get(str(field.type)):
            fields.append({"name": field.name, "type": kind, "nullable": True, "metadata": {}})
        else:
            return None
    return noted | {"fields": fields}


def carried_metadata(old: Any, new: Any) -> dict[bytes, bytes]:
    """Return the metadata of the Arrow schema `old`, made true of a file with the schema `new`."""
    metadata = {k: value for k, value in (old.metadata or {}).items() if k not in _OTHER_SCHEMAS}
    types = dict(zip(old.names, old.types, strict=True))
    changed = {field.name for field in new if types.get(field.name) != field.type}
    if _PANDAS in metadata:
        noted = _for_pandas(json.loads(metadata[_PANDAS]), changed)
        metadata[_PANDAS] = json.dumps(noted).encode()
    if _SPARK in metadata and (spark := _for_spark(json.loads(metadata.pop(_SPARK)), changed, new)):
        metadata[_SPARK] = json.dumps(spark).encode()
    return metadata
