"""scikit-learn's regressors in a forest's place."""
