"""Where the data lie among a sheet's titles, units, empty rows and totals."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from numbers import Integral
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.common.words import named_rows
from swarmclust.files.limits import MOST_CELLS
from swarmclust.tables.formats.total_rows import ends_in_a_totals_name, find_totals
from swarmclust.tables.spellings import MISSING
from swarmclust.tables.table import Table

HEAD_ROWS = 80  # The layout is found from so many rows.
_HEAD_COLUMNS = 100  # The first columns are evidence enough.
_FIRST_ROWS = 9  # So many rows show which columns hold numbers.
_NUMBER = re.compile(
    r"[-+(\u2212$€£¥ ]*[.,]?\d[\d.,'\s]*(e[-+]?\d+)?(\s[^\W\d]{1,3}|[%$€£¥)-])?"
    r"|[$€£¥]\s*-|-\s*[$€£¥]|-?\d+:\d\d:\d\d(\.\d+)?"
)
_UNITS_LABEL = re.compile(r"units?:?|einheit(en)?:?|unités?:?|单位|[\[(].*[\])]|#.*", re.I)
_BLANKS = ["", "```", "\x1a"]  # a pasted code fence, and the end of a DOS file
_BLANK_LINE = re.compile(rb"\n[ \r]*\n[ \r]*\S")
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")  # Qualtrics's third row
_ANSWER_TYPES = ("Response", "Open-Ended Response")  # SurveyMonkey's, below a question of one part

TextRows = Sequence[Sequence[str]]


class Layout(NamedTuple):
    """The positions of the header, if there is one, and of the first data row."""

    header: int | None
    start: int
    has_parts: bool = False  # whether the row below the header names the parts of its questions

    def names(self, head: TextRows) -> list[str]:
        """Return the columns' names. A question that has parts is named with each of them."""
        if self.header is None:
            return []
        if not self.has_parts:
            return list(head[self.header])
        names, question = [], ""
        for name, part in zip_longest(head[self.header], head[self.header + 1], fillvalue=""):
            if name or not part:
                question = name
            names.append(question if part in _ANSWER_TYPES else f"{question} {part}".strip())
        return names

    def notes(self, head: TextRows) -> list[str]:
        """Say what was not taken for data."""
        notes = []
        others = [i for i, row in enumerate(head[: self.start]) if i != self.header and any(row)]
        if self.has_parts:
            notes.append(f"Took row {others.pop() + 1} for the second half of the column names.")
        if others:
            where = named_rows(np.array(others) + 1)
            notes.append(f"Skipped titles or units above the data, in {where}.")
        if self.header is None:
            notes.append("No header found, so columns are named column_1, column_2 and so on.")
        elif "w" not in map(cell_kind, head[self.header][-2:]) and any(head[self.header][-2:]):
            notes.append(f"Took row {self.header + 1} for column names; `header_row` changes that.")
        return notes


def cell_kind(cell: str) -> str:
    """Return a blank, or g for a gap, n for a number and w for a word."""
    cell = cell.strip().lower()
    if cell in MISSING:
        return "g" if cell else " "
    return "n" if _NUMBER.fullmatch(cell) or cell.lstrip("+-") in ("inf", "infinity") else "w"


def _numbered_header(source: str, rows: TextRows, numeric: list[int], place: int) -> bool:
    """Whether a first row of numbers names its columns, as 0, 1, 2 or a run of years does."""
    first, *body = [[row[j].strip() for j in numeric if j < len(row)] for row in rows if any(row)]
    if len(first) < 2 or not body or not all(cell.isdecimal() for cell in first):
        return False
    start = int(first[0])
    steps = set(np.diff([float(cell) for cell in first]))
    counting = steps == {1} and (start == 0 or 1900 <= start <= 2100)
    even = len(steps) == 1 and min(steps) > 0
    fractions = all(not cell.lstrip("-").isdecimal() for row in body for cell in row)
    if fractions and (counting or (even and len(body) >= 10)):
        return True
    # A short run, or just 0 and 1, is too likely by chance to trouble the user with.
    if not (counting or (even and len(first) >= 6)) or (len(first) < 3 and start == 0):
        return False
    raise ValueError(
        f"{source}, row {place + 1}: {', '.join(first[:3])} could be column names or data. "
        f"Pass `header_row={place + 1}` if they are names, or `header_row=0` if they are data."
    )


def _starts_with_units(rows: TextRows, header: Sequence[str], numeric: list[int]) -> bool:
    """Whether the first row gives units. One with a name of its own is a record with gaps."""
    if not rows or not any(first := [cell.strip() for cell in rows[0][:_HEAD_COLUMNS]]):
        return False
    if first == [name.strip() for name in header[:_HEAD_COLUMNS]]:
        return True
    kinds = {j: cell_kind(first[j]) for j in numeric if j < len(first)}
    is_named = any(
        cell_kind(cell) in "nw" and cell != name.strip() and not _UNITS_LABEL.fullmatch(cell)
        for j, (cell, name) in enumerate(zip(first, header, strict=False))
        if j not in kinds
    )
    words = [j for j, kind in kinds.items() if kind == "w"]
    recur = any(j < len(row) and row[j].strip() == first[j] for row in rows[1:] for j in words)
    units = bool(words) and "n" not in kinds.values() and not is_named and not recur
    return len(numeric) > 1 and (units or not "".join(first).strip("-"))


def _columns(rows: TextRows) -> list[tuple[str, ...]]:
    return list(zip_longest(*(row[:_HEAD_COLUMNS] for row in rows if any(row)), fillvalue=""))


def _holds_numbers(cells: Sequence[str]) -> bool:
    kinds = list(map(cell_kind, cells))
    return kinds.count("n") > kinds.count("w")


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()


def _holds_import_ids(row: Sequence[str]) -> bool:
    return any(map(_IMPORT_ID.match, row))


def _starts_with_wordings(rows: TextRows, header: Sequence[str]) -> bool:
    """Whether the first row words the header again, as "Start Date" does "StartDate".

    It takes two signs. A record may repeat a name too, as a ticked option does, but then that
    column holds the name again or nothing else.
    """
    if not rows or not any(rows[0]):
        return False
    repeats, over_numbers = 0, []
    for name, (cell, *below) in zip(header, _columns(rows), strict=False):
        is_the_name = cell_kind(cell) == "w" and _letters(cell) == _letters(name)
        if is_the_name and any(below) and cell not in below:
            repeats += 1
        if cell and _holds_numbers(below):
            over_numbers.append(cell)
    if any(cell_kind(cell) != "w" for cell in over_numbers):
        return False
    questions = {cell for cell in over_numbers if "?" in cell and " " in cell}
    return len(questions) > 1 or (repeats > 0 and repeats + len(over_numbers) > 1)


def _starts_with_parts(rows: TextRows, header: Sequence[str]) -> bool:
    """Whether the first row names the parts of the header's questions, as SurveyMonkey's does.

    It is blank in the leading columns, which every record fills. It has a type of answer that no
    record has, or a word below each blank of the header.
    """
    if len(rows) < 2 or not any(rows[0]) or not header or not header[0] or rows[0][0]:
        return False
    columns = _columns(rows)
    if not all(columns[0][1:]):
        return False
    if any(cell in _ANSWER_TYPES and cell not in below for cell, *below in columns):
        return True
    nameless = [cells[0] for name, cells in zip(header, columns, strict=False) if not name]
    has_numbers = any(cell_kind(cell) == "n" for cell in rows[0])
    two_lead = len(header) > 1 and bool(header[1]) and not any(rows[0][:2])
    return two_lead and bool(nameless) and all(nameless) and not has_numbers


def _with_survey_rows(head: TextRows, header: int, tops: Sequence[int]) -> Layout | None:
    """Return the layout if `header` is among the rows that survey tools put above the responses.

    The first of those rows may be any of `tops`.
    """
    for top in tops:
        below = head[top + 1 :]
        for start, row in enumerate(below[:2], top + 2):
            if _holds_import_ids(row) and sum(map(bool, head[top])) > 1:
                return Layout(top, start)
        if top >= header - 1 and _starts_with_parts(below, head[top]):
            return Layout(top, top + 2, has_parts=True)
    if _starts_with_wordings(head[header + 1 :], head[header]):
        return Layout(header, header + 2)
    return None


def head_length(header_row: int | None) -> int:
    """Return how many of a table's first rows `find_layout` needs."""
    if header_row is None:
        return HEAD_ROWS
    if not isinstance(header_row, Integral) or not 0 <= header_row <= MOST_CELLS:
        raise ValueError(f"`header_row` must be a row's number, or 0 for none; got {header_row!r}.")
    return HEAD_ROWS + header_row


def find_layout(source: str, head: TextRows, header_row: int | None) -> Layout:
    """Find the header and the start of the data among the first rows."""
    filled = [i for i, row in enumerate(head) if any(cell.strip() for cell in row)]
    if not filled:
        raise ValueError(f"{source} is empty. Check the export that made it.")
    if header_row is not None:
        if header_row > len(head):
            raise ValueError(f"`header_row` must be between 0 and {len(head)} for {source}.")
        if header_row == 0:
            return Layout(None, 0)
        header = header_row - 1
        return _with_survey_rows(head, header, [header]) or Layout(header, header_row)
    layout = _plain_layout(source, head, filled)
    if layout.header is None:
        return layout
    # A survey's second or third row is taken for the header if it is more varied than the first.
    tops = range(max(layout.header - 2, 0), layout.header + 1)
    return _with_survey_rows(head, layout.header, tops) or layout


def _plain_layout(source: str, head: TextRows, filled: list[int]) -> Layout:
    """Find the header by where words give way to numbers. `filled` lists the rows with cells."""
    width = min(max(map(len, head)), _HEAD_COLUMNS)
    # A row or a column is spelled with the letter of each cell, as in "wnn" for a name and numbers.
    kinds = {i: "".join(map(cell_kind, head[i][:width])).ljust(width) for i in filled}
    body = ["".join(c) for c in zip(*(kinds[i] for i in filled[len(filled) // 2 :]), strict=True)]
    numeric = [j for j, column in enumerate(body) if column.count("n") > column.count("w")]
    in_numeric = {i: "".join(kinds[i][j] for j in numeric) for i in filled}
    variety = {i: len({cell.strip() for cell in head[i][:width]} - {""}) for i in filled}
    if not numeric:  # the header is then the first row with two different cells
        header = max(filled[:20], key=lambda i: min(variety[i], 2))
        return Layout(header, header + 1)

    def is_data(i: int) -> bool:
        """A wide row of numbers. A narrow one may be a note, such as "Rows: 200"."""
        wide = 2 * (width - kinds[i].count(" ")) > sum(bool(column.strip()) for column in body)
        note = kinds[i].rstrip() == "wn" and (0 in numeric or head[i][0].rstrip().endswith(":"))
        has_numbers = "n" in in_numeric[i] and "w" not in in_numeric[i]
        return has_numbers and (wide or "w" not in kinds[i]) and not note

    first = next((i for i in filled if is_data(i)), filled[-1] + 1)
    named = [i for i in filled if i < first and "w" in in_numeric[i]]
    if not named:
        first = min(first, filled[-1])
        if _numbered_header(source, head[first:], numeric, first):
            return Layout(first, first + 1)
        # Words over the text columns alone, with nothing over the numbers.
        titled = [i for i in filled if i < first and not in_numeric[i].strip() and variety[i] > 1]
        if titled:
            return Layout(titled[-1], titled[-1] + 1)
        return Layout(None, next(i for i in filled if in_numeric[i].strip()))
    # Numbers may be names too, but not below a row of nothing but names.
    first_varied = next((i for i in named if variety[i] > 1), named[0])
    worded = [i for i in named if "n" not in in_numeric[i] or i == first_varied]
    remarks = {i for i in worded if head[i][0].startswith("#")}
    # Of equally wide rows, take one that follows an empty row or a remark, or else the first.
    set_off = {i for i in worded if i - 1 not in kinds or i - 1 in remarks}
    header = max(worded, key=lambda i: (variety[i], i if i in set_off else 0))
    if variety[header] == 1 and len(numeric) > 2 and "n" not in in_numeric[header]:
        return Layout(None, header + 1)  # a title, and no header
    has_units = _starts_with_units(head[header + 1 :], head[header], numeric)
    return Layout(header, header + 2 if has_units else header + 1)


def _empty_rows(cells: pl.DataFrame) -> Array:
    """Return the positions of the rows whose cells are all blank."""
    # What starts with a digit, a sign or a capital is no blank, and comparing is the quicker test.
    first = cells.to_series()
    empty = ((first < "!") | (first > "_")).fill_null(True).arg_true()
    for column in cells:
        if not len(empty):
            break
        empty = empty.filter(column[empty].str.strip_chars().fill_null("").is_in(_BLANKS))
    return empty.to_numpy()


def _repeated_headers(table: Table, empty: Array) -> Array:
    """Return the rows that repeat the header, as joined files do, and refuse any other header.

    A header is known by its words in the columns of numbers. Among words, it may be a record.
    """
    cells, names = table.cells, table.header
    measured = [
        j
        for j, column in enumerate(cells[:_FIRST_ROWS, :_HEAD_COLUMNS])
        if cell_kind(names[j]) == "w"
        and 2 * [cell_kind(cell or "") for cell in column].count("n") > len(column)
    ]
    if not measured:
        return empty[:0]
    named = cells[:, measured[0]].is_in(names).arg_true()
    repeats = named
    for j in measured:
        repeats = repeats.filter(cells[:, j][repeats] == names[j])
    below_empty = empty[empty > np.arange(len(empty))] + 1  # not those right below the header
    suspects = np.setdiff1d(np.r_[named.to_numpy(), below_empty], repeats)
    for row in suspects[suspects < cells.height - 1][:HEAD_ROWS].tolist():
        found, below = ({cells[i, j] or "" for j in measured} for i in (row, row + 1))
        kinds = list(map(cell_kind, found))
        heads_numbers = kinds.count("w") > 1 and "n" not in kinds and "n" in map(cell_kind, below)
        if heads_numbers or len(set(cells.row(row)) & set(names) - {""}) > 1:
            raise ValueError(
                f"{table.source}, row {table.rows[row]} starts a second table, with other columns. "
                "Save each table on its own, or join them under one header."
            )
    return repeats.to_numpy()


def _without_empty_rows_and_headers(table: Table, text: bytes | None) -> Table:
    empty = _empty_rows(table.cells)
    # An empty row is an inner one unless every row below it is empty too.
    inner = empty < table.cells.height - len(empty) + np.arange(len(empty))
    if inner.any() and text is not None and not _BLANK_LINE.search(text):
        kinds = {
            cell_kind(cell or "") for row in table.cells[:5, :_HEAD_COLUMNS].rows() for cell in row
        }
        if "w" not in kinds:
            empty, inner = empty[~inner], inner[~inner]
    if inner.any():
        table = table.noting(f"Skipped empty {table.where(empty[inner])}.")
    if len(repeats := _repeated_headers(table, empty)):
        table = table.noting(f"Skipped the header again in {table.where(repeats)}.")
    skipped = np.r_[empty, repeats]
    return table.without(skipped) if len(skipped) else table


def _without_totals(table: Table) -> Table:
    if totals := find_totals(table.cells):
        hold = "holds" if len(totals) == 1 else "hold"
        table = table.noting(f"Skipped {table.where(np.array(totals))}, which {hold} totals.")
        return table.without(totals)
    if ends_in_a_totals_name(table.cells):
        last = table.rows[-1]
        return table.noting(f"Kept row {last}, whose values are not the totals of the rest.")
    return table


def trim(table: Table, text: bytes | None = None) -> Table:
    """Drop empty rows, repeated headers, totals and nameless empty columns from text cells.

    Where the rows of a `text` file hold only numbers, bare separators between them are a record
    with every value missing, and stay.
    """
    table = _without_totals(_without_empty_rows_and_headers(table, text))
    kept = [
        place
        for place, name in enumerate(table.header)
        if name.strip() or table.cells.to_series(place).str.contains(r"\S").any()
    ]
    if len(kept) < table.cells.width:
        native = table.native and [[row[j] for j in kept] for row in table.native]
        header = [table.header[j] for j in kept]
        table = replace(table, cells=table.cells[:, kept], header=header, native=native)
    return table if "".join(table.header) else replace(table, header=table.cells.columns)
