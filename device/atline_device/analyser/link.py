"""The link joins the measuring cycle to a port, and gets the port back when it is lost."""

from contextlib import suppress
from time import sleep
from typing import TYPE_CHECKING

from atline_device.analyser import clock
from atline_device.analyser.port import Port, PortLost
from atline_device.core.cycle import Cycle
from atline_device.core.driver import InstrumentError
from atline_shared import Reason

if TYPE_CHECKING:
    from atline_device.core.cycle import Happening

TICK_S = 0.01  # The longest that the cycle goes without seeing the clock.
REOPEN_MS = 250  # A judgement: soon enough that an operator who replugs sees no delay.


class Link:
    def __init__(self, cycle: Cycle, port: Port) -> None:
        self._cycle, self._url = cycle, port.url
        self._port: Port | None = port
        self._received, self._reopen_ms = b"", 0

    def step(self) -> "list[Happening]":
        """The cycle's next events, if any come within a tick."""
        to_send, events = self._cycle.step(self._received, clock.now_ms())
        self._received = b""
        if self._port is None:
            if not events:
                self._reopen()
            return events
        if self._port.baud != self._cycle.baud:
            self._drop()
            self._port = Port(self._url, self._cycle.baud)
        try:
            self._received = self._port.exchange(to_send, 0 if events else TICK_S)
        except PortLost as error:
            self._drop()  # While it is held open, a replugged adapter gets another name.
            self._cycle.disconnect(Reason("connection_lost", str(error)), clock.now_ms())
        return events

    def interrupt(self, reason: Reason) -> None:
        """Let go of the instrument. The next steps give a fault, and then meet it afresh."""
        self.close()
        self._received = b""
        self._cycle.disconnect(reason, clock.now_ms())

    def close(self) -> None:
        if self._port:
            with suppress(PortLost):
                self._port.exchange(self._cycle.driver.farewell, 0)
        self._drop()

    def _drop(self) -> None:
        if self._port:
            self._port.close()
        self._port, self._reopen_ms = None, clock.now_ms() + REOPEN_MS

    def _reopen(self) -> None:
        sleep(TICK_S)
        if clock.now_ms() < self._reopen_ms:
            return
        self._reopen_ms = clock.now_ms() + REOPEN_MS
        with suppress(InstrumentError):
            self._port = Port(self._url, self._cycle.baud)
            self._cycle.reconnect()
