import dataclasses
import io
import json
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

import swarmclust
from swarmclust.cli import app
from swarmclust.files import limits
from swarmclust.optimizers import Memetic
from swarmclust.preparation import kinds
from swarmclust.saving import FORMAT_VERSION, archive, load, save
from swarmclust.saving.schemas import _KINDS, MODEL

X = np.random.default_rng(0).normal(np.arange(60)[:, None] % 3 * [8, -6, 0])
SAVED = Path(__file__).with_name("saved")
PAST_ITS_BUFFER = np.random.RandomState(0).get_state(legacy=False)
PAST_ITS_BUFFER["state"]["pos"] = 10**8
RAW = {
    "y": [0.0, 100.0, None, None, 100.0],
    "KIND": ["a", "B ", "b", None, None],
    "x": [0, 10, None, None, None],
}


def assert_same(a, b):
    assert type(a) is type(b) or isinstance(a, np.generic) or {type(a), type(b)} == {tuple, list}
    if isinstance(a, BaseEstimator) or dataclasses.is_dataclass(a):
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
    """It fails for a parameter or attribute that has no line in its schema."""
    model = swarmclust.method(name)
    wanted = {"n_clusters": 3, "max_evaluations": 200, "random_state": 0}
    model.set_params(**{key: wanted[key] for key in wanted.keys() & model.get_params()})
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    loaded = round_trip(model.fit(frame), tmp_path)
    assert_same(pickle.loads(pickle.dumps(model)), loaded)
    assert np.array_equal(loaded.predict(frame), model.labels_)


@pytest.mark.parametrize(
    "params",
    [{"n_clusters": "auto"}, {"n_clusters": 3, "init": X[:3], "optimizer": Memetic(patience=5)}],
)
def test_records_arrays_and_optimisers_as_parameters(params, tmp_path):
    model = swarmclust.SwarmKMeans(**params, random_state=0).fit(X)
    loaded = round_trip(model, tmp_path)
    assert_same(pickle.loads(pickle.dumps(model)), loaded)
    assert np.array_equal(clone(loaded).fit(X).cluster_centers_, model.cluster_centers_)


@pytest.mark.parametrize("bits", ["PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"])
@pytest.mark.parametrize("make", [np.random.Generator, np.random.RandomState])
def test_a_generator_goes_on_where_it_was(make, bits, tmp_path):
    model = swarmclust.SwarmKMeans(3, random_state=make(getattr(np.random, bits)(1))).fit(X)
    assert round_trip(model, tmp_path).random_state.random() == model.random_state.random()


def test_what_cannot_be_saved(tmp_path):
    class Mine(Memetic):
        pass

    with pytest.raises(ValueError, match="not fitted"):
        save(swarmclust.SwarmKMeans(), tmp_path / "m")
    with pytest.raises(ValueError, match="Mine cannot be saved"):
        save(swarmclust.SwarmKMeans(3, optimizer=Mine()).fit(X), tmp_path / "m")
    with pytest.raises(ValueError, match="Save its pipeline"):
        save(swarmclust.segment(X, 3), tmp_path / "m")
    model = swarmclust.SwarmKMeans(3).fit(X)
    with pytest.raises(ValueError, match="function cannot be saved"):
        save(clone(model).fit(X).set_params(objective=lambda X, labels, centers: 0), tmp_path / "m")
    model.cluster_centers_ = model.cluster_centers_[:2]
    with pytest.raises(ValueError, match=r"damaged \(cluster_centers_: it has 2 clusters"):
        save(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_save_replaces_only_a_model(tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\n")
    with pytest.raises(ValueError, match=r"t\.csv"):
        save(swarmclust.SwarmKMeans(3).fit(X), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "a\n1\n"


def test_every_parameter_is_saved():
    for name in swarmclust.methods():
        model = swarmclust.method(name)
        assert MODEL.write(model)["parameters"].keys() == model.get_params(deep=False).keys()


def test_every_field_of_every_kind_of_column_is_saved():
    schemas = {schema.home.partition(":")[2]: schema for schema in _KINDS.values()}
    known = [kinds.Kind]
    for kind in known:
        known.extend(kind.__subclasses__())
    assert {kind.__name__ for kind in known} == set(kinds.__all__)
    for name in set(kinds.__all__) - {"Kind"}:
        fields = {field.name for field in dataclasses.fields(getattr(kinds, name))}
        assert schemas[name].parameters.keys() == fields


def test_a_table_model_comes_back_whole(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "lat", "lon"]).assign(
        kind=[*"pqr"] * 20, flag=X[:, 0] > 4
    )
    model = swarmclust.segment(frame, 3, include="kind", names=["x", "y", "z"]).pipeline
    assert_same(pickle.loads(pickle.dumps(model)), round_trip(model, tmp_path))


def test_a_rebuilt_tree_breaks_ties_as_the_fitted_one_did(tmp_path):
    grid = np.random.default_rng(0).permutation(np.indices((30, 30)).reshape(2, -1).T)
    model = swarmclust.method("knn-dpc", n_clusters=9).fit(grid)
    assert np.array_equal(
        round_trip(model, tmp_path).predict(grid + 0.5), model.predict(grid + 0.5)
    )


def test_numbers_that_json_lacks(tmp_path):
    model = swarmclust.SwarmKMeans(3).fit(X).set_params(optimizer=Memetic(agreement=np.inf))
    assert round_trip(model, tmp_path).optimizer.agreement == np.inf
    assert b"Infinity" not in (tmp_path / "model").read_bytes()


def test_only_a_density_model_holds_rows(tmp_path):
    def rows_held(model):
        model.fit(X).note = X
        save(model, tmp_path / "m")
        return sum(row.tobytes() in (tmp_path / "m").read_bytes() for row in X)

    assert rows_held(swarmclust.SwarmKMeans(3, random_state=0)) == 0
    assert rows_held(swarmclust.DensityPeaks()) == len(X)


@pytest.mark.parametrize(
    "model",
    [
        swarmclust.KMeans(16),
        swarmclust.SwarmKMeans(16, effort="fast"),
        swarmclust.SwarmKMeans(16, max_cluster_size=30, effort="fast"),
        swarmclust.method("kmeans", n_clusters=16),
        swarmclust.method("psok", n_clusters=16, max_iter=3),
    ],
    ids=repr,
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_kept_k_means_model_is_little_more_than_its_centres_and_labels(model, dtype, tmp_path):
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(400, 2)) @ rng.normal(size=(2, 200))).astype(dtype)
    model = clone(model).set_params(random_state=0).fit(rows)
    save(model, tmp_path / "m")
    pickled, needed = pickle.dumps(model), model.cluster_centers_.nbytes + model.labels_.nbytes
    for content in pickled, (tmp_path / "m").read_bytes():
        assert len(content) < needed + 10_000
    assert all(len(centers) == 16 for centers in model.history_.centers)
    for kept in pickle.loads(pickled), load(tmp_path / "m"):
        assert np.array_equal(kept.history_.cost, model.history_.cost)
        assert not any(len(centers) for centers in kept.history_.centers[:-1])
        assert np.array_equal(kept.history_.centers[-1], model.cluster_centers_)


@pytest.fixture
def pipeline(tmp_path):
    (tmp_path / "t.csv").write_text("x,y,kind\n0,0,a\n1,5,a\n10,100,b\n11,95,b\n")
    flags = ["-k", "2", "--columns", "x,y,kind", "--model", str(tmp_path / "m")]
    app(["fit", str(tmp_path / "t.csv"), *flags], result_action="return_value")
    return load(tmp_path / "m")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, dict])
def test_the_command_lines_model_takes_raw_rows(pipeline, frame, tmp_path):
    assert isinstance(pipeline, Pipeline)
    assert not hasattr(pipeline, "predict_proba")
    for model in (pipeline, round_trip(pipeline, tmp_path)):
        assert model.predict(frame(RAW)).tolist() == [0, 1, 1, -1, 1]


def test_the_pipeline_takes_plain_rows_and_can_be_fitted_again(pipeline):
    assert pipeline.predict([[10, 90, "b"], [0, None, "a"]]).tolist() == [1, 0]
    assert clone(pipeline).fit_predict(RAW).tolist() == [0, 1, 1, -1, 1]
    with pytest.warns(UserWarning, match="'c' is not one of its two values"):
        assert pipeline.predict([[10, 90, "c"]]).tolist() == [1]


@pytest.mark.parametrize("method", ["fit", "fit_predict", "fit_transform"])
def test_any_refit_forgets_the_names_of_the_old_clusters(method, tmp_path):
    model = swarmclust.segment(X, 3, names="a,b,c").pipeline.set_params(cluster__n_clusters=2)
    getattr(model, method)(X)
    assert round_trip(model, tmp_path).names_ is None
    assert model[1:].predict(X).tolist() == model.predict(X).tolist()


def test_a_failed_refit_leaves_the_pipeline_as_it_was(pipeline):
    with pytest.raises(ValueError, match="more than the rows"):
        pipeline.fit([[500, 500, "a"]])
    assert pipeline.predict(RAW).tolist() == [0, 1, 1, -1, 1]


def test_the_file_names_no_class_and_nothing_private(pipeline, tmp_path):
    text = np.load(tmp_path / "m")["document"].tobytes().decode()
    assert json.loads(text)["model"]["kind"] == "table"
    assert not re.search(r'"_|swarmclust[.:]|SwarmKMeans|Scaler|Pipeline', text)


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
    newer = {"format_version": FORMAT_VERSION + 1}
    cases = {
        b"": "damaged",
        good[:-40]: "damaged",
        good.replace(centre, centre[::-1]): "damaged",
        pickle.dumps(model): "not a swarmclust model",
        huge.getvalue(): "unpacks to more",
        rewritten(path, lambda text: json.dumps(json.loads(text) | newer)): "newer",
        rewritten(
            path, lambda text: json.dumps(json.loads(text) | {"format_version": 1})
        ): "damaged",
        rewritten(path, lambda text: text.replace("euclidean", "cosine")): "changed after",
        rewritten(path, lambda text: "[" * 100_000): "damaged",
    }
    for content, message in cases.items():
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            load(path)


def test_any_edit_is_damage_but_packing_again_is_not(pipeline, tmp_path):
    members, path = dict(np.load(tmp_path / "m")), tmp_path / "edited.npz"
    np.savez_compressed(path, **members)
    assert load(path).predict(RAW).tolist() == [0, 1, 1, -1, 1]
    for name, array in members.items():
        others = {key: other for key, other in members.items() if key != name}
        for edited in others, others | {name: np.append(array, 1)}:
            np.savez(path, **edited)
            with pytest.raises(ValueError, match="damaged"):
                load(path)
    (offset,) = (name for name in members if name.endswith("offset_"))
    np.savez(path, **members | {offset: members[offset] + 0.01})
    with pytest.raises(ValueError, match="changed after it was saved"):
        load(path)


def edited(source, place, change, folder):
    """Return a file with one value changed or, for None, removed, and with a valid checksum."""
    document = {"format_version": FORMAT_VERSION, "model": MODEL.write(load(SAVED / source))}
    parent, (*steps, section, name) = document["model"], place.split(".")
    for step in steps:
        parent = parent["parameters"]["steps"][step]
    old = parent[section].pop(name, None)
    if change is not None:
        parent[section][name] = change(old) if callable(change) else change
    archive.write(folder / "edited", document)
    return folder / "edited"


@pytest.mark.parametrize(
    ("source", "place", "change"),
    [
        ("cosine", "attributes.cluster_centers_", None),
        ("cosine", "attributes.cluster_centers_", lambda a: a[:, :1]),
        ("cosine", "attributes.cluster_centers_", lambda a: a[None]),
        ("cosine", "attributes.cluster_centers_", lambda a: a * np.nan),
        ("cosine", "attributes.cluster_centers_", lambda a: a * 1e200),
        ("cosine", "attributes.cluster_centers_", lambda a: a.astype(">f8")),
        ("cosine", "attributes.cluster_centers_", lambda a: a.astype(int)),
        ("cosine", "attributes.cluster_centers_", lambda a: a.tolist()),
        ("cosine", "attributes.n_features_in_", 2.0),
        ("cosine", "attributes.n_clusters_", 0),
        ("cosine", "attributes.labels_", lambda a: a + 1),
        ("cosine", "attributes.history_", lambda h: h | {"figures": h["figures"] | {"cost": 0}}),
        ("cosine", "attributes.history_", lambda h: h | {"centers": {"heights": np.ones(99, int)}}),
        ("cosine", "attributes.predict", 1),
        ("cosine", "parameters.metric", "manhattan"),
        ("cosine", "parameters.n_threads", -1),
        ("cosine", "parameters.optimizer", {"name": "os.system", "parameters": {}}),
        ("cosine", "parameters.optimizer", {"name": "pso", "parameters": {"search": 1}}),
        ("cosine", "parameters.random_state", {"generator": {"bit_generator": "seed"}}),
        ("cosine", "parameters.random_state", {"random_state": PAST_ITS_BUFFER}),
        ("names", "attributes.feature_names_in_", ["a"]),
        ("float32-fuzzy", "attributes.fuzziness_", 0.5),
        ("float32-fuzzy", "attributes.fuzziness_", np.inf),
        ("float32-fuzzy", "attributes.membership_", lambda a: a[1:]),
        ("cutoff", "attributes.distinct_rows", lambda a: a[:5]),
        ("cutoff", "attributes.distinct_rows", lambda a: a * 1e-200),
        ("cutoff", "attributes.distinct_rows", lambda a: a + np.inf),
        ("cutoff", "attributes.distinct_labels", lambda a: a - 1),
        ("cutoff", "attributes.center_indices_", lambda a: a + 36),
        ("cutoff", "attributes.eps_", 0.1),
        ("method-dbscan", "attributes.eps_", -1.0),
        ("method-dbscan", "attributes.eps_", None),
        ("table-fuzzy", "attributes.sample_", np.zeros((1, 5))),
        ("table-density", "attributes.sample_", lambda a: a[:, 1:]),
        ("table-fuzzy", "scale.attributes.offset_", lambda a: a[:1]),
        ("table-fuzzy", "scale.attributes.spread_", lambda a: -a),
        ("table-fuzzy", "scale.parameters.unscaled", [9]),
        ("table-fuzzy", "columns.parameters.kinds", lambda kinds: [kinds[0], kinds[0], *kinds[2:]]),
        ("table-fuzzy", "columns.parameters.kinds", lambda kinds: kinds[1:]),
        ("table-fuzzy", "scale.attributes.order_", lambda a: 0 * a),
        ("table-fuzzy", "scale.attributes.signs_", lambda a: 0 * a),
        ("table-fuzzy", "columns.parameters.decimal", ";"),
        ("table-fuzzy", "parameters.steps", lambda s: s | {"cluster": s["scale"]}),
    ],
)
def test_a_value_that_breaks_the_schema_is_damage(source, place, change, tmp_path):
    with pytest.raises(ValueError, match="damaged") as caught:
        load(edited(f"1-{source}.npz", place, change, tmp_path))
    assert "changed after" not in str(caught.value)


def test_an_absent_parameter_takes_its_default(tmp_path):
    model = load(edited("1-auto-k.npz", "parameters.max_clusters", None, tmp_path))
    assert model.max_clusters == swarmclust.SwarmKMeans().max_clusters != 6
