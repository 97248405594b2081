"""Everything that the page shows, as JSON. The page draws it, and decides nothing."""

from atline_device.control.replies import Limited, Status
from atline_device.core.assay import ACTIVITY
from atline_device.core.records import Record
from atline_device.serve import guidance
from atline_device.serve.snapshot import Snapshot
from atline_shared.classifier import PROBABILITY
from atline_shared.verdicts import OUTLIER

_SHORTER = {"specific_activity": "per kg", "decision_threshold": "threshold"}


def of(snapshot: Snapshot) -> dict[str, object]:
    status, result, card = snapshot.status, snapshot.result, guidance.card(snapshot)
    return {
        "card": card._asdict(),
        "trusted": card.of_result and snapshot.verdict != OUTLIER,
        "result": result
        and {k: v for k, v in result.items() if k in ("seq", "time", "sample", "verdict")},
        "go_on": snapshot.go_on,
        "age_s": snapshot.age_s,
        "values": _values(snapshot, result) if result else [],
        "trend": _trend(snapshot),
        "spectrum": _spectrum(snapshot),
        "controls": status and _controls(snapshot, status),
    }


def _controls(snapshot: Snapshot, status: Status) -> dict[str, object]:
    repacks = status["repacks"]
    return {
        "step": guidance.step(status)._asdict(),
        "tasks": guidance.tasks(status),
        "cautions": guidance.cautions(snapshot, status),
        "instrument": status["instrument"] and status["instrument"]["name"],
        "product": status["product"] and status["product"]["name"],
        "products": [product["name"] for product in status["products"]],
        "continuous": status["trigger"] == "continuous",
        "naming": status["sample"],
        "repacking": repacks["sample"] if repacks and repacks["taken"] else None,
    }


def _values(snapshot: Snapshot, result: Record) -> list[dict[str, object]]:
    model, units = snapshot.model, snapshot.setup.units if snapshot.setup else {}
    calibrated = {each.name: each.range for each in model.constituents} if model else {}
    classifier = model and model.classifier
    # Only the run knows which limits apply, and none does to a check sample.
    limited = snapshot.status if snapshot.same_product and not snapshot.is_check else None
    facts = {each["name"]: each for each in limited["constituents"]} if limited else {}
    rows = []
    names = snapshot.names
    if snapshot.status and snapshot.status["counter"]:  # Some need a background or an efficiency.
        names = [name for name in names if name in result["values"] or name == "rate"]
    # There is room for two of a counter's values in large type, or for an activity and its gauge.
    major = [n for n, _ in ACTIVITY if n in facts and facts[n]["spec"]] or ["rate", "net_rate"]
    for name in names:
        shown, width = result["shown"].get(name, "–"), result["intervals"].get(name)
        limits, decimals = facts.get(name), len(shown.partition(".")[2])
        minor = not (calibrated or classifier or name in major)
        rows.append(
            {
                "name": name,
                "label": _SHORTER.get(name, name) if "counts" in units else name,
                "unit": units.get(name, ""),
                "numeric": not (classifier and name == classifier.name),
                "minor": minor,
                "value": result["values"].get(name),
                "shown": shown,
                "half_width": width,
                "interval": "" if width is None or minor else f"± {width:.{decimals}f}",
                "spec": limits and limits["spec"],
                "warn": limits and limits["warn"],
                "limits": _limits(limits) if limits else "",
                "range": calibrated.get(name),
                "scale": [0, 1] if classifier and name == PROBABILITY else None,
            }
        )
    return rows


def _limits(constituent: Limited) -> str:
    ends = constituent["spec"] or constituent["warn"] or [None, None]
    low, high = (None if end is None else f"{end:.{constituent['decimals']}f}" for end in ends)
    text = f"{low} to {high}" if low and high else f"min {low}" if low else high and f"max {high}"
    return ("warning: " * (not constituent["spec"]) + text) if text else ""


def _trend(snapshot: Snapshot) -> list[dict[str, object]]:
    """The samples of the last result's product and model."""
    return [
        {"seq": entry.seq, "verdict": entry.verdict, "values": entry.outcome["values"]}
        for entry in snapshot.recent
        if entry.outcome["kind"] == "sample"
        and entry.model == snapshot.recent[-1].model
        and entry.outcome["product"] == snapshot.recent[-1].outcome["product"]
    ]


def _spectrum(snapshot: Snapshot) -> dict[str, object] | None:
    setup, model = snapshot.setup, snapshot.model
    if not (setup and setup.channels and snapshot.result):
        return None
    places = model.match(setup.channels, setup.unit) if model else range(len(setup.channels))
    reading = snapshot.recent[-1].reading if snapshot.result["seq"] else ()
    band = model.gate.band if model and model.gate else None
    return {
        "channels": [setup.channels[place] for place in places],
        "unit": setup.unit,
        "reading": [reading[place] for place in places] if reading else [],
        "band": band and {"low": band["low"].tolist(), "high": band["high"].tolist()},
    }
