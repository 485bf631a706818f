"""The same answers in another spelling give the same segments."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score as ari

import swarmclust
from swarmclust import segment
from swarmclust.preparation import Preparer

N = 300
GROUPS = np.arange(N) % 3
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
FLAGS = [(0, 1), (2, 1), (False, True), ("Yes", "No"), ("Disagree", "Agree"), ("m", "f")]
TICKS = [(0, 1), (None, 1), (None, "x"), ("Unchecked", "Checked")]
SCALES = [
    [1, 2, 3, 4, 5],
    AGREEMENT,
    ["1 - Poor", 2, 3, 4, "5 - Excellent"],
    ["Never (1)", "Rarely (2)", "Often (3)", "Mostly (4)", "Daily (5)"],
    ["Strongly disagree", 2, 3, 4, "Strongly agree"],
    [1, 2, 3, 4, "5 or more"],
    ["Never", "Rarely", "Sometimes", "Often", "Always"],
    [answer.lower().replace(" ", "_") for answer in AGREEMENT],
    ["Much worse", "Worse", "Same", "Better", "Much better"],
    ["Unimportant", "Of little importance", "Moderately important", "Important", "Very important"],
    ["Poor", "Fair", "Good", "Very good", "Excellent"],
    ["Very unlikely", "Unlikely", "Neither likely nor unlikely", "Likely", "Very likely"],
    [f"{much} important" for much in ("Not at all", "Slightly", "Moderately", "Very", "Extremely")],
    pd.CategoricalDtype(["wood", "tin", "bronze", "silver", "gold"], ordered=True),
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def spelt(codes, spelling):
    """Return codes from 0 in a spelling. A code of -1 is blank."""
    if isinstance(spelling, pd.CategoricalDtype):
        return pd.Categorical.from_codes(codes, dtype=spelling)
    return pd.Series(np.array([*spelling, None], object)[codes]).infer_objects()


def blobs(rng):
    return pd.DataFrame(rng.normal(10 * np.eye(3)[GROUPS]), columns=["a", "b", "c"])


def answers(rng):
    """Return codes from 0 to 4 for eight questions."""
    means = np.array([[0.5, 3.5, 2], [3.5, 2, 0.5], [2, 0.5, 3.5]])[:, np.arange(8) % 3]
    return rng.normal(means[GROUPS], 0.6).round().clip(0, 4).astype(int)


def survey(seed, flag, tick, scale, gap, dummies):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.normal(40 + GROUPS, 10)})
    for j, codes in enumerate(answers(rng).T[:3]):
        is_gap = rng.random(N) < 0.1
        frame[f"q{j}"] = spelt(np.where(is_gap, -1, codes), scale)
        if gap is not None and scale == SCALES[0]:
            frame[f"q{j}"] = frame[f"q{j}"].fillna(gap)
    for j in range(3):
        chances = np.where(j == GROUPS, 0.8, 0.2)
        frame[f"region{j}"] = spelt(
            np.where(rng.random(N) < 0.6, GROUPS, rng.integers(0, 4, N)), "nesw"
        )
        frame[f"flag{j}"] = spelt((rng.random(N) < chances).astype(int), flag)
        frame[f"tick{j}"] = spelt((rng.random(N) < chances).astype(int), tick)
    frame["unrelated"] = spelt(rng.integers(0, 2, N), flag)
    encoded = ["region0", "region2", "flag1"]
    return frame if dummies is None else pd.get_dummies(frame, columns=encoded, **dummies)


@settings(max_examples=15)
@given(
    st.integers(0, 9),
    st.sampled_from(FLAGS),
    st.sampled_from(TICKS),
    st.sampled_from(SCALES),
    st.sampled_from([None, 9, 99, -1, -9999]),
    st.sampled_from([None, {}, {"dtype": int}, {"drop_first": True}]),
)
def test_no_spelling_changes_the_prepared_rows(seed, flag, tick, scale, gap, dummies):
    plain = Preparer().fit_transform(survey(seed, FLAGS[0], TICKS[0], SCALES[0], None, None))
    respelt = Preparer().fit_transform(survey(seed, flag, tick, scale, gap, dummies))
    np.testing.assert_allclose(respelt, plain, atol=1e-12)


@pytest.mark.parametrize("scale", SCALES)
def test_an_ordered_answer_equals_its_numbers(rng, scale):
    codes = answers(rng)
    frame = pd.DataFrame({f"q{j}": spelt(codes[:, j], scale) for j in range(8)})
    np.testing.assert_array_equal(Preparer().fit(frame).columns_.transform(frame), codes + 1)


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        (["Under 18", "18-24", "25 to 34", "35+"], [11, 18, 25, 35]),
        (["I hate it!-2", "-1", "0", "+1", "I love it!+2"], [-2, -1, 0, 1, 2]),
        (["low", "medium", "high", "Don't know"], [1, 2, 3, np.nan]),
        (["low", "medium", "high", "99"], [1, 2, 3, np.nan]),
        (["Store 1", "Store 2", "Store 3"], None),
        (["12 High Street", "3 Mill Lane", "40 The Green"], None),
        (["Less than 1 year", "6-12 months", "2-5 years"], None),
        (["married", "unmarried", "widowed"], None),
    ],
)
def test_which_words_are_ordered(words, numbers):
    frame = {"x": words * 10}
    columns = Preparer().fit(frame).columns_
    if numbers is None:
        assert len(columns.get_feature_names_out()) == len(words)
    else:
        np.testing.assert_array_equal(columns.transform({"x": words})[:, 0], numbers)


@pytest.mark.parametrize("answer", ["2. Middle", "18-24", spelt(np.zeros(N, int), SCALES[-1])])
def test_one_answer_is_no_scale(rng, answer):
    assert list(Preparer().fit(blobs(rng).assign(region=answer)).left_out_) == ["region"]


def test_a_respelt_model_is_saved_and_predicts(tmp_path):
    frame = survey(0, FLAGS[-1], TICKS[2], AGREEMENT, None, {"drop_first": True})
    result = segment(frame, 3)
    swarmclust.save(result.pipeline, tmp_path / "m")
    loaded = swarmclust.load(tmp_path / "m")
    assert loaded.treatments() == result.pipeline.treatments()
    assert loaded.predict(frame).tolist() == result.labels.tolist()
    values = loaded["columns"].transform(frame)
    np.testing.assert_allclose(
        loaded["scale"].inverse_transform(loaded["scale"].transform(values)), values, atol=1e-9
    )
    result.report(tmp_path / "r.html")
    assert "Strongly agree" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("spelling", FLAGS)
def test_an_unrelated_flag_is_only_profiled(rng, spelling):
    result = segment(blobs(rng).assign(member=spelt(rng.integers(0, 2, N), spelling)))
    assert ari(result.labels, GROUPS) == 1
    assert "`include`" in result.summary.left_out["member"]
    assert any(name.startswith("member is") for name in result.profiles.columns)


def test_flags_that_agree_outweigh_noise(rng):
    halves = np.arange(N) % 2
    flags = halves[:, None] ^ (rng.random((N, 4)) < 0.1)
    assert ari(segment(np.c_[flags, rng.normal(size=(N, 5))]).labels, halves) > 0.8


def test_a_flag_that_follows_a_measurement_counts_but_splits_no_cluster(rng):
    member = rng.random(N) < np.array([0.05, 0.5, 0.95])[GROUPS]
    result = segment(blobs(rng).assign(member=member), 3)
    assert (result.summary.left_out, ari(result.labels, GROUPS)) == ({}, 1)


@pytest.mark.parametrize("spelling", [(0, 1, 2), ("no", "yes", "maybe")])
def test_a_rare_third_value_changes_little(rng, spelling):
    codes = np.where(rng.random(N) < 0.02, 2, rng.integers(0, 2, N))
    assert ari(segment(blobs(rng).assign(member=spelt(codes, spelling))).labels, GROUPS) == 1


@pytest.mark.parametrize("options", [{}, {"drop_first": True}, {"prefix": "", "prefix_sep": ""}])
def test_the_dummies_of_an_unrelated_category_are_left_out(rng, options):
    frame = blobs(rng).assign(region=rng.choice(["north", "south", "east", "west"], N))
    assert ari(segment(pd.get_dummies(frame, **options), 3).labels, GROUPS) == 1


@pytest.mark.parametrize("words", [AGREEMENT, ["north", "south", "west", None], ["f", "m", None]])
def test_dummies_are_the_column_that_they_were_made_from(rng, words):
    frame = pd.DataFrame({"x": rng.choice(words, N)})
    dummies = pd.get_dummies(frame, dummy_na=True)
    np.testing.assert_allclose(Preparer().fit_transform(dummies), Preparer().fit_transform(frame))


def test_two_numbers_are_a_flag_whatever_their_name(rng):
    frame = blobs(rng).assign(telephone=1 + (GROUPS == 0), store_id=GROUPS)
    assert Preparer().fit(frame).left_out_ == {"store_id": "identifier"}


@pytest.mark.parametrize(("code", "share"), [(99, 0.08), (-9, 0.4), (9, 0.2)])
def test_a_code_is_a_gap_however_common(rng, code, share, caplog):
    values, is_gap = answers(rng) + 1, rng.random((N, 8)) < share
    with caplog.at_level("INFO", "swarmclust"):
        coded = segment(np.where(is_gap, code, values), 3)
    assert coded.labels.tolist() == segment(np.where(is_gap, np.nan, values), 3).labels.tolist()
    assert f"Took {code} for a missing value" in caplog.text


@pytest.mark.parametrize(("word", "missing"), [("Don't know", None), ("skipped", "skipped")])
def test_a_word_for_a_gap_is_one_however_common(rng, word, missing):
    frame, is_gap = pd.DataFrame(answers(rng) + 1), rng.random((N, 8)) < 0.3
    worded = Preparer(missing=missing).fit_transform(frame.astype(str).mask(is_gap, word))
    np.testing.assert_array_equal(worded, Preparer().fit_transform(frame.mask(is_gap)))


def test_a_code_among_measurements_is_a_gap(rng):
    frame, is_gap = blobs(rng), rng.random((N, 3)) < 0.1
    coded, blank = segment(frame.mask(is_gap, -9999)), segment(frame.mask(is_gap))
    assert (coded.n_clusters, coded.labels.tolist()) == (3, blank.labels.tolist())


@pytest.mark.parametrize(
    ("columns", "missing", "gaps"),
    [
        ([[5, 9, 99]], None, []),
        ([[5, 9, 99], [5, 9, 99]], None, []),
        ([[1, 2, 3, 99]], None, []),
        ([[-1, 0, 1, 2], [-2, -1, 1, 2]], None, []),
        ([[1, 2, 3, 98, 99], [1, 2, 3, 98, 99], [18, 50, 75, 99]], None, [98, 99, 98, 99]),
        ([[20_000, 35_000, 90_000, -9999]], None, [-9999]),
        ([[18, 19, 20, 45, -1]], None, [-1]),
        ([[-3.5, 0.5, 2, 7.5, -9999]], None, [-9999]),
        ([[1, 2, 3, 99], [1, 2, 3, 99]], "none", []),
        ([[-1, 0, 1, 2, 99]], "99,-1", [-1, 99]),
        ([[-1, 0, 1, 2, 99]], 99, [99]),
    ],
)
def test_which_numbers_are_codes(columns, missing, gaps):
    X = np.column_stack([np.resize(np.array(column, float), 60) for column in columns])
    is_gap = np.isnan(Preparer(missing=missing).fit(X).columns_.read(X))
    assert [code for j in range(len(columns)) for code in np.unique(X[is_gap[:, j], j])] == gaps


@pytest.mark.parametrize(("fitted", "new"), [("float32", "float64"), ("float64", "float32")])
@pytest.mark.parametrize("missing", [None, -999.9])
def test_a_fraction_is_the_same_code_or_flag_in_either_precision(rng, fitted, new, missing):
    frame = blobs(rng).assign(dose=np.where(GROUPS, 0.1, 0.3))
    frame.loc[:19, "a"] = -999.9
    columns = Preparer(missing=missing).fit(frame.astype(fitted)).columns_
    assert np.isnan(columns.read(frame.astype(new))).sum(axis=0).tolist() == [20, 0, 0, 0]


def test_those_who_stop_half_way_are_no_cluster(rng):
    halves = np.arange(N) % 2
    codes = halves[:, None] ^ (rng.random((N, 10)) < 0.1)
    codes[rng.random(N) < 0.35, 5:] = -1
    result = segment({f"q{j}": spelt(codes[:, j], ["left", "right"]) for j in range(10)})
    assert ari(result.labels, halves) > 0.9


def test_columns_that_are_mostly_gaps_stay_if_they_carry_the_table(rng):
    X = rng.normal(3 * rng.normal(size=(3, 20))[GROUPS])
    X[rng.random((N, 20)).argsort(axis=1) >= 9] = np.nan
    result = segment(X, 3)
    assert result.summary.left_out == {}
    assert ari(result.labels, GROUPS) > 0.95
    assert Preparer().fit(blobs(rng).assign(d=X[:, 0] * X[:, 1])).left_out_ == {"d": "mostly empty"}


def test_towns_in_a_line_keep_their_map(rng):
    towns = np.arange(N) % 4
    places = rng.normal(np.c_[500_000 + 10_000 * towns, np.full(N, 180_000)], 800)
    assert ari(segment(pd.DataFrame(places, columns=["easting", "northing"]), 4).labels, towns) == 1


@pytest.mark.parametrize("names", [("lat", "lon"), ("lon", "lat"), ("easting", "northing")])
def test_a_coordinate_whose_partner_is_left_out_is_a_quantity(rng, names):
    kept, emptied = names
    frame = blobs(rng).assign(**{name: rng.normal(40, 1, N) for name in names})
    frame.loc[: 2 * N // 3, emptied] = np.nan
    assert Preparer().fit(frame).treatments_ == dict.fromkeys([*"abc", kept], "standardised")


def test_principal_components_give_what_their_columns_gave(rng):
    groups = np.arange(N) % 4
    X = rng.normal(2 * rng.normal(size=(4, 60))[groups])
    assert ari(segment(PCA(50, random_state=0).fit_transform(X)).labels, groups) == 1


def test_the_cosine_sees_trends_at_any_volume(rng):
    trends = np.array([np.linspace(1, 3, 12), np.linspace(3, 1, 12), np.full(12, 2)])
    sales = trends[GROUPS] * rng.lognormal(5, 1.5, (N, 1)) * rng.normal(1, 0.05, (N, 12))
    assert ari(segment(sales, 3, metric="cosine").labels, GROUPS) == 1


@settings(max_examples=10)
@given(
    st.integers(0, 99), st.sampled_from(["auto", "standard", "robust"]), st.sampled_from([3, 40])
)
def test_whole_weights_equal_repeated_rows(seed, scale, most):
    rng = np.random.default_rng(seed)
    frame = survey(seed, FLAGS[3], TICKS[0], SCALES[0], 99, None).assign(
        spend=rng.lognormal(size=N)
    )
    weights = rng.integers(0, most, N)
    weighted = Preparer(scale).fit(frame, sample_weight=weights)
    repeated = Preparer(scale).fit(frame.loc[frame.index.repeat(weights)])
    assert weighted.left_out_ == repeated.left_out_
    np.testing.assert_allclose(weighted.transform(frame), repeated.transform(frame), atol=1e-9)


@pytest.mark.parametrize("size", [0.001, 3000])
def test_the_size_of_survey_weights_is_no_evidence(rng, size):
    frame = blobs(rng).assign(**{f"flag{j}": rng.integers(0, 2, N) for j in range(3)})
    preparer = Preparer().fit(frame, sample_weight=size * rng.lognormal(0, 0.7, N))
    assert preparer.columns_.names == ["a", "b", "c"]


def test_real_tables_respelt(shared_data):
    table = pd.read_csv(shared_data / "analyst/mcdonalds.csv.gz").iloc[:, :11]
    respelt = table.replace({"Yes": "Agree", "No": "Disagree"})
    assert segment(table).labels.tolist() == segment(respelt).labels.tolist()
    table = pd.read_csv(shared_data / "classes/penguins.csv.gz")
    words = segment(table, 3)
    numbers = segment(table.assign(sex=table["sex"].map({"male": 0, "female": 1})), 3)
    assert words.labels.tolist() == numbers.labels.tolist()
    assert ari(words.labels, table["label"]) > 0.72


def test_any_seed_chooses_the_same_k_for_a_real_table(shared_data):
    table = pd.read_csv(shared_data / "analyst/stackoverflow.csv.gz")
    assert len({segment(table, random_state=seed).n_clusters for seed in range(8)}) == 1
