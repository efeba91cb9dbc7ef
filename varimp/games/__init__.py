"""Shapley values and interplay from any game: which subsets to try, and the estimators."""
