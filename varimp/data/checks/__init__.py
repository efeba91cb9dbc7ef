"""Doubts about a table. `doubt.py` has their three outcomes."""
