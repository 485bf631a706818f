"""A sheet's merged cells, whose value counts in each place that they cover."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from swarmclust.files.limits import MOST_SHEET_CELLS
from swarmclust.tables.formats.margins import Layout

Corner = tuple[int, int]  # a row and a column

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merged:
    """Copies the values of merged cells within `rows`. A range is given by its two corners."""

    def __init__(
        self, source: str, rows: list[list[Any]], ranges: Iterable[tuple[Corner, Corner]]
    ) -> None:
        self.rows = rows
        height, width = len(rows), len(rows[0]) if rows else 0
        ranges = [
            ((top, left), (bottom, right))
            for (top, left), (bottom, right) in ranges
            if top < height and left < width and rows[top][left] != ""
        ]
        # The sheet ends at its last value. A merged number adds the rows that it covers, but a
        # merged footnote does not.
        ends = [
            end + 1 for (top, left), (end, _) in ranges if type(rows[top][left]) in (int, float)
        ]
        height = max([height, *ends])
        if height * width > MOST_SHEET_CELLS:
            raise ValueError(f"A merged cell of {source} reaches row {height:,}. Unmerge it.")
        rows += [[""] * width for _ in range(height - len(rows))]
        self.ranges = [
            (range(top, min(bottom + 1, height)), range(left, min(right + 1, width)))
            for (top, left), (bottom, right) in ranges
        ]
        self.spanning: set[int] = set()  # the rows that `fill_across` changed
        if sum(len(down) * len(across) for down, across in self.ranges) > height * width:
            raise ValueError(f"{source} has merged cells that overlap. Save it again as XLSX.")

    def _is_caption(self, row: int) -> bool:
        """Whether a row has one value, as a title or a footnote has."""
        return len(self.rows[row]) - self.rows[row].count("") == 1

    def fill_down(self) -> None:
        """Fill each range's first column, but for titles and footnotes."""
        for down, across in self.ranges:
            if len(down) > 1 and not (len(across) > 1 and self._is_caption(down[0])):
                for row in down:
                    self.rows[row][across[0]] = self.rows[down[0]][across[0]]

    def fill_across(self, header: int | None) -> None:
        """Fill the other columns, but for titles and footnotes."""
        wide = [(row, across) for down, across in self.ranges if len(across) > 1 for row in down]
        rows = {row for row, _ in wide}
        captions = {row for row in rows if row != header and self._is_caption(row)}
        self.spanning = rows - captions
        for row, across in wide:
            if row not in captions:
                for column in across:
                    self.rows[row][column] = self.rows[row][across[0]]

    def header_rows(self, layout: Layout) -> list[int]:
        """Return the rows that make up the names: two, where one alone would repeat a name."""
        if (row := layout.header) is None:
            return []
        if row in self.spanning and row + 1 < layout.start:
            return [row, row + 1]
        names = [str(name) for name in self.rows[row] if name != ""]
        if row - 1 in self.spanning and len(set(names)) < len(names):
            return [row - 1, row]
        return [row]


def _ods_count(element: Element, what: str) -> int:
    return int(element.get(f"{_ODS_TABLE}number-{what}", 1))


def _ods_rows(content: bytes, sheet: str) -> Iterator[Element]:
    name = None
    for event, element in iterparse(io.BytesIO(content), ("start", "end")):
        if (event, element.tag) == ("start", f"{_ODS_TABLE}table"):
            name = element.get(f"{_ODS_TABLE}name")
        elif (event, element.tag) == ("end", f"{_ODS_TABLE}table-row"):
            if name == sheet:
                yield element
            element.clear()


def opendocument_ranges(
    raw: bytes, sheet: str, height: int, width: int
) -> list[tuple[Corner, Corner]]:
    """Return the merged cells that start within an OpenDocument sheet's `height` and `width`.

    calamine reports them only for Excel's formats.
    """
    content = zipfile.ZipFile(io.BytesIO(raw)).read("content.xml")
    if b"-spanned" not in content:  # far quicker than parsing it
        return []
    ranges: list[tuple[Corner, Corner]] = []
    top = 0
    for row in _ods_rows(content, sheet):
        left, n_rows = 0, _ods_count(row, "rows-repeated")
        for cell in row:  # the cells that a merged one covers are listed too
            n_columns = _ods_count(cell, "columns-repeated")
            down, across = (
                _ods_count(cell, "rows-spanned") - 1,
                _ods_count(cell, "columns-spanned") - 1,
            )
            if down or across:
                ranges += [
                    ((i, j), (i + down, j + across))
                    for i in range(top, min(top + n_rows, height))
                    for j in range(left, min(left + n_columns, width))
                ]
            left += n_columns
        top += n_rows
    return ranges
