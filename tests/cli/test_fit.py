import datetime
import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale, robust_scale, scale

import swarmclust


def sheet(path):
    return (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )


def test_the_demo(cli):
    result = cli("fit", "demo:wine", "-k", 3, "--metric", "euclidean", "--json")
    assert (result["n_rows"], sorted(result["sizes"])) == (178, [51, 62, 65])


def test_no_flag_is_needed_and_the_summary_says_what_was_done(cli, customers):
    text = cli("fit", "customers.csv").out
    assert "90 rows in 3 clusters" in text
    assert "CustomerID (identifier); Region (text)" in text
    assert "standardised" in text
    assert "runners-up" in text
    young = customers.filter(pl.col("Region") == "north")["Age"].median()
    assert f"low Age ({young:.4g} vs {customers['Age'].median():.4g})" in text
    assert "Region is north (100% vs 33%)" in text


def test_noise_is_called_noise(cli):
    np.save("noise.npy", np.random.default_rng(0).random((500, 2)))
    assert "little cluster structure" in cli("fit", "noise.npy").out


@pytest.mark.parametrize(
    ("kind", "scaled"),
    [("standard", scale), ("minmax", minmax_scale), ("robust", robust_scale), ("none", np.array)],
)
def test_the_cost_is_that_of_the_scaled_columns(cli, customers, kind, scaled):
    X = scaled(customers["Age", "Spend"].to_numpy())
    expected = sum(np.square(X[j::3] - X[j::3].mean(axis=0)).sum() for j in range(3))
    result = cli("fit", "customers.csv", "-k", 3, "--scale", kind, "--json")
    assert result["cost"] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:Some centres have merged")
@pytest.mark.parametrize("name", swarmclust.methods())
def test_every_method_fits_saves_and_predicts(cli, customers, name):
    taken = swarmclust.method(name).get_params()
    flags = ["-k", 3] if "n_clusters" in taken else []
    if "max_evaluations" in taken:
        flags += ["--max-evaluations", 300]
    files = "--out", "a.csv", "--model", "m"
    result = cli("fit", "customers.csv", "--method", name, *flags, *files, "--json")
    cli("predict", "m", "customers.csv", "--out", "b.csv")
    labels = pl.read_csv("a.csv")["cluster"].to_numpy()
    assert (result["method"], result["cost"] > 0) == (name, True)
    assert result["sizes"] == np.bincount(labels[labels >= 0]).tolist()
    assert labels.tolist() == pl.read_csv("b.csv")["cluster"].to_list()


def test_the_agreement_is_scikit_learns(cli):
    result = cli("fit", "demo:iris", "-k", 4, "--label", "LABEL", "--out", "o.csv", "--json")
    expected = adjusted_rand_score(*pl.read_csv("o.csv")["label", "cluster"])
    assert result["ari"] == pytest.approx(expected)


def test_rows_with_gaps_are_labelled_from_what_they_have(cli):
    Path("in.csv").write_text("n,x,y\na,0,0\nb,1,1\nc,10,10\nd,11,11\ne,NA,9\nf,2,?\ng,,\n")
    result = cli("fit", "in.csv", "-k", 2, "--method", "swarm-fcm", "--out", "o.csv", "--json")
    out = pl.read_csv("o.csv")
    assert out["cluster"].to_list() == [0, 0, 1, 1, 1, 0, None]
    assert (result["n_rows"], result["n_complete"], result["sizes"]) == (7, 4, [3, 3])
    low, high = np.array(result["centers"])[:, 1]
    assert out["membership_1"][4] == pytest.approx(1 / (1 + ((9 - high) / (9 - low)) ** 2))
    assert (out["membership_0"] + out["membership_1"])[:6].to_list() == pytest.approx([1] * 6)
    assert out["membership_0"][6] is None


def test_a_second_run_keeps_the_first_and_does_not_cluster_on_it(cli, customers):
    cli("fit", "customers.csv", "-k", 2, "--method", "swarm-fcm", "--out", "a.csv")
    result = cli("fit", "a.csv", "-k", 2, "--method", "swarm-fcm", "--out", "b.csv", "--json")
    assert result["columns"] == ["Age", "Spend"]
    assert pl.read_csv("b.csv").columns[4:] == [
        *("cluster", "membership_0", "membership_1"),
        *("cluster_2", "membership_0_2", "membership_1_2"),
    ]


RISKY = 'id,=note,x\n0001,=1+1,-1.50\n0002,"a,b",-2\n0003,@SUM(A1),10\n0004,<r>x</r>,11\n'


def test_csv_keeps_cells_and_defuses_formulas(cli):
    Path("in.csv").write_text(RISKY)
    expected = (
        "id,'=note,x,cluster\n0001,'=1+1,-1.50,0\n0002,\"a,b\",-2,0\n"
        "0003,'@SUM(A1),10,1\n0004,<r>x</r>,11,1\n"
    )
    cli("fit", "in.csv", "-k", 2, "--out", "o.csv.gz")
    assert gzip.decompress(Path("o.csv.gz").read_bytes()).decode() == expected
    assert cli("fit", "in.csv", "-k", 2, "--out", "-").out == expected


@pytest.mark.parametrize("start", "=+-@\t\r")
def test_every_start_of_a_formula_is_defused(cli, start):
    pl.DataFrame({"note": [f"{start}A1", "5 up"], "x": [1, 2]}).write_parquet("in.parquet")
    cli("fit", "in.parquet", "-k", 1, "--out", "o.csv")
    assert pl.read_csv("o.csv")["note"].to_list() == [f"'{start}A1", "5 up"]


def test_workbooks_and_parquet_keep_text_as_text_and_numbers_as_numbers(cli):
    Path("in.csv").write_text(RISKY)
    cli("fit", "in.csv", "-k", 2, "--out", "o.xlsx")
    cli("fit", "in.csv", "-k", 2, "--out", "o.parquet")
    expected = [
        ["0001", "=1+1", -1.5, 0],
        ["0002", "a,b", -2, 0],
        ["0003", "@SUM(A1)", 10, 1],
        ["0004", "<r>x</r>", 11, 1],
    ]
    assert sheet("o.xlsx") == [["id", "=note", "x", "cluster"], *expected]
    assert list(map(list, pl.read_parquet("o.parquet").rows())) == expected


def test_single_precision_is_written_as_it_was(cli):
    np.save("in.npy", np.float32([0.1, 0.7]))
    assert cli("fit", "in.npy", "-k", 1, "--out", "-").out == "column_1,cluster\n0.1,0\n0.7,0\n"


def test_decimal_commas_become_the_numbers_that_were_clustered(cli):
    Path("in.csv").write_text("id;x;y\n007;1,5;2.000\n008;1.234,5;950\n009;-0,25;4.100\n")
    cli("fit", "in.csv", "-k", 1, "--out", "o.xlsx")
    cli("fit", "in.csv", "-k", 1, "--out", "o.parquet")
    expected = [["007", 1.5, 2000, 0], ["008", 1234.5, 950, 0], ["009", -0.25, 4100, 0]]
    assert sheet("o.xlsx")[1:] == list(map(list, pl.read_parquet("o.parquet").rows())) == expected


def test_a_number_in_doubt_is_written_as_its_text(cli):
    Path("in.csv").write_text("x;y\n1;2.000\n5;950\n")
    cli("fit", "in.csv", "-k", 1, "--columns", "x", "--out", "o.xlsx")
    assert sheet("o.xlsx")[1] == [1, "2.000", 0]


def test_a_workbooks_cells_come_back_as_they_were(cli):
    day = datetime.date(2024, 1, 31)
    rows = [
        ["12", day, True, 1 / 3],
        [7, day, False, 0.5],
        ["x", day, True, "NA"],
        ["y", day, "", 9],
    ]
    with xlsxwriter.Workbook("in.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        page = book.add_worksheet()
        for place, row in enumerate([["kind", "when", "member", "x"], *rows]):
            page.write_row(place, 0, row)
    cli("fit", "in.xlsx", "-k", 2, "--columns", "x", "--out", "o.xlsx")
    assert sheet("o.xlsx")[1:] == [[*r, c] for r, c in zip(rows, [0, 0, "", 1], strict=True)]
    cli("fit", "in.xlsx", "-k", 2, "--columns", "x", "--out", "o.parquet")
    assert pl.read_parquet("o.parquet").row(0) == ("12", day, True, repr(1 / 3), 0)


def test_typed_columns_of_every_kind_pass_through(cli):
    frame = pl.DataFrame(
        {
            "x": [0.0, 1.0, 10.0, float("nan")],
            "tags": [[1], [2], [], None],
            "none": pl.Series([None] * 4, dtype=pl.List(pl.Int8)),
            "wait": [datetime.timedelta(1)] * 4,
            "big": [2**60 + 7 * n for n in range(4)],
            "kind": pl.Series(["=a", "b", "b", None], dtype=pl.Categorical),
        }
    )
    frame.write_parquet("in.parquet")
    for out in ("o.parquet", "o.csv", "o.xlsx"):
        assert cli("fit", "in.parquet", "-k", 2, "--columns", "x", "--out", out, "--json")
    assert pl.read_parquet("o.parquet").drop("cluster").equals(frame)
    assert pl.read_csv("o.csv")["kind"][0] == "'=a"
    assert sheet("o.xlsx")[1][4] == str(2**60)


def test_predict_matches_columns_by_name(cli, customers):
    cli("fit", "customers.csv", "-k", 3, "--out", "a.csv", "--model", "m")
    customers.select(SPEND="Spend", extra=pl.lit(1), age="Age").write_parquet("new.parquet")
    predicted = pl.read_csv(cli("predict", "m", "new.parquet").out.encode())
    assert predicted["cluster"].equals(pl.read_csv("a.csv")["cluster"])
    customers.drop("Age").write_csv("short.csv")
    with pytest.raises(ValueError, match=r"short\.csv has no column 'Age'"):
        cli("predict", "m", "short.csv")


@pytest.mark.parametrize("named", [True, False])
def test_predict_takes_a_model_that_python_saved(cli, customers, named):
    from swarmclust.saving import save

    X = customers["Age", "Spend"]
    model = swarmclust.SwarmKMeans(3, random_state=0).fit(X if named else X.to_numpy())
    save(model, "m")
    predicted = pl.read_csv(cli("predict", "m", "customers.csv").out.encode())
    assert predicted["cluster"].to_list() == model.labels_.tolist()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out customers.csv", "would overwrite"),
        ("--model link.csv", "would overwrite"),
        ("--report a.csv --out a.csv", "both name"),
        ("--out a.doc", "end the name in"),
        ("--out absent/a.csv", "folder absent is missing"),
        ("-k 91", "more than the 90 usable rows"),
        ("-k three", "whole number"),
        ("-k 0", "above 0"),
        ("--fuzziness 2", "does not apply to swarm-kmeans.*swarm-fcm"),
        ("--method nothing", "no method 'nothing'"),
        ("--columns Age,Height", "no column 'Height'"),
        ("--exclude Age,Spend,Region", "no column to cluster on"),
        ("--label-image a.png", "is for a picture"),
        ("--sheet 2", "not a workbook"),
    ],
)
def test_bad_flags_are_refused_and_nothing_is_written(cli, customers, flags, message):
    Path("link.csv").symlink_to("customers.csv")
    with pytest.raises(ValueError, match=message):
        cli("fit", "customers.csv", *flags.split())
    assert sorted(path.name for path in Path().iterdir()) == ["customers.csv", "link.csv"]


def test_the_mall(cli, shared_data):
    mall = shared_data / "tables/Mall_Customers.csv"
    assert cli("fit", mall, "-k", 5, "--json")["left_out"]["CustomerID"] == "identifier"
    result = cli("fit", mall, "--exclude", "age", "--json")
    assert sorted(result["sizes"]) == [22, 23, 35, 39, 81]


def test_the_penguins(cli, shared_data):
    result = cli(
        "fit", shared_data / "tables/penguins.csv", "-k", 3, "--label", "species", "--json"
    )
    assert (len(result["columns"]), result["n_rows"], result["n_labelled"]) == (5, 344, 342)
    assert result["ari"] >= 0.9
