"""Interplay's fits are reproducible, resumable and reused."""

import numpy as np
import pytest
import xarray as xr

import varimp
from tests.interplay.test_interplay import table_of
from varimp.cluster.connection import local_client
from varimp.inference.resampling import resample_streams
from varimp.interplay import estimate, game
from varimp.methods.refit.game import RefitGame

TABLE = table_of(lambda x: x.a + x.b * x.c, "abcdefgh", rows=60)


def run(table=TABLE, **options):
    return varimp.interplay(table, "y", **{"trees": 3, "fits": 100} | options)


def same(first, second):
    return first.all_pairs.equals(second.all_pairs) and first.shapley.equals(second.shapley)


@pytest.fixture
def fitted(monkeypatch):
    """Grows by one for each fit."""
    fits, value = [], RefitGame._value
    monkeypatch.setattr(RefitGame, "_value", lambda *given: fits.append(1) or value(*given))
    return fits


def test_results_depend_on_the_seed_and_not_on_where_they_run():
    found = run(workers=1)
    with local_client(3) as client:
        assert same(found, run(client=client))
    assert not same(found, run(seed=1))
    assert found.layout == run(seed=1).layout


@pytest.mark.parametrize("estimator", ["paired", "permutations"])
def test_a_larger_budget_fits_only_what_is_new(estimator, tmp_path, fitted):
    small = run(fits=200, store=tmp_path, estimator=estimator)
    assert len(fitted) == small.batches <= 200
    large = run(fits=250, store=tmp_path, estimator=estimator)
    assert len(fitted) == large.batches
    assert same(small, run(fits=200, store=tmp_path, estimator=estimator))
    assert len(fitted) == large.batches
    assert same(large, run(fits=250, estimator=estimator))


def test_lost_and_damaged_chunks_are_fitted_again(tmp_path, fitted):
    for fits in (60, 80, 100):
        whole = run(fits=fits, store=tmp_path)
    _, lost, damaged = sorted(tmp_path.glob("plan-*/data/values/c.*"))
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[::-1])
    assert same(whole, run(store=tmp_path))
    assert whole.batches < len(fitted) < 1.5 * whole.batches


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"table": TABLE[1:]}, "other data"),
        ({"exclude": "h"}, "other data"),
        ({"trees": 4}, "trees = 3, not 4"),
        ({"seed": 1}, "seed = 0, not 1"),
        ({"game": "raw_forest"}, "game = forest, not raw_forest"),
    ],
)
def test_a_store_refuses_other_data_and_options(change, message, tmp_path):
    run(store=tmp_path)
    with pytest.raises(varimp.InputError, match=message):
        run(store=tmp_path, **change)


def test_xarray_reads_the_subsets_and_their_values(tmp_path):
    found = run(store=tmp_path)
    values = xr.open_zarr(tmp_path, group="plan-1/data", consolidated=False)["values"][0]
    assert 2 * len(values) == found.batches
    assert np.isin(values.sel(field="first_held_by.a"), [0, 1]).all()


def test_a_store_opens_where_last_digits_differ(tmp_path, fitted, monkeypatch):
    table = TABLE.assign(y=np.exp(TABLE.y), w=np.arange(1, 61) / 7)
    options = {"store": tmp_path, "log_target": True, "weights": "w"}
    found, count = run(table, **options), len(fitted)
    for name in "log", "sqrt":  # as another processor rounds them
        exact = getattr(np, name)
        monkeypatch.setattr(
            np, name, lambda *given, exact=exact, **named: exact(*given, **named) * (1 + 4e-16)
        )
    np.testing.assert_allclose(run(table, **options).all_pairs.strength, found.all_pairs.strength)
    assert len(fitted) == count


def test_a_store_goes_by_the_cells_in_use_and_not_by_their_file(tmp_path, fitted):
    found, count = run(store=tmp_path / "store"), len(fitted)
    TABLE.assign(unused=TABLE.a**3).to_parquet(tmp_path / "table.parquet")
    assert same(found, run(tmp_path / "table.parquet", exclude="unused", store=tmp_path / "store"))
    assert len(fitted) == count


def test_resamples_from_other_streams_are_never_reused(tmp_path, monkeypatch):
    expected = run(bootstrap=5)
    with monkeypatch.context() as earlier:  # as release 0.1.0 stored them
        earlier.setattr(estimate, "_RESAMPLE", "resample")
        earlier.setattr(game, "resample_streams", lambda _, draws: resample_streams(9, draws))
        assert not same(expected, run(bootstrap=5, store=tmp_path))
    assert same(expected, run(bootstrap=5, store=tmp_path))
