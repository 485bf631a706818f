import subprocess
import sys

import polars as pl
import pytest


def swarmclust(folder, line):
    command = [sys.executable, "-m", "swarmclust", *line.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def test_compare_reads_files_as_they_are_and_scores_by_the_label(tmp_path):
    rows = ["0,5;a", "1,5;a", "2,5;a", "NA;a", "10,5;b", "11,5;b", "12,5;b"]
    (tmp_path / "b.csv").write_text("\n".join(["size;kind", *rows]))
    line = "compare b.csv --methods swarm-kmeans,psok -k classes --label kind --runs 2 --out out"
    done = swarmclust(tmp_path, f"{line} --max-evaluations 200 --reference 4")
    assert done.returncode == 0, done.stderr
    assert "1 incomplete row" in done.stderr
    assert "k = 2" in " ".join(done.stdout.split())
    summary = pl.read_csv(tmp_path / "out/summary.csv")
    assert summary.select("dataset", "mean", "ari", "robustness").rows() == [("b", 4, 1, 0)] * 2
    assert (tmp_path / "out/report.html").exists()


def test_reproduce_prints_the_papers_figures_and_what_is_missing(tmp_path):
    done = swarmclust(tmp_path, "reproduce asfa --runs 2 --out out")
    assert done.returncode == 0, done.stderr
    for expected in ("95.3212", "Missing: glass", "printed best costs: did not hold"):
        assert expected in done.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare demo:iris --methods pso -k many --out out", "-k must be"),
        ("compare nowhere.csv --methods pso -k 3 --out out", "no file nowhere.csv"),
        ("reproduce asfa --data nowhere --out out", "no folder nowhere"),
    ],
)
def test_bad_input_is_one_line(line, message, tmp_path):
    done = swarmclust(tmp_path, line)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()
