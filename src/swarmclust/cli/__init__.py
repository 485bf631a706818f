"""The command line. Commands import what they need when they run, so that help is instant."""

import gc
import logging
import os
import signal
import sys
import warnings
from typing import Any

from cyclopts import App

from swarmclust import __version__
from swarmclust.cli.compare import compare
from swarmclust.cli.compile import compile_
from swarmclust.cli.console import notice, printable, reserve_stdout
from swarmclust.cli.fit import fit
from swarmclust.cli.flags import with_flags
from swarmclust.cli.methods import methods
from swarmclust.cli.predict import predict
from swarmclust.cli.reproduce import reproduce
from swarmclust.cli.sql import sql
from swarmclust.common.host import claim_process

# A shell reports death by a signal as 128 plus the signal's number.
_INTERRUPTED = 130
_CLOSED_PIPE = 141
_TERMINATED = 143

app = App("swarmclust", help="Find better clusters, sooner.", version=__version__)
app.command(fit)
app.command(predict)
app.command(sql)
app.command(compare)
app.command(reproduce)
app.command(methods)
app.command(compile_, name="compile")


def _warn(message: Warning | str, *_: Any, **__: Any) -> None:
    notice(with_flags(f"Warning: {message}"))


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return (
            "There is not enough memory. Use fewer rows, columns or pixels, "
            "or a folder of Parquet files."
        )
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return printable(str(error))


def _run() -> int | str:
    """Run a command. Return its exit status, or a message for bad input."""
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (ValueError, OSError, MemoryError) as error:
        # Whatever could not be printed must not be tried again as Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _CLOSED_PIPE if isinstance(error, BrokenPipeError) else f"Error: {_explain(error)}"
    return 0


def main() -> None:
    """Run a command, turning bad input and warnings into one line each on standard error."""
    gc.set_threshold(1_000_000)  # imports make many objects and no garbage
    claim_process()
    warnings.showwarning = _warn
    # Remarks on a picture's odd metadata, and on each retry of a download, are of no use.
    warnings.filterwarnings("ignore", module=r"(PIL|tifffile|imagecodecs)\b")
    warnings.filterwarnings("ignore", "A network error occurred|Invalid cache")
    for decoder in ("PIL", "tifffile", "imagecodecs"):
        logging.getLogger(decoder).addHandler(logging.NullHandler())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))  # so that drafts are removed
    reserve_stdout()
    try:
        sys.exit(_run())
    finally:
        gc.freeze()  # collecting garbage would only delay the exit
