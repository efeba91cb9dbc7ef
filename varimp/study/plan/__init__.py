"""The jobs that bring a store up to a study."""
