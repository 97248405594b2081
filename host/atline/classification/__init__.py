"""Sorting spectra into known classes. `fitting.classify` makes the model."""
