"""Quick ways with a whole column of text."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from varimp.base.arrays import Flags, Integers
from varimp.base.errors import InputError

TEXT = pd.StringDtype("pyarrow")


@dataclass(frozen=True)
class Cells:
    """A column by its distinct texts, which then need reading only once."""

    name: str
    texts: "pd.Series[str]"  # in order of appearance; empty where a cell is missing
    text_of_row: Integers  # its place among them

    @classmethod
    def of(cls, name: str, series: pd.Series) -> "Cells":
        # Other cells may be lists, or be equal and yet be spelled differently, as 1 and True are.
        plain = series.dtype.kind in "iufbmMU" or infer_dtype(series) in ("string", "categorical")
        text_of_row, texts = pd.factorize(series if plain else as_text(name, series), use_na_sentinel=False)
        return cls(name, as_text(name, pd.Series(texts)), text_of_row)

    def first(self, marked: Flags) -> tuple[int, str]:
        """The row and the text of the first cell that has one of the marked texts."""
        place = int(marked.argmax())
        return int((self.text_of_row == place).argmax()), self.texts.iloc[place]

    def count(self, marked: Flags) -> int:
        return int(np.count_nonzero(marked[self.text_of_row])) if marked.any() else 0


def as_text(name: str, series: pd.Series) -> "pd.Series[str]":
    try:
        return series.astype(TEXT).fillna("").str.strip()
    except UnicodeError:
        raise InputError(f"{name} holds bytes that are not text. Decode them, or leave it out.") from None


def as_arrow(name: str, series: pd.Series) -> pa.ChunkedArray:
    is_text = series.dtype.kind == "U" or isinstance(series.dtype, pd.StringDtype)
    return pa.chunked_array(pa.array(series if is_text else as_text(name, series)))


def matches(cells: "pd.Series[str]", pattern: str) -> Flags:
    return contains(cells, f"^(?:{pattern})$")


def contains(cells: "pd.Series[str]", pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(pa.array(cells), pattern).fill_null(False))


def replaced(cells: "pd.Series[str]", pattern: str, replacement: str) -> "pd.Series[str]":
    """Searching first is worth it, as it takes a fraction of the time of replacing nothing."""
    return cells.str.replace(pattern, replacement, regex=True) if contains(cells, pattern).any() else cells


def holds(cells: pa.ChunkedArray, characters: str) -> bool:
    """Whether a cell may have one of these ASCII characters. A slice answers for its whole column."""
    contents = (content.to_pybytes() for chunk in cells.chunks if (content := chunk.buffers()[2]))
    return any(byte in content for content in contents for byte in characters.encode())


def with_marks_swapped(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Commas for points, and points for commas."""

    def swapped(chunk: pa.Array) -> pa.Array:
        *layout, content = chunk.buffers()
        content = pa.py_buffer(content.to_pybytes().translate(bytes.maketrans(b".,", b",.")))
        return pa.Array.from_buffers(chunk.type, len(chunk), [*layout, content], offset=chunk.offset)

    return pa.chunked_array(map(swapped, cells.chunks), cells.type)
