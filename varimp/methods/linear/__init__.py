"""Methods that share out the R² of a linear model, from correlations."""
