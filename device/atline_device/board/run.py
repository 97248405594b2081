"""The board's loop: bytes and buttons in, and each result to the log, then the pins and stdout."""

import gc
import json
import sys
import time

from machine import UART, WDT, Pin

from atline_device.board.clock import Clock
from atline_device.board.flash import FlashOps
from atline_device.board.log import Log
from atline_device.board.pins import BUTTONS, Button, Outputs
from atline_device.core.cycle import Cycle
from atline_device.core.events import (
    ACKNOWLEDGE,
    ALARM,
    BACKGROUND,
    DARK,
    REFUSED,
    STOP,
    Command,
    Measurement,
    Note,
    faulted,
)
from atline_device.core.product import Product
from atline_device.core.settings import Settings
from atline_shared import AtlineError, Reason, load_model
from atline_shared.verdicts import FAULT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WATCHDOG_MS = 8000  # About the longest that an RP2040's can wait.
RETRY_MS = 2000  # This is well within the watchdog's patience.
IDLE_MS = 2  # At 115200 baud, 23 bytes come meanwhile.
UART_BUFFER = 2048  # bytes; enough for the frames that come while a result is scored
SCREENING = {DARK: BACKGROUND, ACKNOWLEDGE: STOP}  # What those buttons do when samples are counted.


class Board:
    def __init__(self, folder: str) -> None:
        with open(folder + "settings.json") as file:
            self._config = json.load(file)
        wiring = self._wiring = self._config["board"]
        self._outputs = Outputs(wiring)
        self._buttons = [Button(name, wiring) for name in BUTTONS]
        self._clock, self._log = Clock(), Log(folder, wiring["log_kb"] * 1024)
        self._model_path = folder + "model.atl" if self._config["model"] else None
        self._model: Any = None
        self._watchdog: WDT | None = None
        self._stale_ms: int | None = None

    def run(self) -> None:
        """Measure for ever. What stops the instrument or the model is a fault, and is retried."""
        try:
            while True:
                try:
                    self._measure()
                except AtlineError as error:
                    self._result(faulted(Reason("cannot_start", str(error))))
                self._feed()
                time.sleep_ms(RETRY_MS)
        except Exception:
            self._arm()  # It is no longer fed, so the board starts afresh.
            raise
        finally:
            self._outputs.show(FAULT)

    def _arm(self) -> None:
        """It cannot be disarmed. Until an instrument answers, files can be copied in peace."""
        self._watchdog = self._watchdog or WDT(timeout=WATCHDOG_MS)

    def _feed(self) -> None:
        if self._watchdog:
            self._watchdog.feed()

    def _measure(self) -> None:
        if self._model_path and self._model is None:
            self._model = load_model(self._model_path, FlashOps(self._model_path))
            self._model.shed()
        wiring, settings = self._wiring, Settings(**self._config["settings"])
        cycle = Cycle(
            settings, self._model and Product(settings, self._model), self._config["baud"]
        )
        if self._log.lasting:
            cycle.analysis.recall(Note(ALARM, "", self._log.lasting), None)
        gc.collect()
        # Left until the heap is full, what survives is strewn all over it, with no large gap left.
        # A sixth is a judgement, which held up over 10,000 results.
        gc.threshold(gc.mem_free() // 6)
        tx, rx = Pin(wiring["tx_pin"]), Pin(wiring["rx_pin"])
        baud = 0
        while True:
            if baud != cycle.baud:
                baud = cycle.baud
                uart = UART(wiring["uart"], baudrate=baud, tx=tx, rx=rx, rxbuf=UART_BUFFER)
            now_ms, waiting = self._clock.now_ms(), uart.any()
            received = (uart.read(waiting) or b"") if waiting else b""
            self._obey(cycle, now_ms)
            to_send, events = cycle.step(received, now_ms)
            if to_send:
                uart.write(to_send)
            for event in events:
                if isinstance(event, Measurement):
                    self._result(event)
                    life_ms = event.life_ms if cycle.continuous else wiring["hold_s"] * 1000
                    self._stale_ms = None if life_ms is None else self._clock.now_ms() + life_ms
                elif isinstance(event, Note):
                    self._note(event)
                else:
                    self._arm()
            self._feed()
            if not (received or events):
                time.sleep_ms(IDLE_MS)

    def _obey(self, cycle: Cycle, now_ms: int) -> None:
        """A verdict belongs to one sample: it ends when time is up, or a button is pressed."""
        pressed = [button.name for button in self._buttons if button.pressed(now_ms)]
        if pressed or (self._stale_ms is not None and now_ms >= self._stale_ms):
            self._outputs.show(None)
            self._stale_ms = None
        for name in pressed:
            kind = SCREENING.get(name, name) if cycle.screens else name
            try:
                cycle.submit(Command(name if kind == STOP and not cycle.command else kind))
            except AtlineError as error:
                print(json.dumps({"note": REFUSED, "message": str(error)}), file=sys.stderr)

    def _result(self, measurement: Measurement) -> None:
        now_ms = self._clock.now_ms()
        line = measurement.record(self._log.seq + 1, self._clock.timestamp(now_ms))
        line["uptime_ms"] = now_ms
        try:
            self._log.append("result", line)
        except OSError as error:  # What is not stored is not shown.
            reason = Reason("cannot_store", f"the log cannot be written ({error})")
            line = faulted(reason, measurement.product).record(None, line["time"])
        self._outputs.show(line["verdict"])
        print(json.dumps(line))
        gc.collect()  # Now, while little is alive, so that the heap does not fragment.

    def _note(self, note: Note) -> None:
        if note.kind in (ALARM, ACKNOWLEDGE):
            self._log.lasting = note.detail if note.kind == ALARM else None
        line = {"note": note.kind, "message": note.message}
        line["time"] = self._clock.timestamp(self._clock.now_ms())
        try:
            self._log.append("note", line)
        except OSError:  # The next result reports it.
            return
        print(json.dumps(line), file=sys.stderr)


def main() -> None:
    Board(__file__.rsplit("atline_device", 1)[0]).run()
