"""Ray casting: a room and posed bodies to an image."""
