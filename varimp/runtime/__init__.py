"""The Zarr store; Dask clusters and the run loop."""
