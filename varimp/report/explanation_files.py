"""An explanation as CSV, JSON or a page."""

import io
import json
import re
from pathlib import Path

from varimp.analysis.explanation import Explanation
from varimp.core.errors import InputError
from varimp.methods.table import METHODS
from varimp.report.files import replacing, write_csv

_BEGINNINGS = {
    ".html": rb"\s*<!doctype html>.*<title>What explains [^<]* varimp</title>",
    ".csv": rb"predictor,(%s)\b" % "|".join(METHODS).encode(),
    ".json": rb'{\s*"source": [^\n]*\s*"target": [^\n]*\s*"r2": ',
}


def check_output(path: Path, data: Path) -> None:
    """Refuse a name of no known form, and a file that holds anything but an earlier explanation."""
    beginning, path, data = _BEGINNINGS.get(path.suffix.lower()), path.expanduser(), data.expanduser()
    if beginning is None:
        raise InputError(f"-o {path}: end the name with one of {', '.join(_BEGINNINGS)}.")
    try:
        if path.is_dir():
            raise InputError(f"-o {path}: this is a folder. Name a file.")
        if not path.is_file():
            return
        if data.exists() and path.samefile(data):
            raise InputError(f"-o {path}: this would overwrite the data. Choose another name.")
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError as error:
        raise InputError(f"-o {path}: {error.strerror}. Name another place.") from None
    if head and not re.match(beginning, head, re.DOTALL):
        raise InputError(
            f"-o {path}: this file exists, and is no earlier result of varimp explain. "
            "Choose another name, or delete it first."
        )


def as_csv(found: Explanation) -> str:
    text = io.StringIO()
    write_csv([found.to_frame()], text)
    return text.getvalue()


def as_json(found: Explanation) -> str:
    return json.dumps(found.to_dict(), indent=2, allow_nan=False) + "\n"


def save(found: Explanation, path: Path) -> None:
    """In the form that the name's ending asks for; by default a page."""
    if writer := {".csv": as_csv, ".json": as_json}.get(path.suffix.lower()):
        content = writer(found).encode()
    else:
        from varimp.report.explanation_page import explanation_page
        from varimp.report.page import render

        content = render(explanation_page(found))
    with replacing(path) as temporary:
        temporary.write_bytes(content)
