"""Identification against one enrolled picture of each person."""
