"""Where events go: a journal on disk first, and from there to each output."""
