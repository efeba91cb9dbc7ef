"""Populations and samples: correlations of the predictors, an outcome, and rows drawn from both."""
