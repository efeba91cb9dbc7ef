"""Each format's archive holds a store as written, its study and its exported scores. Never remake one."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import varimp
from tests.studies import cli, run
from varimp.runtime.store import FORMAT_VERSION


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def exported(request, folder):
    shutil.unpack_archive(Path(__file__).parent / "stores" / f"format-{request.param}.zip")
    index = ["method", "condition", "replication", "predictor"]
    return pd.read_csv("importance.csv", index_col=index)


def scores(results, exported):
    return results.importance.to_series().loc[exported.index]


def test_stored_format_opens_whole(exported):
    np.testing.assert_array_equal(scores(varimp.open_results("store"), exported), exported.importance)
    status = cli("status", "store", "--verify")
    assert status.exit_code == 0
    assert "R² of 1 or more" in status.stdout


def test_stored_format_can_be_extended_with_the_draws_of_a_fresh_run(exported):
    extended, fresh = (run("study.yaml", store, overrides=["replications=6"]) for store in ("store", "fresh"))
    np.testing.assert_array_equal(scores(extended, exported), exported.importance)
    np.testing.assert_allclose(extended.importance, fresh.importance, rtol=1e-9)
