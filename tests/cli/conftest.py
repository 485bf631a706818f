import json

import numpy as np
import polars as pl
import pytest

from swarmclust.cli import app


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder. Bad input raises its ValueError."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        app([str(arg) for arg in args], result_action="return_value", exit_on_error=False)
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in args else printed

    return run


@pytest.fixture
def customers(tmp_path):
    """Three clear groups of 30, in turn, beside columns that are no measurements."""
    rng, group = np.random.default_rng(0), np.arange(90) % 3
    frame = pl.DataFrame(
        {
            "CustomerID": [f"{number:04}" for number in range(1, 91)],
            "Region": np.array(["north", "south", "west"])[group],
            "Age": (np.array([25, 45, 65])[group] + rng.normal(0, 2, 90)).round(1),
            "Spend": (np.array([9000, 1000, 5000])[group] + rng.normal(0, 300, 90)).round(2),
        }
    )
    frame.write_csv(tmp_path / "customers.csv")
    return frame
