"""Opening a store."""

import os

import xarray as xr

from varimp.store.catalog import Catalog
from varimp.store.store import Store
from varimp.store.view import open_view


def open_results(store: str | os.PathLike[str], *, timings: bool = False) -> xr.Dataset:
    """What a store holds now, as a Dataset whose values are read when they are used.

    timings: add `seconds`, the one variable that differs between runs of a study.
    """
    return open_view(Catalog(Store(store)), timings)
