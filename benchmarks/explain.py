"""`explain` on a large file and with resamples, beside what pandas alone would take."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import varimp
from benchmarks.timing import Comparison


def _table(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    return pd.DataFrame(values, columns=["y", *(f"x{place}" for place in range(1, columns))])


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.parquet"
        _table(1_000_000, 30).to_parquet(path)
        yield Comparison(
            "explain, 1,000,000 rows by 30 columns from Parquet",
            "pandas read_parquet and corr",
            lambda: varimp.explain(path, "y", workers=1),
            lambda: pd.read_parquet(path).corr(),
            1,
        )
    table = _table(4898, 12)
    yield Comparison(
        "explain, 1,000 resamples of 4,898 rows by 12 columns",
        "pandas sample and corr",
        lambda: varimp.explain(table, "y", bootstrap=1000, workers=1),
        lambda: [table.sample(frac=1, replace=True).corr() for _ in range(1000)],
        1,
    )
