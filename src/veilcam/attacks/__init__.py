"""Reconstruction attacks, and how near their pictures come to the clear ones."""
