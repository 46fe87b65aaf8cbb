"""Asking a model again under other settings, and setting the result beside the old run."""
