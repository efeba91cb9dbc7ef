"""`explain` on large files and with resamples, beside the lines that would give just the correlations."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import read_csv, write_csv

import varimp
from benchmarks.timing import Call, Comparison, Larger

ROWS, CSV_ROWS, COLUMNS = 1_000_000, 150_000, 30


def normal_table(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(columns, rows))
    values += rng.normal(size=rows)
    return pd.DataFrame(values.T, columns=["y", *(f"x{place}" for place in range(1, columns))], copy=False)


def survey(rows: int) -> pd.DataFrame:
    """Ratings from 1 to 5 of which one in a hundred is missing, three text categories and weights."""
    rng = np.random.default_rng(0)
    table = (normal_table(rows, 21) + 3).round().clip(1, 5).mask(rng.random((rows, 21)) < 0.01)
    for name, levels in ("region", 8), ("job", 5), ("member", 2):
        table[name] = np.array([f"{name} {level}" for level in range(levels)], object)[
            rng.integers(levels, size=rows)
        ]
    return table.assign(weight=rng.uniform(0.5, 2, rows).round(3))


def _correlations(table: pd.DataFrame) -> object:
    return np.corrcoef(table.to_numpy().T)


def _survey_covariances(table: pd.DataFrame) -> object:
    table = table.dropna()
    weights = table.pop("weight")
    return np.cov(pd.get_dummies(table, drop_first=True).to_numpy(np.float64).T, aweights=weights)


def _explain_parquet(path: Path, rows: int) -> Call:
    normal_table(rows, COLUMNS).to_parquet(path)
    return partial(varimp.explain, path, "y", workers=1)


def _explain_csv(path: Path, rows: int) -> Call:
    write_csv(pa.Table.from_pandas(normal_table(rows, COLUMNS).round(5)), path)
    return partial(_relative_weights, path)


def _relative_weights(path: Path, **options: str) -> object:
    """Exact Shapley values for so many predictors would hide the time that goes to the table."""
    return varimp.explain(path, "y", "relative_weights", workers=1, **options)


def _files(folder: Path) -> Iterator[Comparison]:
    path = folder / "large.parquet"
    yield Comparison(
        f"`explain`, {ROWS:,} rows by {COLUMNS} columns from Parquet",
        "pandas `read_parquet` and `corr`",
        _explain_parquet(path, ROWS),
        lambda: pd.read_parquet(path).corr(),
        1,
        Larger("rows", partial(_explain_parquet, folder / "larger.parquet", 10 * ROWS)),
    )
    yield Comparison(
        "the same, Relative Weights only",
        "`read_parquet` and NumPy's `corrcoef`",
        partial(_relative_weights, path),
        lambda: _correlations(pd.read_parquet(path)),
        2,
        Larger("rows", lambda: partial(_relative_weights, folder / "larger.parquet")),
    )
    text = folder / "large.csv"
    yield Comparison(
        f"`explain`, {CSV_ROWS:,} rows by {COLUMNS} columns from CSV, Relative Weights",
        "pyarrow's `read_csv` and NumPy's `corrcoef`",
        _explain_csv(text, CSV_ROWS),
        lambda: np.corrcoef([column.to_numpy() for column in read_csv(text).columns]),
        2,
        Larger("rows", partial(_explain_csv, text, 10 * CSV_ROWS)),
    )
    survey(ROWS).to_parquet(answers := folder / "survey.parquet")
    yield Comparison(
        f"`explain`, a weighted survey of {ROWS:,} rows from Parquet, Relative Weights",
        "`read_parquet`, `dropna`, `get_dummies` and NumPy's `cov`",
        partial(_relative_weights, answers, weights="weight"),
        lambda: _survey_covariances(pd.read_parquet(answers)),
        2,
    )


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _files(Path(folder))
    table = normal_table(4898, 12)
    yield Comparison(
        "`explain`, 1,000 resamples of 4,898 rows by 12 columns",
        "pandas `sample` and `corr`",
        lambda: varimp.explain(table, "y", bootstrap=1000, workers=1),
        lambda: [table.sample(frac=1, replace=True).corr() for _ in range(1000)],
        None,
    )
