"""Importance for a user's own table or matrix."""
