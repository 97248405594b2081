"""The operator's buttons, and the outputs that release or hold the product."""

from machine import Pin

from atline_shared.verdicts import FAIL, FAULT, OUTLIER, PASS, WARN

DEBOUNCE_MS = 30  # A contact bounces for some milliseconds, and a press lasts a hundred.
BUTTONS = ("measure", "dark", "white", "acknowledge")  # Each is named after its command.


class Outputs:
    """Low means "not pass", so that a reset, a cut wire and a dead board all hold the product."""

    def __init__(self, wiring: "dict[str, int]") -> None:
        self._pins = [
            (Pin(wiring[name + "_pin"], Pin.OUT, value=0), verdicts)
            for name, verdicts in ((PASS, (PASS,)), (WARN, (WARN,)), (FAIL, (FAIL, OUTLIER, FAULT)))
        ]

    def show(self, verdict: "str | None") -> None:
        for level in (0, 1):  # Down before up, so that two are never high at once.
            for pin, verdicts in self._pins:
                if (verdict in verdicts) == level:
                    pin.value(level)


class Button:
    """A switch to ground. One that is held or shorted from the start is never pressed."""

    def __init__(self, name: str, wiring: "dict[str, int]") -> None:
        self.name, self._pin = name, Pin(wiring[name + "_pin"], Pin.IN, Pin.PULL_UP)
        self._down, self._changed_ms = True, 0

    def pressed(self, now_ms: int) -> bool:
        down = not self._pin.value()
        if down == self._down:
            self._changed_ms = now_ms
        elif now_ms - self._changed_ms >= DEBOUNCE_MS:
            self._down, self._changed_ms = down, now_ms
            return down
        return False
