"""Measurement to picture, where the optic is known or estimated."""
