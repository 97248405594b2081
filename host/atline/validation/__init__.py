"""Judging a finished model on samples that it has not seen."""
