"""An explanation as CSV, JSON or a page."""

import io
import json
from pathlib import Path

from varimp.analysis.explanation import Explanation
from varimp.report.files import replacing, write_csv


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
