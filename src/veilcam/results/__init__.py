"""Stored results as objects, frames and figures, and several studies side by side."""

from veilcam.results._paired import difference, is_paired
