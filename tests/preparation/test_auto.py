"""Tables as people have them, under the default preparation."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

import swarmclust
from swarmclust import segment
from swarmclust.preparation import Preparer
from swarmclust.preparation.scaling import Scaler

FOUR = np.arange(120) // 30


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def table(text):
    return pl.read_csv(io.StringIO(text.replace(" / ", "\n")))


def left_out(frame, **choices):
    return Preparer(**choices).fit(frame).left_out_


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        (
            "spend,visits,rating / 10,1,4 / 11,2,5 / 12,1,3 / 13,2,4 / 10,2,5 / 12,1,4"
            " / 900,50, / 910,52, / 905,51, / 920,49,",
            [6, 4],
        ),
        ("age,car,bus / 20,1, / 21,2, / 22,1, / 60,,5 / 61,,4 / 62,,5", [3, 3]),
    ],
)
def test_rows_with_gaps_take_part_in_the_fit(text, sizes):
    assert ari(segment(table(text), 2).labels, np.repeat([0, 1], sizes)) == 1


def test_gaps_do_not_become_clusters(rng):
    groups = np.arange(600) % 3
    X = rng.normal(20 * np.eye(3)[groups].repeat(2, axis=1))
    X[np.arange(300), rng.integers(0, 6, 300)] = np.nan
    assert ari(segment(X).labels, groups) == 1


@pytest.mark.parametrize("wild", [[99999], [-9999], [1e30], [9999] * 5, [5000, -7000]])
@pytest.mark.parametrize("k", [4, "auto"])
def test_wild_cells_neither_erase_their_column_nor_get_a_cluster(rng, wild, k, caplog):
    X = rng.normal(20 * np.c_[FOUR % 2, FOUR // 2])
    X[7 : 7 + len(wild), 0] = wild
    with caplog.at_level("INFO", "swarmclust"):
        result = segment(pl.DataFrame(X, ["x", "y"]), k)
    others = np.abs(X[:, 0]) < 100
    assert ari(result.labels[others], FOUR[others]) == 1
    assert set(result.labels) == {0, 1, 2, 3}
    assert f"Column 'x', {'rows' if len(wild) > 1 else 'row'} 7" in caplog.text
    assert f"{wild[0]:g} is far from" in caplog.text


def test_a_wild_cell_is_labelled_by_the_rest_of_its_row(rng):
    X = rng.normal(20 * np.c_[FOUR, FOUR])
    X[7, 0] = 99999
    assert ari(segment(X, 4).labels, FOUR) == 1
    alone = segment(X[:, :1], 4).labels
    assert alone[7] == alone[-1]  # with nothing else to go by, it counts as the greatest value


def test_a_lone_wild_cell_is_found_in_a_long_table(rng):
    X = rng.normal(size=(300_000, 2))
    X[123_456, 1] = 1e9
    scaler = Scaler("auto").fit(X)
    assert np.ravel(scaler.wild(X)).tolist() == [123_456, 1]
    np.testing.assert_allclose(scaler.spread_, 1, rtol=0.02)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_tail_is_straightened(rng, sign):
    groups = np.repeat([0, 1], [400, 100])
    result = segment({"spend": sign * rng.lognormal(3 + 5 * groups, 0.6)}, 2)
    assert ari(result.labels, groups) > 0.98  # standardising gives 0.72
    assert "long tail" in result.pipeline.treatments()["spend"]


@pytest.mark.parametrize("sizes", [[800, 100, 100], [960, 20, 20]])
def test_small_far_groups_are_no_tail(rng, sizes):
    groups = np.repeat([0, 1, 2], sizes)
    assert ari(segment({"x": rng.normal(50 * groups)}, 3).labels, groups) == 1


def test_ordinary_columns_are_just_standardised(rng):
    X = rng.uniform(size=(200, 3))
    np.testing.assert_allclose(Scaler("auto").fit_transform(X), scale(X), atol=1e-12)


@given(st.integers(0, 99), st.sampled_from([1e-170, 1.0, 1e170]), st.sampled_from([0, -1e3]))
def test_scaling_ignores_units_keeps_order_and_can_be_undone(seed, unit, shift):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.gamma(1, size=200), -rng.gamma(1, size=200), rng.poisson(0.5, 200)]
    moved = (X + shift) * unit
    scaler = Scaler("auto").fit(moved)
    scaled = scaler.transform(moved)
    np.testing.assert_allclose(scaled, Scaler("auto").fit_transform(X), atol=1e-6)
    np.testing.assert_allclose(scaler.inverse_transform(scaled) / unit - shift, X, atol=1e-6)
    assert (np.diff(np.take_along_axis(scaled, X.argsort(axis=0), 0), axis=0) >= 0).all()


@pytest.fixture
def survey(rng):
    groups = np.arange(300) % 3
    answers = {f"q{j}": np.array(["a", "b", "c"])[(groups + j) % 3] for j in range(3)}
    return pl.DataFrame({"name": [f"n{j}" for j in range(300)], **answers}), groups


def test_a_table_of_categories_is_clustered(survey):
    frame, groups = survey
    result = segment(frame)
    assert ari(result.labels, groups) == 1
    assert result.pipeline.treatments() == dict.fromkeys(["q0", "q1", "q2"], "one-hot encoded")


def test_categories_are_used_only_where_they_carry_the_table(survey, rng):
    frame, groups = survey
    unrelated = {name: rng.choice(["u", "v", "w"], 300) for name in ("r", "s", "t")}
    frame = frame.drop("name").with_columns(x=rng.normal(size=300), **unrelated)
    assert left_out(frame).keys() == unrelated.keys()
    assert ari(segment(frame, 3).labels, groups) == 1
    measured = frame.with_columns(**{name: rng.normal(size=300) for name in "abc"})
    assert left_out(measured).keys() == {"q0", "q1", "q2", *unrelated}
    assert "q1" not in left_out(measured, include="q1")


def test_a_blank_is_a_named_category_but_a_blank_row_has_no_cluster():
    frame = pl.DataFrame({"a": ["x", "x", None, None] * 3 + [None], "b": [*"ppqq" * 3, None]})
    labels = segment(frame, 2, categorical="a").labels
    assert (ari(labels[:-1], [0, 0, 1, 1] * 3), labels[-1]) == (1, -1)


def test_codes_can_be_called_categories(rng):
    frame = {"store_id": rng.integers(1, 4, 60), "x": rng.normal(size=60)}
    names = Preparer(categorical="store_id").fit(frame).get_feature_names_out()
    assert sorted(names) == ["store_id=1", "store_id=2", "store_id=3", "x"]


@pytest.mark.parametrize("spelling", [[False, True], ["FALSE", "True"]])
def test_true_or_false_is_a_flag(rng, spelling):
    frame = pl.DataFrame({"member": spelling * 50, "x": rng.normal(size=100)})
    result = segment(frame, 2, include="member")
    assert ari(result.labels, [0, 1] * 50) == 1
    assert result.pipeline.predict({"member": ["no", "yes"], "x": [0, 0]}).tolist() == list(
        result.labels[:2]
    )


@pytest.mark.parametrize("form", ["list", "array", "text", "pandas", "columns"])
def test_an_embedding_is_unscaled_and_compared_by_angle(rng, form):
    X = rng.normal(size=(4, 64))[FOUR] + rng.normal(0, 0.3, (120, 64))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    texts = {"text": [f"question {j}" for j in range(120)], "source": ["web", "app"] * 60}
    data = {
        "list": pl.DataFrame(texts | {"vector": X.tolist()}),
        "array": pl.DataFrame(texts | {"vector": X}),
        "text": pl.DataFrame(texts | {"vector": list(map(str, X.tolist()))}),
        "pandas": pd.DataFrame(texts | {"vector": list(X)}),
        "columns": X,
    }[form]
    result = segment(data, 4)
    np.testing.assert_allclose(Preparer().fit_transform(data), X)
    assert (result.pipeline["cluster"].metric, ari(result.labels, FOUR)) == ("cosine", 1)
    assert result.pipeline.predict(data).tolist() == result.labels.tolist()
    assert segment(data, 4, metric="euclidean").pipeline["cluster"].metric == "euclidean"


def test_other_columns_do_not_drown_an_embedding(rng):
    X = (rng.normal(size=(4, 64))[FOUR] + rng.normal(0, 0.3, (120, 64))) / 100
    frame = pl.DataFrame({"v": [None, *X.tolist()[1:]], "stars": rng.normal(size=120)})
    result = segment(frame, 4)
    assert ari(result.labels[1:], FOUR[1:]) == 1
    with pytest.raises(ValueError, match="'v' must hold lists of 64 numbers"):
        result.pipeline.predict(frame.with_columns(pl.col("v").list.head(10)))


def test_tags_and_ragged_lists_are_no_embedding():
    frame = pl.DataFrame({"x": [1.5, 2], "tags": [[1, 2], [3, 4]], "prices": [[1.5], [2.5, 3]]})
    assert left_out(frame) == {"tags": "text", "prices": "lists of different lengths"}


@pytest.mark.parametrize("names", [("latitude", "longitude"), ("pickupLat", "pickupLng")])
def test_places_lie_on_a_sphere(rng, names, tmp_path):
    groups = np.arange(60) // 20
    centers = np.array([[-17.0, 180], [-21, -159], [-20, 165]])
    places = rng.normal(centers[groups], 0.5)
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    frame = pl.DataFrame(places, names)
    result = segment(frame, 3)
    assert ari(result.labels, groups) == 1
    swarmclust.save(result.pipeline, tmp_path / "m")
    model = swarmclust.load(tmp_path / "m")
    found = model["scale"].inverse_transform(model["cluster"].cluster_centers_)
    np.testing.assert_allclose(found[model.predict(frame)] % 360, centers[groups] % 360, atol=0.5)


def test_a_place_at_zero_does_not_erase_a_city(rng):
    places = rng.normal([40.7, -74] + 0.1 * np.c_[FOUR % 2, FOUR // 2], 0.005)
    places[0] = 0
    assert ari(segment(pl.DataFrame(places, ["lat", "lon"]), 4).labels[1:], FOUR[1:]) == 1


def test_the_preparer_serves_any_scikit_learn_pipeline(rng):
    frame = pd.DataFrame({"id": range(120), "x": rng.normal(20 * FOUR), "y": rng.normal(20 * FOUR)})
    frame.loc[3, "y"] = np.nan
    pipeline = make_pipeline(clone(Preparer().set_output(transform="pandas")), KMeans(4, n_init=3))
    assert ari(pipeline.fit(frame).predict(frame[["y", "x"]]), FOUR) == 1
    assert list(pipeline[-1].feature_names_in_) == ["x", "y"]


def test_mushrooms(shared_data):
    path = shared_data / "classes/mushroom.csv.gz"
    assert ari(segment(path, 2).labels, pl.read_csv(path)["label"]) > 0.45
