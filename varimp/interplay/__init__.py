"""Which predictors of a table complement or replace each other."""
