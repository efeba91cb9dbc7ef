"""Arithmetic that several layers share: random streams, spectra, moments and ranks."""
