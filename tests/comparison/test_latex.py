"""summary.tex compiles with no package, and its tables fit the page."""

import shutil
import subprocess

import pytest

from swarmclust.comparison.formats import latex
from swarmclust.report.sections import Bold, Section, TextTable

NAMES = [
    "a_b & 50% #1 $x^2 ~{y} \\z",
    "[données] Größe łąka þ «x»",
    "*数据 Данные β ≥ \N{GRINNING FACE}",
    '"quoted" <a|b> --x ?`',
    "a very long name " * 9,
    *(f"method-{number}" for number in range(55)),
]
TRIANGLE = TextTable(
    " ".join(NAMES[:4]),
    ["Method", *NAMES[:-1]],
    [[name] + ["(+) 0.001"] * i + [""] * (59 - i) for i, name in enumerate(NAMES[1:], 1)],
    notes=dict.fromkeys(NAMES, "SwarmKMeans(max_evaluations=10000, refine='none'). " * 4),
)
TRIANGLE.rows[0][1] = Bold("(+) 0.001")
CLAIMS = TextTable(
    "Claims",
    ["Claim", "Verdict", "Evidence"],
    [["It is the best of all. " * 5, "did not hold", "True in 1 of 3. " * 9]] * 12,
    words=(0, 1, 2),
)
COSTS = TextTable(
    "Costs",
    ["Method", "Best", "Mean", "Worst", "Deviation", "Robustness", "Evaluations", "Seconds"],
    [
        [
            "restarted-kmeans",
            "2,370,690",
            Bold("2,370,690"),
            "2,370,690",
            "115,661",
            "12.345",
            "10,000",
            "0.0208",
        ]
    ],
)
TEXT = latex([Section("All", tables=[TRIANGLE, CLAIMS, COSTS] * 3)])


def test_a_table_in_parts_keeps_every_cell_once():
    assert TEXT.count("(+) 0.001") == 3 * 60 * 59 // 2
    assert TEXT.count("did not hold") == 3 * 12
    assert TEXT.count(r"\textbf") == 6


def test_the_fullest_table_of_costs_stays_whole():
    assert latex([Section("Costs", tables=[COSTS])]).count(r"\begin{table}") == 1


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_it_compiles_and_fits(engine, tmp_path):
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed")
    (tmp_path / "summary.tex").write_text(TEXT, "utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{summary}\end{document}"
    )
    done = subprocess.run(
        [engine, "-interaction=batchmode", "paper.tex"], cwd=tmp_path, capture_output=True
    )
    log = (tmp_path / "paper.log").read_text("utf-8", "replace").splitlines()
    assert not [line for line in log if line.startswith(("!", "Overfull")) or "too large" in line]
    assert done.returncode == 0
