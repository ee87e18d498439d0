"""Label tables: from cells of text to checked, typed rows."""
