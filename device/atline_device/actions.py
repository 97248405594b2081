"""What each of the `atline-device` commands does."""

import io
import json
import os
import re
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from atline_device import control, display, journal
from atline_device.core.events import ACKNOWLEDGE, CHECK, DARK, MEASURE, REFUSED, WHITE, Command
from atline_device.core.references import HOW
from atline_device.core.settings import Settings
from atline_device.names import Scanned, Typed
from atline_device.options import Options
from atline_device.products import ADJUST, DEFINE, INSTALL, ROLLBACK, SELECT, ModelFile, Products
from atline_device.requests import Request
from atline_device.run import NAME, STATUS, Analyser, Message, analyser, at_rest
from atline_device.systemd import Watchdog
from atline_shared import AtlineError

STATUS_TIMEOUT_S = 5


def run(options: Options, _: Namespace) -> None:
    settings, source = options.settings(), options.get("names")
    names = (Typed() if source in ("stdin", "-") else Scanned(source)) if source else None
    kind = MEASURE if settings.trigger == "command" else NAME
    # A signal only asks to stop, so it never falls between storing a result and showing it.
    stop, watchdog, measured = threading.Event(), Watchdog(), 0
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with analyser(options, settings) as running:
        if running.server.problem and kind == MEASURE and not names:
            raise AtlineError(f"{running.server.problem}. Give --names, or measure continuously.")
        if running.server.problem:
            _tell(f"{running.server.problem}, so this run takes no commands.")
        while not stop.is_set():
            if names and running.cycle.ready():
                if kind == MEASURE and names.ended():
                    return
                _take_name(running, kind, names.take())
            for message in running.step():
                _show(message, options)
                measured += bool("result" in message and message["result"]["seq"])
                if measured == options.get("count"):
                    stop.set()
            watchdog.feed()


def _take_name(running: Analyser, kind: str, sample: str | None) -> None:
    if sample is not None:
        try:
            running.obey({"command": kind, "sample": sample}, lambda _: None)
        except AtlineError as error:
            running.cycle.routine = Command(MEASURE, "", running.cycle.routine.operator)
            _tell(f"The name {sample[:60]!r} was not taken: {error}")


def measure(options: Options, given: Namespace) -> None:
    _reply(_ask_run(options, {"command": MEASURE, "sample": given.sample}), options)


def name(options: Options, given: Namespace) -> None:
    _reply(_ask_run(options, {"command": NAME, "sample": given.sample}), options)


def status(options: Options, _: Namespace) -> None:
    found = control.ask(options.need("data"), {"command": STATUS}, STATUS_TIMEOUT_S)["status"]
    _print(found, display.status_lines(found), options)


def reference(options: Options, given: Namespace) -> None:
    with _commands(options) as ask:
        for kind in [given.kind] if given.kind else [DARK, WHITE]:
            if not given.kind:
                _await_enter(HOW[kind], "In a script, name dark or white.")
            message = ask({"command": kind})
            if not given.kind:
                message["note"]["obstacle"] = None  # The next prompt says it.
            _reply(message, options)


def acknowledge(options: Options, _: Namespace) -> None:
    with _commands(options) as ask:
        _reply(ask({"command": ACKNOWLEDGE}), options)


def install(options: Options, given: Namespace) -> None:
    content = ModelFile.load(given.file).content
    request = {"command": INSTALL, "product": given.product, "standby": given.standby}
    with _commands(options, measuring=False) as ask, _beside_journal(options, content) as path:
        _reply(ask(request | {"path": str(path)}), options)


@contextmanager
def _beside_journal(options: Options, content: bytes) -> Iterator[Path]:
    """A service may see nothing but its data folder."""
    path = options.need("data").absolute() / f"incoming-{os.getpid()}.atl"
    try:
        try:
            path.write_bytes(content)
            path.chmod(0o644)
        except OSError as error:
            raise AtlineError(f"{path.parent}: cannot write there ({error.strerror}).") from None
        yield path
    finally:
        path.unlink(missing_ok=True)


def rollback(options: Options, given: Namespace) -> None:
    _change(options, {"command": ROLLBACK, "product": given.product})


def product(options: Options, given: Namespace) -> None:
    if given.product or given.none:
        _change(options, {"command": SELECT, "product": given.product})
        return
    with journal.following(options.need("data")) as reader:
        shelf = Products(reader, Settings(), None).shelf
    products, selected = shelf.models(), shelf.selected
    with suppress(control.NotRunning):  # A run may have been given a model of its own.
        live = control.ask(options.need("data"), {"command": STATUS}, STATUS_TIMEOUT_S)["status"]
        products = {each["name"]: each["model"] for each in live["products"]}
        selected = live["product"] and live["product"]["name"]
    listing = {"products": products, "selected": selected}
    _print(listing, display.product_lines(products, selected), options)


def adjust(options: Options, given: Namespace) -> None:
    request = {"command": ADJUST, "product": given.product, "reason": given.reason}
    _change(options, request | {"bias": _pairs(given.bias), "slope": _pairs(given.slope)})


def check_sample(options: Options, given: Namespace) -> int:
    sample = {key: getattr(given, key) for key in ("product", "sample", "hours")}
    sample |= {key: _pairs(getattr(given, key)) for key in ("warning", "action")}
    sample = {k: v for k, v in (sample | {"values": _pairs(given.value)}).items() if v}
    if given.set:
        _change(options, {"command": DEFINE, **sample})
        return 0
    if sample:
        raise AtlineError("those options describe the check sample. Use `check-sample set`.")
    with _commands(options, with_product=True) as ask:
        while True:
            _reply(message := ask({"command": CHECK}), options)
            if "result" in message:
                return int(message["result"]["verdict"] != "pass")
            _await_enter("Repack the check sample", "Give a line of input for each repack.")


def _await_enter(step: str, in_a_script: str) -> None:
    _tell(f"{step}, then press Enter.")
    if not sys.stdin.readline():
        raise AtlineError(f"nobody pressed Enter. {in_a_script}")


def _pairs(items: list[str]) -> dict[str, str]:
    found = [item.rpartition("=") for item in items]
    pairs = {name.strip(): value.strip() for name, _, value in found}
    if len(pairs) < len(found):
        raise AtlineError(f"one name is given twice in {', '.join(items)}. Keep one.")
    return pairs


def check(options: Options, _: Namespace) -> int:
    from atline_device import check

    report = check.check(options, _tell)
    lines = [display.sentence(fact) for fact in report["facts"]]
    lines += [f"FAIL  {display.printable(problem)}" for problem in report["problems"]] or ["PASS"]
    _print(report, lines, options)
    return 0 if report["passed"] else 1


def export(options: Options, _: Namespace) -> None:
    from atline_device.export import write_csv

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="", errors="backslashreplace")
    with journal.reading(options.need("data")) as reader:
        try:
            write_csv(reader, sys.stdout)
        except (LookupError, TypeError):
            raise AtlineError(f"{reader.path}: a record is damaged. Run `verify`.") from None


def log(options: Options, _: Namespace) -> None:
    with journal.reading(options.need("data")) as reader:
        for note in reader.notes():
            line = f"{note['time']}  {note['operator'] or '-':<12}  {note['message']}"
            _print(note, [display.printable(line)], options)


def verify(options: Options, given: Namespace) -> int:
    from atline_device.verify import Audit

    anchor = None if given.anchor is None else given.anchor.strip().lower()
    if anchor is not None and not re.fullmatch("[0-9a-f]{16,64}", anchor):
        raise AtlineError("give --anchor at least the first 16 digits of a hash from `verify`.")
    with journal.reading(options.need("data")) as reader:
        report = Audit(reader, anchor).report()
    _print(report, display.audit_lines(report), options)
    return 0 if report["sound"] else 1


def backup(options: Options, given: Namespace) -> None:
    seq = journal.backup(options.need("data"), given.output)
    print(display.printable(f"Copied {seq} results, with models and notes, to {given.output}."))


def _change(options: Options, request: Request) -> None:
    with _commands(options, measuring=False) as ask:
        _reply(ask(request), options)


def _ask_run(options: Options, request: Request) -> Message:
    return control.ask(options.need("data"), request | {"operator": options.get("operator")})


@contextmanager
def _commands(
    options: Options, measuring: bool = True, with_product: bool = False
) -> Iterator[Callable[[Request], Message]]:
    """A way to command the run in the data folder or, if there is none, the analyser itself."""
    folder = options.need("data")
    try:
        control.ask(folder, {"command": STATUS}, STATUS_TIMEOUT_S)
    except control.NotRunning as error:
        absence = error
    else:
        yield lambda request: _ask_run(options, request)
        return
    if options.get("instrument") and options.get("port"):
        settings = options.settings()
        if measuring:
            settings.trigger = "command"
        with analyser(options, settings, with_product) as running:
            yield running.do
    elif not measuring and os.path.exists(folder / journal.FILE_NAME):
        with at_rest(options) as resting:
            yield resting.do
    else:
        raise AtlineError(f"{absence} Or give --instrument and --port.")


def _show(message: Message, options: Options) -> None:
    """Only results go to standard output."""
    if "result" in message:
        _reply(message, options)
        if message["result"]["seq"] is None:  # No journal has it, so the service's log must.
            _tell(display.sentence(message["result"]["reasons"][0]))
    elif "note" in message:
        _tell(display.sentence(message["note"]["message"]))
    elif not options.get("json"):
        _tell(display.greeting(message["instrument"]))


def _reply(message: Message, options: Options) -> None:
    if "result" in message and options.get("json"):
        print(json.dumps(message["result"]), flush=True)
    elif "result" in message:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        print(display.result_line(message["result"], message["units"], colour), flush=True)
    elif (note := message["note"])["kind"] == REFUSED:
        raise AtlineError(note["message"] + ".")
    else:
        words = [display.sentence(text) for text in (note["message"], note["obstacle"]) if text]
        _print(note, [" ".join(words)], options)


def _print(facts: dict[str, Any], lines: list[str], options: Options) -> None:
    print(json.dumps(facts) if options.get("json") else "\n".join(lines), flush=True)


def _tell(text: str) -> None:
    print(display.printable(text), file=sys.stderr)
