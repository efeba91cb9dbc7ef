"""The study file, checked and crossed into conditions."""
