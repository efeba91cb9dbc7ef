"""Tables of many blocks, for which checks take short cuts, give what plain pandas and NumPy give."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from varimp import explain
from varimp.data.options import data_options
from varimp.data.prepare import prepare

ROWS = 150_001


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(ROWS, 4)) + rng.normal(size=(ROWS, 1))
    return pd.DataFrame(values, columns=[*"abcy"])


def correlations(values, weights):
    covariances = np.cov(np.asarray(values, float).T, aweights=weights)
    return covariances / np.sqrt(np.outer(covariances.diagonal(), covariances.diagonal()))


def with_gaps(table):
    return table.mask(np.random.default_rng(1).random(table.shape) < 0.1)


@pytest.mark.parametrize("kind", ["float32", "int8", "uint64", "bool"])
def test_narrow_numbers_are_summed_in_double_precision(table, kind):
    table = (table * 10 + 60).clip(0, 127).mask(table < -1, 0).astype(kind)
    np.testing.assert_allclose(prepare(table, data_options("y")).joint, correlations(table, None), atol=1e-13)


def test_weights_categories_and_gaps_give_numpys_correlations(table):
    rng = np.random.default_rng(2)
    # The last level first appears far down.
    kinds = np.where(np.arange(ROWS) > 100_000, "late", rng.choice(["usual", "rare"], ROWS, p=[0.9, 0.1]))
    table = with_gaps(table.assign(kind=kinds, w=rng.uniform(0.1, 3, ROWS)))
    whole = table.dropna()
    columns = [whole.a, whole.b, whole.c, whole.kind == "rare", whole.kind == "late", whole.y]
    dataset, expected = (
        prepare(table, data_options("y", weights="w")),
        correlations(np.transpose(columns), whole.w),
    )
    np.testing.assert_allclose(dataset.joint, expected, atol=1e-13)
    np.testing.assert_allclose(dataset.resampler().joints()[0], expected, atol=1e-13)


@pytest.mark.parametrize("resamples", [2, 20])
@pytest.mark.parametrize("missing", ["listwise", "pairwise"])
def test_a_resample_has_the_correlations_of_its_repeated_rows(table, missing, resamples):
    table = with_gaps(table[:80_000]).dropna(thresh=2 if missing == "pairwise" else 4)
    counts = np.random.default_rng(3).poisson(size=(resamples, len(table))).astype(np.uint8)
    found = prepare(table, data_options("y", missing=missing)).resampler().joints(counts)
    np.testing.assert_allclose(found[-1], table.loc[table.index.repeat(counts[-1])].corr(), atol=1e-12)


def test_a_rarely_filled_column_far_from_zero_loses_no_digits(table):
    offsets = (table.a * 64).round().where(table.index % 5000 == 7)
    table = table.assign(a=offsets + 1e12, b=table.index % 3).drop(columns="c")
    found = prepare(table, data_options("y", missing="pairwise"))
    assert found.joint[0, -1] == pytest.approx(offsets.corr(table.y), abs=1e-12)


def test_the_score_without_a_deciding_row_is_that_of_the_table_without_it(table):
    table = with_gaps(table)
    first, second = table.dropna().index[[5, -5]]
    table.loc[first, "a"], table.loc[second, "b"] = 1e14, -1e14
    notes = " ".join(explain(table, "y").notes)
    for row, name in (first, "a"), (second, "b"):
        score = explain(table.drop(row), "y").importance.relative_weights[name]
        assert f"Row {row}, where {name} is extreme, decides the score of {name}: without it its " in notes
        assert f"of {name}: without it its relative weight is {score:.2g}," in notes


def test_a_heavy_row_that_decides_a_score_is_named(table):
    table = table[:200].assign(w=1.0)
    table.loc[9, ["a", "y", "w"]] = 3, -3, 1e5
    assert any(note.startswith("Row 9, where") for note in explain(table, "y", weights="w").notes)


def test_codes_are_named_even_if_only_a_rare_one_matters(table):
    rows = np.arange(ROWS)
    zone = np.where(rows % 50_000 == 7, 3, np.array([1, 2, 4, 5])[rows % 4])
    table = table.assign(zone=zone, rating=table.a.round(), y=table.y + 150 * (zone == 3))
    (note,) = (note for note in explain(table, "y").notes if "as categories" in note)
    r2 = table.groupby("zone").y.transform("mean").var() / table.y.var()
    assert note.startswith("zone fits") and f"{r2:.3f} as 5 categories" in note


def test_free_text_is_left_out_and_written_numbers_and_dates_are_not(table):
    table = table[:10_000]
    days = pd.to_datetime(table.index, unit="D").strftime("%d %B %Y")
    prices, comments = table.a.map("EUR {:.4f}".format), table.index.map("comment {}".format)
    dataset = prepare(table.assign(a=prices, day=days, comment=comments), data_options("y"))
    assert dataset.names == ("a", "b", "c", "day")
    assert any(note.startswith("Left out comment") and "a label" in note for note in dataset.notes)


def test_a_column_that_varies_only_far_down_or_only_in_lost_rows(table):
    table = table.assign(late=(table.index > 140_000) * 1.0, lost=(table.index == 3) * 1.0)
    table.loc[3, "a"] = np.nan
    assert prepare(table, data_options("y")).names == ("a", "b", "c", "late")


def test_linear_methods_do_not_copy_a_frame():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 200_000)).T, copy=False)
    explain(table[:100], 0, "relative_weights")
    tracemalloc.start()
    explain(table, 0, "relative_weights")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.memory_usage().sum() / 4
