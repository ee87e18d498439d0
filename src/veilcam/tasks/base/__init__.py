"""What every task builds on: a stored model, and an experiment with one optic."""
