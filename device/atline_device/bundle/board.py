"""A board's options: its room and its wiring. The defaults suit a Raspberry Pi Pico."""

from atline_device.config.source import Source
from atline_device.core.options import Options, declared, number, option
from atline_shared import AtlineError

_PIN = number(0, 99, whole=True)


class Board(Options):
    heap_kb = option(192, number(64, 32_768, True), "N", "free memory")
    flash_kb = option(800, number(64, 10**6, True), "N", "free flash")
    log_kb = option(256, number(8, 10**6, True), "N", "the most that the log takes")
    hold_s = option(10, number(1, 86_400, True), "N", "how long a verdict stays on the pins")
    uart = option(0, number(0, 9, True), "N", "the one that leads to the instrument")
    tx_pin = option(0, _PIN, "N", "to the instrument")
    rx_pin = option(1, _PIN, "N", "from the instrument")
    measure_pin = option(10, _PIN, "N", "a button to ground")
    dark_pin = option(11, _PIN, "N", "a button to ground")
    white_pin = option(12, _PIN, "N", "a button to ground")
    acknowledge_pin = option(13, _PIN, "N", "a button to ground")
    pass_pin = option(16, _PIN, "N", "high for a pass")
    warn_pin = option(17, _PIN, "N", "high for a warning")
    fail_pin = option(18, _PIN, "N", "high for a fail, an outlier or a fault")

    def __init__(self, source: Source) -> None:
        super().__init__(**source.given(declared(Board)))
        pins = [pin for name, pin in vars(self).items() if name.endswith("_pin")]
        for pin in {pin for pin in pins if pins.count(pin) > 1}:
            raise AtlineError(f"pin {pin} has two uses. Give each its own.")
