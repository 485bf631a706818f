"""Saved runs are reused only while all the code that a user's method reaches is unchanged."""

import os
import runpy
import subprocess
import sys

import pytest

from swarmclust import compare
from swarmclust.comparison.fingerprint import fingerprint

HELPER = """
import functools
import numba

SIZE = 0.25

def plain():
    return SIZE

@functools.cache
def cached():
    return 0.25

@numba.njit
def compiled():
    return 0.25

class Steps:
    size = 0.25

class Sizes:
    @staticmethod
    def static():
        return 0.25

class Lazy:
    @functools.cached_property
    def size(self):
        return 0.25
"""
METHOD = """
import numpy as np
from swarmclust.optimizers import Optimizer
{top}

class Jitter(Optimizer):
    def search(self, run):
        {inside}
        yield run.sample(5)
        while "a" in {{"a", "b", "c"}}:
            yield run.best + np.array([run.rng.normal(0, {size}) for _ in run.best])
"""
USES = [
    ("import helper", "", "helper.plain()"),
    ("from helper import SIZE", "", "SIZE"),
    ("from helper import plain", "", "plain()"),
    ("from helper import cached", "", "cached()"),
    ("from helper import compiled", "", "compiled()"),
    ("from helper import Steps\nsteps = Steps()", "", "steps.size"),
    ("from helper import Sizes", "", "Sizes.static()"),
    ("from helper import Lazy", "", "Lazy().size"),
    ("", "from helper import plain", "plain()"),
    ("", "import tools.deep", "tools.deep.plain()"),
    ("import importlib\nfound = importlib.import_module('helper')", "", "found.SIZE"),
    ("SIZE = float(open('size.txt').read())", "", "SIZE"),
]


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Return a function that saves the user's files with a step size, as for a new process."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/deep.py").write_text("from helper import plain")

    def forget():
        for name in ("helper", "tools", "tools.deep"):
            sys.modules.pop(name, None)

    def write(use, step):
        top, inside, size = use
        (tmp_path / "own.py").write_text(METHOD.format(top=top, inside=inside, size=size))
        (tmp_path / "helper.py").write_text(HELPER.replace("0.25", step))
        (tmp_path / "size.txt").write_text(step)
        forget()

    yield write
    forget()


@pytest.mark.parametrize("module", ["own", "__main__"])
@pytest.mark.parametrize("use", USES)
def test_an_edit_to_what_a_method_uses_is_seen(use, module, write):
    def digest(step):
        write(use, step)
        return fingerprint(runpy.run_path("own.py", run_name=module)["Jitter"]())

    assert digest("0.25") == digest("0.25") != digest("0.5")


def test_a_comparison_reruns_after_an_edit_to_an_imported_file(write):
    def study(step, out):
        write(USES[0], step)
        settings = {"n_clusters": 3, "runs": 2, "max_evaluations": 50, "random_state": 0}
        return compare("demo:iris", "own.py:Jitter", **settings, out=out, figures=False)

    first, again, edited = (study(step, "out") for step in ("0.25", "0.25", "0.01"))
    assert (again.n_resumed, edited.n_resumed) == (2, 0)
    assert edited.runs["cost"].equals(study("0.01", None).runs["cost"])
    assert not edited.runs["cost"].equals(first.runs["cost"])


def test_an_edit_counts_only_once_it_is_loaded(write, tmp_path):
    write(USES[0], "0.25")
    method = runpy.run_path("own.py")["Jitter"]()
    before = fingerprint(method)
    (tmp_path / "helper.py").write_text(HELPER.replace("0.25", "0.5"))
    assert fingerprint(method) == before


def test_another_process_finds_the_same_fingerprint(write):
    write(USES[0], "0.25")
    code = (
        "import own; from swarmclust.comparison.fingerprint import fingerprint; "
        "print(fingerprint(own.Jitter()))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    assert printed.strip() == fingerprint(runpy.run_path("own.py", run_name="own")["Jitter"]())
