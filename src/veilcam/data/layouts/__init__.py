"""Readers of folders per class, and of the public data sets."""
