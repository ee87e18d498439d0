"""Scattering film."""
