"""Games in which a model is fitted again on each subset of the predictors."""
