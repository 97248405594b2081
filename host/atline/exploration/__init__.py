"""A first look at a table: its variables, its rows, its structure, and what a factor does."""
