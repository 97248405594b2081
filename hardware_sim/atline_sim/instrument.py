"""What all simulated instruments share: a timed outbox, and what a cable does to bytes.

An instrument does no I/O and reads no clock. Faults take their real time at any speed, since it is
by time that a driver notices them.
"""

import math
from collections import deque

import numpy as np

from atline_sim.faults import Faults

CABLE_FAULTS = ("split", "late", "dropped", "garbled", "flipped", "silence", "unplug")
SPLIT_MS, LATE_MS, SILENCE_MS, UNPLUGGED_MS = 150, 2500, 5000, 1000
BURST_MS, BURST_FRAMES = 50, 10
WARM_UP_MS = 500  # A client empties its buffer just after it opens the port.


class Instrument:
    FAULTS: tuple[str, ...] = ()
    advice = ""
    """What a user needs to know to read this instrument."""

    def __init__(self, faults: Faults, speed: float, seed: int) -> None:
        self._faults, self._speed = faults, speed
        self._random = np.random.default_rng(seed)
        self._outbox: deque[tuple[int, bytes]] = deque()
        self._now_ms = self._silent_until_ms = self._unplugged_until_ms = 0
        self._unfinished = b""
        self._armed: tuple[str | None, int] = (None, 0)

    def step(self, received: bytes, now_ms: int) -> bytes:
        """Take the bytes that arrived, and return those that are due to leave."""
        self._now_ms = now_ms
        if now_ms < self._silent_until_ms:
            return b""
        self._work(received)
        due = []
        while self._outbox and self._outbox[0][0] <= now_ms:
            due.append(self._outbox.popleft()[1])
        return b"".join(due)

    def connect(self, now_ms: int) -> None:
        """A client has opened the port."""

    @property
    def wake_ms(self) -> int | None:
        """When there will next be something to send, if nothing arrives before."""
        return self._outbox[0][0] if self._outbox else None

    def plugged_in(self, now_ms: int) -> bool:
        return now_ms >= self._unplugged_until_ms

    def _work(self, received: bytes) -> None:
        raise NotImplementedError

    def _power_up(self) -> None:
        """Forget whatever a loss of power wipes."""

    def _lines(self, received: bytes) -> list[bytes]:
        *lines, unfinished = (self._unfinished + received).replace(b"\r", b"\n").split(b"\n")
        self._unfinished = unfinished[:256]
        return [line for line in lines if line]

    def _send(self, data: bytes, fault: str | None = None, takes_ms: int = 0) -> None:
        """Queue bytes behind those that are waiting, as a wire keeps its order."""
        match fault:
            case "split":
                self._send(data[: len(data) // 2], None, takes_ms)
                data, takes_ms = data[len(data) // 2 :], SPLIT_MS
            case "late":
                takes_ms += LATE_MS
            case "dropped":
                data = self._drop(data)
            case "garbled":
                at = self._random.integers(max(1, len(data) - 1))
                data = data[:at] + b"\xfe" + data[at:]
            case "flipped":
                data = self._flip(data)
            case "silence" | "unplug":
                self._cut(fault)
                return
        if self._now_ms >= self._silent_until_ms:
            self._outbox.append((self._free_ms() + takes_ms, data))

    def _arm(self, fault: str | None, among: int) -> None:
        """Have a cable fault strike one of the next few replies."""
        if fault in CABLE_FAULTS:
            self._armed = fault, int(self._random.integers(among))

    def _reply(self, data: bytes) -> None:
        fault, spared = self._armed
        self._armed = (fault, spared - 1) if spared else (None, 0)
        self._send(data, None if spared else fault)

    def _free_ms(self) -> int:
        return max(self._now_ms, self._outbox[-1][0]) if self._outbox else self._now_ms

    def _cut(self, fault: str) -> None:
        self._outbox.clear()
        self._silent_until_ms = self._now_ms + (UNPLUGGED_MS if fault == "unplug" else SILENCE_MS)
        if fault == "unplug":
            self._unplugged_until_ms = self._silent_until_ms
            self._power_up()

    def _drop(self, data: bytes) -> bytes:
        return b""

    def _flip(self, data: bytes) -> bytes:
        """Flip the lowest bit of one byte, which mostly turns a digit into another digit."""
        damaged = bytearray(data)
        damaged[self._random.integers(max(1, len(data) - 1))] ^= 1
        return bytes(damaged)


class Streamer(Instrument):
    """Sends a frame each second unasked. At high speed they go in bursts, with silence between."""

    def __init__(self, faults: Faults, speed: float, seed: int) -> None:
        super().__init__(faults, speed, seed)
        period_ms = 1000 / speed if speed else 0
        self._period_ms = max(BURST_MS, round(period_ms))
        self._burst = min(BURST_FRAMES, math.ceil(BURST_MS / period_ms)) if speed else BURST_FRAMES
        self._next_ms: int | None = None

    def connect(self, now_ms: int) -> None:
        if self._next_ms is not None:
            self._next_ms = now_ms + WARM_UP_MS

    @property
    def wake_ms(self) -> int | None:
        return self._outbox[0][0] if self._outbox else self._next_ms

    def _frame(self, fault: str | None) -> bytes | None:
        """The next second's frame, or None where the record has a gap."""
        raise NotImplementedError

    def _stream(self) -> None:
        if self._next_ms is None or self._now_ms < self._next_ms:
            return
        self._next_ms = max(self._next_ms + self._period_ms, self._now_ms + BURST_MS)
        for _ in range(self._burst):
            fault = self._faults.take()
            frame = self._frame(fault)
            if frame is not None and fault not in (*CABLE_FAULTS, "stale", "restart", "truncated"):
                self._send(frame)
                continue
            # A spoilt frame stands a second apart from the next, as it would in real time.
            self._send(frame or b"", fault if frame else None, BURST_MS)
            if self._next_ms is not None:
                lost = frame is None or fault == "dropped"
                self._next_ms = max(self._next_ms, self._free_ms() + (2000 if lost else 1000))
            return
