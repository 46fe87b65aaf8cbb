"""Importers for harnesses."""

FINDERS = ()
