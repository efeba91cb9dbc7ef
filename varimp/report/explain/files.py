"""An explanation as CSV, JSON or a page."""

import io
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from varimp.base.errors import InputError
from varimp.explain.explanation import Explanation
from varimp.report.files import write_csv
from varimp.report.guard import Inputs, Writer, check_outputs, expanded, write_outputs
from varimp.report.own_output import sealed


def as_csv(found: Explanation) -> str:
    text = io.StringIO()
    write_csv([found.to_frame()], text)
    return text.getvalue()


def as_json(found: Explanation) -> str:
    return json.dumps(found.to_dict(), indent=2, allow_nan=False) + "\n"


def _as_page(found: Explanation) -> bytes:
    from varimp.report.explain.page import explanation_page
    from varimp.report.page import render

    return sealed(render(explanation_page(found)), "explanation")


_FORMS: dict[str, Callable[[Explanation], bytes]] = {
    ".html": _as_page,
    ".csv": lambda found: as_csv(found).encode("utf-8", "backslashreplace"),
    ".json": lambda found: as_json(found).encode(),
}


def check_names(paths: Sequence[Path], data: str) -> None:
    for path in paths:
        if path.suffix.lower() not in _FORMS:
            raise InputError(f"{path}: end the name with one of {', '.join(_FORMS)}.")
    check_outputs(paths, Inputs(expanded(data)))


def save(found: Explanation, paths: Sequence[Path], data: str) -> None:
    """Each in the form that its ending asks for."""

    def writer(path: Path) -> Writer:
        return lambda file: file.write(_FORMS[path.suffix.lower()](found))

    write_outputs({path: writer(path) for path in paths}, Inputs(expanded(data)))
