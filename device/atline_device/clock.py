"""Time: a steady clock for durations, and the wall clock, which is trusted only if synchronised."""

import ctypes
import sys
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_UNSYNCHRONISED = 5  # TIME_ERROR, from adjtimex(2)


def now_ms() -> int:
    """Never steps back, and on Linux runs on while the machine sleeps."""
    if sys.platform == "linux":
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000
    return time.monotonic_ns() // 1_000_000


def timestamp() -> str:
    """The wall clock in UTC. It dates records; only their sequence numbers order them."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@cache
def _kernel() -> tuple[Any, str]:
    return ctypes.CDLL(None).adjtimex, Path("/proc/sys/kernel/random/boot_id").read_text().strip()


class Moment(NamedTuple):
    """A point in time, with what is needed to tell its age after a restart."""

    time: str
    synchronised: bool
    boot: str | None
    uptime_ms: int

    @classmethod
    def now(cls) -> "Moment":
        if sys.platform != "linux":  # A PC, whose clock has a battery.
            return cls(timestamp(), True, None, now_ms())
        adjtimex, boot = _kernel()
        state = adjtimex(ctypes.create_string_buffer(512))  # Zeros only read.
        return cls(timestamp(), 0 <= state < _UNSYNCHRONISED, boot, now_ms())

    def on_clock_of(self, now: "Moment") -> int | None:
        """This moment on the present steady clock, or None if there is no telling."""
        if self.boot and self.boot == now.boot:
            return self.uptime_ms if self.uptime_ms <= now.uptime_ms else None
        age = datetime.fromisoformat(now.time) - datetime.fromisoformat(self.time)
        if self.synchronised and now.synchronised and age.total_seconds() >= 0:
            return now.uptime_ms - round(1000 * age.total_seconds())
        return None
