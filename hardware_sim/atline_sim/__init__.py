"""Instruments as they behave on the wire, replaying recorded spectra, with faults on demand."""
