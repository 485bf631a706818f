from pathlib import Path

import numpy as np
import polars as pl
import pytest

from swarmclust.io import folders, lazy
from swarmclust.io.tables import read_table


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Files sorted by group, one of them empty, with gaps, and a column that varies only once."""
    monkeypatch.setattr(folders, "_PIECE_CELLS", 1)
    monkeypatch.setattr(lazy, "_HELD_VALUES", 1)
    rng, group = np.random.default_rng(0), np.arange(4500) // 1500
    frame = pl.DataFrame(
        {
            "serial": np.arange(4500),
            "kind": np.array(["a", "b", "c"])[group],
            "x": rng.normal(10 * group),
            "y": rng.normal(5000 * (group == 1), 500),
            "batch": group,
            "same": np.ones(4500),
        }
    )
    frame[[5, 4000], "x"] = None
    frame[5, "y"] = frame[5, "batch"] = None
    (tmp_path / "in/late").mkdir(parents=True)
    parts = {"2": frame[:1500], "3": frame[:0], "10": frame[1500:3000], "late/1": frame[3000:]}
    for name, part in parts.items():
        part.write_parquet(tmp_path / f"in/{name}.parquet")
    frame.write_parquet(tmp_path / "whole.parquet")
    return frame


@pytest.mark.parametrize(
    "flags", ["", "--scale robust --method swarm-fcm", "--scale minmax --columns x,kind"]
)
@pytest.mark.parametrize("held", [1, 10**6])
def test_a_folder_gives_what_one_file_gives(cli, rows, flags, held, monkeypatch):
    monkeypatch.setattr(lazy, "_HELD_VALUES", held)
    monkeypatch.setattr(folders, "_HELD_BYTES", held)
    flags = "-k", 3, *flags.split(), "--json"
    whole = cli("fit", "whole.parquet", "--out", "one.parquet", *flags)
    parts = cli("fit", "in", "--out", "out", *flags)
    for key in ("columns", "left_out", "sizes", "n_rows", "n_complete"):
        assert parts[key] == whole[key]
    assert parts["cost"] == pytest.approx(whole["cost"], rel=1e-5)
    written = read_table("out").cells
    assert written[rows.columns].equals(rows)
    assert written["cluster"].equals(pl.read_parquet("one.parquet")["cluster"])


def test_on_a_cluster_and_then_predict(cli, rows):
    from distributed import LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        there = "--scheduler", cluster.scheduler_address
        flags = "-k", 3, "--label", "kind", "--model", "m", "--report", "r.html"
        result = cli("fit", "in", *there, *flags, "--out", "a", "--json")
        cli("predict", "m", "in", *there, "--out", "b")
    assert result["ari"] == pytest.approx(1)
    assert read_table("a").cells.equals(read_table("b").cells)


def test_a_density_method(cli, rows):
    result = cli("fit", "in", "-k", 3, "--method", "density-peaks", "--json")
    assert sorted(result["sizes"]) == [1499, 1500, 1500]


def test_a_failure_leaves_no_output(cli, rows):
    cli("fit", "whole.parquet", "-k", 3, "--model", "m")
    file = Path("in/late/1.parquet")
    content = file.read_bytes()
    file.write_bytes(content[:4] + bytes(len(content) // 2) + content[4 + len(content) // 2 :])
    with pytest.raises(ValueError, match=r"1\.parquet is damaged"):
        cli("predict", "m", "in", "--out", "out")
    assert sorted(path.name for path in Path().iterdir()) == ["in", "m", "whole.parquet"]


@pytest.mark.parametrize(
    ("out", "message"), [("in", "input"), ("in/new", "input"), (".", "exists")]
)
def test_files_are_never_replaced_or_mixed(cli, rows, out, message):
    with pytest.raises(ValueError, match=message):
        cli("fit", "in", "--out", out)


def test_without_dask(cli, rows, monkeypatch):
    monkeypatch.setattr(folders, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r"pip install 'swarmclust\[dask\]'"):
        cli("fit", "in")
