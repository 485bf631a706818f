"""The five papers' experiments at their full run counts. This takes several minutes."""

import subprocess
import sys
import tempfile
from pathlib import Path

from joblib import cpu_count

from benchmarks.tools import table, timed
from swarmclust.comparison.formats import markdown
from swarmclust.comparison.papers.reproduction import reproduce
from swarmclust.comparison.papers.setup import PAPERS


def measure(data: Path, name: str) -> tuple[tuple[str, int, float, str], str]:
    """Time one whole command on all cores, and then read its findings back from its folder."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "swarmclust", "reproduce", name, "--out", out]
        command += ["--data", data / "papers", "--jobs", str(cpu_count())]
        seconds, _ = timed(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
        result, verdicts, findings = reproduce(name, Path(out), data=data / "papers")
    held = f"{sum(verdict.verdict == 'held' for verdict in verdicts)} of {len(verdicts)}"
    return (f"`{name}`", len(result.runs), seconds, held), markdown([findings], level=3).strip()


def run(data: Path) -> str:
    """Run the papers in turn."""
    rows, findings = zip(*(measure(data, name) for name in PAPERS), strict=True)
    total = "All five", sum(row[1] for row in rows), sum(row[2] for row in rows), ""
    cells = [(name, f"{n:,}", f"{seconds:.0f}", held) for name, n, seconds, held in (*rows, total)]
    return "\n\n".join([table(["Paper", "Runs", "Seconds", "Claims that held"], cells), *findings])
