"""Identification against one enrolled image of each person."""
