"""xarray objects in which `.sel(method="shapley")` selects a method.

In plain xarray that keyword names a way to match labels, so the call would silently return every method.
"""

from collections.abc import Mapping
from typing import Any

import xarray as xr

_WAYS_TO_MATCH = ("nearest", "pad", "ffill", "backfill", "bfill")


class _SelectsMethods:
    __slots__ = ()

    def sel(self, indexers: Mapping[Any, Any] | None = None, method: Any = None, **options: Any) -> Any:
        if method is None or (isinstance(method, str) and method in _WAYS_TO_MATCH):
            return super().sel(indexers, method, **options)  # type: ignore[misc]
        return self.sel({"method": method}, drop=options.get("drop", False)).sel(indexers, **options)


class ResultArray(_SelectsMethods, xr.DataArray):  # type: ignore[misc, no-untyped-call]
    __slots__ = ()


class Results(_SelectsMethods, xr.Dataset):  # type: ignore[misc, no-untyped-call]
    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        item = super().__getitem__(key)
        if isinstance(item, xr.DataArray):
            item.__class__ = ResultArray
        return item
