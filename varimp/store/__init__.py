"""Zarr: back ends, plans, reading, and the xarray view."""
