"""Writing files: whole or not at all, and with users' text staying text in a spreadsheet."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TextIO

import pandas as pd

from varimp.core.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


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


def _as_text(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    """The table with an apostrophe before each text that a spreadsheet would run as a formula."""
    table = table.copy(deep=False)
    for place, (_, column) in enumerate(table.items()):
        if not pd.api.types.is_numeric_dtype(column):
            table.isetitem(place, column.astype("category").map(_as_text, na_action="ignore").array)
    return table.rename(columns=_as_text)


def write_csv(parts: Iterable[pd.DataFrame], file: TextIO) -> None:
    """One table from parts with the same columns."""
    for number, part in enumerate(parts):
        spreadsheet_safe(part).to_csv(file, index=False, header=number == 0, lineterminator="\n")


def _write_parquet(parts: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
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
