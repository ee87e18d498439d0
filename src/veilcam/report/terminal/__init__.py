"""Results as tables on stdout."""
