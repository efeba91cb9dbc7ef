"""Compiled arithmetic that several layers share: random streams and spectra."""
