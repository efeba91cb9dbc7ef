"""Resampling and intervals, over any method."""
