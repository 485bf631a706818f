"""What the user asks to be done with a table's columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swarmclust.preparation.codes import missing_text
from swarmclust.tables.source import Source
from swarmclust.tables.table import find_columns

_LISTS = ("columns", "include", "exclude", "categorical", "describe")
_SINGLE = ("label", "weights", "id")


def _named_columns(lists: Sequence[str], names: Sequence[str], source: str) -> list[str]:
    """Return the columns in comma-separated lists. A name may itself hold commas."""
    wanted = []
    known = set(names)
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


class Request(NamedTuple):
    """The parameters of a `Preparer`. Each name in a list may be several, with commas between."""

    columns: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    describe: Sequence[str] = ()
    label: str | None = None
    weights: str | None = None
    id: str | None = None
    scale: str = "standard"
    metric: str | None = None
    missing: str | None = None

    @classmethod
    def of(cls, **given: Any) -> "Request":
        """Return a request whose lists are each given as no name, one or several."""
        for key in given.keys() & _LISTS:
            names = () if given[key] is None else given[key]
            given[key] = list(map(str, [names] if np.isscalar(names) else names))
        for key in given.keys() & _SINGLE:
            if given[key] is not None:
                if not np.isscalar(given[key]):
                    raise ValueError(
                        f"`{key}` takes the name of one column, and not a "
                        f"{type(given[key]).__name__}. Add the values to the table as a column."
                    )
                given[key] = str(given[key])
        given["missing"] = missing_text(given.get("missing"))
        return cls(**given).with_metric(given.get("metric"))

    def with_metric(self, metric: str | None) -> "Request":
        """Return the request for a metric. The haversine takes degrees as they are."""
        scale = "none" if metric == "haversine" and self.scale == "auto" else self.scale
        return self._replace(metric=metric, scale=scale)

    def resolved(self, source: Source) -> "Request":
        """Return the request with each column under the name that it has in the source."""
        found: dict[str, Any] = {}
        for key in _LISTS:
            found[key] = _named_columns(getattr(self, key), source.names, source.name)
        for key in _SINGLE:
            if (name := getattr(self, key)) is not None:
                (found[key],) = find_columns([str(name)], source.names, source.name)
        return self._replace(**found)
