"""Columns that the user names, and those that a method or a spelling calls for."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import swarmclust
from swarmclust import segment
from swarmclust.preparation import Preparer

GROUPS = np.arange(90) % 3
A, B = np.random.default_rng(0).normal(20 * GROUPS, size=(2, 90))


def everything_shown(result, folder, caplog):
    result.report(folder / "r.html")
    swarmclust.save(result.pipeline, folder / "model")
    with np.load(folder / "model") as archive:
        model = archive["document"].tobytes().decode()
    page, as_json = (folder / "r.html").read_text("utf-8"), result.summary.as_json("kmeans")
    shown = repr(result), result._repr_html_(), result.profiles.write_csv(), str(as_json)
    return "\n".join([*shown, page, model, caplog.text])


@pytest.mark.parametrize("kind", ["file", "folder"])
def test_columns_that_were_not_named_are_not_shown(kind, tmp_path, caplog):
    frame = pl.DataFrame(
        {
            "a": A,
            "vector": np.c_[B, B].tolist(),
            "diagnosis": np.array(["measles", "mumps", "rubella"])[GROUPS],
            "label": np.array(["paroled", "bankrupt", "adopted"])[GROUPS],
            "remark": [f"has a {word} in the morning" for word in ["cough", "rash", "limp"] * 30],
            "dose": ["5 mmol", "7 drams", "2 mmol"] * 30,
        }
    )
    (tmp_path / "folder").mkdir()
    frame.write_parquet(tmp_path / "folder/t.parquet")
    source = tmp_path / ("folder" if kind == "folder" else "folder/t.parquet")
    with caplog.at_level("INFO", "swarmclust"):
        result = segment(source, 3, columns="a,vector")
    shown = everything_shown(result, tmp_path, caplog)
    assert not [word for word in ("measles", "paroled", "cough", "mmol") if word in shown]
    assert "measles" in repr(segment(source, 3, columns="a,vector", label="diagnosis"))


@pytest.mark.parametrize(
    "spelling",
    [
        "{{{},{}}}",
        "[np.float32({}), np.float32({})]",
        "array([{}, {}], dtype=float32)",
        "tensor([{}, {}])",
        "[{}\n {}]",
    ],
)
def test_vectors_as_programs_print_them(spelling):
    frame = {"vector": list(map(spelling.format, A, B))}
    np.testing.assert_allclose(Preparer().fit_transform(frame), np.c_[A, B])


@pytest.mark.parametrize("gap", ["", "NA", "nan"])
def test_the_first_vectors_may_be_gaps(gap):
    vectors = [gap] * 40 + list(map("[{}, {}]".format, A, B))
    result = segment({"vector": vectors}, 3)
    assert ari(result.labels[40:], GROUPS) == 1
    assert result.pipeline.predict({"vector": vectors}).tolist() == result.labels.tolist()
    assert result.pipeline.predict({"vector": [gap]}).tolist() == [-1]


@pytest.mark.parametrize(
    ("names", "others"),
    [(("longitude", "latitude"), {}), (("lng", "y"), {}), (("Lon", "Lat"), {"sales": A})],
)
def test_haversine_finds_its_columns_by_name(names, others):
    centers = np.array([[-122.0, 37], [-74, 41], [140, 36]])
    places = np.random.default_rng(0).normal(centers[GROUPS], 0.1)
    frame = pd.DataFrame(places, columns=names).assign(**others)
    result = segment(frame, method="density-peaks", metric="haversine")
    assert ari(result.labels, GROUPS) == 1
    assert result.pipeline.predict(frame).tolist() == result.labels.tolist()
    preparer = Preparer(metric="haversine")
    np.testing.assert_array_equal(preparer.fit_transform(frame), places[:, ::-1])
    assert preparer.left_out_.keys() == others.keys()


@pytest.mark.parametrize("names", [["a", "a", "b"], ["a", "a ", ""], [0, 0, 1]])
def test_a_pipeline_takes_the_repeated_names_that_it_was_fitted_on(names):
    frame = pd.DataFrame(np.c_[A, -B, B], columns=names)
    result = segment(frame, 3)
    assert result.pipeline.predict(frame).tolist() == result.labels.tolist()


@pytest.mark.parametrize("columns", [None, "review"])
def test_sentences_alone_get_advice_that_works(columns):
    frame = {"review": [f"the parcel came after {days} days" for days in range(600)]}
    with pytest.raises(ValueError, match="turn them into numbers") as error:
        segment(frame, columns=columns)
    assert "`columns`" not in str(error.value)


@pytest.mark.parametrize("scale", ["auto", "standard", "robust"])
def test_rows_that_weigh_nothing_are_refused(scale):
    frame = {"a": [np.nan, *A[1:]], "w": [1.0] + [0.0] * 89}
    with pytest.raises(ValueError, match="weights in column 'w' add up to 0"):
        segment(frame, 2, weights="w", scale=scale)


@pytest.mark.parametrize("cell", [[1, 2], b"\xff", datetime.timedelta(1)], ids=repr)
def test_known_classes_must_be_numbers_or_text(cell):
    frame = pl.DataFrame({"a": A, "labels": [cell] * 90})
    assert segment(frame, 3).summary.left_out == {"labels": "known classes"}
    with pytest.raises(ValueError, match="neither numbers nor text"):
        segment(frame, 3, label="labels")
