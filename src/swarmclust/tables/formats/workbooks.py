"""Reading and writing Excel workbooks."""

import datetime
import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import numpy as np
import polars as pl

from swarmclust.common.words import listed
from swarmclust.files.limits import MOST_SHEET_CELLS, check_archive
from swarmclust.files.outputs import SHEETS_PROPERTY, is_own_workbook
from swarmclust.tables.formats.margins import HEAD_ROWS, find_layout, head_length, trim
from swarmclust.tables.formats.merged import Merged, opendocument_ranges
from swarmclust.tables.options import ReadOptions
from swarmclust.tables.table import Table, find_columns, unique_names

# These are Excel's limits. One of its rows holds the header.
MOST_ROWS = 2**20 - 1
MOST_COLUMNS = 2**14
_LONGEST_TEXT = 2**15 - 1
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[^/]')
_BLOCK_BYTES = 2**16
_LONGEST_TAG = 200  # Blocks overlap by so many bytes, so that no cell is missed at a border.
_ODS = b"opendocument.spreadsheet"
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ParseError
_EXCEL_DIGITS = 15
_FIRST_DAY = datetime.date(1900, 3, 1)  # Excel counts a 29 February 1900, which never was
_MOST_DAYS = 2_958_465  # to the end of 9999
_DATE_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def _area(letters: bytes, row: bytes) -> int:
    """Return how many cells lie between A1 and the cell with these column letters and row."""
    width = 0
    for letter in letters:
        width = 26 * width + letter - ord("A") + 1
    return int(row) * width


def _far_corner(sheet: IO[bytes]) -> tuple[bytes, bytes]:
    """Return a cell beyond which the sheet has no values."""
    block = sheet.read(_BLOCK_BYTES)
    stated = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', block)
    if stated and _area(stated[1], stated[2]) <= MOST_SHEET_CELLS:
        return stated[1], stated[2]
    corner = b"A", b"1"  # the stated size counts cells that only have a format
    while True:
        letters, rows = zip(corner, *_FILLED_CELL.findall(block), strict=True)
        corner = max(set(letters), key=lambda column: (len(column), column)), max(rows, key=int)
        if not (more := sheet.read(_BLOCK_BYTES)):
            return corner
        block = block[-_LONGEST_TAG:] + more


def _check_size(source: str, raw: bytes) -> None:
    """Refuse a huge workbook. A sheet is held as a full rectangle, however empty it is."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        check_archive(source, archive, "Save the sheet as CSV.")
        for name in filter(_SHEET.fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                corner = _far_corner(sheet)
            if _area(*corner) > MOST_SHEET_CELLS:
                raise ValueError(
                    f"A sheet of {source} reaches cell {b''.join(corner).decode()}, past the "
                    f"limit of {MOST_SHEET_CELLS:,} cells. Delete the stray cells."
                )


def _text(cell: Any) -> str:
    if type(cell) is datetime.timedelta:  # as Excel shows it
        minutes, rest = divmod(abs(cell), datetime.timedelta(minutes=1))
        sign = "-" if cell.days < 0 else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{str(rest).removeprefix('0:00:')}"
    return repr(cell).removesuffix(".0") if type(cell) is float else str(cell)


def _rows(sheet: Any, most: int | None = None) -> list[list[Any]]:
    return sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)


def _holds_a_table(sheet: Any) -> bool:
    """Whether more than two of a sheet's first rows have a cell that starts with a number."""
    rows = _rows(sheet, HEAD_ROWS)
    return sum(any(re.match(r"-?\d", _text(cell)) for cell in row) for row in rows) > 2


def _choose_sheet(
    source: str, book: Any, wanted: str | None, merges: bool
) -> tuple[Any, list[str]]:
    """Return the wanted sheet, or the first that holds a table, and a note."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if not names:
        raise ValueError(f"{source} has no sheet of cells. Check the export that made it.")
    load = partial(book.get_sheet_by_name, load_merged_cells=merges)
    if wanted is not None:
        if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return load(names[int(wanted) - 1]), []
        try:
            (name,) = find_columns([wanted], names, source)
        except ValueError:
            raise ValueError(f"{source} has no sheet {wanted!r}. It has {listed(names)}.") from None
        return load(name), []
    visible = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible] or names
    for name in visible:
        if _holds_a_table(sheet := load(name)):
            break
    else:
        name = visible[0]
        sheet = load(name)
    note = f"Read sheet {name!r} of {listed(names)}; `sheet` chooses another."
    return sheet, [note] if len(names) > 1 else []


def _has_uncalculated_formulas(raw: bytes) -> bool:
    """Whether a workbook has formulas, and its writer left it to Excel to work them out."""
    with suppress(KeyError, zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml"):
            sheets = filter(_SHEET.fullmatch, archive.namelist())
            return any(b"</f>" in archive.read(name) for name in sheets)
    return False


def _open_sheet(source: str, raw: bytes, sheet: str | None) -> tuple[Merged, list[str]]:
    """Return a sheet's rows with their merged ranges, and any note on which sheet it is."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if raw.startswith(b"PK"):
            _check_size(source, raw)
            if sheet is None and is_own_workbook(zipfile.ZipFile(io.BytesIO(raw))):
                sheet = "1"  # the rows, however few, and not their profiles
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        is_ods = _ODS in raw[:100]
        chosen, notes = _choose_sheet(source, book, sheet, merges=not is_ods)
        native = _rows(chosen)
        size = len(native), len(native[0]) if native else 0
        ranges = (
            opendocument_ranges(raw, chosen.name, *size) if is_ods else chosen.merged_cell_ranges
        )
        return Merged(source, native, ranges), notes
    except (CalamineError, *_DAMAGE) as error:
        raise ValueError(
            f"{source} is damaged, protected or not a workbook ({error}). Save it again as XLSX."
        ) from None


def read_workbook(source: str, raw: bytes, options: ReadOptions) -> Table:
    """Return the table on one sheet of a workbook."""
    sheet = None if options.sheet is None else str(options.sheet)  # Python may give a number
    merged, notes = _open_sheet(source, raw, sheet)
    merged.fill_down()
    native = merged.rows
    head = [list(map(_text, row)) for row in native[: head_length(options.header_row)]]
    layout = find_layout(source, head, options.header_row)
    merged.fill_across(layout.header)
    # Each name joins its cells in the header's one or two rows, without saying a word twice.
    tiers = [map(_text, native[row]) for row in merged.header_rows(layout)]
    header = [" ".join(filter(None, dict.fromkeys(parts))) for parts in zip(*tiers, strict=True)]
    if layout.has_parts:
        header = layout.names(head)
    header = header or [""] * len(head[0])
    native = native[layout.start :]
    texts = [[_text(row[j]) or None for row in native] for j in range(len(header))]
    cells = pl.DataFrame(texts, dict.fromkeys(unique_names(header), pl.String), orient="col")
    rows = np.arange(cells.height) + layout.start + 1
    table = trim(Table(source, cells, header, rows, notes + layout.notes(head), native=native))
    blank = [column.name for column in table.cells if (column == "0").all()]  # nulls count too
    if blank and _has_uncalculated_formulas(raw):
        return table.noting(
            "The workbook's formulas have no stored results, and only blanks or 0 are in "
            f"{listed(blank)}. Open it in a spreadsheet program, and save it again."
        )
    return table


class _Exact(float):
    """A float that keeps its last digit. XlsxWriter formats 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def _excel_holds(number: int | Decimal) -> bool:
    """Whether a number has no more digits than Excel keeps."""
    return abs(number) < 10**_EXCEL_DIGITS and (
        type(number) is int or Decimal(f"{number:.{_EXCEL_DIGITS}g}") == number
    )


def _fits_a_serial(cell: Any) -> bool:
    """Whether Excel's count of days holds a date, time or duration."""
    if isinstance(cell, datetime.timedelta):
        return 0 <= cell.days < _MOST_DAYS and cell.microseconds % 1000 == 0
    if isinstance(cell, datetime.date) and cell.toordinal() < _FIRST_DAY.toordinal():
        return False
    return not getattr(cell, "tzinfo", None) and getattr(cell, "microsecond", 0) % 1000 == 0


class Percentage(float):
    """A share of 1 that a sheet shows as a percentage."""


def _write_sheet(
    sheet: Any, book: Any, header: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    sheet.set_row(0, None, book.add_format({"bold": True}))
    dates = {kind: book.add_format({"num_format": f}) for kind, f in _DATE_FORMATS.items()}
    percent = book.add_format({"num_format": "0.0%"})

    def write_text(i: int, j: int, text: str) -> None:
        if len(text) > _LONGEST_TEXT:
            raise ValueError(
                f"Row {i + 1} of column {header[j]!r} is longer than an Excel cell. "
                "Write CSV or Parquet instead."
            )
        sheet.write_string(i, j, text)

    for j, name in enumerate(header):
        write_text(0, j, name)
    for i, row in enumerate(rows, 1):
        for j, cell in enumerate(row):
            kind = type(cell)
            if kind is float and math.isfinite(cell):
                sheet.write_number(i, j, _Exact(cell))
            elif kind in (int, Decimal) and _excel_holds(cell):
                sheet.write_number(i, j, cell)
            elif kind is bool:
                sheet.write_boolean(i, j, cell)
            elif kind in dates and _fits_a_serial(cell):
                sheet.write_datetime(i, j, cell, dates[kind])
            elif kind is Percentage and math.isfinite(cell):
                sheet.write_number(i, j, cell, percent)
            elif cell not in (None, "") and not (isinstance(cell, float) and math.isnan(cell)):
                write_text(i, j, format(cell, "f" if kind is Decimal else ""))


def write_workbook(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    profiles: Sequence[Sequence[Any]] = (),
) -> None:
    """Write a sheet of rows and, if given, one of `profiles`, whose first row is its header.

    What Excel cannot hold becomes text, and text never becomes a formula.
    """
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory() as scratch:
        book = Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for j, name in enumerate(header):
            sheet.set_column(j, j, min(max(len(name) + 2, 11), 40))
        _write_sheet(sheet, book, header, rows)
        if profiles:
            sheet = book.add_worksheet("Profiles")
            sheet.freeze_panes(1, 2)
            wrapped = book.add_format({"text_wrap": True, "valign": "top", "align": "right"})
            sheet.set_column(0, 1, 26)
            sheet.set_column(2, len(profiles[0]) - 1, 22, wrapped)
            _write_sheet(sheet, book, profiles[0], profiles[1:])
        book.set_custom_property(SHEETS_PROPERTY, "/".join(page.name for page in book.worksheets()))
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
