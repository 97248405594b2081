"""The measuring cycle: when to identify and to measure, and whose command that serves."""

from atline_device.core.driver import Fault, Identity, Idle, Unidentified
from atline_device.core.events import ACKNOWLEDGE, CHECK, MEASURE, Command, Measurement, Note
from atline_device.core.instruments import is_counter, make_driver
from atline_device.core.product import Product
from atline_shared import AtlineError, Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from atline_device.core.counting import Counting
    from atline_device.core.driver import Answer, Count, Reading
    from atline_device.core.photometry import Photometry
    from atline_device.core.settings import Settings

    Event: TypeAlias = Identity | Note | Measurement

BUSY = "the analyser is busy. Try again in a moment."
RETRY_MS = 1000  # Between the faults of an analyser that cannot measure at all.

_IDENTIFY = Command("identify")


def _analysis(settings: "Settings") -> "Counting | Photometry":
    if not is_counter(settings):
        from atline_device.core.photometry import Photometry

        return Photometry(settings)
    from atline_device.core.counting import Counting

    return Counting(settings)


class Cycle:
    """Measures continuously or on command, and hands each answer to the analysis.

    Its events are an `Identity` when an instrument is first met, a `Measurement` for each result,
    and a `Note` for anything else worth keeping. Store them in order. A step that returns events
    starts nothing new, so the caller can stop before the next sample is touched.

    Raises `AtlineError` if the instrument never answers, or does not suit the model.
    """

    def __init__(
        self, settings: "Settings", model: "Any" = None, product: "Product | None" = None
    ) -> None:
        """Give a `model` or, to name or adjust it, a `product`."""
        self._settings, self.analysis = settings, _analysis(settings)
        self.identity: Identity | None = None
        self.routine = Command(MEASURE)  # What the cycle does of its own accord. It may be named.
        self._command: Command | None = None  # Accepted, and not yet answered.
        self._events: list[Event] = []
        self.use(Product(settings, model) if model else product)
        self.driver = make_driver(settings)
        self._continuous = settings.trigger == "continuous"
        # A counter times its own intervals, which must follow each other without a gap.
        self._gapless = is_counter(settings) and self._continuous
        self._interval_ms = 0 if is_counter(settings) else round(settings.interval * 1000)
        self._due_ms: int | None = None
        self._retry_ms: int | None = None
        self._busy = False
        self._serving = self.routine
        self._lost: Reason | None = None
        self._trouble: Reason | None = None

    def vet(self, product: "Product | None") -> None:
        """Raise `AtlineError` unless this product suits the instrument, and can be taken now."""
        counter = is_counter(self._settings)
        if product and (product.model.kind == "counts") != counter:
            made_for = "spectra" if counter else "counts"
            raise AtlineError(
                f"the model is for {made_for}, which {self._settings.instrument} does not give."
            )
        if product:
            self.analysis.vet(product, self.identity)
        if self._command:
            raise AtlineError(BUSY)

    def use(self, product: "Product | None") -> None:
        """Judge by this from the next answer on, or raise `AtlineError` and change nothing."""
        self.vet(product)
        self._events += self.analysis.use(product, self.identity)

    def recall(self, note: Note, at_ms: "int | None") -> None:
        """Take back a note from before a restart. `at_ms` is None if its age is not known."""
        self.analysis.recall(note, at_ms)

    def submit(self, command: Command) -> None:
        """Accept a command or raise `AtlineError`. One later event has it as `.command`."""
        if command.kind == ACKNOWLEDGE:
            notes = self.analysis.acknowledge()
            notes[-1].command, notes[-1].operator = command, command.operator
            self._events += notes
            return
        if not self.ready():
            raise AtlineError(BUSY)
        self.analysis.admit(command)
        self._command = command

    def ready(self) -> bool:
        """Whether a command would be taken up."""
        return self.identity is not None and self._command is None

    def status(self, now_ms: int) -> "dict[str, Any]":
        obstacle = self._lost or self._trouble or self.analysis.obstacle(now_ms)
        state = "measuring" if self._continuous or self._command else "waiting"
        if obstacle or self.identity is None:
            state = "blocked" if obstacle else "starting"
        connection = "connected" if self.identity else "connecting"
        status: dict[str, Any] = {"state": state, "obstacle": obstacle and obstacle.text}
        status["obstacle_code"] = obstacle and obstacle.code
        status["connection"] = "lost" if self._lost or self._trouble else connection
        status.update(self.analysis.status(now_ms))
        return status

    def step(self, received: bytes, now_ms: int) -> "tuple[bytes, list[Event]]":
        if not (self._busy or self._events):
            self._start(now_ms)
        to_send = b""
        if self._lost is None:
            to_send, answers = self.driver.step(received, now_ms)
            for answer in answers:
                self._busy = False
                self._hear(answer, now_ms)
        events, self._events = self._events, []
        return to_send, events

    def disconnect(self, reason: str, now_ms: int) -> None:
        """The port is gone. A fault follows, so that the last good result is not the last word."""
        if self.identity is None:
            raise Unidentified(reason + ".")
        self._lost, self._busy = Reason("connection_lost", reason), False
        self._refuse(self._lost, now_ms)

    def reconnect(self) -> None:
        """The port is back, with who knows what on it."""
        self._trouble, self._lost = self._lost, None
        self._identify()

    def _identify(self) -> None:
        self._busy, self._serving = True, _IDENTIFY
        self.driver.identify()

    def _start(self, now_ms: int) -> None:
        rested = self._retry_ms is None or now_ms >= self._retry_ms
        if self._lost is None and self.driver.identity is None:
            if rested or self._command:
                self._identify()
            return
        due = self._continuous and (self._due_ms is None or now_ms >= self._due_ms)
        if not (self._command or (due and rested)):
            return
        command = self._command or self.routine
        obstacle = self._lost
        if command.kind in (MEASURE, CHECK):
            obstacle = obstacle or self.analysis.obstacle(now_ms, command.kind)
        if command is self.routine:
            # Keep to the beat despite late steps, but never catch up on beats that were missed.
            if self._due_ms is None or now_ms >= self._due_ms + self._interval_ms:
                self._due_ms = now_ms
            self._due_ms += self._interval_ms
        if obstacle:
            self._refuse(obstacle, now_ms)
            return
        self._busy, self._serving = True, command
        self.driver.measure(not self._gapless and bool(self._command or self._interval_ms))

    def _hear(self, answer: "Answer", now_ms: int) -> None:
        if isinstance(answer, Identity):
            notes = self.analysis.adopt(answer)
            if self.identity is None or answer.__dict__ != self.identity.__dict__:
                self._events.append(answer)
            self._events += notes
            self.identity, self._trouble, self._retry_ms = answer, None, None
        elif isinstance(answer, Fault) and self.identity is None:
            raise Unidentified(f"cannot identify the instrument: {answer.text}.")
        elif isinstance(answer, Fault) and self._serving is _IDENTIFY:
            self._trouble = answer
            if self._continuous or self._command:
                self._refuse(answer, now_ms)
            self._retry_ms = now_ms + RETRY_MS
        elif not isinstance(answer, Idle):
            self._take(self._serving, answer, now_ms)

    def _refuse(self, reason: Reason, now_ms: int) -> None:
        self._retry_ms = now_ms + RETRY_MS
        self._take(self._command or self.routine, Fault(reason.code, reason.text), now_ms)

    def _take(self, command: Command, answer: "Reading | Count | Fault", now_ms: int) -> None:
        events = self.analysis.take(command, answer, now_ms)
        for event in events:
            event.operator = command.operator
        if events and command is self._command:
            events[-1].command, self._command = command, None
        self._events += events
