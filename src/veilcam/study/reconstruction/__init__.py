"""Attackers who rebuild images from the sensor's output, or search them in a gallery."""
