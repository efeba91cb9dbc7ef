"""Doubts about a table, a file for each kind. A new check is a `check.Check`, listed in `review.CHECKS`."""
