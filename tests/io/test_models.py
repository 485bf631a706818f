import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

import swarmclust
from swarmclust.cli import app
from swarmclust.io import limits
from swarmclust.io.models import load, save
from swarmclust.optimizers import Memetic

X = np.random.default_rng(0).normal(np.arange(60)[:, None] % 3 * [8, -6, 0])
RAW = {
    "y": [0.0, 100.0, None, None, 100.0],
    "KIND": ["a", "B ", "b", None, None],
    "x": [0, 10, None, None, None],
}


def assert_same(a, b):
    assert type(a) is type(b) or isinstance(a, np.generic)
    if isinstance(a, BaseEstimator):
        assert vars(a).keys() == vars(b).keys()
        for name in vars(a):
            assert_same(vars(a)[name], vars(b)[name])
    elif isinstance(a, np.ndarray) and a.dtype.names:
        assert a.dtype == b.dtype
        for name in a.dtype.names:
            assert_same(a[name], b[name])
    elif isinstance(a, list | tuple) or (isinstance(a, np.ndarray) and a.dtype == object):
        for mine, theirs in zip(a, b, strict=True):
            assert_same(mine, theirs)
    else:
        np.testing.assert_equal(a, b)


def round_trip(model, folder):
    save(model, folder / "model")
    return load(folder / "model")


@pytest.mark.parametrize("name", swarmclust.methods())
def test_every_method_comes_back_whole(name, tmp_path):
    model = swarmclust.method(name)
    wanted = {"n_clusters": 3, "max_evaluations": 200, "random_state": 0}
    model.set_params(**{key: wanted[key] for key in wanted.keys() & model.get_params()})
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    loaded = round_trip(model.fit(frame), tmp_path)
    assert_same(model, loaded)
    assert np.array_equal(loaded.predict(frame), model.labels_)


@pytest.mark.parametrize(
    "params",
    [{"n_clusters": "auto"}, {"n_clusters": 3, "init": X[:3], "optimizer": Memetic(patience=5)}],
)
def test_records_arrays_and_optimisers_as_parameters(params, tmp_path):
    model = swarmclust.SwarmKMeans(**params, random_state=0).fit(X)
    loaded = round_trip(model, tmp_path)
    assert_same(model, loaded)
    assert np.array_equal(clone(loaded).fit(X).cluster_centers_, model.cluster_centers_)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_generator_goes_on_where_it_was(make, tmp_path):
    model = swarmclust.SwarmKMeans(3, random_state=make(1)).fit(X)
    assert round_trip(model, tmp_path).random_state.random() == model.random_state.random()


def test_what_cannot_be_saved(tmp_path):
    class Mine(Memetic):
        pass

    with pytest.raises(ValueError, match="not fitted"):
        save(swarmclust.SwarmKMeans(), tmp_path / "m")
    with pytest.raises(ValueError, match="Mine cannot be saved"):
        save(swarmclust.SwarmKMeans(3, optimizer=Mine()).fit(X), tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def pipeline(tmp_path):
    (tmp_path / "t.csv").write_text("x,y,kind\n0,0,a\n1,5,a\n10,100,b\n11,95,b\n")
    flags = ["-k", "2", "--columns", "x,y,kind", "--model", str(tmp_path / "m")]
    app(["fit", str(tmp_path / "t.csv"), *flags], result_action="return_value")
    return load(tmp_path / "m")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_the_command_lines_model_takes_raw_rows(pipeline, frame, tmp_path):
    assert isinstance(pipeline, Pipeline)
    assert not hasattr(pipeline, "predict_proba")
    for model in (pipeline, round_trip(pipeline, tmp_path)):
        assert model.predict(frame(RAW)).tolist() == [0, 1, 1, -1, 1]


def test_the_pipeline_takes_plain_rows_and_can_be_fitted_again(pipeline):
    assert pipeline.predict([[10, 90, "b"], [0, None, "a"]]).tolist() == [1, 0]
    assert clone(pipeline).fit_predict(RAW).tolist() == [0, 1, 1, -1, 1]
    with pytest.warns(UserWarning, match="'c' is not a known category"):
        assert pipeline.predict([[10, 90, "c"]]).tolist() == [1]


def rewritten(path, change):
    arrays = dict(np.load(path))
    text = change(arrays["document"].tobytes().decode())
    np.savez(file := io.BytesIO(), **arrays | {"document": np.frombuffer(text.encode(), "u1")})
    return file.getvalue()


def test_bad_files_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "m"
    save(model := swarmclust.SwarmKMeans(3).fit(X), path)
    good, centre = path.read_bytes(), model.cluster_centers_.tobytes()
    monkeypatch.setattr(limits, "_ALWAYS_UNPACKED", 2**20)
    with zipfile.ZipFile(huge := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("document.npy", bytes(2**21))
    cases = {
        b"": "damaged",
        good[:-40]: "damaged",
        good.replace(centre, centre[::-1]): "damaged",
        pickle.dumps(model): "not a swarmclust model",
        huge.getvalue(): "unpacks to more",
        rewritten(path, lambda text: json.dumps(json.loads(text) | {"format_version": 2})): "newer",
        rewritten(path, lambda text: text.replace("SwarmKMeans", "io.atomic:Path")): "unknown",
        rewritten(path, lambda text: text.replace('_in_": 3', '_in_": 9')): "do not fit",
    }
    for content, message in cases.items():
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            load(path)


def test_a_density_model_whose_parts_disagree_is_refused(tmp_path):
    model = swarmclust.DensityPeaks(3).fit(X)
    model.points_ = model.points_[:5]
    with pytest.raises(ValueError, match="damaged"):
        round_trip(model, tmp_path)
