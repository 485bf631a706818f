"""The flag of each parameter. The library names parameters, and only this module knows flags."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from swarmclust.segmentation.job import shareable
from swarmclust.tables.options import ReadOptions

# These are the types of the flags that several commands share.
Source = Annotated[str, Parameter(allow_leading_hyphen=True)]
Output = Annotated[Path | None, Parameter(group="Output", allow_leading_hyphen=True)]
Reading = Annotated[ReadOptions | None, Parameter(name="*", group="Reading")]

_RENAMED = {
    "n_clusters": "-k",
    "random_state": "--seed",
    "n_threads": "--threads",
    "n_jobs": "--jobs",
    "min_cluster_size": "--min-size",
    "max_cluster_size": "--max-size",
}
_PARAMETERS = (
    "categorical|columns|cutoff|data|decimal|describe|details|download|effort|encoding|exclude"
    "|fuzziness|header_row|id|include|kernel|label|label_image|max_clusters|max_evaluations"
    "|max_time|membership_maps|method|metric|missing|model|names|noise|objective|out|quotes"
    "|report|scale|scheduler|separator|sheet|table|weights|" + "|".join(_RENAMED)
)
# The library writes `scale` or `scale='auto'`, between backticks.
_MARKED = re.compile(rf"`({_PARAMETERS})(?:=('[^'`]*'|[^\s`]+))?`")
# Estimators name their parameters without them. No sentence has these words in another sense.
_BARE = re.compile(
    r"(?<![^\s(])(n_clusters|random_state|n_threads|n_jobs|m(?:in|ax)_cluster_size"
    r"|max_(?:clusters|time|evaluations))(?:=('\w*'|[-\d.]*\d))?(?![\w=]|\.\w)"
)


def flag_of(parameter: str) -> str:
    """Return the command line's name for a parameter."""
    return _RENAMED.get(parameter, f"--{parameter.replace('_', '-')}")


def command_line(arguments: Sequence[str], parameters: Mapping[str, Any]) -> str:
    """Return the command that gives a result again, for a page that is shared."""
    words = ["swarmclust", *arguments]
    for name, given in shareable(parameters).items():
        flag = flag_of(name)
        for value in given if isinstance(given, tuple) else [given]:
            if value is True:
                words.append(flag)
            elif value is not None:
                words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return shlex.join(words)


def _as_flag(match: re.Match[str]) -> str:
    flag, value = flag_of(match[1]), match[2]
    return flag if value in (None, "True") else f"{flag} " + shlex.quote(value.strip("'"))


def with_flags(text: str) -> str:
    """Return a message of the library with flags in place of the parameters that it marks."""
    return _MARKED.sub(_as_flag, text)


@contextmanager
def errors_with_flags() -> Iterator[None]:
    """Reword the library's errors for the command line."""
    try:
        yield
    except ValueError as error:
        if (message := _BARE.sub(_as_flag, with_flags(str(error)))) == str(error):
            raise
        raise ValueError(message) from error
