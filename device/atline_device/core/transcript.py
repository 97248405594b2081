"""Testing a driver against a written conversation, with no port and no waiting."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from atline_device.core.driver import Driver, Idle
from atline_device.core.settings import Settings

if TYPE_CHECKING:
    from atline_device.core.driver import Answer

UNASKED_MS = 1000  # What an instrument sends by itself comes after this much silence.
LONGEST_MS = 600_000
Transcript = Sequence[tuple[bytes, bytes]]


def play(kind: type[Driver], transcript: Transcript, **options: object) -> "list[Answer]":
    """The driver's answers, as it identifies and then measures until the transcript is used up.

    Each exchange is a request that the driver must send, and the instrument's reply. With an
    empty request, the instrument speaks unasked, a second later. Raises AssertionError if the
    driver sends anything else, or answers differently when the replies arrive a byte at a time.
    """
    whole, piecemeal = (_play(kind(Settings(**options)), transcript, n) for n in (None, 1))
    if list(map(vars, whole)) != list(map(vars, piecemeal)):
        raise AssertionError("the answers differ when the replies arrive a byte at a time")
    return whole


def _play(driver: Driver, transcript: Transcript, piece: int | None) -> "list[Answer]":
    waiting, wire, spoke_ms = list(transcript), b"", 0
    answers: list[Answer] = []
    answered = False  # Since the last exchange.
    driver.identify()
    for now_ms in range(LONGEST_MS):
        received = wire[:piece]
        wire = wire[len(received) :]
        request, events = driver.turn(received, now_ms)
        unasked = waiting and not waiting[0][0] and now_ms >= spoke_ms + UNASKED_MS
        if request or unasked:
            expected, reply = waiting.pop(0) if waiting else (b"", b"")
            if request != expected:
                raise AssertionError(f"the driver sent {request!r} where {expected!r} is written")
            wire, spoke_ms, answered = wire + reply, now_ms, False
        answers += [event for event in events if not isinstance(event, Idle)]
        answered = answered or any(not isinstance(event, Idle) for event in events)
        if events and answered and not (waiting or wire.strip()):
            return answers
        if events:
            driver.measure() if driver.identity else driver.identify()
    raise AssertionError(f"the driver gave no answer, with {len(waiting)} exchanges unused")
