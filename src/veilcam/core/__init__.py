"""Errors, files, cache keys and progress, which every other package uses. No torch."""
