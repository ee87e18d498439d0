"""The risks of a surface beside naming a person from one row. Each has a control."""
