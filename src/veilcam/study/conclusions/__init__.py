"""What the measured settings add up to: differences, the frontier and the answer."""
