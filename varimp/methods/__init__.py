"""Importance from a batch of samples."""
