"""Reasons to doubt a cell, and the causes that they share."""
