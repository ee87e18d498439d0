"""Results as tables of data, written as CSV and LaTeX."""
