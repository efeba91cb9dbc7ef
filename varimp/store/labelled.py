"""xarray objects that refuse `.sel(method="shapley")`.

That keyword names a way to match labels, so plain xarray would silently return every method.
"""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

import xarray as xr

from varimp.base.errors import InputError
from varimp.study.spec.design import METHOD

Item = TypeVar("Item")

_WAYS_TO_MATCH = ("nearest", "pad", "ffill", "backfill", "bfill")


def _guarded(item: Item) -> Item:
    if isinstance(item, xr.DataArray | xr.Dataset):
        item.__class__ = ResultArray if isinstance(item, xr.DataArray) else Results
    return item


def _needs_text(value: object) -> bool:
    return isinstance(value, list) or (isinstance(value, int) and value >= 2**31)


def _refusal(selector: str, wanted: object) -> InputError:
    return InputError(f"the methods' dimension is {METHOD}. Write .{selector}({METHOD}={wanted!r}).")


class _RefusesMethod:
    """xarray keeps a subclass through most operations. The usual ones that drop it are wrapped here."""

    __slots__ = ()

    def sel(
        self, indexers: Mapping[Any, Any] | None = None, method: Any = None, *more: Any, **named: Any
    ) -> Any:
        if method is not None and not (isinstance(method, str) and method in _WAYS_TO_MATCH):
            raise _refusal("sel", method)
        if indexers and "method" in indexers:
            raise _refusal("sel", indexers["method"])
        return super().sel(indexers, method, *more, **named)  # type: ignore[misc]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key == "method":
            raise KeyError(f"the methods' dimension is {METHOD}")
        return _guarded(super().__getitem__(key))  # type: ignore[misc]

    def where(self, *arguments: Any, **named: Any) -> Any:
        return _guarded(super().where(*arguments, **named))  # type: ignore[misc]

    def fillna(self, value: Any) -> Any:
        return _guarded(super().fillna(value))  # type: ignore[misc]

    def __array_ufunc__(self, *arguments: Any, **named: Any) -> Any:
        return _guarded(super().__array_ufunc__(*arguments, **named))  # type: ignore[misc]


class ResultArray(_RefusesMethod, xr.DataArray):  # type: ignore[no-untyped-call]
    __slots__ = ()


class Results(_RefusesMethod, xr.Dataset):  # type: ignore[no-untyped-call]
    __slots__ = ()

    def to_netcdf(self, *arguments: Any, **named: Any) -> Any:
        """Classic netCDF holds neither lists of text nor long integers, so those attributes become JSON."""
        texts = {name: json.dumps(value) for name, value in self.attrs.items() if _needs_text(value)}
        return xr.Dataset.to_netcdf(self.assign_attrs(texts), *arguments, **named)
