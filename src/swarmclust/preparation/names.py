"""What the whole words of a column's name say. They only ever support what its values show."""

import functools
import re
from collections.abc import Sequence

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
