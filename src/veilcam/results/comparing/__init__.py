"""Several studies side by side: which are repeats, which can be compared, and how they differ."""
