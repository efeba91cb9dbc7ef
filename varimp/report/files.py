"""Writing files: whole or not at all, and with users' text staying text in a spreadsheet."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from varimp.core.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_ROWS_AT_ONCE = 50_000


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path that takes the file's place once it is written."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if target.exists() and not target.is_file():
        yield target  # a pipe or a device, such as /dev/stdout
        return
    target = target.resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Name another place.") from None
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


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


def write_csv(parts: Iterable[pd.DataFrame], file: TextIO) -> None:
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
            file.write("\n".join(lines.to_pylist()) + "\n")


def _write_parquet(parts: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(part, preserve_index=False, nthreads=1) for part in parts)
    first = next(tables)
    # Measured numbers hardly repeat, and building a dictionary of them would take most of the time.
    labels = [name for name in first.column_names if 2 * len(first[name].unique()) <= len(first)]
    with pq.ParquetWriter(path, first.schema, use_dictionary=labels) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def write_table(parts: Iterable[pd.DataFrame], path: str | os.PathLike[str]) -> None:
    """A CSV or Parquet file, by its ending."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"{path}: a table is written as CSV or Parquet. End the name with .csv or .parquet.")
    with replacing(path) as temporary:
        if suffix == ".parquet":
            _write_parquet(iter(parts), temporary)
        else:
            with temporary.open("w", encoding="utf-8", newline="") as file:
                write_csv(parts, file)
