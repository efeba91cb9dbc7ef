"""Finding, identifying, shipping and running a user's functions."""
