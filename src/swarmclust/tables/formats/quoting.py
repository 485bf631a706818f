"""Bringing a text table's quotes and line ends into the form of RFC 4180.

Polars parses that form exactly. Given any other, it may join rows or drop quotes without an error.
"""

import re

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.common.words import NAMED_ROWS, named_rows
from swarmclust.tables.formats.margins import cell_kind

_QUOTE, _LF, _CR = b'"\n\r'
_ADDRESS_LINES = 3  # so few lines of words, with commas, may well be one cell
_IF_TEXT = "If the file's quotes are part of its text, pass `quotes='text'`."


def _places(data: bytes, byte: int) -> Array:
    """Return where a byte occurs. `rfind` spares the array's comparison if it never does."""
    return np.flatnonzero(np.frombuffer(data, np.uint8, data.rfind(byte) + 1) == byte)


def _well_quoted(data: bytes, separator: bytes) -> bool:
    """Whether quotes come in pairs that each touch the edges of a cell, or another pair."""
    quotes, text = _places(data, _QUOTE), np.frombuffer(data, np.uint8)
    edge = np.zeros(256, bool)
    edge[[_QUOTE, _LF, _CR, *separator]] = True
    # At either end of the file, clipping finds the quote itself.
    before, after = (text.take(at, mode="clip") for at in (quotes[::2] - 1, quotes[1::2] + 1))
    return len(before) == len(after) and bool(edge[before].all() and edge[after].all())


def _row_at(data: bytes, place: int) -> int:
    """Return the number of the row that holds a byte. Line breaks within quotes do not count."""
    return len((re.sub(rb'"[^"]*"', b"x", data[:place]) + b"x").splitlines())


def _enclosed(cell: bytes) -> bytes:
    return b'"%b"' % cell.replace(b'"', b'""')


def _with_a_quote(ends: bytes) -> bytes:
    """Return the pattern of a cell that holds a quote, and stops at the first of `ends`."""
    return rb'[^"%b]*+"[^%b]*+' % (ends, ends)


def _requoted(source: str, data: bytes, separator: bytes) -> bytes:
    """Quote the cells whose quotes are part of their text, as in ``5" disk``."""
    ends = re.escape(separator) + rb"\r\n"
    padding = b"" if separator == b" " else b" *+"
    quoted = rb'%b("[^"]*+(?:""[^"]*+)*+")%b(?![^%b])' % (padding, padding, ends)
    pattern = re.compile(rb"(?<![^%b])(?:%b|%b)" % (ends, quoted, _with_a_quote(ends)))
    done, copied = bytearray(), 0
    last_line_end = data.find(_LF, data.rfind(_QUOTE)) + 1 or len(data)
    for found in pattern.finditer(data, 0, last_line_end):
        done += data[copied : found.start()]
        cell, copied = found[0], found.end()
        if not found[1] and cell.lstrip().startswith(b'"') and cell.count(b'"') % 2:
            row = _row_at(bytes(done), len(done))
            raise ValueError(
                f"{source}, row {row}: a quote is opened and not closed. Put the whole cell in "
                f'quotes and write its own as "". {_IF_TEXT}'
            )
        done += found[1] or _enclosed(cell)
    return bytes(done) + data[copied:]


def _replace_unquoted(data: bytes, pattern: bytes, new: bytes) -> bytes:
    parts = data.split(b'"')
    parts[::2] = re.sub(pattern, new, b'"'.join(parts[::2])).split(b'"')
    return b'"'.join(parts)


def standard_form(source: str, data: bytes, separator: str, quotes: str | None) -> bytes:
    """Return the same cells with standard quotes and line ends, and one space between columns."""
    if quotes == "text":
        ends = re.escape(separator.encode()) + rb"\r\n"
        cells = rb"(?<![^%b])%b" % (ends, _with_a_quote(ends))
        data = re.sub(cells, lambda cell: _enclosed(cell[0]), data)
    elif _QUOTE in data and not _well_quoted(data, separator.encode()):
        data = _requoted(source, data, separator.encode())
    after_returns = np.frombuffer(data, np.uint8).take(_places(data, _CR) + 1, mode="clip")
    if (after_returns != _LF).any():
        data = _replace_unquoted(data, rb"\r(?!\n)", b"\n")
    if separator == " ":  # drop the spaces that follow a space, or that start or end a line
        data = _replace_unquoted(data, rb" (?:(?<![^ \n] ) *+| *+(?![^\r\n]))", b"")
    return data


def _are_rows(lines: list[bytes], separator: str, width: int) -> bool:
    """Whether most lines are as wide as the table, and have numbers where the first has."""
    kinds = ["".join(map(cell_kind, line.decode().split(separator))) for line in lines if line]
    alike = [
        row
        for row in kinds
        if len(row) >= width and ("n", "w") not in zip(kinds[0], row, strict=False)
    ]
    numbered = sum("n" in row for row in alike)
    return 2 * len(alike) > len(kinds) and (numbered > 1 or len(alike) > _ADDRESS_LINES)


def _long_cells(data: bytes, separator: str, width: int) -> list[list[int]]:
    """Return the places of the quotes around each cell that has a line break and half a row."""
    if len(quotes := _places(data, _QUOTE)) == 0:
        return []
    quoted = data[: quotes[-1]]
    breaks = np.sort(np.r_[_places(quoted, _LF), _places(quoted, _CR)])
    if not (np.searchsorted(quotes, breaks) % 2).any():
        return []
    doubled = quotes[1:-1:2] + 1 == quotes[2::2]
    cells = np.array([quotes[::2][np.r_[True, ~doubled]], quotes[1::2][np.r_[~doubled, True]]])
    n_breaks, n_separators = (
        np.diff(np.searchsorted(places, cells), axis=0)[0]
        for places in (breaks, _places(quoted, ord(separator)))
    )
    return cells.T[(n_breaks > 0) & (n_separators > 0) & (2 * n_separators >= width - 1)].tolist()


def check_line_breaks(source: str, data: bytes, separator: str, width: int) -> list[str]:
    """Return a notice of quoted cells whose lines look like rows, as two stray quotes make them.

    The file is refused if it is just as regular a table with its quotes taken for text.
    """
    starts, regular = [], []
    for start, end in _long_cells(data, separator, width):
        first, last = data.rfind(_LF, 0, start) + 1, data.find(_LF, end)
        spanned = data[first : last if last > 0 else None].splitlines()
        if _are_rows(spanned, separator, width):
            starts.append(start)
            if {line.count(separator.encode()) + 1 for line in spanned if line} == {width}:
                regular.append((start, end))
    if not starts:
        return []
    # A line with more separators than the table has shows that quotes do enclose cells.
    if not regular or any(line.count(separator.encode()) >= width for line in data.splitlines()):
        rows = named_rows(np.array([_row_at(data, at) for at in starts[:NAMED_ROWS]]), len(starts))
        return [f"Read lines that look like rows as one quoted cell, in {rows}. {_IF_TEXT}"]
    start, end = regular[0]
    row = _row_at(data, start)
    last_row = row + len(data[start : end + 1].splitlines()) - 1
    raise ValueError(
        f"{source}, row {row}: a quote opens a cell that runs on to row {last_row}, over lines "
        f"that look like rows. If it is one cell, pass `quotes='enclose'`. {_IF_TEXT}"
    )
