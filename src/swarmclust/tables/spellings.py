"""Numbers as people write them: decimal commas, thousands marks, units and signs for a gap."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.tables.table import FORMULA_START

MISSING = frozenset(
    [
        *("", "?", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"),
        *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "missing", "\\n"),
        *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
    ]
)
_CURRENCY = r"\p{Sc}"
# Other letters before a number make it a code, as in INV 1001, so only these are taken for money.
_CODES = (
    r"(?:usd|eur|gbp|chf|jpy|cny|rmb|inr|aud|cad|nzd|sek|nok|dkk|pln|czk|huf|brl|mxn|zar|hkd|sgd"
    r"|aed|sar|idr|krw|rub) |(?:rs|kr)\. ?"
)
_UNIT = rf"[%°{_CURRENCY}\p{{L}}][\p{{L}}/]{{0,4}}[23]?"
_NUMBER_WITH_UNIT = (
    rf"^(?<sign>[-+(]?)(?<before>[a-z]{{0,2}}{_CURRENCY}|{_CODES}|) ?(?<minus>[-(]?) ?"
    rf"(?<digits>[0-9.,](?:[0-9.,' ]*[0-9])?(?:e[-+]?[0-9]+)?) ?"
    rf"(?:(?<after>{_UNIT})\.?)?(?<close>[)-]?)$"
)
_ACCOUNTANTS_ZERO = rf"^({_CURRENCY}) *[-\u2013\u2014]$|^[-\u2013\u2014] *({_CURRENCY})$"
_MULTIPLE = re.compile(r"\W?(k|m|b|mn|bn|mio|tsd)")  # 1.2k is not in the unit of a bare 900
# Before these, m is milli and M is mega. Elsewhere case means nothing: people write ML for ml.
_PREFIXED = {f"m{unit.lower()}": unit for unit in ("W", "Wh", "J", "V", "Pa", "Hz", "\u03a9")}
_MOST_UNITS = 4  # more endings than this are those of codes, such as seat 12C
_USUAL_SHARE = 0.9  # of the cells with a unit; "th" ends fewer of the days of a month
_BATCH_CELLS = 2**17  # Short columns are joined up to this length, since each call has a cost.


class Spellings(NamedTuple):
    """Each cell's value if the decimal mark is a point, and if it is a comma.

    The column's `unit` and its `mixed` units are those of `Numbers`.
    """

    point: Array
    comma: Array
    gap: Array
    unit: str = ""
    mixed: tuple[str, ...] = ()

    def votes(self) -> int:
        """Return how many more cells need a decimal point than need a decimal comma."""
        return int(np.isnan(self.comma).sum() - np.isnan(self.point).sum())

    def numbers(self) -> int:
        """Return how many cells are numbers one way or the other."""
        return int(np.count_nonzero(~np.isnan(np.fmax(self.point, self.comma))))


def tidy(text: pl.Series) -> pl.Series:
    """Return text in one spelling, without regard to case, width or outer spaces; gaps are null."""
    text = text.str.normalize("NFKC").str.replace(f"^'({FORMULA_START})", "$1")
    text = text.str.strip_chars(" \t\r\n\0").str.to_lowercase()
    return text.set(text.is_in(list(MISSING)).fill_null(False), None)


def stacks(columns: Sequence[pl.Series]) -> Iterator[tuple[Sequence[pl.Series], pl.Series]]:
    """Yield batches of columns with their cells end to end, so that a wide table costs no more."""
    step = max(_BATCH_CELLS // max(len(columns[0]), 1), 1) if columns else 1
    for start in range(0, len(columns), step):
        batch = columns[start : start + step]
        yield batch, pl.concat(batch)


def _floats(text: pl.Series) -> Array:
    values = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
    values[np.isinf(values)] = np.nan
    return values


def _read_both(text: pl.Series) -> tuple[Array, Array]:
    """Read bare numbers with a decimal point, and with a decimal comma."""
    point, comma = _floats(text), _floats(text.str.replace(",", ".", literal=True))
    comma[text.str.contains(".", literal=True).fill_null(False).to_numpy()] = np.nan
    places = text.str.contains(r"[.,' ][0-9]{3}([.,]|$)").arg_true()
    if not len(places):  # no cell has a thousands mark
        return point, comma
    suspects = text[places]
    for decimal, values in ((".", point), (",", comma)):
        marks = [mark for mark in ".,' " if mark != decimal]
        western = rf"[1-9][0-9]{{0,2}}([{''.join(marks)}][0-9]{{3}})+"
        indian = r"[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"
        grouped = suspects.str.contains(rf"^[-+]?({western}|{indian})([{decimal}][0-9]*)?$")
        bare = suspects.filter(grouped).str.replace_many([*marks, decimal], ["", "", "", "."])
        values[places.filter(grouped).to_numpy()] = _floats(bare)
    return point, comma


def _split_units(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Split cells into their numbers, with an ordinary minus sign, and their units."""
    text = text.str.replace_many(["\N{MINUS SIGN}", "\u2019"], ["-", "'"])
    text = text.str.replace_all(r"\p{Cf}", "")  # invisible marks, which pasted numbers often carry
    text = text.str.replace(_ACCOUNTANTS_ZERO, "${1}${2}0")
    parts = text.str.extract_groups(_NUMBER_WITH_UNIT).struct.unnest()
    signs = pl.col("sign") + pl.col("minus") + pl.col("close")
    paired = signs.str.contains("(", literal=True) == (pl.col("close") == ")")
    signed = pl.when(signs.str.contains("[-(]")).then("-" + pl.col("digits")).otherwise("digits")
    singular = pl.col("after").fill_null("").str.replace(r"^(\pL{2,})s$", "$1")
    unit = pl.col("before").str.strip_chars(". ") + singular
    split = parts.select(number=pl.when(paired).then(signed), unit=unit)
    return split["number"], split["unit"].fill_null("")


def _with_prefix_case(units: pl.Series, text: pl.Series) -> pl.Series:
    """Give lower-case units back the case that tells mW from MW in the cells' `text`."""
    if not (prefixed := units.is_in(list(_PREFIXED))).any():
        return units
    prefixes = text.str.extract(r"([mM])\pL+\PL*$").fill_null("m")
    return (prefixes + units.replace(_PREFIXED)).zip_with(prefixed, units)


def _in_one_unit(read: Spellings, rows: Array, units: pl.Series) -> Spellings:
    """Settle a column's unit, given the `units` of the cells at `rows`. Other units are words."""
    counts = dict(units.alias("unit").value_counts().sort("count", "unit", descending=True).rows())
    unit, most = next(iter(counts.items()))
    symbol = unit == "%" or (len(unit) == 1 and unicodedata.category(unit) == "Sc")
    common = symbol or most > min(len(read.gap) / 2, 10)
    settled = common and most >= _USUAL_SHARE * len(units)
    unread = rows[(units != unit).to_numpy()] if settled else rows
    mixed = tuple(counts) if len(counts) <= _MOST_UNITS and len(unread) else ()
    if settled and (unit == "%" or _MULTIPLE.fullmatch(unit)):
        bare = np.nan_to_num(np.fmax(np.abs(read.point), np.abs(read.comma)))
        bare[rows] = 0
        if unit != "%" or bare.max() <= 1:  # 0.07 beside 5% may be 7%, but 7 is not 700%
            unread = np.r_[unread, np.flatnonzero(bare)]
    read.point[unread] = read.comma[unread] = np.nan
    return read._replace(unit=unit if settled else "", mixed=mixed)


def read_spellings(columns: Sequence[pl.Series]) -> dict[str, Spellings]:
    """Read text columns of one length both ways."""
    found: dict[str, Spellings] = {}
    for batch, text in stacks(columns):
        height = len(batch[0])
        point, comma = _read_both(text)
        gap = text.is_null().to_numpy(writable=True)
        rest = np.flatnonzero(np.isnan(point) & np.isnan(comma) & ~gap)
        # Each column gets views of the batch's arrays, so what is read below reaches it.
        parts = (part.reshape(len(batch), height) for part in (point, comma, gap))
        found |= {
            column.name: Spellings(*arrays) for column, *arrays in zip(batch, *parts, strict=True)
        }
        if not len(rest):
            continue
        tidied = tidy(text[rest])
        gap[rest] = tidied.is_null().to_numpy()
        numbers, units = _split_units(tidied)
        units = _with_prefix_case(units, text[rest])
        point[rest], comma[rest] = _read_both(numbers)
        with_unit = (units != "").to_numpy() & ~np.isnan(np.fmax(point[rest], comma[rest]))
        units = units.filter(with_unit)
        places, rows = np.divmod(rest[with_unit], height)  # a column's in the batch, and its rows
        for place, start, count in zip(
            *np.unique(places, return_index=True, return_counts=True), strict=True
        ):
            name, span = batch[place].name, slice(start, start + count)
            found[name] = _in_one_unit(found[name], rows[span], units[span])
    return found
