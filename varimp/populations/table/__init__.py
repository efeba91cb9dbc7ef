"""A user's table as a population."""
