"""Writing a study's report."""

import os
from pathlib import Path

from varimp.analysis.overview import overview_of
from varimp.core.errors import InputError
from varimp.report.files import replacing
from varimp.report.page import render
from varimp.report.study_page import study_page
from varimp.runtime.catalog import Catalog
from varimp.runtime.places import Folder
from varimp.runtime.store import Store


def _beside(store: Store) -> Path:
    if not isinstance(store.place, Folder):
        return Path(f"{store.location.rpartition('/')[2].removesuffix('.zarr')}.html")
    given = Path(store.name.removeprefix("file://")).expanduser()
    folder = store.place.path if given.name in ("", "..") else given
    return folder.with_name(f"{folder.name.removesuffix('.zarr')}.html")


def write_report(store: str | os.PathLike[str], output: str | os.PathLike[str] | None = None) -> Path:
    """Write what a store holds now as one HTML page that works offline, and return the page's path.

    output: by default beside the store, as NAME.html for NAME.zarr; for S3, in the working folder.
    """
    catalog = Catalog(Store(store))
    path = _beside(catalog.store) if output is None else Path(output).expanduser()
    if path.resolve().is_relative_to(catalog.store.location):
        raise InputError(f"{path} lies inside the store, which holds results only. Name a file outside it.")
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: the report is a web page. End the name with .html.")
    with replacing(path) as temporary:
        temporary.write_bytes(render(study_page(overview_of(catalog), catalog.store.name)))
    return path
