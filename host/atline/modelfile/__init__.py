"""The model file: building it, writing it, and applying it to a table."""
