"""Tables and JSON files with columns of their own, and Retally's own input."""
