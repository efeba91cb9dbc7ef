"""The table in a DataFrame, a Parquet file, a text file or a workbook."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from varimp.base.errors import InputError, reason_of
from varimp.data.options import DataOptions, tidy
from varimp.data.read.body import table_below
from varimp.data.read.lines import Landmark, Lines, filled_cells, text_lines
from varimp.data.read.workbook import WORKBOOKS, sheet_lines, with_hidden_rows_settled
from varimp.data.table import LABEL_COLUMNS, RawTable, Source, check_size, column_names

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

PARQUET = (".parquet", ".pq")

_WITHOUT_OBJECTS = {
    pa.bool_(): pd.BooleanDtype(),
    **{text: pd.ArrowDtype(text) for text in (pa.string(), pa.large_string())},
}
_WITHOUT_ROUNDING = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # gaps would make floats


def as_path(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"The data must be a pandas DataFrame or a path, not a {type(source).__name__}.")
    return Path(source).expanduser()


@contextmanager
def open_table(source: Source, options: DataOptions) -> Iterator[RawTable]:
    if isinstance(source, pd.DataFrame):
        yield _frame_table(source)
    elif (path := as_path(source)).suffix.lower() in PARQUET:
        with open_parquet(path) as file:
            yield _parquet_table(file, path.name)
    else:
        yield _written_table(path, options)


@contextmanager
def open_parquet(path: Path) -> Iterator["ParquetFile"]:
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path, pre_buffer=False) as file:
            check_size(path.name, file.metadata.num_rows, file.metadata.num_columns)
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({reason_of(error)}). Check the file.") from None


def _frame_table(frame: pd.DataFrame) -> RawTable:
    def fetch(place: int) -> pd.Series:
        cells = frame.iloc[:, place]
        if isinstance(cells.dtype, np.dtype) and not cells.dtype.isnative:  # pandas cannot hash these
            return cells.astype(cells.dtype.newbyteorder())
        return cells

    return RawTable("The DataFrame", column_names(frame.columns), frame.index, fetch)


def _parquet_table(file: "ParquetFile", name: str) -> RawTable:
    schema = file.schema_arrow
    saved = schema.pandas_metadata or {}
    fields = [field for field in schema.names if field not in saved.get("index_columns", [])]
    periods = {each["name"] for each in saved.get("columns", []) if "period[" in str(each["numpy_type"])}

    def fetch(place: int) -> pd.Series:
        part = file.read([fields[place]], use_threads=False)
        if fields[place] in periods:  # stored as counts, which only pandas' description gives a meaning
            return pd.Series(part.to_pandas().iloc[:, 0].array)
        types = _WITHOUT_OBJECTS | _WITHOUT_ROUNDING if part.column(0).null_count else _WITHOUT_OBJECTS
        cells: pd.Series = part.column(0).to_pandas(types_mapper=types.get)
        return cells

    kept, labels = cache(fetch), pd.RangeIndex(1, file.metadata.num_rows + 1)
    names = column_names(fields)
    return RawTable(name, names, labels, lambda place: (kept if place < LABEL_COLUMNS else fetch)(place))


def _written_table(path: Path, options: DataOptions) -> RawTable:
    def names_target(cells: list[str]) -> bool:
        target = tidy(options.target).casefold()
        if target not in tidy(" ".join(cells)).casefold():  # much quicker than cell by cell
            return False
        return filled_cells(cells) > 1 and target in (tidy(cell).casefold() for cell in cells)

    lines = read_lines(path, names_target, options.sheet, options.decimal)
    if not lines.head:
        raise InputError(f"{path.name} is empty. Give a table with a header and a row for each case.")
    candidates = [line for line in lines.head if names_target(line[1])] or lines.head
    header = max(candidates, key=lambda line: filled_cells(line[1]))
    table = table_below(header, lines)
    if lines.sheet is None:
        return table
    return with_hidden_rows_settled(table, path, lines.sheet, options.hidden_rows)


def read_lines(path: Path, landmark: Landmark, sheet: str | None, decimal: str | None = None) -> Lines:
    is_workbook = path.suffix.lower() in WORKBOOKS
    return sheet_lines(path, landmark, sheet, decimal or ".") if is_workbook else text_lines(path, landmark)
