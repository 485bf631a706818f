import re
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from swarmclust import segment
from swarmclust.cli import app


def run(line):
    app(line.split(), result_action="return_value", exit_on_error=False)


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Two groups of 50, a stray row and a blank one."""
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).normal(np.arange(102)[:, None] % 2 * [30, 30])
    X[100], X[101] = [12, -6], np.nan
    frame = pl.DataFrame(X, ["x", "=y"]).fill_nan(None).with_columns(kind=pl.lit("=1+1"))
    frame[0, "kind"] = "other"
    Path("in").mkdir()
    for name, rows in {"in.parquet": frame, "in/0.pq": frame[:40], "in/1.pq": frame[40:]}.items():
        rows.write_parquet(name)
    return X


@pytest.mark.parametrize(("source", "out"), [("in.parquet", "o.parquet"), ("in", "o")])
def test_details_are_each_rows_distance_and_an_outlier_flag(table, source, out):
    result = segment(source, 2, scale="none", out=out, details=True)
    rows = pl.read_parquet(out)
    offsets = table - result.pipeline[-1].cluster_centers_[result.labels]
    np.testing.assert_allclose(rows["cluster_distance"], np.linalg.norm(offsets, axis=1))
    assert rows["cluster_outlier"].to_list() == [False] * 100 + [True, None]
    assert segment(out, 2).pipeline[0].names == result.pipeline[0].names
    result.report("r.html")
    outliers = Path("r.html").read_text(encoding="utf-8").partition("<h2>Outliers")[2]
    assert re.search(r'<td>101</td><td class="text">x is 12; the median is', outliers)


@pytest.mark.parametrize("scale", ["auto", "standard"])
def test_a_wild_cell_is_an_outlier(tmp_path, scale):
    X = np.random.default_rng(0).normal(np.arange(200)[:, None] % 2 * np.full(30, 1.5))
    X[7, 3] = 99999
    k = 2 if scale == "auto" else 3
    segment(pl.DataFrame(X), k, scale=scale, out=tmp_path / "o.csv", details=True)
    assert pl.read_csv(tmp_path / "o.csv")["cluster_outlier"].arg_true().to_list() == [7]


@pytest.mark.parametrize(
    ("line", "message"), [("in.parquet", "Pass --out"), ("demo:china --out o.png", "not a picture")]
)
def test_details_need_a_table_to_go_in(table, line, message):
    with pytest.raises(ValueError, match=message):
        run(f"fit {line} --details")


def test_a_workbook_has_a_sheet_of_profiles(table):
    run("fit in.parquet -k 2 --out o.xlsx")
    book = CalamineWorkbook.from_path("o.xlsx")
    header, *rows = book.get_sheet_by_name("Profiles", load_merged_cells=False).to_python()
    figures = {(column, name): cells for column, name, *cells in rows}
    assert header == ["Column", "Statistic", "All rows", "Cluster 0", "Cluster 1"]
    assert figures["", "size"] == [101, 51, 50]
    assert figures["=y", "median"][2] == pytest.approx(np.median(table[1:100:2, 1]))
    assert figures["kind", "is =1+1"][1:] == pytest.approx([50 / 51, 1])
    assert b"<f>" not in zipfile.ZipFile("o.xlsx").read("xl/worksheets/sheet2.xml")


def test_our_workbook_is_read_and_replaced_until_it_gains_a_sheet(table):
    Path("in.csv").write_text("x\n1.5\n9.5\n")  # fewer rows than their profiles have
    for _ in range(2):
        run("fit in.csv -k 2 --out o.xlsx --model m")
    run("predict m o.xlsx --out again.csv")
    assert pl.read_csv("again.csv").rows() == [(1.5, 0, 0), (9.5, 1, 1)]
    assert len(segment("o.xlsx", 2).labels) == 2
    with zipfile.ZipFile("o.xlsx") as ours, zipfile.ZipFile("more.xlsx", "w") as more:
        for name in ours.namelist():
            added = b'<sheet name="Mine" sheetId="3"/></sheets>'
            more.writestr(name, ours.read(name).replace(b"</sheets>", added))
        more.writestr("xl/worksheets/sheet3.xml", ours.read("xl/worksheets/sheet1.xml"))
    with pytest.raises(ValueError, match="3 sheets"):
        run("fit in.csv -k 2 --out more.xlsx")
