"""Argument parsing and terminal output. Commands import late, so that help is quick."""
