"""What the whole words of a column's name say. They only ever support what its values show."""

import functools
import re
from collections.abc import Sequence

from swarmclust.tables.table import find_columns

Names = str | Sequence[str] | None

# What follows one of these qualifies the quantity and is not it, as in "revenue per day".
_QUALIFIER = re.compile(r" (of|per|by|to|in|on|at|for|since|from|this|last) .*")
_CHINESE = {"编号": " id", "日期": " date", "年份": " year"}  # written without spaces


@functools.cache
def words(name: str) -> str:
    """Return a name as lower-case words with single spaces, so ``OrderID`` is ``order id``."""
    name = re.sub(r"#\s*$", " no", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    for ending, word in _CHINESE.items():
        name = name.replace(ending, word)
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def subject(name: str) -> str:
    """Return the words that say what a column holds: ``lines`` for ``lines_of_code``."""
    return _QUALIFIER.sub("", words(name))


def named_columns(lists: Sequence[str], names: Sequence[str], source: str) -> list[str]:
    """Return the columns in comma-separated lists. A name may itself hold commas."""
    wanted, known = [], set(names)
    most_parts = 1 + max((name.count(",") for name in names), default=0)
    for text in lists:
        if text in known:
            wanted.append(text)
            continue
        parts = text.split(",")
        while parts:
            spans = range(min(len(parts), most_parts), 1, -1)
            span = next((n for n in spans if ",".join(parts[:n]).strip() in known), 1)
            wanted.append(",".join(parts[:span]).strip())
            parts = parts[span:]
    return list(dict.fromkeys(find_columns(filter(None, wanted), names, source)))
