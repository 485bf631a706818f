"""`segment` beside the command, and what `predict` notices in new data."""

import multiprocessing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from PIL import Image

import swarmclust
from swarmclust import segment
from swarmclust.tables.reading import read_table


def predicted(cli, *args):
    return pl.read_csv(cli("predict", *args).out.encode())["cluster"].to_list()


def test_a_path_or_a_frame_gives_what_the_command_gives(cli, customers):
    cli("fit", "customers.csv", "--out", "o.csv")
    expected = pl.read_csv("o.csv")["cluster"].to_list()
    Path("in").mkdir()
    customers.write_parquet("in/a.parquet")
    shuffled_index = pd.read_csv("customers.csv").set_axis(np.arange(90)[::-1])
    for data in (Path("customers.csv"), "in", customers, customers.lazy(), shuffled_index):
        result = segment(data)
        assert (result.n_clusters, result.labels.tolist()) == (3, expected)
        assert result.pipeline.predict(customers).tolist() == expected
        assert list(result.pipeline.named_steps) == ["columns", "scale", "cluster"]


def test_the_types_of_pandas():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 50, 52], "Int64"),
            "member": pd.array([True, True, None, False], "boolean"),
            "kind": pd.Categorical(["a", None, "b", "b"]),
            "when": pd.date_range("2024-01-01", periods=4, tz="Europe/Paris"),
            "wait": pd.to_timedelta([1, 2, 30, 31], "D"),
            7: [0.5, 0.6, 9.0, np.nan],
        }
    )
    result = segment(frame, 2, include="member")
    assert list(result.pipeline["columns"].names) == ["count", "member", "wait", "7"]
    assert result.labels.tolist() == result.pipeline.predict(frame).tolist() == [0, 0, 1, 1]


def test_a_pictures_labels_have_its_shape(tmp_path):
    pixels = np.uint8([[0, 5, 250], [3, 255, 252]])
    Image.fromarray(pixels).save(tmp_path / "p.png")
    assert segment(tmp_path / "p.png", 2).labels.tolist() == (pixels > 9).tolist()


def test_parameters_reach_the_method_or_the_reader(cli, customers):
    customers.write_csv("bars.csv", separator="|")
    result = segment("bars.csv", 3, method="swarm-fcm", fuzziness=1.5, separator="|", out="o.csv")
    assert result.pipeline["cluster"].fuzziness_ == 1.5
    assert pl.read_csv("o.csv")["cluster"].to_list() == result.labels.tolist()
    with pytest.raises(ValueError, match="No method has the parameter 'efort'"):
        segment(customers, efort="fast")
    with pytest.raises(ValueError, match="would overwrite"):
        result.report("bars.csv")


def test_columns_can_be_added_from_the_command_line(cli, customers):
    customers.with_columns(tier=np.arange(90) % 2).write_csv("in.csv")
    result = cli("fit", "in.csv", "-k", 3, "--include", "region", "--categorical", "tier", "--json")
    assert result["features"] == [
        *("Region=north", "Region=south", "Region=west", "Age", "Spend", "tier=0", "tier=1")
    ]


def test_a_saved_model_repeats_every_treatment(cli):
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(size=200), rng.normal(size=(200, 3))]
    X[3, 1], X[9, 0], X[20:40, 2] = 1e6, 1e9, np.nan
    frame = pl.DataFrame(X, ["spend", "x", "lat", "lon"])
    frame.with_columns(v=X[:, [3, 3]], member=X[:, 1] > 0).write_parquet("in.parquet")
    cli("fit", "in.parquet", "-k", 6, "--out", "o.csv", "--model", "m")
    assert predicted(cli, "m", "o.csv") == pl.read_csv("o.csv")["cluster"].to_list()
    assert "Warning" not in cli("predict", "m", "in.parquet").err


def test_percentages_mean_the_same_in_a_workbook_and_in_text(cli):
    with xlsxwriter.Workbook("in.xlsx") as book:
        page = book.add_worksheet()
        page.write(0, 0, "rate")
        page.write_column(1, 0, [0.05, 0.06, 0.6, 0.62], book.add_format({"num_format": "0%"}))
    Path("in.csv").write_text("rate\n5%\n6%\n60%\n62%\n")
    for fitted, new in (("in.xlsx", "in.csv"), ("in.csv", "in.xlsx")):
        cli("fit", fitted, "-k", 2, "--model", "m")
        assert predicted(cli, "m", new) == [0, 0, 1, 1]


@pytest.mark.parametrize("scale", ["auto", "standard"])
def test_a_changed_unit_is_an_error(cli, scale):
    Path("in.csv").write_text("mass\n1 kg\n2 kg\n10 kg\n11 kg\n")
    Path("new.csv").write_text("mass\n1000 g\n")
    cli("fit", "in.csv", "-k", 2, "--scale", scale, "--model", "m")
    with pytest.raises(ValueError, match=r"'mass' has values in 'g'.* in 'kg'"):
        cli("predict", "m", "new.csv")
    with pytest.raises(ValueError, match=r"'g'.*'kg'"):
        swarmclust.load("m").predict({"mass": ["1000 g"]})


@pytest.mark.parametrize("factor", [1000, 12, 0.001])
def test_a_column_far_outside_its_range_gets_a_warning(cli, customers, factor):
    cli("fit", "customers.csv", "-k", 3, "--model", "m")
    changed = customers.with_columns(pl.col("Spend") * factor)
    Path("new").mkdir()
    changed.write_parquet("new/a.parquet")
    for source, out in (("new/a.parquet", "o.csv"), ("new", "out")):
        printed = cli("predict", "m", source, "--out", out).err
        assert "Warning: Column 'Spend' is far outside" in printed
        assert "'Age'" not in printed
    with pytest.warns(UserWarning, match="'Spend' is far outside"):
        swarmclust.load("m").predict(changed)
    assert "Warning" not in cli("predict", "m", "customers.csv").err


def test_a_folder_names_its_wild_cells(cli, customers):
    Path("in").mkdir()
    customers[:45].write_parquet("in/a.parquet")
    customers[50, "Age"] = 9999
    customers[45:].write_parquet("in/b.parquet")
    assert "Column 'Age', row 51: 9999 is far" in cli("fit", "in", "-k", 3).err


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_unnamed_columns_are_predicted_as_they_were_fitted(form):
    data = form([[1.5, 7, 0], [1.6, 7, 1], [9.5, 7, 8], [9.7, 7, 9]])
    assert segment(data, 2).pipeline.predict(data).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("form", [lambda X: X, lambda X: {"a": X[:, 0], "b": X[:, 1]}])
def test_masked_cells_are_gaps(form):
    rows = [[0, 0], [1, 1], [2, -9999], [50, 50], [51, -9999], [52, 52]]
    data = form(np.ma.masked_equal(rows, -9999))
    result = segment(data, 2)
    assert result.labels.tolist() in ([0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0])
    assert result.pipeline.predict(data).tolist() == result.labels.tolist()
    assert result.summary.n_complete == 4


def test_a_frames_names_are_written_as_they_were(tmp_path):
    segment({"*": [1, 2, 9, 8], "^a$": [1, 3, 7, 9]}, 2, out=tmp_path / "o.parquet")
    assert list(pl.read_parquet_schema(tmp_path / "o.parquet")) == ["*", "^a$", "cluster"]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("n_rows", [500, 12_000])
def test_an_array_is_segmented_in_a_process_that_was_forked_after_polars_ran(n_rows):
    rng = np.random.default_rng(0)
    # Falling spreads about 0 call for a sample of the rows, to test for principal components.
    X = np.c_[rng.normal(0, [9, 3], (n_rows, 2)), rng.integers(-1, 2, n_rows)]
    X[7, 0] = np.nan

    def sizes():
        return np.bincount(segment(X, 3, effort="fast").labels).tolist()

    expected, context = sizes(), multiprocessing.get_context("fork")
    pl.DataFrame(X).group_by("column_2").len()  # starts Polars' threads
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(sizes()), daemon=True)
    child.start()
    child.join(20)
    child.kill()
    assert child.exitcode == 0
    assert results.get() == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1, 2, 3], "b": [1, 2]}, "from 2 to 3 rows"),
        ({"a": [1, 2, 3], "b": "x"}, "Column 'b' is a str"),
        (np.zeros((4, 4, 3)), r"the shape \(4, 4, 3\)"),
        (None, "is a NoneType"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        segment(data, 2)


@pytest.mark.parametrize("out", ["o.csv", "o.xlsx", "o.parquet"])
def test_types_that_polars_lacks_are_clustered_or_written(cli, out):
    x = np.longdouble([1.5, 2.5, 9.5, 8.5])
    days = pd.date_range("2024-01-01", periods=4, tz="Europe/Paris")
    fields = [x, days.tz_localize(None).to_numpy("M8[s]"), np.full(4, 1j)]
    np.save("records.npy", np.rec.fromarrays(fields, names="x,when,note"))
    notes = pl.Series([1j] * 4, dtype=pl.Object)
    for data in "records.npy", {"x": x, "when": days, "note": notes}:
        assert segment(data, 2, columns="x", out=out).labels.tolist() == [0, 0, 1, 1]
        written = read_table(out).cells
        assert str(written["when"][1]).startswith("2024-01-02")
        assert written["note"].to_list() == ["1j"] * 4


def test_a_numpy_count_of_clusters_is_lowered_to_the_colours(tmp_path):
    Image.fromarray(np.uint8([[0, 9]])).save(tmp_path / "p.png")
    assert segment(tmp_path / "p.png", np.int64(5)).n_clusters == 2


def test_a_transparent_pixel_never_gets_a_clusters_number(cli):
    centers = pl.DataFrame({"grey": np.arange(300.0)})
    swarmclust.save(swarmclust.KMeans(300, init=centers.to_numpy()).fit(centers), "m")
    Image.fromarray(np.uint8([[[7, 255], [0, 0]]])).save("in.png")
    cli("predict", "m", "in.png", "--label-image", "labels.png")
    assert np.asarray(Image.open("labels.png")).tolist() == [[7, 65535]]
