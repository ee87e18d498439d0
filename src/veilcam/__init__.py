"""Cameras that see what happens, and an audit of whether they also see who."""
