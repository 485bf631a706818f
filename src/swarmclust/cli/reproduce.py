"""``swarmclust reproduce``."""

from pathlib import Path
from typing import Literal

from swarmclust.cli.console import notice, printing_notices
from swarmclust.cli.flags import with_flags


@printing_notices()
def reproduce(
    paper: Literal["iboa", "asfa", "wbadpc", "qpso-fcm", "sfla-fcm"],
    /,
    *,
    out: Path,
    data: Path | None = None,
    download: bool = False,
    runs: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> None:
    """Rerun a paper's whole experiment, and say which of its claims held.

    Args:
        paper: The paper, by the name of its method.
        out: The folder for the results. Runs that it already holds are not made again.
        data: A folder of the papers' data sets. Without it, only bundled and generated ones run.
        download: Fetch the sets that --data lacks from OpenML, where it has them.
        runs: How often each method runs on each set. Verdicts need at least 10.
        seed: Decides the seed of every run.
        jobs: The most runs at once. By default, the usable cores.
    """
    from swarmclust.cli.text_tables import show_tables
    from swarmclust.comparison.papers import reproduction

    screen = reproduction.reproduce(
        paper, out, data=data, download=download, runs=runs, seed=seed, n_jobs=jobs, verbose=True
    ).screen
    show_tables(screen.tables, [screen.title, *map(with_flags, screen.notes)])
    notice(f"Wrote {out / 'report.html'} and the tables beside it.")
