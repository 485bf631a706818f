"""The library names parameters, and the command line names flags."""

import io
import re
from pathlib import Path

import pytest

import swarmclust
from swarmclust.cli.flags import with_flags


def test_one_error_in_both_languages(cli):
    Path("in.csv").write_text("0,1,2\n5,3,1\n7,9,4\n")
    with pytest.raises(ValueError, match="Pass `header_row=1` if"):
        swarmclust.segment("in.csv")
    with pytest.raises(ValueError, match="Pass --header-row 1 if"):
        cli("fit", "in.csv")


def test_an_estimators_error_names_the_flag(cli, customers):
    with pytest.raises(ValueError, match=r"^--max-time must be"):
        cli("fit", "customers.csv", "--max-time", "0")


@pytest.mark.parametrize("flag", ["--jobs", "--seed"])
def test_reproduce_names_the_flag(cli, flag):
    with pytest.raises(ValueError, match=f"^{flag} must be"):
        cli("reproduce", "asfa", "--out", "results", f"{flag}=-5")


def test_the_command_in_a_report_reads_standard_input_again(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"x\n1\n2\n8\n9\n")))
    cli("fit", "-", "-k", 2, "--report", "r.html")
    assert "swarmclust fit - -k 2" in Path("r.html").read_text("utf-8")


def test_values_are_quoted_for_a_shell_and_other_words_stay():
    assert with_flags("`separator=';'` or `n_clusters=3`") == "--separator ';' or -k 3"
    assert with_flags("from `str`, by `dask worker`") == "from `str`, by `dask worker`"


def test_only_the_command_line_spells_a_flag():
    package = Path(swarmclust.__file__).parent
    folders = ["files", "pictures", "preparation", "profiles", "report", "segmentation", "tables"]
    files = [file for folder in folders for file in (package / folder).rglob("*.py")]
    assert [f.name for f in files if re.search(r"[ \"]--[a-z]", f.read_text("utf-8"))] == []
