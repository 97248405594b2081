"""Results, notes and status as lines for a person at a terminal."""

import json
import math
import os
import sys
from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from atline_device.analyser.upkeep import HOW_TO_ACKNOWLEDGE
from atline_device.config.run import Config
from atline_device.control.replies import (
    Instrument,
    Preview,
    Reply,
    Status,
    disk_is_short,
    forecast_in_words,
    progress_in_words,
)
from atline_device.core.events import CHECK, NEVER_CHECKED, REFUSED
from atline_device.core.records import Record
from atline_device.journal.export import adjustment_text
from atline_shared import AtlineError
from atline_shared.text import printable, sentence, tell

_COLOURS = {"pass": 32, "warn": 33, "fail": 31, "outlier": 35, "fault": 31}
_COMMANDS = {"dark_due": "reference dark", "white_due": "reference white"}
_COMMANDS |= {"background_due": "reference background", "efficiency_due": "reference standard"}
_COMMANDS |= dict.fromkeys(["check_warning", "check_overdue", "check_failed"], "check-sample")


def show(facts: Mapping[str, object], lines: list[str], config: Config) -> None:
    print(json.dumps(facts) if config.json else "\n".join(lines), flush=True)


def answer(reply: Reply, config: Config) -> None:
    """Print the reply to a command."""
    if "result" in reply and config.json:
        print(json.dumps(reply["result"]), flush=True)
    elif "result" in reply:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        print(result_line(reply["result"], reply["units"], colour), flush=True)
    elif (note := reply["note"])["kind"] == REFUSED:
        raise AtlineError(note["message"] + ".")
    else:
        texts = note["message"], advised(note["obstacle"] or "", note["obstacle_code"])
        show(note, [" ".join(map(sentence, filter(None, texts)))], config)


def announce(reply: Reply, config: Config) -> None:
    """Print what a run has done. Only results go to standard output."""
    if "result" in reply:
        answer(reply, config)
        if reply["result"]["seq"] is None:  # No journal has it, so the service's log must.
            tell(sentence(reply["result"]["reasons"][0]))
    elif "note" in reply:
        tell(sentence(reply["note"]["message"]))
    elif not config.json:
        tell(greeting(reply["instrument"]))


def progress(status: Status | None) -> None:
    """Keep a line on the terminal that follows a count, or clear it."""
    if sys.stderr.isatty():
        counting = status["counting"] if status else None
        words = sentence(progress_in_words(counting)) if counting else ""
        print("\r\x1b[K" + words, end="", file=sys.stderr, flush=True)


def await_enter(step: str, in_a_script: str) -> None:
    tell(f"{step}, then press Enter.")
    if not sys.stdin.readline():
        raise AtlineError(f"nobody pressed Enter. {in_a_script}")


def advised(text: str, code: str | None) -> str:
    """A reason, with the command that deals with it, if there is one."""
    return f"{text}, then run `atline-device {_COMMANDS[code]}`" if code in _COMMANDS else text


def greeting(instrument: Instrument) -> str:
    """What is about to be measured, and with what."""
    count = instrument["channels"]
    kind = f"{count} channel{'s' * (count != 1)}" if count else "a counter"
    work = "No model."
    if instrument["model"]:
        work = f"Measuring {instrument['product']} with model {instrument['model'][:12]}."
    return printable(f"{instrument['name'] or 'The instrument'}: {kind}. {work}")


def result_line(record: Record, units: dict[str, str], colour: bool = False) -> str:
    """Number, local time, sample, verdict, values with their intervals, and any reasons."""
    verdict = f"{(record['verdict'] or 'stored').upper():<7}"
    if colour and record["verdict"]:
        verdict = f"\x1b[1;{_COLOURS[record['verdict']]}m{verdict}\x1b[0m"
    details = [_value(record, name, units.get(name, "")) for name in record["shown"]]
    details += ["; ".join(map(advised, record["reasons"], record["codes"])), _remarks(record)]
    clock = datetime.fromisoformat(record["time"]).astimezone()
    start = f"{record['seq'] or '-':>5}  {clock:%H:%M:%S}  {printable(record['sample']):<12}"
    return f"{start}  {verdict}  {printable('   '.join(filter(None, details)))}".rstrip()


def _remarks(record: Record) -> str:
    remarks = ["check sample"] * (record["kind"] == CHECK)
    if record["check"] == NEVER_CHECKED and record["verdict"] != "fault":
        remarks.append(NEVER_CHECKED)
    last = {each["verdict"]: each["seq"] for each in record["earlier"] if each["verdict"]}
    if last:
        attempts = sorted(last.items(), key=lambda attempt: attempt[1])
        remarks.append("earlier: " + ", ".join(f"{verdict} #{seq}" for verdict, seq in attempts))
    return f"[{'; '.join(remarks)}]" if remarks else ""


def preview_lines(found: Preview) -> list[str]:
    lines = []
    if moved := [f"{m['name']} {m['then']} in place of {m['now']}" for m in found["check_values"]]:
        same = found["check_now"] == found["check_then"]
        state = f"the check would {'stay' if same else 'become'} '{found['check_then']}'"
        lines.append(sentence(f"the last check would read {', '.join(moved)}, and {state}"))
    if found["results"]:
        ways = Counter(f"{each['now']} to {each['then']}" for each in found["changed"])
        changes = " and ".join(f"{count} would go from {way}" for way, count in ways.items())
        changes = changes or "none would change its verdict"
        lines.append(f"Of {found['results']} recent result(s), {changes}.")
    return lines


def product_lines(models: dict[str, str], selected: str | None) -> list[str]:
    return [
        printable(f"{'*' if name == selected else ' '} {digest[:12]}  {name}")
        for name, digest in models.items()
    ] or ["No product is installed."]


def _value(record: Record, name: str, unit: str) -> str:
    shown = record["shown"][name]
    decimals = len(shown.partition(".")[2])
    text = f"{name} {shown:>5}"
    if name in record["intervals"]:
        text += f" ± {record['intervals'][name]:.{decimals}f}"
    text = f"{text} {unit}".rstrip()
    if name in record["spread"]:
        text += f" (repack SD {record['spread'][name]:.{decimals}f})"
    return text


def status_lines(status: Status) -> list[str]:
    lines = [greeting(status["instrument"])] if status["instrument"] else []
    obstacle = advised(status["obstacle"] or "", status["obstacle_code"])
    lines.append(sentence(": ".join(filter(None, [status["state"], obstacle]))))
    for kind, left_s in (status["references_left_s"] or {}).items():
        left = f"holds for {math.ceil(left_s / 60)} more minutes" if left_s else "is needed"
        optional = status["counter"] and not (left_s or status["references_due"])
        lines.append(
            f"The {kind} reference {'is optional, and there is none' if optional else left}."
        )
    if status["product"] and status["product"]["adjustment"]:
        lines.append(sentence("adjusted: " + adjustment_text(status["product"]["adjustment"])))
    if check := status["check"]:
        due = "no check sample is set"
        if check["sample"]:
            left = f"in {math.ceil(check['due_in_s'] / 60)} minutes" if check["due_in_s"] else "now"
            due = f"{check['sample']} is due {left}"
        lines.append(sentence(f"check: {check['state']}; {due}"))
    if status["repacks"] and status["repacks"]["taken"]:
        lines.append("Repack {taken} of {of} is taken.".format(**status["repacks"]))
    if status["counting"]:
        lines.append(sentence(progress_in_words(status["counting"])))
    if status["forecast"]:
        lines.append(sentence(forecast_in_words(status["forecast"])))
    if status["alarm"]:
        lines.append(sentence(f"alarm: {status['alarm']}. Run `atline-device acknowledge`"))
    if damage := status["journal_damage"]:
        lines.append(sentence(f"the journal was damaged: {damage}. Run {HOW_TO_ACKNOWLEDGE}"))
    if (days := status["disk_days_left"]) is not None:
        advice = " Run `atline-device archive`." * disk_is_short(status)
        lines.append(f"At this rate, the disk is full in {days:,.0f} days.{advice}")
    if status["last"]:
        stale = f", is stale, as {status['stale']}" if status["stale"] else ""
        lines.append(printable(f"The last result, {status['last_age_s']:.0f} s ago{stale}:"))
        lines.append(result_line(status["last"], {}))
    return lines
