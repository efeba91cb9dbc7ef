"""Any selection of the lazy results equals that selection of the store's plain Zarr arrays."""

import numpy as np
import pytest
import xarray as xr
import zarr

import varimp
from tests.studies import run, small
from varimp.analysis import tiles
from varimp.store import reader
from varimp.store.catalog import Catalog
from varimp.store.store import Store
from varimp.study.plan import planner


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Extended twice, with chunks of several conditions and of a part of one, and with a chunk missing."""
    path = tmp_path_factory.mktemp("view") / "store.zarr"
    factors = {"n": [30, 40, 50], "predictors": [3, 5]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planner, "_CHUNK_BYTES", 2000)
        for replications, methods in (4, ["shapley"]), (23, ["shapley"]), (23, ["shapley", "car"]):
            run(small(factors=factors, replications=replications, methods=methods), path)
    (path / "plan-2/segment-1/values/c.0.0.0").unlink()
    return path


def plain(store, name):
    catalog = Catalog(Store(store))
    values = np.full((2, 6, 23, 5), np.nan)
    for method, condition in np.ndindex(2, 6):
        for segment, place, slot in catalog.pieces[method][condition]:
            columns = segment.columns.get((slot, name)) or segment.columns[None, name]
            found = zarr.open_array(store / segment.path / "values", mode="r")[place, :, columns]
            values[method, condition, segment.first :][: len(found), : found.shape[1]] = found
    return xr.DataArray(values, dims=["method_name", "condition", "replication", "predictor"])


@pytest.fixture(scope="module")
def expected(store):
    return xr.Dataset(
        {
            "importance": plain(store, "importance"),
            "status": plain(store, "status").isel(predictor=0).fillna(0),
            "sample_r2": plain(store, "sample_r2").isel(predictor=0).max("method_name"),
        }
    )


@pytest.mark.parametrize(
    "picks",
    [
        {},
        {"predictor": slice(3), "replication": slice(4)},
        {"condition": [5, 0, 4, 4], "replication": [22, 3, 3, 9], "predictor": [4, 1]},
        {"method_name": 1, "condition": slice(None, None, -2), "replication": slice(1, None, 3)},
        {"method_name": [1, 0], "replication": slice(None, None, -1), "predictor": slice(1, 4)},
        {"condition": -1, "replication": -2, "predictor": 0},
        {"replication": slice(0)},
        {"condition": 2, "replication": slice(3, 9, -1)},
        {"condition": xr.Variable("point", [3, 0]), "replication": xr.Variable("point", [7, 20])},
    ],
)
def test_a_selection_equals_that_of_the_plain_arrays(store, expected, picks):
    selected = varimp.open_results(store).isel(picks)
    for name, values in expected.isel(picks).items():
        np.testing.assert_array_equal(selected[name], values)


@pytest.mark.parametrize("dimension", ["method_name", "condition", "replication", "predictor"])
@pytest.mark.parametrize("place", [99, [-99]])
def test_a_place_beyond_an_axis_is_refused(store, dimension, place):
    with pytest.raises(IndexError):
        varimp.open_results(store).importance.variable.isel({dimension: place}).load()


@pytest.fixture
def chunks(monkeypatch):
    """Those that are read, with no room for them at first."""
    read, found = Store.read, []
    monkeypatch.setattr(reader, "_FIRST_BYTES", 1)
    monkeypatch.setattr(Store, "read", lambda *given: found.append(given[1:]) or read(*given))
    return found


def test_conditions_that_share_populations_do_not_drive_out_each_others_chunks(tmp_path, chunks, monkeypatch):
    monkeypatch.setattr(planner, "_CHUNK_BYTES", 50_000)
    factors = {"n": [30, 40, 50, 60], "predictors": [3]}
    run(small(factors=factors, replications=400, methods=["shapley", "car"]), tmp_path)
    monkeypatch.setattr(reader, "_MOST_BYTES", 1)
    monkeypatch.setattr(tiles, "_TILE_VALUES", 1)
    chunks.clear()
    varimp.agreement(varimp.open_results(tmp_path))
    assert 0 < len(chunks) <= 3 * len({chunk for _, chunk in chunks})


def test_chunks_are_kept_only_once_they_are_wanted_again(store, chunks):
    results, counts = varimp.open_results(store), []
    for _ in range(3):
        results.importance.to_numpy()
        counts.append(len(chunks))
    stored = sum(map(len, Catalog(Store(store)).stored.values()))
    assert counts[0] == stored
    assert counts[1] > 1.8 * stored
    assert counts[2] - counts[1] < 0.2 * stored
