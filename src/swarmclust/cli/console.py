"""Results go to standard output, and notices to standard error."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from swarmclust.cli.flags import errors_with_flags, with_flags

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def reserve_stdout() -> None:
    """Keep standard output for what Python prints, for the rest of this process.

    Compiled libraries, such as the HiGHS solver, print to descriptor 1, and C may hold their text
    back until the process ends. So that descriptor is pointed at standard error for good.
    """
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # the process was started with this stream closed
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115, PTH123
    descriptor, encoding = sys.stdout.fileno(), sys.stdout.encoding
    sys.stdout.flush()
    sys.stdout = os.fdopen(os.dup(descriptor), "w", encoding=encoding, errors="backslashreplace")
    os.dup2(sys.stderr.fileno(), descriptor)


def printable(text: str) -> str:
    """Return text without the control codes by which a cell could drive the terminal."""
    return _CONTROLS.sub(" ", text)


def show(text: str) -> None:
    """Print a result."""
    print(printable(text), flush=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(with_flags(record.getMessage()))


@contextmanager
def printing_notices() -> Iterator[None]:
    """Print what the library logs. There and in its errors, flags stand for parameters."""
    logger, handler = logging.getLogger("swarmclust"), _Notices()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with errors_with_flags():
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def notice(*lines: str) -> None:
    """Print notices. If nobody is reading them, the work goes on."""
    with suppress(OSError):
        for line in lines:
            print(printable(line), file=sys.stderr, flush=True)
