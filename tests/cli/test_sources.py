"""A frame, a file and a folder of the same rows give the same result."""

import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmclust import segment
from swarmclust.tables import folders, reading
from swarmclust.tables.frames import frame_table
from swarmclust.tables.reading import read_table

N_ROWS = 60
GROUPS = np.arange(N_ROWS) % 3


def make_columns(rng):
    """Return a column of each kind that the rules treat in a way of its own."""

    def measured():
        return pl.Series(rng.normal(30 * GROUPS + 100, 2).round(2))

    def some_rows(count):
        return np.sort(rng.choice(N_ROWS, count, replace=False))

    return {
        "...1": pl.Series(rng.choice(1000, N_ROWS, replace=False)),
        "gappy": measured().scatter(some_rows(7), None),
        "wild": measured().scatter(some_rows(2), 1e7),
        "stray": measured().cast(pl.String).scatter(some_rows(3), "oops"),
        "wordy": measured().cast(pl.String).scatter(some_rows(20), "unknown word"),
        "commas": measured().cast(pl.String).str.replace(".", ",", literal=True),
        "mass": measured().cast(pl.String) + " kg",
        "serial": pl.Series(np.arange(N_ROWS)),
        "kind": pl.Series(np.array(["north", "south", "west"])[GROUPS]),
        "member": pl.Series(GROUPS == 1),
        "late": pl.Series(np.arange(N_ROWS) // 40 * 1.5),
        "vector": pl.Series(rng.normal(GROUPS[:, None], 0.1, (N_ROWS, 3))),
    }


def outcome(data, **parameters):
    result = segment(data, 3, **parameters)
    summary = result.summary
    found = summary.as_json("")
    return {key: found[key] for key in ("columns", "left_out", "prepared", "names")} | {
        "notes": summary.notes,
        "labels": result.labels.tolist(),
        "profiles": result.profiles.with_columns(pl.selectors.float().round(6)).rows(),
    }


@settings(max_examples=10, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    chosen=st.sets(st.sampled_from(list(make_columns(np.random.default_rng(0)))), min_size=3),
    cuts=st.lists(st.integers(0, N_ROWS), max_size=3),
    scale=st.sampled_from(["auto", "standard"]),
)
def test_a_frame_a_file_and_a_folder_agree(seed, chosen, cuts, scale):
    rng = np.random.default_rng(seed)
    columns = {name: cells for name, cells in make_columns(rng).items() if name in chosen}
    frame = pl.DataFrame(columns | {"x": rng.normal(20 * GROUPS)})
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        file, folder = Path(name, "whole.parquet"), Path(name, "parts")
        frame.write_parquet(file)
        folder.mkdir()
        for number, (start, stop) in enumerate(pairwise([0, *sorted(cuts), N_ROWS])):
            frame[start:stop].write_parquet(folder / f"{number}.parquet")
        expected = outcome(file, scale=scale)
        assert outcome(folder, scale=scale) == expected
        patch.setattr(reading, "_HELD_CELLS", 0)
        patch.setattr(folders, "_PIECE_CELLS", 1)
        assert outcome(folder, scale=scale) == expected
        # A frame counts its rows from 0, and a file from 1.
        patch.setattr(reading, "frame_table", lambda data: reading.Table.of("data", data))
        assert outcome(frame, scale=scale) == expected


@pytest.fixture(params=["held", "in pieces"])
def folder(request, cli, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(reading, "_HELD_CELLS", 0)
        monkeypatch.setattr(folders, "_PIECE_CELLS", 1)
        monkeypatch.setattr(folders, "_FEWEST_ROWS", 7)
    Path("in").mkdir()
    return Path("in")


def write_ipc(path, table, new_writer=pa.ipc.new_file):
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with new_writer(str(path), table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=4)


def test_a_folder_of_arrays(cli, folder):
    X = np.random.default_rng(0).normal(9 * GROUPS[:, None], 1, (N_ROWS, 4)).astype(np.float32)
    for number, rows in {2: X[:25], 3: X[:0], 10: X[25:]}.items():
        np.save(folder / f"emb_{number}.npy", rows)
    np.save("whole.npy", X)
    cli("fit", "whole.npy", "-k", 3, "--out", "one.parquet")
    cli("fit", folder, "-k", 3, "--out", "fit", "--model", "m")
    cli("predict", "m", folder, "--out", "predicted")
    for out in "fit", "predicted":
        assert read_table(out).cells.equals(pl.read_parquet("one.parquet"))
    np.save(folder / "ids.npy", np.arange(N_ROWS))
    with pytest.raises(ValueError, match=r"has 4 columns, but .*ids\.npy has 1"):
        cli("fit", folder)


@pytest.mark.parametrize("new_writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_files_and_streams(cli, folder, new_writer):
    X = np.random.default_rng(0).normal(9 * GROUPS[:, None], 1, (N_ROWS, 4)).astype(np.float32)
    table = pa.table({"n": pa.array(range(N_ROWS), pa.int16()), "vector": list(X)})
    write_ipc("whole.feather", table, new_writer)
    for name, rows in {"data-0": table[:25], "data-1": table[25:], f"cache-{0:016}": table}.items():
        write_ipc(folder / f"{name}.arrow", rows, new_writer)
    cli("fit", "whole.feather", "-k", 3, "--out", "one.parquet")
    assert "(a cache)" in cli("fit", folder, "-k", 3, "--out", "out").err
    written = read_table("out").cells
    assert written.equals(pl.read_parquet("one.parquet"))
    assert written.drop("cluster").equals(pl.from_arrow(table))
    assert len(set(zip(written["cluster"], GROUPS, strict=True))) == 3
    Path("cut.arrow").write_bytes(Path("whole.feather").read_bytes()[:-50])
    with pytest.raises(ValueError, match=r"cut\.arrow is damaged"):
        cli("fit", "cut.arrow")


def test_an_ordered_category_keeps_its_order_from_any_source(folder):
    order = ["low", "middle", "high"]
    sizes = pd.Categorical(["high", None, "low"] * 5, order, ordered=True)
    frame = pd.DataFrame({"size": sizes})
    frame.to_parquet(folder / "0.parquet")
    for table in frame_table(frame), read_table(folder / "0.parquet"), read_table(folder):
        assert table.cells["size"].dtype == pl.Enum(order)
        assert table.cells["size"].to_list() == ["high", None, "low"] * 5


def test_a_folder_takes_the_decimal_mark_that_it_asks_for(folder):
    cells = {"a": ["39,1", "22,5"], "b": ["1.5", "7.5"], "c": ["1,234", "4,111"]}
    pl.DataFrame(cells).write_parquet(folder / "0.parquet")
    with pytest.raises(ValueError, match="Pass `decimal="):
        segment(folder, 2)
    for mark, means in {",": [1.234, 4.111], ".": [1234, 4111]}.items():
        profiles = segment(folder, 2, columns="c", decimal=mark).profiles
        assert sorted(profiles["c mean"]) == means


def test_no_notice_names_a_folders_keys(cli, folder):
    for key, cells in {"measles": ["1", "2", "oops"] + ["3"] * 9, "mumps": ["9"] * 12}.items():
        (folder / f"diagnosis={key}").mkdir()
        pl.DataFrame({"x": cells}).write_parquet(folder / f"diagnosis={key}/0.parquet")
    printed = cli("fit", folder, "-k", 2, "--columns", "x")
    assert "row 3: 'oops'" in printed.err
    assert "measles" not in printed.out + printed.err
