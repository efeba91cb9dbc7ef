"""Quick ways with a whole column of text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from varimp.base.arrays import Flags

TEXT = pd.StringDtype("pyarrow")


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


def holds_line_breaks(cells: pa.ChunkedArray) -> bool:
    return holds(cells, "\n\r")


def with_marks_swapped(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Commas for points, and points for commas."""

    def swapped(chunk: pa.Array) -> pa.Array:
        *layout, content = chunk.buffers()
        content = pa.py_buffer(content.to_pybytes().translate(bytes.maketrans(b".,", b",.")))
        return pa.Array.from_buffers(chunk.type, len(chunk), [*layout, content], offset=chunk.offset)

    return pa.chunked_array(map(swapped, cells.chunks), cells.type)
