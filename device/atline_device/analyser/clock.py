"""Time: a steady clock for durations, and the wall clock, which is trusted only if synchronised."""

import ctypes
import sys
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from atline_device.journal import Moment

_UNSYNCHRONISED = 5  # TIME_ERROR, from adjtimex(2)


def now_ms() -> int:
    """The steady clock. It never steps back, and on Linux runs on while the machine sleeps."""
    if sys.platform == "linux":
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000
    return time.monotonic_ns() // 1_000_000


def timestamp() -> str:
    """The wall clock in UTC. It dates records; only their sequence numbers order them."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@cache
def _kernel() -> tuple[Any, str]:
    return ctypes.CDLL(None).adjtimex, Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def moment() -> Moment:
    if sys.platform != "linux":  # This is a PC, whose clock has a battery.
        return Moment(timestamp(), True, None, now_ms())
    adjtimex, boot = _kernel()
    state = adjtimex(ctypes.create_string_buffer(512))  # Given zeros, it changes nothing.
    return Moment(timestamp(), 0 <= state < _UNSYNCHRONISED, boot, now_ms())
