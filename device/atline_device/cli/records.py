"""The commands that read the journal."""

import io
import re
import sys
from argparse import Namespace

from atline_device import journal
from atline_device.cli import display
from atline_device.cli.commands import OUTPUT, argument, command
from atline_device.config.run import Config
from atline_device.core.events import REPACK
from atline_device.journal.export import write_csv
from atline_shared import AtlineError
from atline_shared.text import printable, sentence


@command(shared="data")
def export(config: Config, _: Namespace) -> None:
    """Print the journal as CSV."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="", errors="backslashreplace")
    with journal.reading(config.folder) as reader:
        try:
            write_csv(reader, sys.stdout)
        except (LookupError, TypeError):
            raise AtlineError(f"{reader.path}: a record is damaged. Run `verify`.") from None


@command(
    "", argument("--all", action="store_true", help="list each repack too"), shared="data json"
)
def log(config: Config, given: Namespace) -> None:
    """List references, installs, adjustments, checks and alarms."""
    with journal.reading(config.folder) as reader:
        for note in (each for each in reader.notes() if given.all or each.kind != REPACK):
            line = f"{note.time}  {note.operator or '-':<12}  {note.message}"
            display.show(note._asdict(), [printable(line)], config)


@command(
    "", argument("--anchor", metavar="HASH", help="from an earlier verify"), shared="data json"
)
def verify(config: Config, given: Namespace) -> int:
    """Look for altered or missing records."""
    from atline_device.journal.verify import Audit

    anchor = given.anchor and given.anchor.strip().lower()
    if anchor is not None and not re.fullmatch("[0-9a-f]{16,64}", anchor):
        raise AtlineError("give --anchor at least the first 16 digits of a hash from `verify`.")
    with journal.reading(config.folder) as reader:
        report = Audit(reader, anchor).report()
    lines = [f"FAIL  {sentence(problem)}" for problem in report.problems] or [
        f"PASS  {report.records} records are unbroken. Of {report.results} results, "
        f"{report.recomputed} have values, and were worked out again.",
        f"Keep this away from the device, and give it to a later --anchor: {report.head}",
    ]
    display.show(report._asdict(), lines, config)
    return int(not report.sound)


@command("-o DIR", OUTPUT, shared="data")
def backup(config: Config, given: Namespace) -> None:
    """Copy the data, even during a run."""
    seq = journal.backup(config.folder, given.output)
    print(printable(f"Copied {seq} results, with models and notes, to {given.output}."))
