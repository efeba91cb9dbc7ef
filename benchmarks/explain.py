"""`explain` on a large file and with resamples, beside what pandas alone would take."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import varimp
from benchmarks.timing import Call, Comparison, Larger

ROWS, COLUMNS = 1_000_000, 30


def normal_table(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(columns, rows))
    values += rng.normal(size=rows)
    return pd.DataFrame(values.T, columns=["y", *(f"x{place}" for place in range(1, columns))], copy=False)


def _explain_file(path: Path, rows: int) -> Call:
    normal_table(rows, COLUMNS).to_parquet(path)
    return partial(varimp.explain, path, "y", workers=1)


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.parquet"
        yield Comparison(
            f"`explain`, {ROWS:,} rows by {COLUMNS} columns from Parquet",
            "pandas `read_parquet` and `corr`",
            _explain_file(path, ROWS),
            lambda: pd.read_parquet(path).corr(),
            1,
            Larger("rows", partial(_explain_file, path, 10 * ROWS)),
        )
    table = normal_table(4898, 12)
    yield Comparison(
        "`explain`, 1,000 resamples of 4,898 rows by 12 columns",
        "pandas `sample` and `corr`",
        lambda: varimp.explain(table, "y", bootstrap=1000, workers=1),
        lambda: [table.sample(frac=1, replace=True).corr() for _ in range(1000)],
        None,
    )
