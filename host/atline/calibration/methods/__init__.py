"""The calibration methods."""
