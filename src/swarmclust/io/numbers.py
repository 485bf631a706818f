"""Numbers as people write them: decimal commas, thousands marks, units and signs for a gap."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmclust.io.cells import Array

MISSING = frozenset(
    [
        *("", "?", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"),
        *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "missing", "\\n"),
    ]
)
_CURRENCY = r"\p{Sc}"
_UNIT = rf"[%°{_CURRENCY}\p{{L}}][\p{{L}}/]{{0,4}}[23]?"
_DRESSED = (
    rf"^(?<sign>[-+(]?)(?<before>{_CURRENCY}?) ?(?<minus>-?)"
    rf"(?<digits>[0-9.,](?:[0-9.,' ]*[0-9])?(?:e[-+]?[0-9]+)?) ?(?<after>{_UNIT})?(?<close>\)?)$"
)
_BATCH_CELLS = 2**20
_NO_ROWS = np.empty(0, np.intp)


class Numbers(NamedTuple):
    """A column read as numbers.

    Attributes:
        values: Float64, with NaN for every cell that is not a finite number.
        words: Positions of the cells that are neither numbers nor gaps.
        doubtful: Positions of cells, such as ``1,234``, that the table does not settle.
        decimal: The decimal mark, if the column shows which it is.
    """

    values: Array
    words: Array = _NO_ROWS
    doubtful: Array = _NO_ROWS
    decimal: str | None = None


class _Spellings(NamedTuple):
    """Each cell's value if the decimal mark is a point, and if it is a comma."""

    point: Array
    comma: Array
    gap: Array

    def votes(self) -> int:
        """Return how many more cells need a decimal point than need a decimal comma."""
        return int(np.isnan(self.comma).sum() - np.isnan(self.point).sum())


def tidy(text: pl.Series) -> pl.Series:
    """Return text in one spelling, without regard to case, width or outer spaces; gaps are null."""
    text = text.str.normalize("NFKC").str.strip_chars(" \t\r\n\0").str.to_lowercase()
    return text.set(text.is_in(list(MISSING)).fill_null(False), None)


def _floats(text: pl.Series) -> Array:
    values = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
    values[np.isinf(values)] = np.nan
    return values


def _read_both(text: pl.Series) -> tuple[Array, Array]:
    """Read bare numbers with a decimal point, and with a decimal comma."""
    point, comma = _floats(text), _floats(text.str.replace(",", ".", literal=True))
    comma[text.str.contains(".", literal=True).fill_null(False).to_numpy()] = np.nan
    places = text.str.contains(r"[.,' ][0-9]{3}([.,]|$)").arg_true()
    suspects = text[places]
    for decimal, values in ((".", point), (",", comma)) if len(places) else ():
        marks = [mark for mark in ".,' " if mark != decimal]
        western = rf"[1-9][0-9]{{0,2}}([{''.join(marks)}][0-9]{{3}})+"
        indian = r"[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"
        grouped = suspects.str.contains(rf"^[-+]?({western}|{indian})([{decimal}][0-9]*)?$")
        bare = suspects.filter(grouped).str.replace_many([*marks, decimal], ["", "", "", "."])
        values[places.filter(grouped).to_numpy()] = _floats(bare)
    return point, comma


def _undress(text: pl.Series, columns: Array, height: int) -> pl.Series:
    """Strip currency signs, accountants' brackets, and a unit that its column agrees on."""
    parts = text.str.replace_many(["\N{MINUS SIGN}", "\u2019"], ["-", "'"])
    frame = parts.str.extract_groups(_DRESSED).struct.unnest().with_columns(column=columns)
    unit = pl.col("before") + pl.col("after").fill_null("")
    frame = frame.with_columns(unit=pl.when(unit != "").then(unit))
    unit = pl.col("unit")
    symbol = unit.str.contains(rf"^[%{_CURRENCY}]$")
    common = unit.count().over("column") > min(height / 2, 10)
    agreed = (unit.drop_nulls().n_unique().over("column") == 1) & (symbol | common)
    paired = (pl.col("sign") == "(") == (pl.col("close") == ")")
    negative = pl.col("sign").is_in(["-", "("]) | (pl.col("minus") == "-")
    signed = pl.when(negative).then("-" + pl.col("digits")).otherwise("digits")
    return frame.select(pl.when(paired & (unit.is_null() | agreed)).then(signed)).to_series()


def _spellings(columns: list[pl.Series], height: int) -> Iterator[_Spellings]:
    """Read columns both ways. Short ones are stacked, so that a wide table costs no more."""
    step = max(_BATCH_CELLS // max(height, 1), 1)
    for start in range(0, len(columns), step):
        batch = columns[start : start + step]
        text = pl.concat(batch, rechunk=True)
        (point, comma), gap = _read_both(text), text.is_null().to_numpy()
        rest = np.flatnonzero(np.isnan(point) & np.isnan(comma) & ~gap)
        if len(rest):
            tidied, gap = tidy(text[rest]), gap.copy()
            gap[rest] = tidied.is_null().to_numpy()
            bare = _undress(tidied, rest // height, height)
            point[rest], comma[rest] = _read_both(bare)
        shape = len(batch), height
        yield from map(_Spellings, point.reshape(shape), comma.reshape(shape), gap.reshape(shape))


def _is_prose(column: pl.Series) -> bool:
    """Whether a long column is plainly text, which spares reading each of its cells."""
    if len(column) < 2000:
        return False
    sample = tidy(column.gather_every(len(column) // 500)).drop_nulls()
    worded = sample.str.contains(r"^[\p{L}#]|[0-9][-/:][0-9]")
    return len(sample) > 100 and bool(worded.all())


def _finite(values: Array, gap: Array) -> tuple[Array, Array]:
    bad = ~np.isfinite(values)
    return np.where(bad, np.nan, values), np.flatnonzero(bad & ~gap)


def _settle(read: _Spellings, given: str | None, usual: str | None) -> Numbers:
    """Choose a column's decimal mark: the user's, else its own evidence, else the table's."""
    votes = read.votes()
    shown = None if votes == 0 else "." if votes > 0 else ","
    decimal = given or shown or usual
    values, words = _finite(read.comma if decimal == "," else read.point, read.gap)
    if decimal is not None:
        return Numbers(values, words, decimal=given or shown)
    # 1.234 is taken at its face, unless it stands among the likes of 950; 1,234 never is.
    differ = np.abs(read.point - read.comma) > 0
    commas = np.abs(read.point) > np.abs(read.comma)
    among_hundreds = (np.abs(values[~differ]) >= 100).any()
    return Numbers(values, words, np.flatnonzero(differ if among_hundreds else commas))


def read_numbers(
    cells: pl.DataFrame, decimal: str | None = None, *, likely: str | None = None
) -> dict[str, Numbers]:
    """Read every column as numbers.

    Parameters:
        cells: Columns of any type.
        decimal: The decimal mark, if it is known.
        likely: The mark to assume if no cell shows which it is.
    """
    numbers: dict[str, Numbers] = {}
    plain, spelled = [], []
    castable = [n for n, kind in cells.schema.items() if kind == pl.String or kind.is_numeric()]
    cast = cells[castable].cast(pl.Float64, strict=False).to_dict() if castable else {}
    for column in cells:
        name = column.name
        if column.dtype in (pl.Categorical, pl.Enum) or name not in cast:
            numbers[name] = _all_words(column)
            continue
        values, failed = cast[name].to_numpy(), cast[name].null_count() - column.null_count()
        if failed and _is_prose(column):
            numbers[name] = _all_words(column)
        elif failed and not _only_gaps(column, values):
            spelled.append(column)
        else:
            infinite = np.isinf(values).any()
            numbers[name] = Numbers(*_finite(values, np.isnan(values)) if infinite else (values,))
            if column.dtype == pl.String:
                plain.append(column)
    readings = list(_spellings(spelled, cells.height))
    # Only columns that are mostly numbers speak for the table.
    votes = [
        r.votes()
        for r in readings
        if np.isnan(np.fmax(r.point, r.comma))[~r.gap].sum() * 2 < (~r.gap).sum()
    ]
    commas = any(vote < 0 for vote in votes)
    doubt = any((np.abs(r.point - r.comma) > 0).any() for r in readings)
    if decimal == "," or (decimal is None and (commas or doubt or likely != ".")):
        # 1.234 reads as a plain number, yet may be a thousand and more.
        unsure = plain if decimal else [c for c in plain if not _needs_point(c)]
        votes += [1] * (len(plain) - len(unsure))
        more = list(_spellings(unsure, cells.height))
        spelled, readings = spelled + unsure, readings + more
        votes += [r.votes() for r in more]
    points = any(vote > 0 for vote in votes)
    usual = None if commas and points else "," if commas else "." if points else likely
    for column, reading in zip(spelled, readings, strict=True):
        numbers[column.name] = _settle(reading, decimal, usual)
    return {name: numbers[name] for name in cells.columns}


def _all_words(column: pl.Series) -> Numbers:
    nothing = np.broadcast_to(np.nan, len(column))
    return Numbers(nothing, column.is_not_null().arg_true().to_numpy())


def _only_gaps(column: pl.Series, values: Array) -> bool:
    unread = np.flatnonzero(np.isnan(values))
    if (column[int(unread[0])] or "").lower() not in MISSING:
        return False
    return all((cell or "").lower() in MISSING for cell in column[unread].unique())


def _needs_point(column: pl.Series) -> bool:
    """Whether the first cells show a point that cannot be a thousands mark."""
    return any(
        "." in cell and (cell[-4:-3] != "." or cell.lstrip("-").startswith("0"))
        for cell in column.head(20).to_list()
        if cell and cell.lower() not in MISSING
    )
