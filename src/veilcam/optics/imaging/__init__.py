"""Optics that give a picture."""
