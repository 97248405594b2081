"""What a model file says about itself, as data and in words."""

from collections.abc import Iterable, Iterator
from typing import Any

from atline.blocks import Block, Facts, Grid, Note
from atline_shared import Model
from atline_shared.channels import describe
from atline_shared.constituent import Constituent

MOST_NAMED = 12


def _plain(part: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: part[name] for name in names if name in part}


def summarise(model: Model) -> dict[str, Any]:
    """Everything in the file but its arrays."""
    header = model.header
    shown = ("name", "unit", "decimals", "spec", "warn", "range", "half_width", "chosen")
    return {
        "model": model.digest,
        **_plain(header, "kind", "product", "channels", "unit", "tolerance", "settings"),
        "bits_needed": header["bits_needed"],
        **header["about"],
        "constituents": [
            _plain(part, *shown) | part["validation"] for part in header["constituents"]
        ],
        "gate": header["gate"]
        and _plain(header["gate"], "method", "coverage", "limit", "held_out_accepted"),
    }


def listing(items: Iterable[str]) -> str:
    names = list(items)
    more = f", and {len(names) - MOST_NAMED} more (see --json)" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _span(constituent: Constituent, ends: Any) -> str:
    low, high = (None if end is None else constituent.text(end) for end in ends or (None, None))
    if low and high:
        return f"{low} to {high}"
    return f"≥ {low}" if low else f"≤ {high}" if high else "–"


def _constituents(model: Model, described: list[dict[str, Any]]) -> Iterator[Block]:
    rows = [
        [
            f"{c.name} ({c.unit})" if c.unit else c.name,
            f"{facts['rmsecv']:.3g}" if "rmsecv" in facts else "–",
            "–" if c.half_width is None else f"± {c.text(c.half_width)}",
            _span(c, c.range),
            _span(c, c.spec),
            _span(c, c.warn),
        ]
        for c, facts in zip(model.constituents, described, strict=True)
    ]
    yield Grid(["Constituent", "RMSECV", "95% interval", "Range", "Specification", "Warning"], rows)
    choices = {
        facts["name"]: ", ".join(
            f"{name.replace('_', ' ')} {describe(value) if isinstance(value, list) else value}"
            for name, value in facts["chosen"].items()
            if value and value != "none"
        )
        for facts in described
    }
    yield Facts({name: text for name, text in choices.items() if text})


def _remarks(facts: dict[str, Any]) -> Iterator[Note]:
    name = facts["name"]
    if facts.get("without_value"):
        cells = listing(f"{row['sample']} ({row['text']})" for row in facts["no_value"])
        yield Note(
            f"{name}: {facts['without_value']} row(s) have no laboratory value, and were left out"
            + (f": {cells}." if cells else ".")
        )
    if facts.get("distrusted"):
        suspects = listing(
            f"{row['sample']} (lab {row['reference']:.4g}, predicted {row['predicted']:.4g})"
            for row in facts["distrusted"]
        )
        yield Note(
            f"{name}: check these laboratory values: {suspects}. "
            f"Without them RMSECV is {facts['rmsecv_trusted']:.3g}."
        )
    if facts.get("warned_share") is not None:
        yield Note(
            f"{name}: expect {facts['warned_share']:.0%} of good samples to get a warning for "
            "lying too near a specification limit."
        )


def describe_model(model: Model) -> list[Block]:
    summary = summarise(model)
    facts = {
        "Product": f"{model.product} ({model.kind}, {summary['method']})",
        "Channels": f"{len(model.channels)}: {describe(model.channels, model.unit)}",
    }
    if model.settings:
        facts["Settings"] = ", ".join(f"{name} {value}" for name, value in model.settings.items())
    if "spectra" in summary:
        facts["Made from"] = (
            f"{summary['spectra']} spectra of {summary['samples']} samples, "
            f"held out by {summary['grouped_by']}"
            + (f", with noise of SD {summary['noise']:g} added" if summary["noise"] else "")
        )
    facts["Gate"] = "none: the model is ungated"
    if gate := summary["gate"]:
        facts["Gate"] = (
            f"{gate['method']}, set to accept {gate['coverage'] * 100:g}%; "
            f"it accepted {gate['held_out_accepted']:.1%} of held-out spectra"
        )
    facts["Runs on"] = "32-bit and 64-bit floats" if summary["bits_needed"] == 32 else "64-bit only"
    facts["SHA-256"] = model.digest[:16]

    blocks: list[Block] = [Facts(facts)]
    if model.constituents:
        blocks += _constituents(model, summary["constituents"])
    for reason in dict.fromkeys(row["reason"] for row in summary["left_out"]):
        names = listing(row["sample"] for row in summary["left_out"] if row["reason"] == reason)
        blocks.append(Note(f"Left out ({reason}): {names}."))
    blocks += [note for described in summary["constituents"] for note in _remarks(described)]
    return blocks + [Note(note) for note in summary["notes"]]
