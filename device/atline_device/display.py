"""Results, notes and status as lines for a person at a terminal."""

import math
from datetime import datetime
from typing import Any

from atline_device.core.check_sample import NEVER_CHECKED
from atline_device.core.events import CHECK

_COLOURS = {"pass": 32, "warn": 33, "fail": 31, "outlier": 35, "fault": 31}
_COMMANDS = {"dark_due": "reference dark", "white_due": "reference white"}
_COMMANDS |= dict.fromkeys(["check_warning", "check_overdue", "check_failed"], "check-sample")


def printable(text: str) -> str:
    """Text in which nothing can move the cursor or pass for a line of its own."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def sentence(text: str) -> str:
    return printable(text[:1].upper() + text[1:].rstrip(".") + ".")


def advised(text: str, code: str | None) -> str:
    """A reason, with the command that deals with it, if there is one."""
    return f"{text}, then run `atline-device {_COMMANDS[code]}`" if code in _COMMANDS else text


def greeting(instrument: dict[str, Any]) -> str:
    """What is about to be measured, and with what."""
    count = instrument["channels"]
    kind = f"{count} channel{'s' * (count != 1)}" if count else "a counter"
    work = "No model."
    if instrument["model"]:
        work = f"Measuring {instrument['product']} with model {instrument['model'][:12]}."
    return printable(f"{instrument['name'] or 'The instrument'}: {kind}. {work}")


def result_line(record: dict[str, Any], units: dict[str, str], colour: bool = False) -> str:
    """Number, local time, sample, verdict, values with their intervals, and any reasons."""
    verdict = f"{(record['verdict'] or 'stored').upper():<7}"
    if colour and record["verdict"]:
        verdict = f"\x1b[1;{_COLOURS[record['verdict']]}m{verdict}\x1b[0m"
    details = [_value(record, name, units.get(name, "")) for name in record["shown"]]
    details += ["; ".join(map(advised, record["reasons"], record["codes"])), _remarks(record)]
    clock = datetime.fromisoformat(record["time"]).astimezone()
    start = f"{record['seq'] or '-':>5}  {clock:%H:%M:%S}  {printable(record['sample']):<12}"
    return f"{start}  {verdict}  {printable('   '.join(filter(None, details)))}".rstrip()


def adjustment_text(adjustment: dict[str, dict[str, float]]) -> str:
    return "; ".join(f"{n} x {a['slope']:g} {a['bias']:+g}" for n, a in adjustment.items())


def _remarks(record: dict[str, Any]) -> str:
    remarks = ["check sample"] * (record["kind"] == CHECK)
    if record["check"] == NEVER_CHECKED and record["verdict"] != "fault":
        remarks.append(NEVER_CHECKED)
    last = {each["verdict"]: each["seq"] for each in record["earlier"] if each["verdict"]}
    if last:
        attempts = sorted(last.items(), key=lambda attempt: attempt[1])
        remarks.append("earlier: " + ", ".join(f"{verdict} #{seq}" for verdict, seq in attempts))
    return f"[{'; '.join(remarks)}]" if remarks else ""


def audit_lines(report: dict[str, Any]) -> list[str]:
    if not report["sound"]:
        return [f"FAIL  {sentence(problem)}" for problem in report["problems"]]
    return [
        "PASS  {records} records are unbroken. Of {results} results, {recomputed} have values, "
        "and were worked out again.".format(**report),
        f"Keep this away from the device, and give it to a later --anchor: {report['head']}",
    ]


def product_lines(models: dict[str, str], selected: str | None) -> list[str]:
    return [
        printable(f"{'*' if name == selected else ' '} {digest[:12]}  {name}")
        for name, digest in models.items()
    ] or ["No product is installed."]


def _value(record: dict[str, Any], name: str, unit: str) -> str:
    shown = record["shown"][name]
    decimals = len(shown.partition(".")[2])
    text = f"{name} {shown:>5}"
    if name in record["intervals"]:
        text += f" ± {record['intervals'][name]:.{decimals}f}"
    text = f"{text} {unit}".rstrip()
    if name in record["spread"]:
        text += f" (repack SD {record['spread'][name]:.{decimals}f})"
    return text


def status_lines(status: dict[str, Any]) -> list[str]:
    lines = [greeting(status["instrument"])] if status["instrument"] else []
    lines.append(sentence(": ".join(filter(None, [status["state"], status["obstacle"]]))))
    for kind, left_s in (status.get("references_left_s") or {}).items():
        left = f"holds for {math.ceil(left_s / 60)} more minutes" if left_s else "is needed"
        lines.append(f"The {kind} reference {left}.")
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
    if status.get("alarm"):
        lines.append(sentence(f"alarm: {status['alarm']}. Run `atline-device acknowledge`"))
    if status["last"]:
        lines.append(f"The last result, {status['last_age_s']:.0f} s ago:")
        lines.append(result_line(status["last"], {}))
    return lines
