"""The commands that read the journal, and those that look after it."""

import io
import re
import sys
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from atline_device import control, journal
from atline_device.analyser.upkeep import ACKNOWLEDGE_DAMAGE, ARCHIVE, Upkeep
from atline_device.cli import display
from atline_device.cli.commands import OUTPUT, argument, ask_run, command
from atline_device.config.run import Config
from atline_device.control.replies import Reply
from atline_device.core.events import REPACK
from atline_device.journal import archive as archiving
from atline_device.journal import copying
from atline_device.journal.export import write_csv
from atline_shared import AtlineError
from atline_shared.text import printable, sentence, tell


@command(shared="data")
def export(config: Config, _: Namespace) -> int:
    """Print the journal as CSV."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="", errors="backslashreplace")
    with journal.reading(config.folder) as reader:
        write_csv(reader, sys.stdout)
        return _tell_losses(reader)


@command(
    "", argument("--all", action="store_true", help="list each repack too"), shared="data json"
)
def log(config: Config, given: Namespace) -> int:
    """List references, installs, adjustments, checks and alarms."""
    with journal.reading(config.folder) as reader:
        for note in (each for each in reader.notes() if given.all or each.kind != REPACK):
            line = f"{note.time}  {note.operator or '-':<12}  {note.message}"
            display.show(note._asdict(), [printable(line)], config)
        return _tell_losses(reader)


@command(
    "",
    argument("--anchor", metavar="HASH", help="from an earlier verify"),
    argument(
        "--archive",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="verify this archive too, and that it joins on. Repeatable",
    ),
    shared="data json",
)
def verify(config: Config, given: Namespace) -> int:
    """Look for altered or missing records."""
    from atline_device.journal.verify import Audit

    anchor = given.anchor and given.anchor.strip().lower()
    if anchor is not None and not re.fullmatch("[0-9a-f]{16,64}", anchor):
        raise AtlineError("give --anchor at least the first 16 digits of a hash from `verify`.")
    with journal.reading(config.folder) as reader:
        report = Audit(reader, anchor).report(given.archive)
    unbroken = "are as they were written" if report.losses else "are unbroken"
    lines = [f"FAIL  {sentence(problem)}" for problem in report.problems] or [
        f"PASS  {report.records} records {unbroken}. Of {report.results} results, "
        f"{report.recomputed} have values, and were worked out again.",
        f"Keep this away from the device, and give it to a later --anchor: {report.head}",
    ]
    lines += [f"LOST  {sentence(loss)}" for loss in report.losses]
    display.show(report._asdict(), lines + list(map(sentence, report.archives)), config)
    return int(not report.sound)


@command("-o DIR", OUTPUT, shared="data")
def backup(config: Config, given: Namespace) -> int:
    """Copy the data, even during a run."""
    with journal.reading(config.folder) as reader:
        count = copying.backup(reader, given.output)
        print(printable(f"Copied {count} results, with models and notes, to {given.output}."))
        return _tell_losses(reader)


@command(
    "--before TIME -o DIR",
    argument("--before", required=True, metavar="TIME", help="such as 2027-01-31, in local time"),
    OUTPUT,
    shared="data json operator",
)
def archive(config: Config, given: Namespace) -> None:
    """Move old records to a verified copy, even during a run."""
    from atline_device.journal.verify import Audit

    before = _time(given.before)
    copying.new_journal_in(given.output)
    with journal.reading(config.folder) as reader:
        archiving.refuse_archive(reader.head(), reader.path)
        seq = _sent_up_to(archiving.last_before(reader, before), reader, config.folder)
        if seq <= reader.head().floor_seq:
            nothing = f"There is nothing to archive from before {before.isoformat()}."
            display.show({"kind": None, "message": nothing}, [nothing], config)
            return
        cut = archiving.write(reader, seq, given.output)
    with journal.reading(given.output) as copy:
        for problem in Audit(copy).report().problems:
            raise AtlineError(f"{given.output} fails `verify`, so nothing was moved: {problem}.")
    display.answer(_ask_writer(config, {"command": ARCHIVE, **cut._asdict()}), config)


@command(
    "--operator NAME",
    argument("--operator", required=True, metavar="NAME", help="who has put things right"),
    shared="data json",
)
def acknowledge_damage(config: Config, _: Namespace) -> None:
    """Confirm that what a damaged journal lost has been put right."""
    display.answer(_ask_writer(config, {"command": ACKNOWLEDGE_DAMAGE}), config)


def _ask_writer(config: Config, request: Mapping[str, object]) -> Reply:
    """Have the run carry out a request or, if there is none, do it here, with no instrument."""
    with suppress(control.NotRunning):
        return ask_run(config, request)
    journal.find(config.folder)
    with control.claim(config.folder), journal.writing(config.folder) as writer:
        reply = Upkeep(writer).obey({**request, "operator": config.operator})
        while writer.clear_archived():
            pass
        return reply


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip().upper()).astimezone()
    except (ValueError, OverflowError, OSError):
        raise AtlineError(
            f"{text!r} is no time. Write it as 2027-01-31, 2027-01-31T06:00 or 2027-01-31T06:00Z."
        ) from None


def _sent_up_to(seq: int, reader: journal.Reader, folder: Path) -> int:
    """The last result up to `seq` that every broker has taken."""
    from atline_device.serve.outbox import marks

    for path, sent in marks(folder, reader).items():
        if sent < seq:
            seq = sent
            which = f"Results after {sent}" if sent > reader.head().floor_seq else "All results"
            tell(
                f"{which} stay, as MQTT has yet to send them. If that broker is no "
                f"longer used, delete {path}."
            )
    return seq


def _tell_losses(reader: journal.Reader) -> int:
    """Say what the journal lacks. The exit status is 1 until somebody has acknowledged that."""
    losses = reader.losses()
    for loss in losses:
        when = f"was found damaged at {loss.found}" if loss.found else "is damaged"
        tell(f"{reader.path} {when}: {loss}.")
    return int(
        any(not (loss.acknowledged or (loss.found and reader.head().closed)) for loss in losses)
    )
