import json
import subprocess
import sys


def run(*args):
    command = [sys.executable, "-m", "swarmclust", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_demo():
    result = json.loads(run("fit", "demo:wine", "-k", 3, "--json").stdout)
    assert (result["n_rows"], sorted(result["sizes"])) == (178, [51, 62, 65])


def test_out_holds_the_rows_and_their_cluster(tmp_path):
    (tmp_path / "in.csv").write_text("x,kind\n00,a\n1,a\n10,b\n11,b\n")
    run("fit", tmp_path / "in.csv", "-k", 2, "--label", "kind", "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "x,kind,cluster\n00,a,0\n1,a,0\n10,b,1\n11,b,1\n"


def test_a_missing_file_gives_no_traceback():
    result = run("fit", "absent.csv", "-k", 2)
    assert (result.returncode, "absent.csv" in result.stderr) == (1, True)
    assert "Traceback" not in result.stderr


def test_help_imports_nothing_heavy():
    heavy = {"numba", "sklearn", "numpy", "polars"}
    code = f"import sys, swarmclust.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
