"""Optics that give an image."""
