"""An instrument that prints a line of readings each second, or when asked."""

import shlex

import numpy as np

from atline_shared.channels import label
from atline_sim.counters import Tube
from atline_sim.faults import Faults
from atline_sim.instrument import CABLE_FAULTS, Streamer
from atline_sim.optics import OPTICAL_FAULTS, Optics
from atline_sim.replay import Replay
from atline_sim.source import Source

WHITE, DARK = 1e6, 500  # Intensities.


class Printout(Streamer):
    FAULTS = ("truncated", "restart", "dead", *CABLE_FAULTS, *OPTICAL_FAULTS)

    def __init__(
        self,
        subject: Replay | Source,
        faults: Faults,
        noise: float = 0,
        speed: float = 0,
        seed: int = 0,
        pattern: str = "{values}",
        request: str = "",
        intensities: bool = False,
        bits: str = "8N1",
        framed: bool = False,
    ) -> None:
        super().__init__(faults, speed, seed)
        self._subject = Tube(subject) if isinstance(subject, Source) else subject
        self._optics = Optics(noise, self._random)
        self._pattern, self._intensities = pattern, intensities
        self._request = request.replace("\\r", "").replace("\\n", "").strip().encode()
        self._bits, self._framed = bits, framed
        self._request = self._on_wire(self._request)
        self._next_ms = None if request else 0
        flags = ["--numbers", "counts", "--interval", "1"]
        if isinstance(subject, Replay):
            flags = ["--channels", ",".join(map(label, subject.channels))]
            flags += ["--unit", subject.unit] * (subject.unit == "cm-1")
            flags += ["--numbers", "intensity"] * intensities
        flags += ["--pattern", pattern] * (pattern != "{values}")
        flags += ["--request", request] * bool(request)
        flags += ["--bits", bits] * (bits != "8N1")
        self.advice = "Read it with: --instrument printout " + shlex.join(flags)

    def _work(self, received: bytes) -> None:
        self._unfinished = (self._unfinished + received)[-256:]
        while self._request and self._request in self._unfinished:
            self._unfinished = self._unfinished.partition(self._request)[2]
            fault = self._faults.take()
            if frame := self._frame(fault):
                self._send(frame, fault, round(250 / self._speed) if self._speed else 0)
        self._stream()

    def _frame(self, fault: str | None) -> bytes | None:
        if isinstance(self._subject, Tube):
            name, values = "", [self._subject.second(fault, 10**9)]
        else:
            sample = self._subject.take()
            reading = self._optics.seen(sample.reading, fault)
            if self._intensities:
                reading = DARK + WHITE * self._optics.lamp * 10.0 ** -np.clip(reading, -30, 300)
            name, values = " ".join(sample.name.split()), reading.tolist()
        if None in values:
            return None
        line = self._pattern.replace("{seconds}", "1").replace("{skip}", "-")
        line = line.replace("{counts}", "{values}").replace("{values}", ",".join(map(repr, values)))
        text = line.replace("{sample}", name)
        text = f"\x02{text}\x03" if self._framed else text + "\r\n"
        if fault == "restart":
            text = "ANALYSER READY\r\n" + text
        frame = self._on_wire(text.encode())
        return frame[: len(frame) // 2] if fault == "truncated" else frame

    def _on_wire(self, data: bytes) -> bytes:
        """A port set to 8N1 takes the parity bit of seven data bits for the eighth."""
        if self._bits == "8N1":
            return data
        odd = self._bits == "7O1"
        seven = (byte % 128 for byte in data)
        return bytes(byte + 128 * (byte.bit_count() % 2 != odd) for byte in seven)
