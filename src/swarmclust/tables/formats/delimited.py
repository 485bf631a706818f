"""Reading CSV, TSV and other delimited text."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from swarmclust.files.limits import check_shape
from swarmclust.tables.formats.margins import HEAD_ROWS, TextRows, find_layout, head_length, trim
from swarmclust.tables.formats.quoting import check_line_breaks, standard_form
from swarmclust.tables.options import ReadOptions
from swarmclust.tables.table import Table, unique_names

# In order of precedence: commas also turn up inside the fields of the other kinds.
_SEPARATORS = "\t;|,"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_NUMBER = re.compile(rb"[-+]?[0-9.]+([eE][-+]?\d+)?")
_SAMPLE_BYTES = 2**19
_CELL_BYTES = 24  # as text and as a number


def _as_utf8(source: str, raw: bytes, encoding: str | None) -> bytes:
    remedy = "Pass `encoding` with the file's own, such as cp1252, utf-16 or gbk."
    if encoding is None and raw.isascii():  # it is UTF-8 already, which spares a copy
        return raw
    try:
        text = raw.decode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. {remedy}") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{source}, line {line}: this is not {encoding or 'UTF-8'} text. {remedy}"
        ) from None
    return (text.encode() if encoding else raw).removeprefix(codecs.BOM_UTF8)


def _records(data: bytes, separator: str, padded: bool = False) -> Iterator[list[str]]:
    """Yield rows of any width, to find the layout or a faulty row. Polars alone reads the data.

    They are the rows of `csv.reader`, whose limit on a cell's length is a global of the process.
    If `padded`, spaces before a cell are skipped.
    """
    mark = re.escape(separator)
    padding = " *+" if padded else ""
    quoted = '[^"]*+(?:""[^"]*+)*+'
    rest = rf"[^{mark}\r\n]*+"
    cell = f'{padding}(?:"{quoted}"?)?{rest}'
    rows = rf"(?!\Z)({cell}(?:{mark}{cell})*+)\r?\n?"
    cells = re.compile(f'{mark}{padding}(?:"({quoted})"?)?({rest})')
    for row in re.finditer(rows.encode(), data):
        text = row[1].decode()
        if '"' in text or (padded and " " in text):
            found = cells.findall(separator + text)
            yield [inside.replace('""', '"') + outside for inside, outside in found]
        else:
            yield text.split(separator) if text else []


def _first_lines(data: bytes) -> bytes:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    return "".join(text.readlines(_SAMPLE_BYTES)[:HEAD_ROWS]).encode()


def _is_spaced(lines: list[bytes]) -> bool:
    """Whether spaces separate columns. Sentences may hold a number too, but are mostly words."""
    rows = [[bool(_NUMBER.fullmatch(cell)) for cell in line.split()] for line in lines]
    with_numbers = [row for row in rows if any(row[1:])]
    if 2 * len(with_numbers) <= len(rows):
        return False
    is_regular = len(set(map(len, rows))) == 1
    return is_regular or 2 * sum(map(sum, with_numbers)) >= sum(map(len, with_numbers))


def _find_separator(source: str, sample: bytes) -> str:
    """Return the separator that splits the first rows most evenly."""
    if hint := re.match(rb"sep=([ -~\t])[\r\n]", sample):
        return hint[1].decode()
    shares = {}
    for separator in (mark for mark in _SEPARATORS if mark.encode() in sample):
        rows = _records(sample, separator, padded=True)
        widths = Counter(len(row) for row in rows if "".join(row).strip())
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
        if width > 1:
            shares[separator] = count / widths.total()
    lines = [line for line in sample.splitlines() if line.strip()]
    if not shares:
        return " " if _is_spaced(lines) else ","
    best = max(shares, key=shares.__getitem__)
    if (
        best == ","
        and b"," not in lines[0]
        and all(re.fullmatch(rb"-?[\d.]+(,\d+)?", x) for x in lines[1:])
    ):
        raise ValueError(
            f"{source} has one column name, but commas in its rows. If they are decimal commas, "
            "pass `separator=';'` and `decimal=','`. "
            "If they separate columns, pass `separator=','`."
        )
    return best


def _check_widths(source: str, data: bytes, separator: str, start: int, width: int) -> None:
    for number, row in enumerate(islice(_records(data, separator), start, None), start + 1):
        if any(cell.strip() for cell in row[width:]):
            raise ValueError(
                f"{source}, row {number} has {len(row)} cells, but the table has {width} columns. "
                f"Put quotes around cells that contain {separator!r}, or pass `separator`."
            )


def _read_body(
    source: str, data: bytes, separator: str, head: TextRows, start: int, width: int
) -> pl.DataFrame:
    """Read the rows from `start` on as text."""
    check_shape(source, data.count(b"\n"), width, _CELL_BYTES)
    schema = {str(place): pl.String for place in range(width)}
    if start >= len(head):
        return pl.DataFrame(schema=schema)
    body = data
    above = start + sum("".join(row).count("\n") for row in head[:start])  # lines, and not rows
    # Polars takes the width from the first row, and text that starts like x^2 for a zlib stream.
    # A full row of our own in front settles both, at the price of a copy.
    has_extra_row = len(head[start]) != width or data.startswith(b"x")
    if has_extra_row:
        body = f"0{separator * (width - 1)}\n".encode() + data.split(b"\n", above)[-1]
        above = 0
    read = partial(
        pl.read_csv, body, has_header=False, separator=separator, schema=schema, skip_lines=above
    )
    try:
        cells = read()
    except pl.exceptions.PolarsError:  # a row is too long, which is harmless if its end is blank
        _check_widths(source, data, separator, start, width)
        cells = read(truncate_ragged_lines=True)
    return cells.slice(1) if has_extra_row else cells


def _separator(source: str, data: bytes, given: str | None) -> str:
    """Return the character that the user has named, or else the one that is found."""
    sample = _first_lines(data)
    line = re.split(rb'["\r\n]', sample, maxsplit=1)[0]
    check_shape(source, 1, 1 + max(map(line.count, _SEPARATORS.encode())))  # before it is split
    separator = _SEPARATOR_NAMES.get(given or "", given)
    if separator is None:
        separator = _find_separator(source, sample)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ValueError(f"`separator` must be one character, tab or space; got {separator!r}.")
    return separator


def _full_header(header: list[str], rows: TextRows) -> list[str]:
    """Return a name, which may be blank, for each column of the first data `rows`."""
    rows = [row for row in rows if row]
    widths = Counter(map(len, rows))
    usual = widths.most_common(1)[0][0] if widths else 0
    if header and widths.keys() == {len(header) + 1} and all(row[-1].strip() for row in rows):
        header = ["", *header]  # R leaves the column of row names out of the header
    if header[:1] == ["#"] and len(header) == usual + 1:
        header = header[1:]  # as NumPy's savetxt marks it
    return header + [""] * (max(usual, 1) - len(header))


def read_delimited(source: str, raw: bytes, options: ReadOptions) -> Table:
    """Return the table in the bytes of a text file."""
    if options.quotes not in (None, "enclose", "text"):
        raise ValueError(f"`quotes` must be enclose or text, and not {options.quotes!r}.")
    data = _as_utf8(source, raw, options.encoding)
    start = data[:400]
    if start.count(b"\0") > len(start) // 4:  # in UTF-16, a Latin letter has one zero byte of two
        raise ValueError(
            f"{source} is not UTF-8 text. If it is UTF-16, pass `encoding='utf-16-le'`."
        )
    separator = _separator(source, data, options.separator)
    data = standard_form(source, data, separator, options.quotes)
    head = list(islice(_records(data, separator), head_length(options.header_row)))
    layout = find_layout(source, head, options.header_row)
    header = _full_header(layout.names(head), head[layout.start :])
    notes = layout.notes(head)
    if options.quotes is None:
        notes += check_line_breaks(source, data, separator, len(header))
    cells = _read_body(source, data, separator, head, layout.start, len(header))
    cells.columns = unique_names(header)
    rows = np.arange(cells.height) + layout.start + 1
    table = Table(source, cells, header, rows, notes, separator, is_unquoted=b'"' not in data)
    return trim(table, data)
