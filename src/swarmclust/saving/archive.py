"""A document of JSON's types and arrays, as a NumPy archive.

The member ``document`` is the JSON text, in which ``{"array": name}`` stands for the member of
that name. The member ``checksum`` covers all the others.
"""

import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import read_array, write_array

from swarmclust.common.arrays import Array


def _without_arrays(value: Any, arrays: dict[str, Array], place: tuple[str, ...] = ()) -> Any:
    """Move the arrays in `value` to `arrays`, each named after its place in the document."""
    match value:
        case dict():
            return {k: _without_arrays(item, arrays, (*place, k)) for k, item in value.items()}
        case list():
            return [_without_arrays(item, arrays, (*place, str(i))) for i, item in enumerate(value)]
        case float() if not math.isfinite(value):  # JSON has no such numbers
            return _without_arrays(np.array(value), arrays, place)
        case np.ndarray():
            arrays[".".join(place)] = value
            return {"array": ".".join(place)}
    return value


def _checksum(zipped: zipfile.ZipFile) -> int:
    """Combine the members' own CRCs, which `zipfile` verifies as it reads them.

    A program that edits one member gives it a new CRC, and the combination then differs.
    """
    members = [(m.filename, m.CRC) for m in zipped.infolist() if m.filename != "checksum.npy"]
    return zlib.crc32(json.dumps(sorted(members)).encode())


def _write_member(zipped: zipfile.ZipFile, name: str, array: Array) -> None:
    with zipped.open(f"{name}.npy", "w", force_zip64=True) as member:
        write_array(member, array, allow_pickle=False)


def write(path: Path, document: dict[str, Any]) -> None:
    """Write `document`, whose leaves are JSON's values and arrays."""
    arrays: dict[str, Array] = {}
    text = json.dumps(_without_arrays(document, arrays))
    with zipfile.ZipFile(path, "w") as zipped:
        for name, array in {"document": np.frombuffer(text.encode(), np.uint8), **arrays}.items():
            _write_member(zipped, name, array)
        _write_member(zipped, "checksum", np.array([_checksum(zipped)], np.uint32))


def _read_member(zipped: zipfile.ZipFile, name: str) -> Array:
    with zipped.open(f"{name}.npy") as member:
        array: Array = read_array(member, allow_pickle=False)
        if member.read(1):  # a member's CRC is verified only once its end is reached
            raise ValueError(f"{name} is longer than its shape")
    if not array.dtype.isnative:
        raise ValueError(f"{name} has the wrong byte order")
    return array


def read_version(zipped: zipfile.ZipFile) -> int:
    """Return the version of the format, without reading any array."""
    if "document.npy" not in zipped.namelist():
        raise ValueError("it has no document")
    return json.loads(_read_member(zipped, "document").tobytes())["format_version"]


def read(zipped: zipfile.ZipFile, has_checksum: bool) -> Any:
    """Return the document, with its arrays in place."""
    names = [name.removesuffix(".npy") for name in zipped.namelist()]
    arrays = {name: _read_member(zipped, name) for name in names}
    if has_checksum and arrays["checksum"].tolist() != [_checksum(zipped)]:
        raise ValueError("it was changed after it was saved")

    def resolve(node: dict[str, Any]) -> Any:
        if "array" not in node:
            return node
        array = arrays[node["array"]]
        return array if array.ndim else array.item()

    return json.loads(arrays["document"].tobytes(), object_hook=resolve)
