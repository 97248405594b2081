"""The link joins the measuring cycle to a port, and gets the port back when it is lost."""

from contextlib import suppress
from time import sleep
from typing import TYPE_CHECKING

from atline_device.analyser import clock
from atline_device.analyser.port import Keeper, Port, PortLost
from atline_device.core.cycle import Cycle
from atline_shared import Reason

if TYPE_CHECKING:
    from atline_device.core.cycle import Happening

TICK_S = 0.01  # The longest that the cycle goes without seeing the clock.


class Link:
    def __init__(self, cycle: Cycle, port: Port) -> None:
        self._cycle, self._keeper = cycle, Keeper(port)
        self._received = b""

    @property
    def idle(self) -> bool:
        """Whether no bytes are waiting to be judged."""
        return not self._received

    def step(self) -> "list[Happening]":
        """The cycle's next events, if any come within a tick."""
        to_send, events = self._cycle.step(self._received, clock.now_ms())
        self._received, port = b"", self._keeper.port
        if port is None:
            if not events:
                sleep(TICK_S)
                if self._keeper.regain(self._cycle.baud):
                    self._cycle.reconnect()
            return events
        if port.baud != self._cycle.baud:  # The instrument has yet to answer for the first time.
            port.close()
            self._keeper = Keeper(port := Port(port.url, self._cycle.baud))
        try:
            self._received = port.exchange(to_send, 0 if events else TICK_S)
        except PortLost as error:
            self._keeper.drop()
            self._cycle.disconnect(Reason("connection_lost", str(error)), clock.now_ms())
        return events

    def interrupt(self, reason: Reason) -> None:
        """Let go of the instrument. The next steps give a fault, and then meet it afresh."""
        self._take_leave()
        self._keeper.drop()
        self._received = b""
        self._cycle.disconnect(reason, clock.now_ms())

    def close(self) -> None:
        self._take_leave()
        self._keeper.close()

    def _take_leave(self) -> None:
        if self._keeper.port:
            with suppress(PortLost):
                self._keeper.port.exchange(self._cycle.driver.farewell, 0)
