"""A running analyser: the cycle's events go to the journal, and only then to anyone else."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from time import sleep
from typing import Any

from atline_device import control, journal, requests, status
from atline_device.clock import Moment, now_ms, timestamp
from atline_device.core.cycle import RETRY_MS, Cycle
from atline_device.core.driver import Identity, InstrumentError
from atline_device.core.events import (
    ACKNOWLEDGE,
    CHECK,
    CHECK_SET,
    DARK,
    LASTING,
    MEASURE,
    WHITE,
    Command,
    Measurement,
    Note,
)
from atline_device.core.settings import Settings
from atline_device.link import TICK_S, Link, bauds
from atline_device.options import Options
from atline_device.port import Port
from atline_device.products import ADJUST, DEFINE, INSTALL, ROLLBACK, SELECT, ModelFile, Products
from atline_device.requests import Request
from atline_shared import AtlineError, ChannelError, Evaluation, Reason, judge

NAME, STATUS = "name", "status"
MEASURING = (MEASURE, CHECK, DARK, WHITE, ACKNOWLEDGE)
CHANGING = (INSTALL, ROLLBACK, SELECT, ADJUST, DEFINE)
PINNED = (
    "the configuration file names a model, which would come back at the next start. "
    "Take `model` out of the file, restart, and install the model."
)
Message = dict[str, Any]  # {"result": ...}, {"note": ...} or {"instrument": ...}
Event = Identity | Note | Measurement


class Analyser:
    """With no `link` it cannot measure, but its products can be changed."""

    def __init__(
        self, options: Options, settings: Settings, writer: journal.Writer, given: ModelFile | None
    ) -> None:
        self._options, self._settings, self._writer = options, settings, writer
        self._given = given
        self.products = Products(writer, settings, given)
        self.server = control.Server(None)
        self.link: Link | None = None
        self._owed: dict[Command, Callable[[Message], None]] = {}
        self._announcements: list[Message] = []
        self._last: tuple[Message, int] | None = None
        self._heartbeat = 0
        self._held: list[tuple[Event, Moment]] = []  # What a full disk has kept from the journal.
        self._full: str | None = None
        self._retry_ms = 0

    def start(self, with_product: bool) -> None:
        product = self.products.selected() if with_product else None
        self.cycle = Cycle(self._settings, product=product)
        self.cycle.routine.operator = self._operator({})
        now = Moment.now()
        for note, moment in self._writer.latest_notes(LASTING):
            self.cycle.recall(note, moment.on_clock_of(now))

    def step(self) -> Iterator[Message]:
        """Serve commands and measure for a tick. What it yields is already on disk."""
        assert self.link
        self._heartbeat += 1
        for client, request in self.server.requests():
            try:
                self.obey(request, client.reply)
            except AtlineError as error:
                client.reply({"error": str(error)})
        while self._announcements:
            yield self._announcements.pop(0)
        if self._full:
            self._wait_for_room()
            return
        events = self.link.step()
        if not events:
            return
        moment = Moment.now()
        stamped = [(event, moment) for event in events]
        try:
            messages = self._store(stamped)
        except journal.NoRoom as error:
            yield self._stop_for_room(stamped, str(error))
            return
        for event, message in zip(events, messages, strict=True):
            if isinstance(event, Measurement):
                line = message["result"]
                line["earlier"] = self._writer.earlier(line["sample"], line["seq"])
                self._last = message, now_ms()
            if not isinstance(event, Identity) and event.command in self._owed:
                self._owed.pop(event.command)(message)
            yield message

    def obey(self, request: Request, reply: Callable[[Message], None]) -> None:
        """Start on a request. `reply` is called once, when it is done."""
        kind = request.get("command")
        if kind == STATUS:
            reply({"status": self.status()})
            return
        if kind not in (*MEASURING, *CHANGING, NAME):
            raise AtlineError(
                f"the commands are {', '.join([*MEASURING, *CHANGING, NAME, STATUS])}."
            )
        if self._full:
            raise AtlineError(self._full + ".")
        sample, operator = requests.text(request, "sample"), self._operator(request)
        if kind == NAME:
            if self._settings.trigger != "continuous":
                raise AtlineError("this run measures on command. Give the name to `measure`.")
            self.cycle.routine = Command(MEASURE, sample, operator)
            reply(self._message(Note(NAME, f"results are now named {sample!r}")))
        elif kind in CHANGING:
            reply(self._change(request, operator))
        else:
            command = Command(str(kind), sample, operator)
            self.cycle.submit(command)
            self._owed[command] = reply

    def do(self, request: Request) -> Message:
        """Carry out a request, for a caller that does not step the analyser itself."""
        replies: list[Message] = []
        while self.cycle.identity is None:
            list(self.step())
        self.obey(request, replies.append)
        while not replies:
            list(self.step())
        if "error" in replies[0]:
            raise AtlineError(replies[0]["error"])
        return replies[0]

    def status(self) -> dict[str, Any]:
        now = now_ms()
        facts = status.of(self.cycle, self._settings, self.products.shelf, now)
        if self._full:
            facts |= {"state": "blocked", "obstacle": self._full}
        return facts | {
            "heartbeat": self._heartbeat,
            "journal": self._writer.id,
            "disk_full": bool(self._full),
            "last": self._last and self._last[0]["result"],
            "last_age_s": self._last and (now - self._last[1]) / 1000,
        }

    def _operator(self, request: Request) -> str:
        operator = request.get("operator") or self._options.get("operator")
        return requests.text({"operator": operator}, "operator")

    def _change(self, request: Request, operator: str) -> Message:
        """Try it on the cycle, then store it. If either fails, all stays as it was."""
        cycle, before = self.cycle, self.cycle.analysis.product
        if self._options.model_in_file and request["command"] in (INSTALL, ROLLBACK, SELECT):
            raise AtlineError(PINNED)
        if cycle.identity is None:
            raise AtlineError("the instrument has not answered yet. Try again in a moment.")
        change = self.products.propose(request)
        change.note.operator, moment = operator, Moment.now()
        product = change.product
        cycle.vet(product)
        selected = change.shelf.selected == (product and product.name)
        switching = selected and change.note.kind != CHECK_SET
        if switching:
            cycle.use(product)
        try:
            with self._writer.transaction():
                if change.file:
                    self._writer.keep_model(change.file.model.digest, change.file.content)
                self._writer.note(moment, change.note)
                if switching:
                    self._begin(cycle.identity)
        except AtlineError:
            if switching:
                cycle.use(before)
            raise
        self.products.accept(change)
        cycle.recall(change.note, moment.uptime_ms)
        self._announcements.append(self._message(change.note))
        return self._announcements[-1]

    def _begin(self, identity: Identity) -> None:
        if self._given:
            self._writer.keep_model(self._given.model.digest, self._given.content)
        analysis = self.cycle.analysis
        self._writer.begin(self._settings, identity, analysis.product, analysis.units)

    def _store(self, stamped: list[tuple[Event, Moment]]) -> list[Message]:
        """One commit, so that a result and what follows from it stand or fall together."""
        messages: list[Message] = []
        with self._writer.transaction():
            for event, moment in stamped:
                if isinstance(event, Measurement):
                    line = self._writer.append(moment, event)
                    messages.append({"result": line, "units": self.cycle.analysis.units})
                elif isinstance(event, Note):
                    self._writer.note(moment, event)
                    messages.append(self._message(event))
                else:
                    self._begin(event)
                    messages.append({"instrument": status.instrument(self.cycle)})
        return messages

    def _message(self, note: Note) -> Message:
        obstacle = self.cycle.status(now_ms())["obstacle"]
        return {"note": {"kind": note.kind, "message": note.message, "obstacle": obstacle}}

    def _stop_for_room(self, stamped: list[tuple[Event, Moment]], cause: str) -> Message:
        """The one fault that is shown unstored, and so without a number."""
        assert self.link
        self._held, self._full = stamped, f"the disk is full or failing: {cause.rstrip('.')}"
        self._retry_ms = now_ms() + RETRY_MS
        self.link.interrupt("measuring stopped for a time, as the disk was full or failing")
        while self._owed:
            self._owed.popitem()[1]({"error": self._full + "."})
        product = self.cycle.analysis.product
        fault = Measurement(
            judge(Evaluation(fault=Reason("cannot_store", self._full))), product, "", [], None
        )
        message: Message = {"result": fault.record(None, timestamp()), "units": {}}
        message["result"]["earlier"] = []
        self._last = message, now_ms()
        return message

    def _wait_for_room(self) -> None:
        """What was held is stored, but is too old to show."""
        sleep(TICK_S)
        if now_ms() >= self._retry_ms:
            self._retry_ms = now_ms() + RETRY_MS
            with suppress(journal.NoRoom):
                self._store(self._held)
                self._held, self._full = [], None


@contextmanager
def analyser(options: Options, settings: Settings, with_product: bool = True) -> Iterator[Analyser]:
    """Open the model, the port, the journal and the command socket, in that order."""
    url, folder, path = options.need("port"), options.need("data"), options.get("model")
    given = ModelFile.load(path) if path else None
    if given and with_product:
        Cycle(settings, given.model)  # Refuse what can be refused before anything is made.
    rates = bauds(settings.instrument, options.get("baud"))
    try:
        with ExitStack() as stack:
            port = stack.enter_context(closing(Port(url, rates[0])))
            stack.enter_context(control.claim(folder))
            running = Analyser(
                options, settings, stack.enter_context(journal.writing(folder)), given
            )
            running.start(with_product)
            running.link = stack.enter_context(closing(Link(running.cycle, port, url, rates)))
            running.server = stack.enter_context(control.serving(folder))
            yield running
    except InstrumentError as error:
        raise InstrumentError(f"{url}: {error}") from error
    except ChannelError as error:
        raise ChannelError(f"{url} does not suit {path or 'the model'}: {error}") from error


@contextmanager
def at_rest(options: Options) -> Iterator[Analyser]:
    """The analyser as it last ran, with no instrument to hand."""
    folder, path = options.need("data"), options.get("model")
    given = ModelFile.load(path) if path else None
    with journal.following(folder) as reader:
        setup = reader.last_setup()
        if setup is None:
            raise AtlineError(f"{folder}: no instrument ran here. Give --instrument and --port.")
        if setup.model and not (given or Products(reader, Settings(), None).shelf.installs):
            given = ModelFile.stored(reader, setup.model)  # It came with `run --model`.
    with control.claim(folder), journal.writing(folder) as writer:
        settings = Settings(**setup.options | {"trigger": "continuous"})  # It suits any model.
        resting = Analyser(options, settings, writer, given)
        resting.start(with_product=False)
        resting.cycle.identity = Identity(**setup.instrument)
        yield resting
