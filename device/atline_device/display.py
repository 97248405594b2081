"""Results as lines for a person at a terminal."""

from datetime import datetime

from atline_device.core.cycle import Measurement
from atline_device.core.driver import Identity
from atline_shared import Model
from atline_shared.constituent import Constituent

_COLOURS = {"pass": 32, "warn": 33, "fail": 31, "outlier": 35, "fault": 31}


def printable(text: str) -> str:
    """Text in which nothing can move the cursor or pass for a line of its own."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def greeting(identity: Identity, model: Model | None) -> str:
    """What is about to be measured, and with what."""
    instrument = f"{identity.name} {identity.serial}".strip() or "The instrument"
    work = (
        f"Measuring {model.product} with model {model.digest[:12]}."
        if model
        else "No model: readings are stored, not judged."
    )
    count = len(identity.channels)
    return printable(f"{instrument}: {count} channel{'s' * (count != 1)}. {work}")


def result_line(
    seq: int, time: str, measurement: Measurement, model: Model | None, colour: bool
) -> str:
    """Number, local time, sample, verdict, values with their intervals, and any reasons."""
    result = measurement.result
    verdict = f"{(result.verdict or 'stored').upper():<7}"
    if colour and result.verdict:
        verdict = f"\x1b[1;{_COLOURS[result.verdict]}m{verdict}\x1b[0m"
    shown, intervals = result.shown, result.intervals
    details = [
        _value(constituent, shown[constituent.name], intervals.get(constituent.name))
        for constituent in (model.constituents if model and shown else [])
    ]
    details.append("; ".join(result.reasons))
    clock = datetime.fromisoformat(time).astimezone()
    sample = printable(measurement.sample)
    return (
        f"{seq:>5}  {clock:%H:%M:%S}  {sample:<12}  {verdict}  {printable('   '.join(details))}"
    ).rstrip()


def _value(constituent: Constituent, shown: str, interval: float | None) -> str:
    spread = "" if interval is None else f" ± {constituent.text(interval)}"
    return f"{constituent.name} {shown:>5}{spread} {constituent.unit}".rstrip()
