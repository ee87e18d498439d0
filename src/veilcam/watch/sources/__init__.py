"""Cameras and recordings as streams of frames."""
