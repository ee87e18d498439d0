"""The dry run: count the work of a study, time a rehearsal of it, and say what it can show."""
