"""Calibrations: fitting one, its methods, and validating it against the laboratory."""
