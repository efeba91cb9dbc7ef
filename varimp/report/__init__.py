"""Tables in; HTML, charts and files out."""
