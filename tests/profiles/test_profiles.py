import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmclust import segment
from swarmclust.common.words import percent
from swarmclust.profiles.rows import LabelledRows, ProfiledColumns
from swarmclust.profiles.statistics import Profile
from swarmclust.profiles.totals import Totals
from swarmclust.profiles.traits import Traits

TWO = np.r_[np.linspace(1, 2, 50), np.linspace(100.5, 110, 50)]


def rows_of(values, labels, **cells):
    texts = {name: pl.Series(name, words, pl.String) for name, words in cells.items()}
    values, labels = np.array(values, float).reshape(len(labels), -1), np.array(labels)
    return LabelledRows(
        values, labels, texts, np.arange(len(labels)), np.zeros(len(labels), bool)
    ).valued()


def test_profiles_agree_with_pandas():
    rng, group = np.random.default_rng(0), np.arange(300) % 3
    frame = pd.DataFrame(
        {
            "revenue": rng.lognormal(3 * group, 0.3),
            "Age": rng.normal(25 + 20 * group, 2),
            "plan": np.where(rng.random(300) < 0.3 * group, "Gold", "Basic"),
        }
    )
    frame.loc[::10, "Age"] = np.nan
    result = segment(frame, 3)
    profiles, groups = result.profiles, frame.groupby(result.labels)
    expected = {
        "size": groups.size(),
        "share": groups.size() / 300,
        "Age median": groups["Age"].median(),
        "Age lower quartile": groups["Age"].quantile(0.25),
        "Age upper quartile": groups["Age"].quantile(0.75),
        "Age mean": groups["Age"].mean(),
        "Age share blank": 1 - groups["Age"].count() / groups.size(),
        "revenue share of total": groups["revenue"].sum() / frame["revenue"].sum(),
        "plan is Gold": groups["plan"].apply(lambda plans: (plans == "Gold").mean()),
    }
    assert isinstance(profiles, pd.DataFrame)
    for name, values in expected.items():
        np.testing.assert_allclose(profiles[name], values, atol=1e-12, err_msg=name)
    assert "Age share of total" not in profiles
    assert profiles["name"].is_unique
    assert segment(pl.from_pandas(frame), 3).profiles["size"].to_list() == list(profiles["size"])


@pytest.mark.parametrize("blank", [None, "", " "])
@pytest.mark.parametrize("choice", [{}, {"categorical": "topic"}])
def test_blanks_count_in_a_categorys_share(blank, choice):
    frame = pl.DataFrame({"x": TWO, "y": TWO + 1, "topic": ["billing"] * 3 + [blank] * 97})
    result = segment(frame, 2, **choice)
    assert result.profiles["topic is billing"][int(result.labels[10])] == 0.06
    assert result.profiles["topic is (blank)"].sort().to_list() == [0.94, 1]


def test_a_column_of_0_and_1_is_an_exact_share(tmp_path):
    result = segment(pl.DataFrame({"x": TWO, "flag": [0] * 50 + [1] * 50}), 2, include=["flag"])
    assert result.profiles["flag share of 1"].sort().to_list() == [0, 1]
    assert "low flag (0% vs 50%)" in repr(result)


def test_a_share_is_0_or_100_percent_only_if_it_is_none_or_all():
    assert list(map(percent, [0, 0.001, 0.06, 0.999, 1])) == ["0%", "<1%", "6%", ">99%", "100%"]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(-5, 5), st.integers(-1, 2), st.sampled_from(["a", "A ", "b", None])),
        min_size=2,
    ),
    st.floats(0, 1),
)
def test_the_totals_of_parts_merge_into_those_of_the_whole(table, cut):
    values, labels, kinds = zip(*table, strict=True)
    rows, columns = rows_of(values, labels, kind=kinds), ProfiledColumns({"x": 0}, ["kind"])
    parts = np.split(np.arange(len(rows)), [int(cut * len(rows))])
    merged = Totals.merge(*(Totals.of(rows.take(part), columns, 3) for part in parts))
    pairs = Profile(columns, merged, rows), Profile.of(rows, columns, 3)
    np.testing.assert_equal(*(list(map(tuple, profile.statistics())) for profile in pairs))
    shares = pairs[0].breakdowns["kind"].shares[merged.sizes > 0]
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_names_tell_clusters_apart_whatever_a_wild_cell_holds():
    spend = np.repeat([1.0, 10, 20, 30, 40], 10) + np.tile(np.arange(10) / 10, 5)
    spend[0] = 1e9
    profile = Profile.of(rows_of(spend, np.arange(50) // 10), ProfiledColumns({"spend": 0}), 5)
    levels = "Lowest", "Low", "Middling", "High", "Highest"
    assert list(Traits(profile).names().values()) == [f"{level} spend" for level in levels]


def test_the_median_longitude_of_a_cluster_across_180_degrees():
    columns = ProfiledColumns({"lon": 0}, longitudes=["lon"])
    profile = Profile.of(rows_of([178, 179, -178, -177, 10, 12], [0] * 4 + [1] * 2), columns, 2)
    assert [profile.quartiles("lon", label)[1] for label in (0, 1)] == pytest.approx([-179.5, 11])


def test_an_embeddings_clusters_are_named_by_words_that_five_rows_use():
    rng, group = np.random.default_rng(0), np.arange(40) % 2
    texts = [f"my {('card', 'loan')[j]} is late" for j in group]
    texts[:8:2] = ["my card is Zelda's"] * 4
    vectors = (np.eye(8)[group] + rng.normal(0, 0.05, (40, 8))).tolist()
    result = segment(
        pl.DataFrame({"text": texts, "vector": vectors}).with_columns(
            pl.col("text") + pl.format(" {}", pl.int_range(40))
        ),
        2,
    )
    assert sorted(name.split(", ")[0] for name in result.profiles["name"]) == ["card", "loan"]
    assert "zelda" not in result._repr_html_().lower()
    assert "card" not in str(result.summary.as_json("swarm-kmeans"))
