"""Importers for replies."""

FINDERS = ()
