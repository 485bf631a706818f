import numpy as np
import polars as pl
import pytest

from swarmclust import segment
from swarmclust.profiles.robustness import Refits, verdict

RNG = np.random.default_rng(0)


def test_a_real_group_is_stable_and_the_slices_of_a_ring_are_not():
    turns = RNG.uniform(0, 2 * np.pi, 150)
    X = np.r_[np.c_[np.cos(turns), np.sin(turns)], RNG.normal(9, 0.05, (40, 2))]
    result = segment(pl.DataFrame(X), 8, scale="none")
    indices, group = Refits(result.summary).stability(), result.labels[-1]
    assert indices[group] == 1
    assert verdict(np.delete(indices, group).min()) != "Stable"


def test_the_runner_up_is_told_by_how_it_nests():
    X = RNG.normal(np.repeat([[0, 0], [0, 14], [40, 0], [40, 14]], 50, axis=0))
    summary = segment(pl.DataFrame(X), scale="none").summary
    summary.estimator.k_scores_.score[summary.estimator.k_scores_.n_clusters == 2] = 1e9
    runner_up = Refits(summary).runner_up()
    assert (summary.profile.n_clusters, runner_up.n_clusters, runner_up.nested) == (4, 2, 1)
    assert [each.origin for each in runner_up.alternatives] == [
        "All of cluster 0 and all of cluster 1",
        "All of cluster 2 and all of cluster 3",
    ]


def test_only_a_report_fits_again_and_then_on_a_sample(tmp_path, monkeypatch):
    sizes, refit = [], Refits.refit
    monkeypatch.setattr(Refits, "refit", lambda *a, **k: sizes.append(len(a[1])) or refit(*a, **k))
    frame = pl.DataFrame(RNG.normal(size=(20_000, 3)))
    result = segment(frame, 3, effort="fast", out=tmp_path / "o.csv", details=True)
    assert "3 clusters" in repr(result)
    assert "3 clusters" in result._repr_html_()
    assert len(result.profiles) == 3
    assert sizes == []
    result.report(tmp_path / "r.html")
    assert sizes == [4000] * 10


@pytest.mark.parametrize(("rows", "k"), [(1, 1), (2, 2), (3, 3)])
def test_rows_too_few_to_resample_still_get_a_report(tmp_path, rows, k):
    frame = pl.DataFrame({"a": [1.5, 4.5, 20.5], "b": [2.5, 0.5, 7.5], "c": [9.5, 1.5, 3.5]})
    segment(frame[:rows], k, columns=frame.columns).report(tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (text.count("<article"), "How stable" in text) == (k, False)
