"""`fit` with every output, at ten times the rows, columns, clusters and pixels."""

import tempfile
from pathlib import Path

from benchmarks.jobs import blobs, measure, ours
from benchmarks.suites.images import photograph
from benchmarks.tools import table


def _command(folder: Path, grows: str, size: int) -> str:
    if grows == "Pixels":
        photograph(folder / "in.jpg", size // 4000)
        return "in.jpg -k 8 --out out.png --label-image labels.png"
    shape = {"Rows": (size, 10), "Columns": (200, size), "Clusters": (100_000, 10)}[grows]
    blobs(*shape).write_csv(folder / "in.csv")
    return f"in.csv -k {size if grows == 'Clusters' else 20} --effort fast --out out.csv"


def run(data: Path) -> str:
    """Time each process once."""
    rows, sizes = [], {"Rows": 400_000, "Columns": 3000, "Clusters": 200, "Pixels": 6_000_000}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(folder, ours("fit demo:china -k 2"))  # compiles the kernels
        for grows, size in sizes.items():
            commands = (_command(folder, grows, times * size) for times in (1, 10))
            small, large = (
                measure(folder, ours(f"fit {command} --report report.html --model model.npz"))
                for command in commands
            )
            rows.append(
                (
                    f"{grows}, {size:,} to {10 * size:,}",
                    f"{small.seconds:.1f} to {large.seconds:.1f}",
                    f"{small.megabytes:,.0f} to {large.megabytes:,.0f}",
                )
            )
    return table(["What grows", "Seconds", "Peak MB"], rows)
