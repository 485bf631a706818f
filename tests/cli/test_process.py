"""What only a process of its own can show: pipes, signals, a full disk and imports."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def run(folder, *args, before="", **options):
    code = f"{before}\nfrom swarmclust.cli import main\nmain()"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([sys.executable, "-c", code, *args], cwd=folder, check=False, **options)


def test_help_imports_nothing_heavy():
    heavy = {"numba", "sklearn", "numpy", "polars"}
    code = f"import sys, swarmclust.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_bad_input_is_one_line(tmp_path):
    result = run(tmp_path, "fit", "absent.csv")
    assert result.returncode == 1
    assert result.stderr == "Error: There is no file absent.csv. Check the path.\n"


@pytest.mark.parametrize("stderr", ["", "import os, sys; os.close(2); sys.stderr = None\n"])
def test_what_c_prints_stays_out_of_the_json(tmp_path, stderr):
    before = stderr + (
        "import ctypes, swarmclust.segmentation.tables as tables\n"
        "fit_rows = tables.fit_rows\n"
        "tables.fit_rows = lambda *args: (ctypes.CDLL(None).puts(b'solver'), fit_rows(*args))"
    )
    result = run(tmp_path, "fit", "demo:iris", "-k", "2", "--json", "--model", "m", before=before)
    assert json.loads(result.stdout)["n_rows"] == 150
    assert ("solver" in result.stderr) == (not stderr)


def test_a_closed_stream_is_an_empty_one(tmp_path):
    result = run(tmp_path, "fit", "-", preexec_fn=lambda: os.close(0))
    assert result.stderr.startswith("Error: standard input is empty.")
    command = "fit", "demo:iris", "-k", "2", "--out", "o.csv"
    result = run(tmp_path, *command, preexec_fn=lambda: os.close(1))
    assert (result.returncode, result.stderr) == (0, "Wrote o.csv.\n")


def test_standard_input_is_not_overwritten(tmp_path):
    (tmp_path / "in.csv").write_text("x\n1\n2\n")
    with (tmp_path / "in.csv").open() as rows:
        result = run(tmp_path, "fit", "-", "--out", "in.csv", stdin=rows)
    assert "would overwrite or alter the input" in result.stderr


def test_a_closed_pipe_loses_nothing(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    rows = "x\n0\n1\n10\n11\n"
    result = run(tmp_path, "fit", "-", "-k", "2", "--out", "o.csv", input=rows, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (141, "Wrote o.csv.")
    assert (tmp_path / "o.csv").read_text() == "x,cluster\n0,0\n1,0\n10,1\n11,1\n"


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_during_a_write_leaves_the_old_file(tmp_path, name, status):
    (tmp_path / "o.csv").write_text("old")
    before = (
        "import signal, polars\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"polars.DataFrame.write_csv = lambda *a, **k: signal.raise_signal(signal.{name})"
    )
    result = run(tmp_path, "fit", "demo:iris", "-k", "2", "--out", "o.csv", before=before)
    assert (result.returncode, "Traceback" in result.stderr) == (status, False)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"o.csv": "old"}


@pytest.mark.parametrize(
    "args",
    [
        *(f"demo:digits --out o.{suffix}" for suffix in ("csv", "csv.gz", "xlsx", "parquet")),
        *(f"demo:china --out o.{suffix}" for suffix in ("png", "tif", "jpg")),
        "demo:digits --model o.npz",
        "demo:digits --report o.html",
    ],
)
def test_a_full_disk_leaves_the_old_file(cli, tmp_path, args):
    import resource

    path = tmp_path / args.split()[-1]
    command = "fit", *args.split(), "-k", 2, "--effort", "fast"
    cli(*command)
    old, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OSError, match=f"Could not write {path.name}"):
            cli(*command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {path.name: old}
