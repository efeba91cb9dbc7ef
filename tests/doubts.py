"""What the tests of doubts about data share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from varimp import InputError
from varimp.data.options import data_options
from varimp.data.prepare import prepare

TABLES = Path(__file__).parent / "tables"


def table(name, **reading):
    return pd.read_csv(TABLES / f"{name}.csv", **reading)


def read(source, target="y", **options):
    source = TABLES / f"{source}.csv" if isinstance(source, str) else source
    return prepare(source, data_options(target, **options))


def stopped(source, target="y", **options):
    """The message, and the options that it offers."""
    with pytest.raises(InputError) as stop:
        read(source, target, **options)
    return str(stop.value), [{each.name: each.value} for each in stop.value.message.options]


def assert_reads_as(dataset, clean, target="y"):
    """Against pandas' correlations of the clean numbers."""
    order = [*clean.columns.drop(target), target]
    assert (list(dataset.column_names), dataset.rows_used) == (order, len(clean))
    np.testing.assert_allclose(dataset.joint, clean[order].corr(), atol=1e-12)


def noted(dataset, *words):
    return any(all(word in note for word in words) for note in dataset.notes)


def drivers(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    made = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return made.assign(y=made.a + 0.5 * made.b + rng.normal(size=rows))
