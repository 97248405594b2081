"""The lines of the filterwheel protocol (docs/filterwheel.md), and absorbance from their counts."""

import json
from binascii import crc32
from math import log10

from atline_device.core.driver import Fault, Identity, Reading
from atline_shared.channels import describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PROTOCOL = 1
MAX_FILTERS = 8192
MAX_COUNT = 2**63 - 1
MAX_SEQ = 999_999_999
MAX_MEASURE_MS = 600_000
MAX_TEXT = 200


def seal(request: str) -> bytes:
    """A request as it goes on the wire."""
    body = request.encode()
    return body + _checksum(body) + b"\n"


def unseal(line: bytes) -> "dict[str, Any]":
    """The object in a reply. Raises ValueError if the line is damaged."""
    body = line[:-9]
    if line[-9:].upper() != _checksum(body):
        raise ValueError("wrong checksum")
    try:
        reply = json.loads(body.decode())
    except (ValueError, RuntimeError):  # The second is nesting past the recursion limit.
        reply = None
    if not isinstance(reply, dict):
        raise ValueError("not a JSON object")
    return reply


def _checksum(body: bytes) -> bytes:
    return f"*{crc32(body):08X}".encode()


class Head:
    """A head's account of itself. Raises ValueError, naming any field that is wrong."""

    def __init__(self, reply: "dict[str, Any]") -> None:
        if reply.get("protocol") != PROTOCOL:
            raise ValueError(f"protocol must be {PROTOCOL}; a later one needs a newer atline")
        self.identity = Identity(
            text(reply, "name"),
            text(reply, "serial"),
            _filters(reply.get("filters")),
            text(reply, "unit"),
            _settings(reply.get("settings", {})),
        )
        self.full_scale = _whole(reply, "full_scale", 1, MAX_COUNT)
        self.floor = _whole(reply, "floor", 1, self.full_scale)
        self.measure_ms = _whole(reply, "measure_ms", 0, MAX_MEASURE_MS)
        self.last_seq = _whole(reply, "last_seq", 0, MAX_SEQ)
        self.scale = reply.get("scale", 1)
        if not (_is_number(self.scale) and self.scale > 0):
            raise ValueError("scale must be a positive number")

    def read(self, frame: "dict[str, Any]") -> "Reading | Fault":
        """The absorbances in a frame. Raises ValueError if the frame breaks the protocol."""
        name = text(frame, "name")
        dark, reference, sample = (self._counts(frame, k) for k in ("dark", "reference", "sample"))
        raw = {"seq": frame["seq"], "dark": dark, "reference": reference, "sample": sample}
        for beam, counts in (("dark", dark), ("reference", reference), ("sample", sample)):
            if max(counts) >= self.full_scale:
                where = self._filter(counts.index(max(counts)))
                advice = "lower the gain, or look for stray light"
                return Fault(
                    "saturated", f"the {beam} count is saturated at {where}: {advice}", name, raw
                )
        # Subtract as integers: a 32-bit float would lose a weak signal on top of a large dark.
        lamp = [r - d for r, d in zip(reference, dark)]
        light = [s - d for s, d in zip(sample, dark)]
        for beam, counts, advice in (
            ("reference", lamp, "check the lamp"),
            ("sample", light, "the beam is blocked, or the sample is too dark"),
        ):
            if min(counts) < self.floor:
                where = self._filter(counts.index(min(counts)))
                return Fault(
                    "too_dark", f"too little light from the {beam} at {where}: {advice}", name, raw
                )
        scale = self.scale
        return Reading([scale * log10(r / s) for r, s in zip(lamp, light)], name, raw)

    def _counts(self, frame: "dict[str, Any]", key: str) -> "list[int]":
        counts = frame.get(key)
        if not isinstance(counts, list) or len(counts) != len(self.identity.channels):
            raise ValueError(f"{key} must hold one count for each filter")
        if set(map(type, counts)) != {int} or min(counts) < 0:
            raise ValueError(f"{key} must hold whole numbers from 0")
        return counts

    def _filter(self, index: int) -> str:
        return "filter " + describe([self.identity.channels[index]], self.identity.unit)


def text(reply: "dict[str, Any]", key: str) -> str:
    """A text field, which is empty when it is left out."""
    value: str = reply.get(key, "")
    if not _is_text(value):
        raise ValueError(f"{key} must be text of at most {MAX_TEXT} characters")
    return value


def _is_text(value: object) -> bool:
    # JSON can spell half of a surrogate pair, which no file or terminal accepts.
    return (
        isinstance(value, str)
        and len(value) <= MAX_TEXT
        and not any(0xD800 <= ord(letter) <= 0xDFFF for letter in value)
    )


def _is_number(value: "Any") -> bool:
    return type(value) in (int, float) and -1e30 < value < 1e30


def _whole(reply: "dict[str, Any]", key: str, low: int, high: int) -> int:
    value = reply.get(key)
    if type(value) is not int or not low <= value <= high:
        raise ValueError(f"{key} must be a whole number from {low} to {high}")
    return value


def _filters(filters: object) -> "list[float] | list[str]":
    if not isinstance(filters, list) or not 1 <= len(filters) <= MAX_FILTERS:
        raise ValueError(f"filters must list from 1 to {MAX_FILTERS} filters")
    if all(map(_is_number, filters)):
        filters = [float(centre) for centre in filters]
    elif not all(map(_is_text, filters)):
        raise ValueError("filters must be all numbers or all names")
    if len(set(filters)) < len(filters):
        raise ValueError("filters must all differ")
    return filters


def _settings(settings: object) -> "dict[str, float | str]":
    if not isinstance(settings, dict) or not all(
        _is_text(name) and (_is_number(value) or _is_text(value))
        for name, value in settings.items()
    ):
        raise ValueError("settings must give a number or text for each name")
    return settings
