"""What the panel tells the operator: the verdict in words, and what to do next."""

from typing import NamedTuple

from atline_device.analyser.status import HOW
from atline_device.control.replies import (
    Status,
    disk_is_short,
    forecast_in_words,
    progress_in_words,
)
from atline_device.core.events import ACKNOWLEDGE, BACKGROUND, CHECK, MEASURE, NEVER_CHECKED, STOP
from atline_device.core.records import Record
from atline_device.serve.snapshot import Snapshot
from atline_shared.text import sentence
from atline_shared.verdicts import FAIL, FAULT, OUTLIER, PASS, WARN

SAMPLES = {
    PASS: ("Pass", "Go on."),
    WARN: ("Warning", "Go on, and watch."),
    FAIL: ("Fail", "Hold the product."),
    OUTLIER: ("Outlier", "Hold. Repack, and measure again."),
    FAULT: ("Fault", "Hold. Attend to the instrument."),
}
ALARM = ("Alarm", "Hold, and find the cause.")
CHECKS = {
    PASS: ("Check passed", "Take it out, and go on."),
    WARN: ("Check warning", "Repack it, and check again."),
    FAIL: ("Check failed", "Hold. Find the cause; check again."),
    OUTLIER: ("Check failed", "Hold. Find the cause; check again."),
}


class Card(NamedTuple):
    """A card's `tone`, which sets its colour and symbol, is a verdict, stale, guide or plain."""

    tone: str
    title: str
    advice: str
    reasons: tuple[str, ...] = ()
    of_result: bool = False


class Step(NamedTuple):
    """The large button."""

    command: str
    label: str


def plain(text: str) -> str:
    return sentence(text.replace("+/-", "±"))


def card(snapshot: Snapshot) -> Card:
    status, stale = snapshot.status, snapshot.stale
    if status is None or snapshot.trouble:
        advice = "Hold. Attend to the analyser."
        return Card("stale", "Stale" if snapshot.result else "Offline", advice, _say(stale))
    if (
        status["connection"] == "lost"
        or status["disk_full"]
        or status["obstacle_code"] == "state_lost"
    ):
        return Card(FAULT, *SAMPLES[FAULT], _say(status["obstacle"]), not stale)
    if guide := _guide(status):
        return guide
    if snapshot.result and not stale:
        return _verdict(snapshot, status, snapshot.result)
    if status["alarm"]:
        return Card(FAIL, *ALARM, _say(status["alarm"]))
    if status["obstacle"]:
        return Card(FAULT, *SAMPLES[FAULT], _say(status["obstacle"]))
    forecast = forecast_in_words(status["forecast"]) if status["forecast"] else None
    if status["last"] and snapshot.same_product:
        return Card("stale", "Stale", "Measure again.", _say(stale, forecast))
    if status["trigger"] == "continuous":
        return Card("guide", "Measuring", "Wait for the first result.")
    return Card("guide", "Ready", "Name the sample, and measure.", _say(forecast))


def _say(*reasons: str | None) -> tuple[str, ...]:
    return tuple(plain(reason) for reason in reasons if reason)


def _watches_a_line(status: Status) -> bool:
    return status["counter"] and status["trigger"] == "continuous"


def _guide(status: Status) -> Card | None:
    """What must be done before there can be a new result."""
    if status["state"] == "starting":
        return Card("guide", "Starting", "Wait for the instrument.")
    if progress := status["counting"]:
        advice = "Keep samples away." if progress["kind"] == BACKGROUND else "Leave it in place."
        return Card("guide", "Counting", advice, _say(progress_in_words(progress)))
    if status["references_due"] and status["counter"]:
        return Card("guide", "Background", "Hold. Count the background.", _say(status["obstacle"]))
    if status["state"] == "measuring" and status["trigger"] == "command":
        return Card("guide", "Measuring", "Leave the sample in place.")
    if due := status["references_due"]:
        kind, how = due[0]["command"], due[0]["how"]
        why = f"Then press Take {kind}. Hold the product, as nothing can be measured until then"
        return Card("guide", f"{kind.title()} reference", how + ".", _say(why))
    repacks = status["repacks"]
    if repacks and repacks["taken"] and status["trigger"] == "command":
        title = f"Repack {repacks['taken'] + 1} of {repacks['of']}"
        why = f"There is no verdict on {repacks['sample'] or 'this sample'} until the last repack"
        return Card("guide", title, "Refill the cup, and measure.", _say(why))
    return None


def _verdict(snapshot: Snapshot, status: Status, result: Record) -> Card:
    verdict, reasons = result["verdict"], _say(*result["reasons"])
    if status["alarm"] and verdict != FAULT:
        return Card(FAIL, *ALARM, _say(status["alarm"]), True)
    if verdict is None:
        title = "Counting" if status["counter"] else "Stored"
        return Card("plain", title, "There is nothing to judge it by.", reasons, True)
    if "undecided" in result["codes"]:
        advice = "Hold." if status["trigger"] == "continuous" else "Hold. Send it to the lab."
        return Card(OUTLIER, "Undecided", advice, reasons, True)
    if "repacks_unfinished" in result["codes"]:
        return Card(FAULT, "Unfinished", "Hold. Measure every repack again.", reasons, True)
    title, advice = (CHECKS if snapshot.is_check and verdict != FAULT else SAMPLES)[verdict]
    if verdict == PASS and not snapshot.is_check:
        title = _passed(snapshot, status)
    tried = [each["verdict"] for each in result.get("earlier", ())]
    if verdict == OUTLIER and OUTLIER in tried and not snapshot.is_check:
        advice = "Hold. Send the sample to the lab."
    if snapshot.go_on and not _watches_a_line(status):
        held = [each for each in result.get("earlier", ()) if each["verdict"] in (FAIL, OUTLIER)]
        if held:  # Measuring until it passes must not go unseen.
            before = "this sample was held before: {verdict}, no. {seq}".format(**held[-1])
            reasons = _say(before) + reasons
    return Card(verdict, title, advice, reasons, True)


def _passed(snapshot: Snapshot, status: Status) -> str:
    """Where there is nothing to fail, a pass says less."""
    model = snapshot.model
    if _watches_a_line(status):
        return "No alarm"
    if model and model.classifier and not model.classifier.accept:
        return "Identified"
    if status["constituents"] and not any(each["spec"] for each in status["constituents"]):
        return "Measured"
    return "Pass"


def step(status: Status) -> Step:
    check, repacks = status["check"], status["repacks"]
    if status["counting"]:
        return Step(STOP, "Stop")
    if due := status["references_due"]:
        return Step(due[0]["command"], f"Take {due[0]['command']}")
    if status["alarm"]:
        return Step(ACKNOWLEDGE, "Acknowledge")
    begun = repacks and check and repacks["taken"] and repacks["sample"] == check["sample"]
    if check and check["sample"] and (begun or check["state"] == "failed"):
        return Step(CHECK, "Measure check")
    if _watches_a_line(status):
        return Step("name", "Set name")
    return Step(MEASURE, "Measure")


def tasks(status: Status) -> list[dict[str, str]]:
    """References and the check sample, which may be taken before they are due."""
    rows, check = [], status["check"]
    for kind, left_s in (status["references_left_s"] or {}).items():
        due = _due(left_s)
        rows.append((kind, f"{kind.title()} reference", f"{HOW[kind]}. {due}.", f"Take {kind}"))
    if check and check["sample"]:
        how = f"Present {check['sample']}. {check['state'].capitalize()}. {_due(check['due_in_s'])}"
        rows.append((CHECK, "Check sample", how + ".", "Measure check"))
    return [dict(zip(("command", "title", "how", "label"), row, strict=True)) for row in rows]


def _due(left_s: int | None) -> str:
    hours, minutes = divmod(-(-(left_s or 0) // 60), 60)
    return f"Due in {f'{hours} h ' * bool(hours)}{minutes} min" if left_s else "Due now"


def cautions(snapshot: Snapshot, status: Status) -> list[str]:
    """What an operator should know of every result of this product."""
    product, check, model = status["product"], status["check"], snapshot.model
    ungated = snapshot.same_product and model and not (model.gate or status["counter"])
    applying = {
        "Check due": snapshot.check_due,
        "Never checked": check and check["state"] == NEVER_CHECKED and not snapshot.check_due,
        "Adjusted": product and product["adjustment"],
        "Ungated": ungated,
        "Journal damaged": status["journal_damage"],
        f"Disk full in {status['disk_days_left'] or 0:.0f} days": disk_is_short(status),
    }
    return [caution for caution, applies in applying.items() if applies]
