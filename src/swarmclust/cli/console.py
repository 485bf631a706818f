"""Results go to standard output, and notices to standard error."""

import re
import sys
from contextlib import suppress

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Return text without the control codes by which a cell could drive the terminal."""
    return _CONTROLS.sub(" ", text)


def show(text: str) -> None:
    """Print a result."""
    print(printable(text), flush=True)


def notice(*lines: str) -> None:
    """Print notices. If nobody is reading them, the work goes on."""
    with suppress(OSError):
        for line in lines:
            print(printable(line), file=sys.stderr, flush=True)
