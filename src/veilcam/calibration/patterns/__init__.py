"""Diagnostics of a single-pixel camera's patterns."""
