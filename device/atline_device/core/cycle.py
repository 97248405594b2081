"""The measuring cycle: when to identify and to measure, and whose command that serves."""

from atline_device.core.driver import (
    COUNTS,
    INTENSITY,
    Fault,
    Identity,
    Idle,
    Reading,
    Unidentified,
)
from atline_device.core.drivers import driver_class
from atline_device.core.events import ACKNOWLEDGE, CHECK, MEASURE, STOP, Command, Measurement, Note
from atline_shared import AtlineError, Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.counting import Counting
    from atline_device.core.driver import Answer, Count
    from atline_device.core.photometry import Photometry
    from atline_device.core.product import Product
    from atline_device.core.screening import Screening
    from atline_device.core.settings import Settings

    Happening = Identity | Note | Measurement

BUSY = "the analyser is busy. Try again in a moment."
COUNTING = "a count is under way. Wait for it, or stop it."
RETRY_MS = 1000  # An analyser that cannot measure says so this often, which floods no journal.

_IDENTIFY = Command("identify")


def _analysis(settings: "Settings", quantity: str) -> "Counting | Photometry | Screening":
    """Each is imported only when it is wanted, as a board holds just the one."""
    if quantity != COUNTS:
        from atline_device.core.photometry import Photometry

        return Photometry(settings, quantity == INTENSITY)
    if settings.trigger == "command":
        from atline_device.core.screening import Screening

        return Screening(settings)
    from atline_device.core.counting import Counting

    return Counting(settings)


class Cycle:
    """The cycle measures continuously or on command, and hands each answer to the analysis.

    Its events are an `Identity` when an instrument is first met, a `Measurement` for each result,
    and a `Note` for anything else worth keeping. Store them in order. A step that returns events
    starts nothing new, so the caller can stop before the next sample is touched.

    Keep the port at `baud`, which goes through the driver's rates until the instrument answers.
    `step` raises `AtlineError` if it never does, or if it does not suit the model.
    """

    def __init__(
        self, settings: "Settings", product: "Product | None" = None, baud: int = 0
    ) -> None:
        kind = driver_class(settings.instrument)
        self.counter = kind.gives(settings) == COUNTS
        if self.counter and product and product.model.kind == "counts" and not settings.interval:
            settings = settings.but(interval=product.model.interval_s)
        self.settings, self.analysis = settings, _analysis(settings, kind.gives(settings))
        self.identity: Identity | None = None
        self.routine = Command(MEASURE)  # What the cycle does of its own accord. It may be named.
        self.command: Command | None = None  # Accepted, and not yet answered.
        self._events: list[Happening] = []
        self.use(product)
        self.driver = kind(settings)
        self._bauds = [baud] if baud else list(kind.bauds)
        self.continuous = settings.trigger == "continuous"
        self.screens = self.counter and not self.continuous
        self._interval_ms = 0 if self.counter else round(settings.interval * 1000)
        self._due_ms: int | None = None
        self._retry_ms: int | None = None
        self._busy, self._serving = False, self.routine
        self._unplugged = False
        self.lost: Reason | None = None  # Why an instrument that once answered is out of reach.
        self.hold: Reason | None = None  # Why what the analyser remembers cannot be trusted.

    @property
    def baud(self) -> int:
        return self._bauds[0]

    def vet(self, product: "Product | None") -> None:
        """Raise `AtlineError` unless this product suits the instrument, and can be taken now."""
        if product and (product.model.kind == "counts") != self.counter:
            made_for = "spectra" if self.counter else "counts"
            raise AtlineError(
                f"the model is for {made_for}, which {self.settings.instrument} does not give."
            )
        if product:
            self.analysis.vet(product, self.identity)
        if self.command:
            raise AtlineError(BUSY)

    def use(self, product: "Product | None") -> None:
        """Judge by this from the next answer on, or raise `AtlineError` and change nothing."""
        self.vet(product)
        self._events += self.analysis.use(product, self.identity)

    def submit(self, command: Command) -> None:
        """Accept a command or raise `AtlineError`. One later event has it as `.command`."""
        if command.kind == ACKNOWLEDGE:
            notes = self.analysis.acknowledge()
            notes[-1].command, notes[-1].operator = command, command.operator
            self._events += notes
            return
        if command.kind == STOP:
            if not (self.screens and self.command):
                raise AtlineError("no sample is being counted.")
            self.command.stopped, note = True, Note(STOP, "the count is stopped")
            note.command, note.operator = command, command.operator
            self._events.append(note)
            return
        if not self.ready():
            raise AtlineError(COUNTING if self.screens and self.command else BUSY)
        self.analysis.admit(command)
        self.command = command

    def ready(self) -> bool:
        """Whether a command would be taken up."""
        return self.identity is not None and self.command is None

    def step(self, received: bytes, now_ms: int) -> "tuple[bytes, list[Happening]]":
        if self.identity:
            self._events += self.analysis.lapse(now_ms)
        if not (self._busy or self._events):
            self._start(now_ms)
        to_send = b""
        if not self._unplugged:
            to_send, answers = self.driver.turn(received, now_ms)
            for answer in answers:
                self._busy = False
                self._hear(answer, now_ms)
        events, self._events = self._events, []
        return to_send, events

    def disconnect(self, reason: Reason, now_ms: int) -> None:
        """The port is gone. A fault follows, so that the last good result is not the last word."""
        if self.identity is None:
            raise Unidentified(reason.text + ".")
        self.lost, self._unplugged, self._busy = reason, True, False
        self._refuse(self.lost, now_ms)

    def reconnect(self) -> None:
        """The port is back, with who knows what on it."""
        self._unplugged = False
        self._identify()

    def _identify(self) -> None:
        self._busy, self._serving = True, _IDENTIFY
        self.driver.identify()

    def _start(self, now_ms: int) -> None:
        rested = self._retry_ms is None or now_ms >= self._retry_ms
        if not self._unplugged and self.driver.identity is None:
            if rested or self.command:
                self._identify()
            return
        due = self.continuous and (self._due_ms is None or now_ms >= self._due_ms)
        if not (self.command or (due and rested)):
            return
        command = self.command or self.routine
        obstacle = self.lost
        if command.kind in (MEASURE, CHECK):
            obstacle = obstacle or self.hold or self.analysis.obstacle(now_ms, command.kind)
        if command is self.routine:
            # Keep to the beat despite late steps, but never catch up on beats that were missed.
            if self._due_ms is None or now_ms >= self._due_ms + self._interval_ms:
                self._due_ms = now_ms
            self._due_ms += self._interval_ms
        if obstacle:
            self._refuse(obstacle, now_ms)
            return
        self._busy, self._serving = True, command
        self.driver.measure(not self.analysis.gapless and bool(self.command or self._interval_ms))

    def _hear(self, answer: "Answer", now_ms: int) -> None:
        if isinstance(answer, Identity):
            notes = self.analysis.adopt(answer)
            if self.identity is None or answer.__dict__ != self.identity.__dict__:
                self._events.append(answer)
            self._events += notes
            self.identity, self.lost, self._retry_ms = answer, None, None
        elif isinstance(answer, Fault) and self.identity is None:
            if len(self._bauds) == 1:
                raise Unidentified(f"cannot identify the instrument: {answer.text}.")
            self._bauds.pop(0)
        elif isinstance(answer, Fault) and self._serving is _IDENTIFY:
            self.lost = answer
            if self.continuous or self.command:
                self._refuse(answer, now_ms)
            self._retry_ms = now_ms + RETRY_MS
        elif not isinstance(answer, Idle):
            self._take(self._serving, answer, now_ms)

    def _refuse(self, reason: Reason, now_ms: int) -> None:
        self._retry_ms = now_ms + RETRY_MS
        self._take(self.command or self.routine, Fault(reason.code, reason.text), now_ms)

    def _take(self, command: Command, answer: "Reading | Count | Fault", now_ms: int) -> None:
        if self.hold and command.kind in (MEASURE, CHECK) and not isinstance(answer, Fault):
            answer = Fault(self.hold.code, self.hold.text)  # It was asked for before the hold.
        events = self.analysis.take(command, answer, now_ms)
        for event in events:
            event.operator = event.operator or command.operator
            if isinstance(event, Measurement) and isinstance(answer, Reading):
                event.life_ms = answer.life_ms
        if events and command is self.command:
            events[-1].command, self.command = command, None
        self._events += events
