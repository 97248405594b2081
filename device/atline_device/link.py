"""Joins the measuring cycle to a port and the clock, and gets the port back when it is lost."""

from contextlib import suppress
from time import sleep
from typing import TYPE_CHECKING

from atline_device.clock import now_ms
from atline_device.core.cycle import Cycle
from atline_device.core.driver import InstrumentError, Unidentified
from atline_device.core.instruments import INSTRUMENTS
from atline_device.port import Port, PortLost

if TYPE_CHECKING:
    from atline_device.core.cycle import Event

TICK_S = 0.01  # The longest that the cycle goes without seeing the clock.
REOPEN_MS = 250


def bauds(instrument: str, chosen: int | None) -> list[int]:
    return [chosen] if chosen else list(INSTRUMENTS[instrument][2])


class Link:
    """Tries each baud rate until the instrument first answers, and then keeps to that one."""

    def __init__(self, cycle: Cycle, port: Port, url: str, rates: list[int]) -> None:
        """`port` is open at the first of the rates."""
        self._cycle, self._url, self._rates = cycle, url, rates
        self._port: Port | None = port
        self._received = b""
        self._reopen_ms = 0

    def step(self) -> "list[Event]":
        """The cycle's next events, if any come within a tick."""
        try:
            to_send, events = self._cycle.step(self._received, now_ms())
        except Unidentified:
            if len(self._rates) == 1:
                raise
            self._drop()
            self._rates = self._rates[1:]
            self._port = Port(self._url, self._rates[0])
            self._cycle.reconnect()
            return []
        self._received = b""
        if self._port is None:
            if not events:
                self._reopen()
            return events
        try:
            self._received = self._port.exchange(to_send, 0 if events else TICK_S)
        except PortLost as error:
            self._drop()  # While it is held open, a replugged adapter gets another name.
            self._cycle.disconnect(str(error), now_ms())
        return events

    def interrupt(self, reason: str) -> None:
        """Let go of the instrument. The next steps give a fault, and then meet it afresh."""
        self.close()
        self._received = b""
        self._cycle.disconnect(reason, now_ms())

    def close(self) -> None:
        if self._port:
            with suppress(PortLost):
                self._port.exchange(self._cycle.driver.farewell, 0)
        self._drop()

    def _drop(self) -> None:
        if self._port:
            self._port.close()
        self._port, self._reopen_ms = None, now_ms() + REOPEN_MS

    def _reopen(self) -> None:
        sleep(TICK_S)
        if now_ms() < self._reopen_ms:
            return
        self._reopen_ms = now_ms() + REOPEN_MS
        with suppress(InstrumentError):
            self._port = Port(self._url, self._rates[0])
            self._cycle.reconnect()
