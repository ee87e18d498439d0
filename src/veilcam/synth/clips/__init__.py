"""Clips that each show one action."""
