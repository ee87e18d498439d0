"""Single-pixel cameras: their patterns and their readings."""
