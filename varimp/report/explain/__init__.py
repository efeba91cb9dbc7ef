"""An explanation as a page and as files."""
