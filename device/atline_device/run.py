"""A running analyser: the cycle's events go to the journal, and only then to anyone else."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from atline_device import control, journal
from atline_device.clock import Moment, now_ms, timestamp
from atline_device.core.cycle import Cycle
from atline_device.core.driver import Identity, InstrumentError
from atline_device.core.events import (
    ACKNOWLEDGE,
    ALARM,
    DARK,
    MEASURE,
    WHITE,
    Command,
    Measurement,
    Note,
)
from atline_device.core.settings import Settings
from atline_device.link import Link, bauds
from atline_device.options import Options
from atline_shared import AtlineError, ChannelError, load_model

MAX_NAME = 200
Message = dict[str, Any]  # {"result": ...}, {"note": ...} or {"instrument": ...}


class Analyser:
    def __init__(
        self, settings: Settings, model: Any, cycle: Cycle, link: Link, writer: journal.Writer
    ) -> None:
        self._settings, self._model = settings, model
        self.cycle, self._link, self._writer = cycle, link, writer
        self.server = control.Server(None)
        self._owed: dict[Command, Callable[[Message], None]] = {}
        self._last: tuple[Message, int] | None = None
        now = Moment.now()
        for note, moment in writer.latest_notes([DARK, WHITE, ALARM, ACKNOWLEDGE]):
            cycle.recall(note, moment.on_clock_of(now))

    def step(self) -> Iterator[Message]:
        """Serve commands and measure for a tick. What it yields is already on disk."""
        for client, request in self.server.requests():
            try:
                self.obey(request, client.reply)
            except AtlineError as error:
                client.reply({"error": str(error)})
        for event in self._link.step():
            message = self._store(event)
            if not isinstance(event, Identity) and event.command:
                self._owed.pop(event.command)(message)
            yield message

    def obey(self, request: dict[str, Any], reply: Callable[[Message], None]) -> None:
        """Start on a request. `reply` is called once, when it is done."""
        kind, sample = request.get("command"), request.get("sample", "")
        if kind == "status":
            reply({"status": self.status()})
            return
        if kind not in (MEASURE, DARK, WHITE, ACKNOWLEDGE):
            raise AtlineError("the commands are measure, dark, white, acknowledge and status.")
        if not (isinstance(sample, str) and len(sample) <= MAX_NAME and sample.isprintable()):
            raise AtlineError(f"name the sample in at most {MAX_NAME} printable characters.")
        command = Command(kind, sample.strip())
        self.cycle.submit(command)
        self._owed[command] = reply

    def do(self, request: dict[str, Any]) -> Message:
        """Carry out a request, for a caller that does not step the analyser itself."""
        replies: list[Message] = []
        while self.cycle.identity is None:
            list(self.step())
        self.obey(request, replies.append)
        while not replies:
            list(self.step())
        return replies[0]

    def status(self) -> dict[str, Any]:
        now = now_ms()
        return {
            **self.cycle.status(now),
            "trigger": self._settings.trigger,
            "instrument": self._instrument(),
            "last": self._last and self._last[0]["result"],
            "last_age_s": self._last and (now - self._last[1]) / 1000,
        }

    def _instrument(self) -> dict[str, Any] | None:
        identity = self.cycle.identity
        if identity is None:
            return None
        return {
            "name": f"{identity.name} {identity.serial}".strip(),
            "channels": len(identity.channels),
            "product": self._model and self._model.product,
            "model": self._model and self._model.digest,
        }

    def _store(self, event: Identity | Note | Measurement) -> Message:
        time, units = timestamp(), self.cycle.analysis.units
        if isinstance(event, Identity):
            self._writer.begin(time, self._settings, event, self._model, units)
            return {"instrument": self._instrument()}
        if isinstance(event, Note):
            self._writer.note(Moment.now(), event)
            obstacle = self.cycle.status(now_ms())["obstacle"]
            return {"note": {"kind": event.kind, "message": event.message, "obstacle": obstacle}}
        message = {"result": event.record(self._writer.append(time, event), time), "units": units}
        self._last = message, now_ms()
        return message


@contextmanager
def analyser(options: Options, settings: Settings, with_model: bool = True) -> Iterator[Analyser]:
    """Open the model, the port, the journal and the command socket, in that order."""
    url, folder, path = options.need("port"), options.need("data"), options.get("model")
    model = load_model(path) if path and with_model else None
    cycle = Cycle(settings, model)
    try:
        with (
            closing(Link(cycle, url, bauds(settings.instrument, options.get("baud")))) as link,
            journal.writing(folder) as writer,
            control.serving(folder) as server,
        ):
            running = Analyser(settings, model, cycle, link, writer)
            running.server = server
            yield running
    except InstrumentError as error:
        raise InstrumentError(f"{url}: {error}") from error
    except ChannelError as error:
        raise ChannelError(f"{url} does not suit {path}: {error}") from error
