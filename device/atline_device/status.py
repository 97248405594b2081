"""What a screen needs to know of the instrument and the product."""

from typing import Any

from atline_device.core.cycle import Cycle
from atline_device.core.instruments import is_counter
from atline_device.core.references import HOW
from atline_device.core.settings import Settings
from atline_device.products import Shelf


def of(cycle: Cycle, settings: Settings, shelf: Shelf, now_ms: int) -> dict[str, Any]:
    facts: dict[str, Any] = dict.fromkeys(["references_left_s", "repacks", "check", "alarm"])
    facts |= cycle.status(now_ms)
    left_s, product = facts["references_left_s"] or {}, cycle.analysis.product
    return facts | {
        "trigger": settings.trigger,
        "counter": is_counter(settings),
        "sample": cycle.routine.sample,
        "instrument": instrument(cycle),
        "references_due": [{"command": k, "how": HOW[k]} for k in left_s if not left_s[k]],
        "products": [{"name": name, "model": digest} for name, digest in shelf.models().items()],
        "product": product
        and {
            "name": product.name,
            "model": product.model.digest,
            "kind": product.model.kind,
            "adjustment": product.adjustment,
        },
        "constituents": _constituents(cycle, settings),
    }


def instrument(cycle: Cycle) -> dict[str, Any] | None:
    identity, product = cycle.identity, cycle.analysis.product
    if identity is None:
        return None
    return {
        "name": f"{identity.name} {identity.serial}".strip(),
        "channels": len(identity.channels),
        "product": product and product.name,
        "model": product and product.model.digest,
    }


def _constituents(cycle: Cycle, settings: Settings) -> list[dict[str, Any]]:
    product, keys = cycle.analysis.product, ("name", "unit", "decimals", "spec", "warn")
    if not is_counter(settings):
        constituents = product.constituents if product else []
        return [{key: getattr(each, key) for key in keys} for each in constituents]
    specs = {"rate": [None, settings.alarm_rate]} if settings.alarm_rate else {}
    return [
        dict(zip(keys, (name, unit, 3 if unit else 0, specs.get(name), None), strict=True))
        for name, unit in cycle.analysis.units.items()
    ]
