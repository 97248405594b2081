"""The Modbus register block, as docs/plant.md maps it."""

import math
import struct
from collections.abc import Sequence
from datetime import datetime

from atline_device.serve.config import MOST_VALUES
from atline_device.serve.snapshot import HEALTH, Snapshot
from atline_shared.verdicts import VERDICTS

MAP_VERSION = 1
SIZE = 125  # The most that one request can read.
TEST_FLOAT = 12.5
UNKNOWN = 0xFFFFFFFF
NAME_BYTES = 64
_LARGEST_FLOAT = 3.4e38


def block(snapshot: Snapshot, slots: Sequence[str] = (), low_first: bool = False) -> list[int]:
    """The registers. `slots` names their values, which by default are the product's own."""

    def wide(code: str, *numbers: float) -> list[int]:
        pairs = struct.iter_unpack(">2H", struct.pack(f">{len(numbers)}{code}", *numbers))
        return [word for pair in pairs for word in (pair[::-1] if low_first else pair)]

    result, age_s = snapshot.result, snapshot.age_s
    names = list(slots or snapshot.names)[:MOST_VALUES]
    padded = names + [""] * (MOST_VALUES - len(names))
    seq = snapshot.recent[-1].seq if snapshot.recent else 0
    time = datetime.fromisoformat(result["time"]).timestamp() if result else 0
    name = (result["sample"] if result else "").encode(errors="replace")[:NAME_BYTES]
    whole_characters = name.decode(errors="ignore").encode().ljust(NAME_BYTES, b"\0")
    values, intervals = (result["values"], result["intervals"]) if result else ({}, {})
    words = [
        MAP_VERSION,
        snapshot.heartbeat & 0xFFFF,
        *wide("I", seq & UNKNOWN, UNKNOWN if age_s is None else min(int(age_s), UNKNOWN)),
        int(snapshot.valid),
        VERDICTS.index(snapshot.verdict) + 1 if snapshot.verdict else 0,
        HEALTH.index(snapshot.health),
        int(snapshot.go_on),
        _flags(snapshot),
        len(names),
        *wide("f", TEST_FLOAT),
        *wide(
            "I", int(((result["model"] if result else None) or "0")[:8], 16), int(time) & UNKNOWN, 0
        ),
        *wide("f", *(_number(snapshot, values.get(n)) for n in padded)),
        *wide("f", *(_number(snapshot, intervals.get(n)) for n in padded)),
        *struct.unpack(f">{NAME_BYTES // 2}H", whole_characters),
    ]
    return words + [0] * (SIZE - len(words))


def _number(snapshot: Snapshot, value: float | str | None) -> float:
    """What is missing is NaN, as zero would pass for a measurement."""
    if isinstance(value, str):
        classifier = snapshot.model and snapshot.model.classifier
        return classifier.classes.index(value) + 1 if classifier else math.nan
    return value if value is not None and abs(value) < _LARGEST_FLOAT else math.nan


def _flags(snapshot: Snapshot) -> int:
    status = snapshot.status
    bits = (
        status is None,
        snapshot.stale,
        status and status["connection"] == "lost",
        (status and status["disk_full"]) or snapshot.trouble,
        status and status["references_due"],
        snapshot.check_due,
        snapshot.is_check,
        status and status["alarm"],
        status and status["state"] == "measuring",
    )
    return sum(1 << place for place, bit in enumerate(bits) if bit)
