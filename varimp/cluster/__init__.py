"""Dask: connecting, the run loop, queues and TLS."""
