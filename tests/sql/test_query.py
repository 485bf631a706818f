import json
import sqlite3
from contextlib import closing
from itertools import product
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import swarmclust
from swarmclust.cli import app
from swarmclust.preparation import kinds
from swarmclust.sql import labelling_query

pytestmark = pytest.mark.filterwarnings("ignore:Column")  # new rows have odd cells
SAVED = Path(__file__).parents[1] / "saving" / "saved"
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def in_sqlite(query, frame, table):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql(table, database, index=False)
        return pd.read_sql(query, database)


def in_duckdb(query, frame, table):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register(table, frame)
        return database.execute(query).df()


@pytest.fixture(params=[in_sqlite, in_duckdb])
def run(request):
    return lambda model, frame, table="centers": request.param(
        labelling_query(model, table), frame, table
    )


def customers(n, seed, blur):
    """Three groups, with a column of each kind. With `blur`, many rows lie near a border."""
    rng = np.random.default_rng(seed)

    def group():
        return np.where(rng.random(n) < blur, rng.integers(0, 3, n), np.arange(n) % 3)

    def pick(*values):
        return np.array(values, object)[group()]

    frame = pd.DataFrame(
        {
            "age": rng.normal(30 + 10 * group(), 4).round(1),
            "spend": rng.lognormal(3 + group(), 1).round(2),
            "left": (100 - rng.lognormal(0, 1.3, n)).round(2),
            "price": [f"${value:,.2f}" for value in rng.normal(900 + 300 * group(), 80)],
            "score": np.where(rng.random(n) < 0.1, 99, 1 + group() + rng.integers(0, 3, n)),
            "likes": np.array(AGREEMENT)[group() + rng.integers(0, 3, n)],
            "member": pick("Yes", "No", "No"),
            "active": pick(True, True, False).astype(bool),
            "sex": pick("f", "m", "f"),
            "ticked": pick(1, None, None).astype(float),
            "town": pick("Évry", "O'Hare", "ŁÓDŹ"),
            "plan": pick("basic", None, "plus"),
            "shop": pick(1, 2, 7).astype(float),
            "lat": rng.normal(40 + 3 * group()).round(3),
            "lon": rng.normal(-100 + 3 * group()).round(3),
        }
    )
    frame.loc[5, ["age", "spend"]] = 9999.0, 1e13
    frame.loc[7, "age"] = np.nan
    return frame.join(pd.get_dummies(pick("n", "s", "w"), prefix="region", dtype=int))


OLD, NEW = customers(240, 0, 0.2), customers(300, 1, 1.0)
NEW.loc[9, "town"] = "Elsewhere"
NEW.loc[11, "spend"] = 1e13
NEW.loc[13, ["region_n", "region_s"]] = 1
NEW.loc[15, ["region_n", "region_s", "region_w"]] = -1, 0, 0


def fitted(frame=OLD, k=5, **parameters):
    return swarmclust.segment(frame, k, columns=list(frame), effort="fast", **parameters).pipeline


def assert_agrees(result, model, frame):
    """The query gives `predict`'s labels, or NULL exactly where the prepared row has a gap."""
    has_gap = np.isnan(model["scale"].transform(model["columns"].transform(frame))).any(axis=1)
    labels = model.predict(frame)
    assert result["cluster"].fillna(-1).tolist() == np.where(has_gap, -1, labels).tolist()
    assert len(set(labels[~has_gap])) > 1


def test_the_table_has_every_kind_of_column_that_sql_can_read():
    """A new kind fails here until the table has it, and so until the query is tested on it."""
    used = {type(kind).__name__ for kind in fitted(categorical="shop").encoder.kinds}
    assert set(kinds.__all__) - used == {"Kind", "Embedding", "Component"}


@pytest.mark.parametrize(
    "parameters",
    [
        {"categorical": "shop"},
        {"metric": "cosine"},
        {"metric": "mahalanobis"},
        {"method": "swarm-fcm"},
        {"scale": "robust"},
        {"scale": "none"},
    ],
    ids=str,
)
def test_it_agrees_with_predict(run, parameters):
    model = fitted(**parameters)
    result = run(model, NEW)
    assert list(result) == [*NEW, "cluster"]
    assert_agrees(result, model, NEW)


def test_a_table_of_text_agrees_too(run):
    text = NEW.astype(str).fillna("").replace({"nan": " ", "None": "n/a"})
    assert_agrees(run(model := fitted(categorical="shop"), text), model, NEW)


def test_text_is_cast_exactly_if_it_is_a_number(run):
    """A database ends the whole query at a cast that fails, or else reads 1-2 as 1."""
    cells = ["".join(marks) for n in range(1, 6) for marks in product("1.e-", repeat=n)]
    cells = [cell for cell in cells if not cell.endswith("111")]  # no exponent overflows
    cells += [
        "+2",
        "2e+1",
        "+-2",
        "2020-01-01",
        "x1",
        "1x",
        "1 2",
        "1,2",
        "1,2345",
        "0,125",
        "0x1f",
    ]
    numbers = pd.Series(pl.Series(cells).cast(pl.Float64, strict=False).to_numpy())
    model = swarmclust.KMeans(2).fit(pd.DataFrame({"x": [-0.5, 1.0]}))
    labels = model.predict(numbers.fillna(0).to_frame("x"))
    result = run(model, pd.DataFrame({"x": cells}))["cluster"].fillna(-1)
    assert result.tolist() == np.where(numbers.isna(), -1, labels).tolist()


def test_a_point_that_may_mark_thousands_is_never_misread(run):
    old = pd.DataFrame({"x": ["1,5", "2,25", "1.200,5", "1.300,75"] * 5})
    model = fitted(old, 2, scale="none")
    low, high = model.predict(old)[[0, 2]]
    result = run(model, pd.DataFrame({"x": ["1,234", "1.234,5", "1234.567", "1.5", "1.234"]}))
    assert result["cluster"].fillna(-1).tolist() == [low, high, high, low, -1]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("missing", [None, "-999.9,inf"])
def test_flags_and_codes_that_are_fractions(run, dtype, missing):
    frame = pd.DataFrame({"x": OLD["lat"], "flag": np.where(OLD["active"], 2**-0.5, -(2**0.5))})
    frame.loc[:39, "x"] = -999.9
    frame = frame.astype(dtype)
    assert_agrees(run(model := fitted(frame, 3, missing=missing), frame), model, frame)


@pytest.mark.parametrize("name", ["every-treatment", "minmax", "cosine", "decimal-comma"])
def test_models_of_format_2(run, name):
    rows = json.loads((SAVED / "2-expected.json").read_text())[f"table-{name}"]["rows"]
    model, frame = swarmclust.load(SAVED / f"2-table-{name}.npz"), pd.DataFrame(rows)
    assert_agrees(run(model, frame), model, frame)


def test_users_text_stays_text(run):
    long, values = "How much do you agree with the following statement, all in all: ", OLD["town"]
    columns = ['a"); DROP TABLE t; --', "x\n-- y", f"{long}1", f"{long}2", "constant", "distance"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 6)), columns=columns)
    frame["it's"] = values.replace({"Évry": "'); --", "ŁÓDŹ": "back\\"})
    names = ["O'Brien", "a\nb", '"; --']
    result = run(model := fitted(frame, 3, names=names), frame, 'my "table"; --')
    assert list(result) == [*frame, "cluster", "cluster_name"]
    assert_agrees(result, model, frame)
    assert result["cluster_name"].tolist() == [names[label] for label in result["cluster"]]


def test_rows_that_predict_leaves_unlabelled_get_null(run):
    frame = pd.DataFrame({"a": [1.0, 0, 0, 2], "b": [0.0, 1, 0, 0]})
    model = swarmclust.SwarmKMeans(2, metric="cosine").fit(frame.drop(2))
    assert run(model, frame)["cluster"].isna().tolist() == [False, False, True, False]
    words = pd.DataFrame({"a": [*"xyz", None] * 9, "b": [*"pqr", None, None, None] * 6})
    assert_agrees(run(model := fitted(words, 3), words), model, words)


@pytest.mark.parametrize("scale", ["auto", "standard"])
@pytest.mark.parametrize("words", [("t", "f"), ("yes", "no"), ("true", "false")], ids=str)
def test_words_that_duckdb_imports_as_true_or_false(scale, words):
    typed = OLD[["age", "active"]]
    worded = typed.assign(active=np.where(typed["active"], *words))
    model = fitted(worded, 3, scale=scale)
    assert_agrees(in_duckdb(labelling_query(model, "t"), typed, "t"), model, worded)


def test_a_category_that_duckdb_imports_as_false_where_it_is_the_only_one():
    old = OLD[["age"]].assign(gills=np.where(OLD["active"], "f", "a"))
    model, new = fitted(old, 3), old.assign(gills="f")
    assert_agrees(in_duckdb(labelling_query(model, "t"), new.assign(gills=False), "t"), model, new)


def test_more_columns_than_a_database_adds_at_once():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 1100))).add_prefix("x")
    model = swarmclust.KMeans(3).fit(frame)
    result = in_sqlite(labelling_query(model, "t"), frame, "t")
    assert result["cluster"].tolist() == model.labels_.tolist()


@pytest.mark.parametrize(
    ("given", "quoted"),
    [("sales.customers", '"sales"."customers"'), ('"a.b".c', '"a.b"."c"'), ('a"b', '"a""b"')],
)
def test_the_command_quotes_each_part_of_the_tables_name(given, quoted, capsys):
    app(["sql", str(SAVED / "2-table-none.npz"), "--table", given], result_action="return_value")
    query = capsys.readouterr().out
    assert query.startswith("-- ")
    assert query.endswith(f"FROM {quoted} AS t\n")


@pytest.mark.parametrize(
    ("name", "table", "reason"),
    [
        ("table-density", "t", "A density model"),
        ("method-dbscan", "t", "A density model"),
        ("table-embedding", "t", "Column 'embedding' is of the kind embedding"),
        ("method-kmeans", "t", "without names"),
        ("table-none", "a..b", "Give a name such as"),
        ("table-none", "", "Give a name such as"),
    ],
)
def test_what_sql_cannot_express_is_refused(name, table, reason):
    with pytest.raises(ValueError, match=reason):
        labelling_query(swarmclust.load(SAVED / f"2-{name}.npz"), table)
