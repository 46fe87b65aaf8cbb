"""Files to outputs."""
