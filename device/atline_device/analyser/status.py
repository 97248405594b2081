"""What a screen needs to know of the instrument and the product."""

from typing import NamedTuple

from atline_device.analyser import clock
from atline_device.analyser.products import Shelf
from atline_device.analyser.upkeep import Upkeep
from atline_device.control.replies import (
    Forecast,
    Instrument,
    Limited,
    Noted,
    Reply,
    Standing,
    Status,
)
from atline_device.core import references, standards
from atline_device.core.assay import DECIMALS, limit_in
from atline_device.core.check_sample import CheckSamples
from atline_device.core.counter import Counter
from atline_device.core.cycle import Cycle
from atline_device.core.driver import Identity
from atline_device.core.events import BACKGROUND, CHECK, DARK, WHITE, Note
from atline_device.core.photometry import Photometry
from atline_device.core.product import Product
from atline_device.core.records import Record
from atline_device.core.screening import Screening
from atline_device.core.sequential import Sequential
from atline_shared import Reason
from atline_shared.verdicts import FAULT, PASS

HOW = references.HOW | {BACKGROUND: standards.HOW}


class Last(NamedTuple):
    """The run's last result. It is `superseded` when something that it rests on is replaced."""

    line: Record
    made_ms: int
    life_ms: int | None = None
    superseded: str | None = None


def of(
    cycle: Cycle,
    shelf: Shelf,
    full: Reason | None,
    last: Last | None,
    heartbeat: int,
    upkeep: Upkeep,
) -> Status:
    now_ms, analysis, product = clock.now_ms(), cycle.analysis, cycle.analysis.product
    obstacle = full or cycle.lost or cycle.hold or analysis.obstacle(now_ms)
    found: Status = {
        "heartbeat": heartbeat,
        "journal": upkeep.writer.id,
        "trigger": cycle.settings.trigger,
        "counter": cycle.counter,
        "state": "measuring" if cycle.continuous or cycle.command else "waiting",
        "connection": "lost" if cycle.lost else "connected" if cycle.identity else "connecting",
        "disk_full": bool(full),
        "disk_days_left": upkeep.forecast.days_left,
        "journal_damage": upkeep.damage,
        "obstacle": obstacle.text if obstacle else None,
        "obstacle_code": obstacle.code if obstacle else None,
        "instrument": instrument(cycle.identity, cycle) if cycle.identity else None,
        "products": [{"name": name, "model": digest} for name, digest in shelf.models().items()],
        "product": None,
        "constituents": _constituents(cycle),
        "sample": cycle.routine.sample,
        "references_left_s": None,
        "references_due": [],
        "repacks": None,
        "check": None,
        "alarm": analysis.alarm if isinstance(analysis, Counter) else None,
        "counting": None,
        "forecast": None,
        "last": last.line if last else None,
        "last_age_s": (now_ms - last.made_ms) / 1000 if last else None,
        "stale": None,
    }
    if obstacle or not cycle.identity:
        found["state"] = "blocked" if obstacle else "starting"
    if product:
        name, model, adjustment = product.name, product.model, product.adjustment
        found["product"] = {
            "name": name,
            "model": model.digest,
            "kind": model.kind,
            "adjustment": adjustment,
        }
    if isinstance(analysis, Photometry):
        _add_routine(found, analysis, cycle.settings.repacks, now_ms)
    elif isinstance(analysis, Screening):
        _add_screening(found, analysis, cycle, now_ms)
    found["stale"] = _stale(found, last)
    return found


def _add_routine(found: Status, analysis: Photometry, repacks: int, now_ms: int) -> None:
    found["repacks"] = {
        "taken": analysis.repacks.taken,
        "of": repacks,
        "sample": analysis.repacks.sample,
    }
    if taken := analysis.references:
        left_s = {k: -(-taken.left_ms(k, now_ms) // 1000) for k in (DARK, WHITE)}
        found["references_left_s"] = left_s
        found["references_due"] = [{"command": k, "how": HOW[k]} for k in left_s if not left_s[k]]
    if analysis.product:
        found["check"] = _standing(analysis.checks or CheckSamples([]), analysis.product, now_ms)


def _standing(checks: CheckSamples, product: Product, now_ms: int) -> Standing:
    sample, left_ms = checks.sample(product), checks.left_ms(product, now_ms)
    return {
        "state": checks.state(product, now_ms),
        "sample": sample["sample"] if sample else None,
        "due_in_s": left_ms and -(-left_ms // 1000),
    }


def _add_screening(found: Status, analysis: Screening, cycle: Cycle, now_ms: int) -> None:
    if cycle.settings.background is None:
        found["references_left_s"] = {BACKGROUND: -(-analysis.standards.left_ms(now_ms) // 1000)}
    if found["obstacle_code"] == "background_due":
        found["references_due"] = [{"command": BACKGROUND, "how": HOW[BACKGROUND]}]
    if analysis.checks:
        found["check"] = _standing(analysis.checks, analysis.checked, now_ms)
    if command := cycle.command:
        found["counting"] = {
            "kind": command.kind,
            "sample": command.sample,
            "counts": analysis.counts,
            "seconds": analysis.seconds,
            "longest_s": analysis.longest_s(command.kind),
        }
    found["forecast"] = forecast(cycle)


def forecast(cycle: Cycle) -> Forecast | None:
    """How long the limit will take, if samples are screened and all that it needs is known."""
    if not isinstance(cycle.analysis, Screening):
        return None
    assay, longest_s = cycle.analysis.assay(clock.now_ms()), cycle.settings.longest_s
    assay.mass_kg = assay.mass_kg or 1.0  # Each sample may have its own.
    if not assay.can_judge():
        return None
    clean_s, half_s = (Sequential(assay).seconds_to_pass(share, longest_s) for share in (0, 0.5))
    return {
        "clean_s": clean_s if assay.background else None,
        "half_limit_s": half_s,
        "longest_s": longest_s,
        "mass_kg": assay.mass_kg if assay.limited == "specific_activity" else None,
        "background_known": bool(assay.background),
    }


def _stale(found: Status, last: Last | None) -> str | None:
    """Why the last result no longer speaks for what is in the analyser, whatever its age."""
    if last is None:
        return "nothing has been measured since the analyser started"
    if last.superseded:
        return last.superseded
    verdict, of_check = last.line["verdict"], last.line["kind"] == CHECK
    # A fault, or a check that did not pass, is what explains the obstacle, so it stays in view.
    if found["obstacle"] and not (verdict == FAULT or (of_check and verdict != PASS)):
        return found["obstacle"]
    if last.life_ms is not None and 1000 * (found["last_age_s"] or 0) > last.life_ms:
        return "the instrument has printed nothing since"
    packing = found["repacks"] and found["repacks"]["taken"]
    if found["trigger"] == "command" and (packing or found["state"] == "measuring"):
        return "the next sample is being measured"
    return None


def instrument(identity: Identity, cycle: Cycle) -> Instrument:
    product = cycle.analysis.product
    return {
        "name": f"{identity.name} {identity.serial}".strip(),
        "channels": len(identity.channels),
        "product": product.name if product else None,
        "model": product.model.digest if product else None,
    }


def noted(note: Note, cycle: Cycle) -> Reply:
    """A note, with whatever still keeps the analyser from measuring."""
    obstacle = cycle.lost or cycle.hold or cycle.analysis.obstacle(clock.now_ms())
    text, code = (obstacle.text, obstacle.code) if obstacle else (None, None)
    return {"note": Noted(kind=note.kind, message=note.message, obstacle=text, obstacle_code=code)}


def _constituents(cycle: Cycle) -> list[Limited]:
    product, (limited, limit) = cycle.analysis.product, limit_in(cycle.settings)
    if not cycle.counter:
        return [
            Limited(name=c.name, unit=c.unit, decimals=c.decimals, spec=c.spec, warn=c.warn)
            for c in (product.constituents if product else [])
        ]
    specs = {limited: [None, limit]}
    return [
        Limited(name=name, unit=unit, decimals=DECIMALS[unit], spec=specs.get(name), warn=None)
        for name, unit in cycle.analysis.units.items()
    ]
