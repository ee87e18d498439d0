"""Adapt a model to one room, and keep the change only if it scores better."""
