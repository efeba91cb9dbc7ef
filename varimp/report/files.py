"""Tables as CSV and Parquet, with users' text staying text in a spreadsheet."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from varimp.base.errors import InputError
from varimp.report.guard import Writer

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_ROWS_AT_ONCE = 50_000


def _field(value: object) -> str:
    """An apostrophe goes before a text that a spreadsheet would run as a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    text = f"'{value}" if is_formula else str(value)
    return text if set(text).isdisjoint(',"\r\n') else '"' + text.replace('"', '""') + '"'


def _fields(column: pd.Series) -> pa.Array:
    if pd.api.types.infer_dtype(column).startswith("mixed"):  # 1, 1.0 and True would count as one value
        return pa.array(column.map(_field, na_action="ignore"), pa.string())
    if column.dtype.kind not in "iuf":
        codes, values = pd.factorize(column)
        return pa.array(map(_field, values), pa.string()).take(pa.array(codes, mask=codes < 0))
    text = pa.array(column).cast(pa.string())
    if column.dtype.kind == "f" and (column.round() == column).any():
        return pc.replace_substring_regex(text, r"^-?\d+$", r"\0.0")
    return text


def write_csv(parts: Iterable[pd.DataFrame], file: TextIO | codecs.StreamWriter) -> None:
    """One table from parts with the same columns.

    Arrow writes numbers and joins fields many times faster than pandas. Its own CSV writer would quote every
    text, and write 1.0 as 1, which reads back as a whole number.
    """
    for number, part in enumerate(parts):
        if number == 0:
            file.write(",".join(map(_field, part.columns)) + "\n")
        for start in range(0, len(part), _ROWS_AT_ONCE):
            fields = (_fields(column) for _, column in part.iloc[start : start + _ROWS_AT_ONCE].items())
            lines = pc.binary_join_element_wise(*fields, ",", null_handling="replace")
            file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_py())
            file.write("\n")


def _write_parquet(parts: Iterator[pd.DataFrame], file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(part, preserve_index=False, nthreads=1) for part in parts)
    first = next(tables)
    # Measured numbers hardly repeat, and building a dictionary of them would take most of the time.
    labels = [name for name in first.column_names if 2 * len(first[name].unique()) <= len(first)]
    with pq.ParquetWriter(file, first.schema, use_dictionary=labels) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def table_writer(parts: Callable[[], Iterable[pd.DataFrame]], path: Path) -> Writer:
    """For CSV or Parquet, by the name's ending."""
    match path.suffix.lower():
        case ".csv":
            return lambda file: write_csv(parts(), codecs.getwriter("utf-8")(file, "backslashreplace"))
        case ".parquet":
            return lambda file: _write_parquet(iter(parts()), file)
    raise InputError(f"{path}: a table is written as CSV or Parquet. End the name with .csv or .parquet.")
