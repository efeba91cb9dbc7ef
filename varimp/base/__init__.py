"""What every layer stands on: errors, settings, keys, text and threads."""
