"""Where events go: an outbox on disk first, and from there to each output."""
