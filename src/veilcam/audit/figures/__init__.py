"""The person in a clip: where they are, how they look, and how they move."""
