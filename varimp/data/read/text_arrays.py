"""Quick ways with a whole column of text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from varimp.core.arrays import Flags

TEXT = pd.StringDtype("pyarrow")


def matches(cells: "pd.Series[str]", pattern: str) -> Flags:
    return contains(cells, f"^(?:{pattern})$")


def contains(cells: "pd.Series[str]", pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(pa.array(cells), pattern).fill_null(False))


def replaced(cells: "pd.Series[str]", pattern: str, replacement: str) -> "pd.Series[str]":
    """Searching first is worth it, as it takes a fraction of the time of replacing nothing."""
    return cells.str.replace(pattern, replacement, regex=True) if contains(cells, pattern).any() else cells


def holds(cells: pa.ChunkedArray, character: str) -> bool:
    """Whether any cell may have this ASCII character. A slice answers for the column that it is cut from."""
    contents = (chunk.buffers()[2] for chunk in cells.chunks)
    return any(character.encode() in content.to_pybytes() for content in contents if content)


def holds_line_breaks(cells: pa.ChunkedArray) -> bool:
    return holds(cells, "\n") or holds(cells, "\r")


def with_marks_swapped(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Commas for points, and points for commas."""

    def swapped(chunk: pa.Array) -> pa.Array:
        *layout, content = chunk.buffers()
        content = pa.py_buffer(content.to_pybytes().translate(bytes.maketrans(b".,", b",.")))
        return pa.Array.from_buffers(chunk.type, len(chunk), [*layout, content], offset=chunk.offset)

    return pa.chunked_array(map(swapped, cells.chunks), cells.type)
