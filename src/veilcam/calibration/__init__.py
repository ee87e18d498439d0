"""Targets for a real camera, and a profile measured from its captures of them."""
