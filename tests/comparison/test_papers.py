import math

import numpy as np
import polars as pl
import pytest

from swarmclust.comparison.papers.claims import MEASURES, judge
from swarmclust.comparison.papers.reproduction import reproduce
from swarmclust.comparison.papers.sets import gather, read_set
from swarmclust.comparison.papers.setup import PAPERS, Claim, load_paper


@pytest.mark.parametrize("name", PAPERS)
def test_a_setup_names_only_what_it_runs(name):
    paper = load_paper(name)
    assert list(paper.estimators()) == paper.methods
    assert set(paper.headline) <= set(MEASURES)
    for claim in paper.claims:
        assert {claim.method, *claim.rivals} <= set(paper.methods)
        assert set(claim.datasets) <= set(paper.datasets)
        assert claim.measure in MEASURES
        assert bool(claim.rivals) != (claim.relation == "printed")


def test_rivals_have_the_papers_population():
    estimators = load_paper("asfa").estimators()
    assert {estimators[name].optimizer.population_size for name in ("gak", "psok", "fa")} == {20}


def test_without_data_each_missing_set_is_named_with_its_source():
    found = gather(load_paper("iboa"), None)
    assert list(found.datasets) == ["artificial", "iris", "wine"]
    assert found.optima == {"iris": 96.540269, "wine": 16292.185}
    X, y = found.datasets["artificial"]
    assert X.shape == (250, 3)
    assert 25 <= X[y == 4].min() < X[y == 4].max() <= 40
    missing = [note for note in found.notes if note.startswith("Missing")]
    for name, note in zip(["glass", "breast_cancer", "cmc", "haberman"], missing, strict=True):
        assert f"{name}.csv" in note
        assert "https://" in note


def test_an_optimum_is_not_used_for_other_numbers(tmp_path):
    (tmp_path / "iris.csv").write_text("a,b,label\n1,2,x\n3,4,y\n5,7,z\n")
    assert "iris" not in gather(load_paper("asfa"), tmp_path).optima


def test_gaps_are_filled_and_words_become_columns(tmp_path):
    (tmp_path / "a.csv").write_text("pay,plan,label\n1,full,x\n,half,y\n3,,x\n5,half,y\n")
    X, y = read_set(tmp_path / "a.csv")
    np.testing.assert_array_equal(X, [[1, 1, 0], [3, 0, 1], [3, 0, 1], [5, 0, 1]])
    assert list(y) == [0, 1, 0, 1]


@pytest.mark.parametrize("name", ["iboa", "asfa", "qpso-fcm"])
def test_the_papers_files_are_the_copies_with_known_optima(name, shared_data):
    paper = load_paper(name)
    assert set(gather(paper, shared_data / "papers").optima) == set(paper.datasets) - {"artificial"}


@pytest.mark.parametrize(
    ("measure", "relation", "own", "other", "held"),
    [
        ("mean", "ahead", 99, 100, True),
        ("mean", "ahead", 99.9999, 100, False),
        ("mean", "not behind", 100.05, 100, True),
        ("mean", "not behind", 101, 100, False),
        ("ari", "ahead", 0.7, 0.6, True),
        ("ari", "behind", 0.7, 0.6, False),
        ("ari", "level", 0.7, 0.6, False),
        ("error_rate", "level", 10.5, 10, True),
        ("speed", "ahead", 100, math.inf, True),
        ("speed", "ahead", math.inf, math.inf, False),
    ],
)
def test_relations(measure, relation, own, other, held):
    figures = {("a", "x"): {measure: own}, ("a", "y"): {measure: other}}
    claim = Claim("", measure, relation, "x", ["a"], ["y"])
    assert judge(claim, load_paper("asfa"), figures).verdict == ("held" if held else "did not hold")


def test_a_claim_on_missing_data_is_not_said_to_hold():
    figures, paper = {("a", "x"): {"mean": 1}, ("a", "y"): {"mean": 2}}, load_paper("asfa")

    def verdict(datasets, pooled=False):
        return judge(
            Claim("", "mean", "ahead", "x", datasets, ["y"], pooled), paper, figures
        ).verdict

    assert verdict(["b"]) == verdict(["a", "b"], pooled=True) == "not tested"
    assert verdict(["a", "b"]) == "held where tested"


@pytest.mark.parametrize("name", ["iboa", "wbadpc", "qpso-fcm"])
def test_a_reproduction_judges_every_claim(name, tmp_path):
    result, verdicts, _ = reproduce(name, tmp_path, runs=1, n_jobs=1)
    paper = load_paper(name)
    assert not result.runs["failure"].count()
    assert len(verdicts) == len(paper.claims) + bool(paper.side_test)
    assert pl.read_csv(tmp_path / "claims.csv").rows() == verdicts
    assert verdicts[-1].verdict in (tmp_path / "report.html").read_text("utf-8")
