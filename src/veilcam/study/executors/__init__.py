"""Other processes that make a study's pieces, on this machine or on a Ray cluster."""
