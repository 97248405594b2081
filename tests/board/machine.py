"""Stands in for a board's `machine` under the unix port of MicroPython. The UART is a terminal.

Changes of the outputs and the watchdog go to stderr as JSON. A button is down while a file named
after its pin exists.
"""

import json
import os
import select
import sys


def _tell(**event):
    print(json.dumps(event), file=sys.stderr)


class Pin:
    IN, OUT, PULL_UP = 0, 1, 1

    def __init__(self, number, mode=None, pull=None, value=None):
        self._number, self._level = number, None
        if value is not None:
            self.value(value)

    def value(self, level=None):
        if level is None:
            return int(f"down{self._number}" not in os.listdir("."))
        if level != self._level:
            self._level = level
            _tell(pin=self._number, level=level)
        return None


class UART:
    def __init__(self, number, baudrate, tx, rx, rxbuf):
        self._port = open(os.getenv("PORT"), "r+b")  # noqa: SIM115
        self._poll = select.poll()
        self._poll.register(self._port, select.POLLIN)
        self._buffer, self._size = bytearray(), rxbuf

    def any(self):
        while len(self._buffer) < self._size and self._poll.poll(0):
            self._buffer += self._port.read(1)  # A longer read would block.
        return len(self._buffer)

    def read(self, count):
        data, self._buffer = bytes(self._buffer[:count]), self._buffer[count:]
        return data

    def write(self, data):
        return self._port.write(data)


class WDT:
    def __init__(self, timeout):
        _tell(watchdog_ms=timeout)

    def feed(self):
        pass
