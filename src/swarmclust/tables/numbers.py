"""Reading columns as numbers, and settling which mark their decimals have."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.tables.spellings import MISSING, Spellings, read_spellings, stacks, tidy
from swarmclust.tables.table import Table

# A number with one mark, which could not be a thousands mark as it could in 1.234.
_FRACTION = re.compile(r"(?![-+]?[1-9]\d{0,2}[.,]\d{3}$)[-+]?\d*([.,])\d+(e[-+]?\d+)?", re.I)
_SYMBOL = re.compile(r"([$€£¥]?)-?[\d.,]+( ?[%$€£¥]|)")
DURATION = "h:mm:ss"  # the unit of durations, whose values are seconds
# Python and pandas write an hour before zero as "-1 day, 23:00:00": that sign is the days' alone.
_CLOCK = r"^(?:(?<d>-?\d+) days?,? \+?)?(?<sign>-?)(?<h>\d+):(?<m>[0-5]\d):(?<s>[0-5]\d(?:\.\d+)?)$"
_ISO_DURATION = (
    r"^(?<sign>-?)p(?:(?<d>\d+)d)?(?:t(?:(?<h>\d+)h)?(?:(?<m>\d+)m)?(?:(?<s>\d+(?:\.\d+)?)s)?)?$"
)
_STARTS_A_DURATION = re.compile(r"\s*'?-?(\d+ days?,? \+?\d|\d+:\d\d:\d\d[\d.\s]*$|PT?\d+[DHMS.])")
_NO_TIME_OF_DAY = r"^\s*('?-|P|\d+ day|(2[4-9]|[3-9]\d|\d{3,}):)"
_OPTIONS = r"^\s*[1-9]\d?(, ?[1-9]\d?)*\s*$"  # the numbers of ticked boxes, such as 1,3
_POINT_AND_THREE_DIGITS = re.compile(r"\D*[1-9]\d{0,2}\.\d{3}(\D.*)?")
_FIRST_CELLS = 20  # A glance at so many cells chooses which way of reading a column is tried.
_SAMPLED_CELLS = 500  # So many cells stand for a long column.
_LONG_COLUMN = 4 * _SAMPLED_CELLS  # A shorter one is read whole, since a sample would save little.
_FEWEST_WORDS = 100  # A sample with fewer is mostly gaps, and may have missed the numbers.
_NO_ROWS = np.empty(0, np.intp)


class Numbers(NamedTuple):
    """A column read as numbers.

    Attributes:
        values: Floats, with NaN for every cell that is not a finite number.
        words: Positions of the cells that are neither numbers nor gaps.
        doubtful: Positions of cells, such as ``1,234``, that the table does not settle.
        decimal: The decimal mark that text was read with, if the table shows which it is.
        unit: Such as ``kg``, ``$``, ``%`` or `DURATION`, in lower case unless the case tells
            milli from mega. Bare numbers have none.
        mixed: If some cells were not read for their unit, all the units that the column has.
    """

    values: Array
    words: Array = _NO_ROWS
    doubtful: Array = _NO_ROWS
    decimal: str | None = None
    unit: str = ""
    mixed: tuple[str, ...] = ()


def _finite(values: Array, decimal: str | None = None) -> Numbers:
    infinite = np.isinf(values)
    if not infinite.any():
        return Numbers(values, decimal=decimal)
    return Numbers(np.where(infinite, np.nan, values), np.flatnonzero(infinite), decimal=decimal)


def _all_words(column: pl.Series) -> Numbers:
    nothing = np.broadcast_to(np.nan, len(column))
    return Numbers(nothing, column.is_not_null().arg_true().to_numpy())


def _shown_mark(column: pl.Series) -> str | None:
    """Return the decimal mark that the first cells leave in no doubt."""
    found = (_FRACTION.fullmatch(column[i] or "") for i in range(min(len(column), _FIRST_CELLS)))
    return next((fraction[1] for fraction in found if fraction), None)


def _has_point(text: pl.Series) -> bool:
    return text.str.contains(".", literal=True).any()


def _without_symbol(column: pl.Series) -> tuple[pl.Series, str]:
    """Split off a currency or percent sign that every cell of a long column has."""
    found = _SYMBOL.fullmatch(column[0] or "") if len(column) > _SAMPLED_CELLS else None
    if found and found[1] and not found[2] and column.str.starts_with(found[1]).all():
        return column.str.strip_prefix(found[1]), found[1]
    if found and found[2] and not found[1] and column.str.ends_with(found[2]).all():
        return column.str.strip_suffix(found[2]), found[2].strip()
    return column, ""


def _prose(columns: Sequence[pl.Series]) -> list[str]:
    """Return the long columns whose sample is all words, which spares reading each cell."""
    samples = [c.gather_every(len(c) // _SAMPLED_CELLS) for c in columns if len(c) >= _LONG_COLUMN]
    samples = [s for s in samples if s.cast(pl.Float64, strict=False).null_count() == len(s)]
    readings = read_spellings([s for s in samples if _shown_mark(s) is None]).items()
    return [
        name
        for name, read in readings
        if not read.numbers() and len(read.mixed) < 2 and (~read.gap).sum() > _FEWEST_WORDS
    ]


def _cast(columns: Sequence[pl.Series], mark: str) -> Iterator[tuple[str, Array]]:
    """Yield the columns that hold only gaps and bare numbers with this decimal mark."""
    batches = list(stacks(columns))
    cells = pl.first()
    if mark == ",":
        batches = [(batch, text) for batch, text in batches if not _has_point(text)]
        cells = cells.str.replace(",", ".", literal=True)
    cells = cells.cast(pl.Float64, strict=False)
    casts = pl.collect_all([text.to_frame().lazy().select(cells) for _, text in batches])
    for batch, text in batches:
        cast = casts.pop(0).to_series()  # popped, so that each is freed in turn
        height = len(batch[0])
        with_words = set()
        if cast.null_count() > text.null_count():
            unread = (cast.is_null() & text.is_not_null()).arg_true()
            words = unread.filter(~text[unread].str.to_lowercase().is_in(list(MISSING)))
            with_words = set((words // height).unique())
        for place, values in enumerate(cast.to_numpy().reshape(len(batch), height)):
            if place not in with_words:
                yield batch[place].name, values


def _settle(read: Spellings, given: str | None, usual: str | None) -> Numbers:
    """Choose a column's decimal mark: the user's, else its own evidence, else the table's."""
    votes = read.votes()
    shown = "." if votes > 0 else ","
    decimal = given or (shown if votes else usual)
    values = read.comma if decimal == "," else read.point
    words = np.flatnonzero(np.isnan(values) & ~read.gap)
    numbers = Numbers(values, words, _NO_ROWS, decimal, read.unit, read.mixed)
    if decimal is not None:
        return numbers
    # 1.234 is taken at its face, unless it stands among whole numbers such as 53; 1,234 never is.
    differ = np.abs(read.point - read.comma) > 0
    commas = np.abs(read.point) > np.abs(read.comma)
    among_whole = (np.abs(values[~differ]) > 0).any()
    return numbers._replace(doubtful=np.flatnonzero(differ if among_whole else commas))


def _read_texts(
    texts: Sequence[pl.Series], decimal: str | None, likely: str | None
) -> dict[str, Numbers]:
    """Cast the columns that are bare numbers, and read the rest both ways."""
    columns, symbols = {}, {}
    for text in texts:
        columns[text.name], symbols[text.name] = _without_symbol(text)
    marks = {name: decimal or _shown_mark(column) for name, column in columns.items()}
    numbers = {}
    for mark in ".,":
        alike = [column for name, column in columns.items() if (marks[name] or ".") == mark]
        for name, values in _cast(alike, mark):
            # Without its symbol, the zero that accountants write as $- would pass for a gap.
            if not (symbols[name] and np.isnan(values).any()):
                numbers[name] = _finite(values, marks[name])._replace(unit=symbols[name])
    readings = read_spellings([column for column in texts if column.name not in numbers])
    # Only columns that are mostly numbers speak for the table.
    votes = [r.votes() for r in readings.values() if 2 * r.numbers() > (~r.gap).sum()]
    votes += [1 if read.decimal == "." else -1 for read in numbers.values() if read.decimal]
    commas, points = min(votes, default=0) < 0, max(votes, default=0) > 0
    doubt = any((np.abs(r.point - r.comma) > 0).any() for r in readings.values())
    if commas or (not points and (doubt or likely != ".")):
        # 1.234 casts like any number, yet may be a thousand and more.
        unsure = [columns[name] for name, read in numbers.items() if read.decimal is None]
        more = read_spellings([c for c in unsure if _has_point(c)])
        readings |= {name: read._replace(unit=symbols[name]) for name, read in more.items()}
        points |= any(read.votes() > 0 for read in more.values())
    if commas and points:
        usual = None
    elif commas or points:
        usual = "," if commas else "."
    else:
        usual = likely
    return numbers | {name: _settle(read, decimal, usual) for name, read in readings.items()}


def _lists_options(column: pl.Series, beside_points: bool) -> bool:
    """Whether cells such as ``1,3`` are the options that were ticked, and not decimals.

    No option is ticked twice, and those before a comma are of the same few as those after it. The
    commas must also be out of place as decimal marks: the table has points, or a cell has two.
    """
    if not column.head(_FIRST_CELLS).str.contains(r"^(\D*|\s*[1-9]\d?(,.*|\s*))$").all():
        return False
    cells = tidy(column.gather_every(1 + len(column) // _SAMPLED_CELLS)).drop_nulls()
    if not cells.str.contains(_OPTIONS).all():
        return False
    ticks = [list(map(int, cell.split(","))) for cell in cells if "," in cell]
    if len(ticks) < 2 or any(len(set(options)) < len(options) for options in ticks):
        return False
    firsts = [options[0] for options in ticks]
    later = [max(options[1:]) for options in ticks]
    return median(firsts) <= max(later) and (beside_points or max(map(len, ticks)) > 2)


def _ticked(columns: Sequence[pl.Series], numbers: Mapping[str, Numbers]) -> set[str]:
    """Return the columns that were read with decimal commas, but are lists of options."""
    commas = {name for name, read in numbers.items() if read.decimal == ","}
    if not commas:
        return set()
    points = any(read.decimal == "." for read in numbers.values()) or any(
        column.dtype.is_float() and (column.fill_nan(None) % 1 != 0).any() for column in columns
    )
    return {c.name for c in columns if c.name in commas and _lists_options(c, points)}


def read_durations(column: pl.Series) -> Numbers | None:
    """Read cells such as ``30:15:00``, ``1 day, 6:15:00`` or ``PT5M`` as seconds, if any are."""
    if column.dtype != pl.String:
        return None
    text = tidy(column)
    values = np.full(len(column), np.nan)
    seconds = pl.sum_horizontal(
        pl.col(part).cast(pl.Float64, strict=False) * length
        for part, length in {"d": 86400, "h": 3600, "m": 60, "s": 1}.items()
    )
    signed = pl.when(sign="").then(seconds).when(sign="-").then(-seconds)
    for pattern in (_CLOCK, _ISO_DURATION):
        parts = text.str.extract_groups(pattern).struct.unnest()
        values = np.fmax(values, parts.select(signed).to_series().to_numpy())
    values[text.is_in(["p", "pt"]).fill_null(False).to_numpy()] = np.nan  # these have no part
    words = np.flatnonzero(np.isnan(values) & text.is_not_null().to_numpy())
    return None if np.isnan(values).all() else Numbers(values, words, unit=DURATION)


def _shows_durations(column: pl.Series) -> bool:
    """Whether text is durations. Cells such as 9:30:00 alone may be times of day."""
    first = (column[i] or "" for i in range(min(len(column), _FIRST_CELLS)))
    return any(map(_STARTS_A_DURATION.match, first)) and column.str.contains(_NO_TIME_OF_DAY).any()


def read_numbers(
    cells: pl.DataFrame, decimal: str | None = None, *, likely: str | None = None
) -> dict[str, Numbers]:
    """Read every column as numbers.

    Parameters:
        cells: Columns of any type.
        decimal: The decimal mark, if it is known.
        likely: The mark to assume if no cell shows which it is.
    """
    columns = cells.get_columns()
    texts = [column for column in columns if column.dtype == pl.String]
    prose = set(_prose(texts))
    numbers = _read_texts([column for column in texts if column.name not in prose], decimal, likely)
    if "," not in (decimal, likely) and (ticked := _ticked(columns, numbers)):
        # Their commas must not decide the mark of the other columns either.
        numbers = _read_texts([c for c in texts if c.name not in prose | ticked], decimal, likely)
    for column in columns:
        if (kind := column.dtype).is_numeric():
            floats = column if kind in (pl.Float64, pl.Float32) else column.cast(pl.Float64)
            numbers[column.name] = _finite(floats.to_numpy())
        elif kind == pl.Duration:
            seconds = column.dt.total_seconds(fractional=True)
            numbers[column.name] = Numbers(seconds.to_numpy(), unit=DURATION)
    for column in texts:
        read = numbers.get(column.name)
        if (read is None or 2 * len(read.words) > column.count()) and _shows_durations(column):
            numbers[column.name] = read_durations(column) or read or _all_words(column)
    return {column.name: numbers.get(column.name) or _all_words(column) for column in columns}


def _with_sheet_types(text: pl.Series, cells: Sequence[object], read: Numbers) -> Numbers:
    """Correct the reading of a workbook's column by the types of its cells."""
    kinds = list(map(type, cells))
    if kinds.count(datetime.timedelta) > kinds.count(float):
        return read_durations(text) or read
    if float not in kinds and int not in kinds:
        return read
    exact = np.array([c if type(c) in (int, float) else np.nan for c in cells], float)
    typed = np.flatnonzero(~np.isnan(exact))
    if read.unit == "%" and (np.abs(exact[typed]) <= 1).all():
        exact *= 100  # a cell that shows 5% holds 0.05
    elif read.unit:
        typed = np.setdiff1d(typed, read.words)
    values = read.values.copy()
    values[typed] = exact[typed]  # a true number has no decimal mark to mistake
    words, doubtful = np.setdiff1d(read.words, typed), np.setdiff1d(read.doubtful, typed)
    return read._replace(values=values, words=words, doubtful=doubtful)


def _sheet_numbers(table: Table, decimal: str | None, likely: str | None) -> dict[str, Numbers]:
    """Read a workbook's cells as numbers.

    A true number shows no decimal mark, since each reader's program spells it. So where text such
    as ``1.006`` needs one, only the other text can show it.
    """
    columns = dict(zip(table.cells.columns, zip(*table.native or (), strict=True), strict=True))
    texts = (cell for cells in columns.values() for cell in cells if type(cell) is str)
    in_doubt = not (decimal or likely) and any(map(_POINT_AND_THREE_DIGITS.fullmatch, texts))
    if in_doubt:
        without_fractions = [
            text.set(pl.Series([type(c) is float and c % 1 != 0 for c in columns[text.name]]), None)
            for text in table.cells
        ]
        numbers = read_numbers(pl.DataFrame(without_fractions))
    else:
        numbers = read_numbers(table.cells, decimal, likely=likely or ".")
    for name, read in numbers.items():
        if in_doubt or read.decimal == "," or read.unit or len(read.words):
            numbers[name] = _with_sheet_types(table.cells[name], columns[name], read)
    return numbers


def check_settled(table: Table, name: str, read: Numbers) -> None:
    """Refuse a column whose numbers depend on a decimal mark that the table does not show."""
    if len(read.doubtful):
        cell = table.cells[int(read.doubtful[0]), name]
        raise ValueError(
            f"{table.source}, {table.where(read.doubtful[:1])}, column {name!r}: the mark in "
            f"{cell!r} could be a decimal mark or a thousands mark. "
            "Pass `decimal='.'` or `decimal=','` to say which mark the decimals have."
        )


def table_numbers(
    table: Table, decimal: str | None, likely: str | None = None
) -> dict[str, Numbers]:
    """Read a table's cells as numbers. Where commas separate fields, points mark decimals."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"`decimal` must be . or , and not {decimal!r}.")
    if table.native is not None:
        return _sheet_numbers(table, decimal, likely)
    likely = likely or (None if table.separator in (";", "\t", "|") else ".")
    return read_numbers(table.cells, decimal, likely=likely)
