"""The progress bar shown under ``verbose``."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from swarmclust.optimizers import Run
from swarmclust.search.settings import Settings


@contextmanager
def progress_bar(settings: Settings, shown: bool) -> Iterator[Settings]:
    """Yield `settings` for a search that shows its progress on standard error, if `shown`."""
    if not shown:
        yield settings
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("Searching", total=1.0)

        def watch(run: Run) -> None:
            bar.update(task, completed=run.progress, description=f"Best cost {run.best_cost:.6g}")

        yield replace(settings, watch=watch)
        bar.update(task, completed=1.0)
