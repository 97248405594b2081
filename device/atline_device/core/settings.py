"""How to measure. The defaults stand here, and `atline_device.options` checks what users give."""


class Settings:
    """Plain values, so that a board can load them from JSON."""

    instrument = ""
    interval = 0.0
    trigger = "continuous"

    repacks = 1
    repack_limit: "float | None" = None
    reference_hours = 8.0
    reference_scans = 3
    readout = "absorbance"
    moisture_basis: "float | dict[str, float] | None" = None  # Per cent, or that by product.
    moisture = ""
    limits_on = "as-is"

    gain = 16.0
    integration_ms = 56.0
    lamp = "white+ir+uv"
    chip = ""

    request = ""
    pattern = "{values}"
    channels: "list[float] | list[str] | None" = None
    unit = "nm"
    numbers = "absorbance"
    decimal = "."
    ignore: "list[str] | None" = None
    full_scale: "float | None" = None
    timeout = 30.0

    dead_time_us = 0.0
    background: "float | None" = None
    background_seconds: "float | None" = None
    alarm_rate: "float | None" = None

    def __init__(self, **chosen: object) -> None:
        for name, value in chosen.items():
            getattr(self, name)  # A misspelt name must not pass silently.
            setattr(self, name, value)
