"""Joins the measuring cycle to a port, the clock and the journal."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from atline_device.core.cycle import Cycle, Measurement
from atline_device.core.driver import Identity
from atline_device.port import Port, PortLost

TICK_S = 0.02  # The longest that the cycle goes without seeing the clock.


def events(
    cycle: Cycle, port: Port, stopped: Callable[[], bool]
) -> Iterator[Identity | Measurement]:
    """The cycle's events as they happen. Nothing is measured while the caller handles one."""
    received = b""
    while not stopped():
        to_send, happened = cycle.step(received, time.monotonic_ns() // 1_000_000)
        yield from happened
        try:
            received = port.exchange(to_send, 0 if happened else TICK_S)
        except PortLost:
            yield from cycle.disconnect("the connection to the instrument was lost")
            raise


def timestamp() -> str:
    """The wall clock in UTC. It dates records; only their sequence numbers order them."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
