"""A running analyser: the cycle's events go to the journal, and only then to anyone else."""

from collections.abc import Callable, Iterator, Mapping
from time import sleep

from atline_device import control
from atline_device.analyser import clock, status
from atline_device.analyser.link import TICK_S, Link
from atline_device.analyser.preview import preview
from atline_device.analyser.products import Products
from atline_device.analyser.recorder import Recorder
from atline_device.analyser.upkeep import COMMANDS as UPKEEP
from atline_device.config.run import Config
from atline_device.control.replies import Preview, Reply, Status
from atline_device.control.requests import (
    CHANGING,
    INSTALL,
    NAME,
    PREVIEW,
    ROLLBACK,
    SELECT,
    STATUS,
    Request,
)
from atline_device.core.cycle import Cycle
from atline_device.core.events import (
    BACKGROUND,
    CHECK_SET,
    DARK,
    LASTING,
    MEASURE,
    REFUSED,
    REPACK,
    STANDARD,
    WHITE,
    Command,
    Event,
    Measurement,
    Note,
    faulted,
)
from atline_device.core.photometry import Photometry
from atline_shared import AtlineError, Reason

REFERENCES = (DARK, WHITE, BACKGROUND, STANDARD, REFUSED)
PINNED = (
    "the configuration file names a model, which would come back at the next start. "
    "Take `model` out of the file, restart, and install the model."
)


class Analyser:
    """The analyser serves requests and measures. With no `link`, it can only change products."""

    def __init__(
        self, config: Config, cycle: Cycle, recorder: Recorder, products: Products
    ) -> None:
        self.cycle, self._recorder, self._products = cycle, recorder, products
        self._pinned = "model" in config.source.table
        self._operator = Request({"command": NAME, "operator": config.operator}).operator
        self.server = control.Server(None)
        self.link: Link | None = None
        self._owed: dict[Command, Callable[[Reply], None]] = {}
        self._announcements: list[Reply] = []
        self._last: status.Last | None = None
        self._heartbeat = 0
        cycle.routine.operator, now = self._operator, clock.moment()
        for note, moment in recorder.writer.latest_notes(LASTING):
            cycle.analysis.recall(note, moment.on_clock_of(now))
        if prompt := recorder.writer.note_since_last_result(REPACK):
            cycle.analysis.recall(prompt, None)

    def step(self) -> Iterator[Reply]:
        """Serve commands and measure for a tick. What it yields is already on disk."""
        assert self.link
        self._heartbeat += 1
        for client, fields in self.server.requests():
            try:
                if fields.get("command") in UPKEEP:
                    self._announcements.append(self._recorder.obey(fields))
                    client.reply(self._announcements[-1])
                else:
                    self.obey(Request(fields), client.reply)
            except AtlineError as error:
                client.reply({"error": str(error)})
        while self._announcements:
            yield self._announcements.pop(0)
        if self._recorder.full:
            sleep(TICK_S)
            self._recorder.retry()
        elif events := self.link.step():
            made_ms = clock.now_ms()  # Storing takes long if it meets damage.
            for event, reply in zip(events, self._recorder.store(events), strict=False):
                if isinstance(event, Measurement):
                    self._last = status.Last(reply["result"], made_ms, event.life_ms)
                elif isinstance(event, Note) and event.kind in REFERENCES:
                    self._supersede("a reference has been taken since")
                if isinstance(event, Event) and event.command in self._owed:
                    self._owed.pop(event.command)(reply)
                yield reply
            if self._recorder.full:
                yield self._stop_for_room(self.link, self._recorder.full)
        if self.link.idle and (news := self._recorder.tend()):
            yield status.noted(news, self.cycle)

    def obey(self, request: Request, reply: Callable[[Reply], None]) -> None:
        """Start on a request. `reply` is called once, when it is done."""
        operator = request.operator or self._operator
        if request.command == STATUS:
            reply({"status": self.status()})
        elif self._recorder.full:
            raise AtlineError(self._recorder.full.text + ".")
        elif request.command == NAME:
            if not self.cycle.continuous:
                raise AtlineError("this run measures on command. Give the name to `measure`.")
            self.cycle.routine = Command(MEASURE, request.sample, operator)
            reply(status.noted(Note(NAME, f"results are now named {request.sample!r}"), self.cycle))
        elif request.command == PREVIEW:
            reply({"preview": self._preview(request)})
        elif request.command in CHANGING:
            # Choosing the product is the operator's work. Any other change is the chemist's, and
            # must not be put down to whoever is on shift.
            who = operator if request.command == SELECT else request.operator
            self._announcements.append(self._change(request, who))
            reply(self._announcements[-1])
        else:
            command = Command(request.command, request.sample, operator, **request.numbers())
            self.cycle.submit(command)
            if request.wait:
                self._owed[command] = reply
            else:
                reply({"status": self.status()})

    def do(
        self, fields: Mapping[str, object], watch: Callable[[Status], None] | None = None
    ) -> Reply:
        """Carry out a request, for a caller that does not step the analyser itself."""
        replies: list[Reply] = []
        while self.cycle.identity is None:
            list(self.step())
        self.obey(Request(fields), replies.append)
        while not replies:
            list(self.step())
            if watch and self.cycle.screens:
                watch(self.status())
        if "error" in replies[0]:
            raise AtlineError(replies[0]["error"])
        return replies[0]

    def status(self) -> Status:
        upkeep, full = self._recorder.upkeep, self._recorder.full
        return status.of(
            self.cycle, self._products.shelf, full, self._last, self._heartbeat, upkeep
        )

    def _change(self, request: Request, operator: str) -> Reply:
        """Try a change on the cycle, then store it. If either fails, all stays as it was."""
        cycle, before = self.cycle, self.cycle.analysis.product
        if self._pinned and request.command in (INSTALL, ROLLBACK, SELECT):
            raise AtlineError(PINNED)
        if cycle.identity is None:
            raise AtlineError("the instrument has not answered yet. Try again in a moment.")
        change = self._products.propose(request, cycle.counter)
        change.note.operator, product = operator, change.product
        cycle.vet(product)
        selected = change.shelf.selected == (product and product.name)
        switching = selected and change.note.kind != CHECK_SET
        if switching:
            # The broken set's fault is stored first, so that it stands under its own product.
            ended = cycle.analysis.lapse(clock.now_ms(), "the product or its adjustment changed")
            self._announcements += self._recorder.store([*ended]) if ended and self.link else []
            cycle.use(product)
        try:
            moment = self._recorder.store_change(change, switching)
        except AtlineError:
            if switching:
                cycle.use(before)
            raise
        self._products.accept(change)
        cycle.analysis.recall(change.note, moment.uptime_ms)
        if switching:
            self._supersede("the product or its calibration has changed")
        return status.noted(change.note, cycle)

    def _preview(self, request: Request) -> Preview:
        then, analysis = self._products.propose(request).product, self.cycle.analysis
        assert then
        assert isinstance(analysis, Photometry)  # A count model has nothing to adjust.
        return preview(self._products.named(request), then, analysis, self._recorder.writer)

    def _supersede(self, why: str) -> None:
        self._last = self._last and self._last._replace(superseded=why)

    def _stop_for_room(self, link: Link, full: Reason) -> Reply:
        """Stop measuring, with the one fault that is shown unstored, and so without a number."""
        stopped = "measuring stopped for a time, as the disk was full or failing"
        link.interrupt(Reason("cannot_store", stopped))
        while self._owed:
            self._owed.popitem()[1]({"error": full.text + "."})
        line = faulted(full, self.cycle.analysis.product).record(None, clock.timestamp())
        line["earlier"] = []
        self._last = status.Last(line, clock.now_ms())
        return {"result": line, "units": {}}
