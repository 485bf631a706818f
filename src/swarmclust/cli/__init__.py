"""The command line. Commands import what they need when they run, so that help is instant."""

import gc
import sys

from cyclopts import App

from swarmclust import __version__
from swarmclust.cli.fit import fit

app = App("swarmclust", help="Find better clusters, sooner.", version=__version__)
app.command(fit)


def main() -> None:
    """Run a command, turning bad input into one line on standard error."""
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # nor is there any point in collecting on the way out
