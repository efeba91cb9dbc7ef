"""Interplay as a page, a graph and files."""
