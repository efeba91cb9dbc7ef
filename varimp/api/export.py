"""Writing one of a store's tables."""

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from varimp.analysis.tables import TABLES
from varimp.api.store_inputs import inputs_of
from varimp.base.errors import InputError, suggest
from varimp.report.files import table_writer
from varimp.report.guard import check_outputs, write_outputs
from varimp.store.catalog import Catalog
from varimp.store.store import Store
from varimp.store.view import open_view


def _maker(catalog: Catalog, table: str, options: dict[str, Any]) -> Callable[[], Iterable[pd.DataFrame]]:
    """A table that comes whole is computed once, however often it is asked for."""
    if table not in TABLES:
        raise InputError(f"there is no table '{table}'. {suggest(table, TABLES)}")
    for option in options:
        users = [name for name, make in TABLES.items() if option in inspect.signature(make).parameters]
        if table not in users:
            flag = "--" + option.replace("_", "-")
            raise InputError(f"the table '{table}' has no use for {flag}, which is for: {', '.join(users)}.")
    whole: list[pd.DataFrame] = []

    def parts() -> Iterable[pd.DataFrame]:
        if not whole:
            made = TABLES[table](open_view(catalog, timings=True), **options)
            if not isinstance(made, pd.DataFrame):
                return made
            whole.append(made)
        return whole

    return parts


def table_parts(store: str | os.PathLike[str], table: str, **options: Any) -> Iterable[pd.DataFrame]:
    """One of TABLES, in parts that fit in memory. An option that it has no use for is refused."""
    return _maker(Catalog(Store(store)), table, options)()


def export_table(store: str | os.PathLike[str], table: str, paths: Sequence[Path], **options: Any) -> None:
    catalog = Catalog(Store(store))
    parts, inputs = _maker(catalog, table, options), inputs_of(catalog)
    writers = {path: table_writer(parts, path) for path in paths}
    check_outputs(writers, inputs)
    write_outputs(writers, inputs)
