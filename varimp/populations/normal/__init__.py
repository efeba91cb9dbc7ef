"""Populations behind which lie jointly normal variables."""
