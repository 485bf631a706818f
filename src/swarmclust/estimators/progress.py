"""The progress bar shown under ``verbose``."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from swarmclust.optimizers import Run


@contextmanager
def progress_bar(shown: bool) -> Iterator[Callable[[Run], None] | None]:
    """Yield a function that shows a run's progress on standard error, or None if not `shown`."""
    if not shown:
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("Searching", total=1.0)
        yield lambda run: bar.update(
            task, completed=run.progress, description=f"Best cost {run.best_cost:.6g}"
        )
        bar.update(task, completed=1.0)
