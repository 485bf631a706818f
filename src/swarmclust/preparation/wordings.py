"""The numbers that worded answers stand for. The words are in the spelling of `as_categories`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_NO_ANSWER = re.compile(
    r"(9+[6-9]|-\d+) ?[-=:] ?(other|none|missing|unknown)|"
    r"(-?\d+\W+)?((i )?(do not|don.?t) know|not (sure|applicable)|unsure|no (opinion|answer)"
    r"|(can.?t|cannot) say|(i.d )?(prefer|rather) not (to )?(say|answer)|refused|does not apply)"
)

# An answer with its number: "5 - strongly agree", "strongly agree (5)" or "i love it!+5".
_LABELLED = re.compile(
    r"(?P<first>[-+]?\d+)(?: ?[-\u2013=:.)(] ?| )[^\W\d].*"
    r"|[^\W\d]\D*(?:\((?P<last>[-+]?\d+)\)|[ !](?P<signed>[-+]\d+))"
)
_MOST_LABELS = 12  # a scale from 0 to 10 has fewer; more are numbered things, such as shops
_LABELLED_RANGE = 1.5  # times their count, within which a scale's numbers lie if some are unused
# A bound or a range: "10 or more", "65+", "under 18", "18-24 years" or "$10,000 to $19,999".
_AMOUNT = r"[$€£]?(\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?)(k\b)?"
_BOUNDED = re.compile(
    r"(?:(?P<below>under|below|(?:less|fewer) than|<)|(?P<above>over|above|more than|>)"
    rf"|(?P<at>at least|up to|[<>]=|[≤≥])|) ?{_AMOUNT}(?P<range> ?(?:[-\u2013]|to) ?{_AMOUNT})?"
    r"(?P<rest>[+%]*(?: [a-z+ ]+)?)"
)
_OPEN_END = re.compile(r"\+|\b(or|and) (more|over|above|older|up|less|fewer|under|below|younger)\b")

# How strongly an answer says its adjective or verb. Only the order of these numbers matters.
_STRENGTHS = {
    "not at all": -6,
    "not": -3,
    **dict.fromkeys(["not very", "not so", "not too", "not really"], -2),
    **dict.fromkeys(["slightly", "a little", "a bit", "mildly"], 1),
    **dict.fromkeys(["somewhat", "tend to", "partly", "partially", "rather"], 1.5),
    **dict.fromkeys(["moderately", "fairly", "mostly", "probably"], 2),
    "": 3,
    "quite": 3.5,
    **dict.fromkeys(["very", "strongly", "highly", "much", "very much"], 4),
    **dict.fromkeys(["extremely", "completely", "totally", "fully", "definitely"], 5),
    "very strongly": 5,
}
_WEAK = 2  # the strengths up to this one are what a scale of seven adds to a scale of five
_MODIFIER = "|".join(sorted(filter(None, _STRENGTHS), key=len, reverse=True))
_RATING = re.compile(rf"(?:({_MODIFIER}) )?([a-z]+)(?: ({_MODIFIER}))?")
_NEUTRAL = re.compile(
    r"neutral|neither( .*)?|undecided|indifferent|medium|mid|middle|moderate|average|fair|ok|okay"
    r"|normal|acceptable|(about )?(the )?same|mixed"
)
_OPPOSITES = {
    "bad": "good",
    "poor": "good",
    "low": "high",
    "small": "large",
    "difficult": "easy",
    "hard": "easy",
    "negative": "positive",
    "oppose": "support",
    "worse": "better",
    "false": "true",
    "weak": "strong",
}
_SPECIAL = {
    "terrible": ("good", -6),
    "of little importance": ("important", -1),
    "below average": ("good", -1),
    "above average": ("good", 1),
    "excellent": ("good", 6),
    "outstanding": ("good", 7),
}
# Scales that are not built from one word, from least to most. Equals are joined by a slash.
_LISTED = (
    "never, almost never/hardly ever/very rarely, rarely/seldom, occasionally, sometimes, "
    "about half the time, often/frequently, usually/most of the time, very often/very frequently, "
    "almost always, always/all the time",
    "never, less than once a year, once a year/yearly/annually, "
    "a few times a year/several times a year, every three months/quarterly, "
    "less than once a month, once a month/monthly, a few times a month/several times a month, "
    "once a week/weekly, more than once a week/a few times a week/several times a week, "
    "once a day/daily/every day, more than once a day/several times a day",
    "not at all/none, very little, a little/a little bit/slightly, some/somewhat, "
    "moderately/a moderate amount, quite a bit/quite a lot, a lot/very/very much, "
    "a great deal/extremely/completely",
    "none, minimal, mild, moderate, severe, very severe/extreme",
    "not at all, several days, more than half the days, nearly every day",
    "definitely not, probably not, maybe/possibly/might or might not, "
    "probably/probably yes, definitely/definitely yes",
)
_SCALES = [
    {word: place for place, level in enumerate(scale.split(", ")) for word in level.split("/")}
    for scale in _LISTED
]


def is_no_answer(word: str) -> bool:
    """Whether a word, such as "don't know", declines to answer."""
    return bool(_NO_ANSWER.fullmatch(word))


def _labelled(words: Sequence[str], bare: Sequence[float]) -> dict[str, float]:
    """Return the numbers of labelled answers. They fill their range, as house numbers do not."""
    matches = {word: match for word in words if (match := _LABELLED.fullmatch(word))}
    levels = {word: float(match[match.lastgroup or 0]) for word, match in matches.items()}
    steps = {*levels.values(), *bare}
    are_distinct = len(set(levels.values())) == len(levels)
    is_filled = len(steps) > 1 and max(steps) - min(steps) < _LABELLED_RANGE * len(steps)
    return levels if are_distinct and is_filled and len(levels) <= _MOST_LABELS else {}


def _amount(digits: str, thousands: str | None) -> float:
    return float(digits.replace(",", "")) * (1000 if thousands else 1)


def _bounded(words: Sequence[str], bare: Sequence[float]) -> dict[str, float]:
    """Return the first numbers of bounds and ranges, if all are in one unit."""
    matches = {word: match for word in words if (match := _BOUNDED.fullmatch(word))}
    levels = {}
    units = set()
    steps = {}
    has_bound = False
    for word, match in matches.items():
        below, above, at, first, first_k, _, last, last_k, rest = match.groups()
        unit, is_open = _OPEN_END.subn("", rest)
        levels[word] = _amount(first, first_k or last_k)
        if last and _amount(last, last_k) <= levels[word]:
            return {}
        units.add(unit.strip().removesuffix("s"))
        has_bound |= any([below, above, at, last, is_open])
        if below or above:
            steps[word] = -1 if below else 1
    taken = Counter([*levels.values(), *bare])
    for word, step in steps.items():
        if taken[levels[word]] > 1:  # "under 18" comes a step before "18-24"
            gaps = (abs(other - levels[word]) for other in taken if other != levels[word])
            levels[word] += step * min(gaps, default=1)
    are_distinct = len(set(levels.values())) == len(levels)
    return levels if has_bound and are_distinct and len(units - {""}) < 2 else {}


def _anchored(words: Sequence[str], bare: Sequence[float]) -> dict[str, float]:
    """Return the numbers of a scale's two ends, where only they are worded."""
    ends = sorted((rating, word) for word in words if (rating := _rating(word)))
    if len(ends) != 2 or len(bare) < 2 or bare[-1] - bare[0] != len(bare) - 1:
        return {}
    ((first_stem, _), first), ((last_stem, _), last) = ends
    return {first: bare[0] - 1, last: bare[-1] + 1} if first_stem == last_stem else {}


def numbered(words: Sequence[str], bare: Sequence[float]) -> dict[str, float]:
    """Return the number that each word holds, in a column that also has these `bare` numbers."""
    bounded = _bounded(words, bare)
    labelled = _labelled(words, [*bare, *bounded.values()])
    if any(match and match["range"] for match in map(_BOUNDED.fullmatch, words)):
        return bounded  # in "18-24 years", 18 is no answer's number
    return (labelled | bounded) or _anchored(words, bare)


class Ratings(NamedTuple):
    """The words of a column that are on one `scale`, and a number for each that gives its order."""

    scale: str
    strengths: dict[str, float]


def _rating(word: str) -> tuple[str, float] | None:
    """Return the adjective or verb of an answer such as "very unlikely", and its strength."""
    if word in _SPECIAL:
        return _SPECIAL[word]
    if not (match := _RATING.fullmatch(word)):
        return None
    strength = _STRENGTHS[match[1] or match[3] or ""]
    stem = match[2]
    # A prefix negates, as in "unlikely", but not that of "interested", "informed" or "innovative".
    positive = _OPPOSITES.get(stem) or re.sub(r"^(dis|un|in(?!ter|form|nov))(?=\w{4})", "", stem)
    return positive, strength if positive == stem else -strength


def _commonest_scale(words: Sequence[str]) -> Ratings:
    """Return the English scale that has most of the words, if it has three or more."""
    neutral = {word: 0.0 for word in words if _NEUTRAL.fullmatch(word)}
    by_stem: dict[str, dict[str, float]] = defaultdict(neutral.copy)
    for word in words:
        if word not in neutral and (rating := _rating(word)):
            by_stem[rating[0]][word] = rating[1]
    for name, scale in zip(_LISTED, _SCALES, strict=True):
        by_stem[name] = {word: scale[word] for word in words if word in scale}
    stem = max(by_stem, key=lambda name: len(set(by_stem[name].values())))
    return Ratings(stem, by_stem[stem] if len(set(by_stem[stem].values())) >= 3 else {})


def rated(words: Sequence[str]) -> Ratings:
    """Return the words' scale, whether they are written with spaces, hyphens or underscores."""
    spaced = {word: re.sub("[-_]", " ", word) for word in words}
    scale, strengths = _commonest_scale(list(spaced.values()))
    rated_words = [word for word in words if spaced[word] in strengths]
    return Ratings(scale, {word: strengths[spaced[word]] for word in rated_words})


def ranked(columns: Sequence[Ratings]) -> list[dict[str, float]]:
    """Number each column's answers from 1, among those of all the columns on its scale."""
    pooled: dict[tuple[str, bool], dict[str, float]] = defaultdict(dict)

    def pool(column: Ratings) -> dict[str, float]:
        is_fine = any(0 < abs(strength) <= _WEAK for strength in column.strengths.values())
        return pooled[column.scale, is_fine and column.scale not in _LISTED]

    for column in columns:
        pool(column).update(column.strengths)
    levels = []
    for strengths in map(pool, columns):
        order = sorted(set(strengths.values()))
        levels.append({word: order.index(value) + 1.0 for word, value in strengths.items()})
    return levels
