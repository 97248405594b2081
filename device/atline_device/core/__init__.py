"""Drivers and the measuring cycle. They run unchanged on CPython and MicroPython.

Nothing here does I/O or reads a clock. Each machine has `step(received, now_ms)`, which takes the
bytes that came from the instrument and returns the bytes to send and a list of events. `now_ms` is
an integer from a monotonic clock that does not wrap.
"""
