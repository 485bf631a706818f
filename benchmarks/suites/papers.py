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


def run(data: Path) -> str:
    """Time each whole command on all cores, and then read its findings back from its folder."""
    rows, findings = [], []
    for name in PAPERS:
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "swarmclust", "reproduce", name, "--out", out]
            command += ["--data", data / "papers", "--jobs", str(cpu_count())]
            seconds, _ = timed(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
            result, verdicts, section = reproduce(name, Path(out), data=data / "papers")
        held = sum(verdict.verdict == "held" for verdict in verdicts)
        rows.append((f"`{name}`", len(result.runs), seconds, f"{held} of {len(verdicts)}"))
        findings.append(section)
    rows.append(("All five", sum(row[1] for row in rows), sum(row[2] for row in rows), ""))
    cells = [(name, f"{runs:,}", f"{seconds:.0f}", held) for name, runs, seconds, held in rows]
    overview = table(["Paper", "Runs", "Seconds", "Claims that held"], cells)
    return f"{overview}\n\n{markdown(findings, level=3).strip()}"
