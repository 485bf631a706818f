"""Files that a released version wrote. They are never rewritten: add new ones for a new format.

Each was fitted with k = 2 on ROWS. The tables came from ``fit --columns x,y,kind --model``, and the
estimators from ``save``, on x and y alone.
"""

from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from swarmclust import load

SAVED = Path(__file__).with_name("saved")
METHODS = ("swarm-kmeans", "swarm-fcm", "density-peaks")
ROWS = {
    "x": [step % 5 + 100 * group for group in (0, 1) for step in range(20)],
    "y": [step // 5 + 1000 * group for group in (0, 1) for step in range(20)],
    "kind": ["a"] * 20 + ["b"] * 20,
}
GROUPS = [0] * 20 + [1] * 20


@pytest.mark.parametrize("method", METHODS)
def test_a_command_lines_model_of_format_1(method):
    model = load(SAVED / f"1-{method}-table.npz")
    new = {"x": [90, 7, None], "y": [None, 30, None], "kind": [None, "a", "b"]}
    assert model.predict(ROWS).tolist() == GROUPS
    assert model.predict(new).tolist() == [1, 0, 1]
    assert model["scale"].offset_.tolist() == [52, 501.5, 0, 0]


@pytest.mark.parametrize("method", METHODS)
def test_an_estimator_of_format_1(method):
    model, X = load(SAVED / f"1-{method}.npz"), np.c_[ROWS["x"], ROWS["y"]]
    assert model.predict(X + 0.25).tolist() == model.labels_.tolist() == GROUPS
    assert clone(model).fit(X).labels_.tolist() == GROUPS
    if method == "swarm-kmeans":
        assert model.history_.cost[-1] == pytest.approx(40 * (2 + 1.25))
    if method == "swarm-fcm":
        assert model.predict_proba([[52, 501.5]])[0] == pytest.approx([0.5, 0.5], abs=1e-4)
