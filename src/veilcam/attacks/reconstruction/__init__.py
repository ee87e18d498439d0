"""Attacks that rebuild the scene from a measurement."""
