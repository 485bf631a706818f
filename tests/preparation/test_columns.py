import datetime
from functools import reduce

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmclust.preparation.columns import choose_columns
from swarmclust.preparation.facts import Facts
from swarmclust.preparation.request import Request
from swarmclust.preparation.scaling import Digest, Scaler
from swarmclust.tables.numbers import read_numbers
from swarmclust.tables.source import HeldSource, Piece
from swarmclust.tables.table import Table

RNG = np.random.default_rng(0)
MEASURED, COUNTS = RNG.normal(size=40), RNG.integers(0, 9, 40)
AMOUNTS = RNG.choice(100_000, 40, replace=False)
QUANTITIES = (
    *("candidate_votes", "revenue_per_day", "lines_of_code", "sales_to_date", "response_time"),
    *("minutes_on_phone", "price_per_sku", "updates", "thyroid", "overlaid", "orders_per_account"),
)


def facts(frame):
    numbers = read_numbers(frame)
    return {
        column.name: Facts.of(column, numbers[column.name], np.arange(len(frame)))
        for column in frame
    }


def choose(frame, found=None, **request):
    source = HeldSource(Piece(Table.of("t", frame)))
    return choose_columns(source, found or facts(frame), Request(**request).resolved(source))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("CustomerID", AMOUNTS, "identifier"),
        ("CUSTOMERID", AMOUNTS, "identifier"),
        ("store_id", COUNTS, "identifier"),
        ("Invoice No.", AMOUNTS, "identifier"),
        ("zip", AMOUNTS, "identifier"),
        ("x", RNG.permutation(40) + 500, "identifier"),
        ("x", [f"{n:06}" for n in AMOUNTS], "identifier"),
        ("amount_paid", AMOUNTS, None),
        ("citric acid", COUNTS, None),
        ("phone_calls", COUNTS, None),
        ("income", np.sort(AMOUNTS), None),
        ("x", [7] * 40, "constant"),
        ("x", [f"2024-01-{n + 1:02}" for n in COUNTS], "dates"),
        ("x", [datetime.date(2024, 1, n + 1) for n in COUNTS], "dates"),
        ("order_date", 20240101 + COUNTS, "dates"),
        ("salary", 45000 + COUNTS, None),
        ("Year_Birth", 1890 + COUNTS, "calendar years"),
        ("year_of_birth", 1990 + COUNTS, "calendar years"),
        ("date_of_birth", 30000 + COUNTS, "dates"),
        ("joined", 45352 + COUNTS, "dates"),
        ("created_at", 1_700_000_000 + AMOUNTS, "dates"),
        ("x", 20240101 + COUNTS, "dates"),
        ("store_code", COUNTS, "identifier"),
        ("客户编号", AMOUNTS, "identifier"),
        *((name, 21000 + AMOUNTS // 3, None) for name in QUANTITIES),
        ("daily_kcal", 1900 + AMOUNTS % 150, None),
        ("cost_per_year", 1900 + AMOUNTS % 150, None),
        ("years at company", COUNTS, None),
        ("x", ["a", "b"] * 20, "text"),
        ("x", [True, False] * 20, "text"),
        ("x", [1.5, 2.5] + [None] * 38, "mostly empty"),
        ("x", ["1", "2", "x"] * 13 + ["4"], "numbers mixed with text"),
        ("Cluster_2", COUNTS, "earlier output"),
        ("membership_3", MEASURED, "earlier output"),
        ("membership_years", COUNTS, None),
        ("Class", COUNTS, "known classes"),
    ],
)
def test_the_rules(name, values, reason):
    frame = pl.DataFrame({"measured": MEASURED, name: values})
    assert choose(frame).left_out.get(name) == reason
    halves = [facts(half)[name] for half in (frame[:20], frame[20:])]
    merged = facts(frame) | {name: reduce(Facts.merge, halves)}
    assert choose(frame, merged).left_out.get(name) == reason


def test_named_columns_override_the_rules():
    frame = pl.DataFrame({"id": AMOUNTS, "Spend, net": MEASURED, "b": COUNTS, "label": COUNTS})
    choice = choose(frame, columns=["ID,Spend, net", "b"], exclude=["B"])
    assert (choice.encoder.names, choice.label) == (["id", "Spend, net"], "label")


@pytest.mark.parametrize("name", [" a", ", ".join("bcdefghijklm")])
def test_any_column_can_be_named_as_it_is_written(name):
    frame = pl.DataFrame({"a": COUNTS, name: MEASURED})
    assert choose(frame, columns=[name]).encoder.names == [name]


@given(st.integers(1, 39), st.sampled_from([1e-170, 1.0, 1e170]))
def test_digests_stack_at_any_scale(cut, unit):
    X = np.c_[MEASURED + 1e6, COUNTS, np.full(40, 0.1)]
    merged = Digest.stack([Digest.of(X[:cut] * unit), Digest.of(X[cut:] * unit)])
    scaled = Scaler().fit(X[:1], whole=merged).transform(X * unit)
    expected = (X - X.mean(axis=0))[:, :2] / X.std(axis=0)[:2]
    np.testing.assert_allclose(scaled[:, :2], expected, atol=1e-7)
    assert np.ptp(scaled[:, 2]) == 0
