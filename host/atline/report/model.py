"""The description of a model file, as data and in words."""

from collections.abc import Iterator, Mapping
from typing import Any

from atline.report.blocks import Block, Facts, Grid, Json, Note, Text
from atline.report.choices import choices_in_words
from atline.report.counts import describe_counts, summarise_counts
from atline.report.fitness import Fitness, fitness_in_words
from atline.report.identity import describe_classes, describe_others, gate_in_words
from atline.support.wording import listing
from atline_shared import Model
from atline_shared.channels import describe
from atline_shared.constituent import Constituent
from atline_shared.counts import CountModel
from atline_shared.header import OtherRecord


def _plain(part: Mapping[str, Any], *names: str) -> Json:
    return {name: part[name] for name in names if name in part}


def summarise(model: Model) -> Json:
    """Everything in the file but its arrays."""
    if isinstance(model, CountModel):
        return summarise_counts(model)
    header, classifier = model.header, model.header.get("classifier")
    shown = ("name", "unit", "decimals", "spec", "warn", "range", "half_width", "chosen")
    return {
        "model": model.digest,
        **_plain(header, "kind", "product", "channels", "unit", "tolerance", "settings"),
        "bits_needed": header["bits_needed"],
        **header["about"],
        "constituents": [
            _plain(part, *shown)
            | part["validation"]
            | (Fitness.of(part["validation"])._asdict() if part["validation"] else {})
            for part in header["constituents"]
        ],
        "gate": header["gate"]
        and _plain(header["gate"], "method", "raman", "coverage", "limit", "held_out_accepted"),
        "classifier": classifier
        and _plain(classifier, "name", "classes", "accept", "sure", "chosen")
        | classifier["validation"],
        "specificity": _specificity(header["about"].get("others", [])),
    }


def _specificity(others: list[OtherRecord]) -> float | None:
    """The share of other products' spectra that did not pass, if the model was shown any."""
    spectra = sum(product["spectra"] for product in others)
    return 1 - sum(product["passed"] for product in others) / spectra if others else None


def _span(constituent: Constituent, ends: Any) -> str:
    low, high = (None if end is None else constituent.text(end) for end in ends or (None, None))
    if low and high:
        return f"{low} to {high}"
    return f"≥ {low}" if low else f"≤ {high}" if high else "–"


def _constituents(model: Model, described: list[Json]) -> Iterator[Block]:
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
    choices = {facts["name"]: choices_in_words(facts["chosen"]) for facts in described}
    yield Facts({name: text for name, text in choices.items() if text})


def _remarks(facts: Json) -> Iterator[Note]:
    name = facts["name"]
    if facts.get("without_value"):
        cells = listing(dict.fromkeys(f"{r['sample']} ({r['text']})" for r in facts["no_value"]))
        yield Note(
            f"{name}: {facts['without_value']} row(s) have no laboratory value, and were left out"
            + (f": {cells}." if cells else ".")
        )
    if facts["chosen"].get("scale") == "square root":
        yield Note(f"{name}: the interval is that of a typical value, and grows with the value.")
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


def _left_out(summary: Json) -> list[Note]:
    names: dict[str, list[str]] = {}
    for row in summary["left_out"]:
        names.setdefault(row["reason"], []).append(row["sample"])
    return [Note(f"Left out ({reason}): {listing(found)}.") for reason, found in names.items()]


def ranking_table(name: str, errors: Mapping[str, float]) -> Grid:
    rows = [[steps, f"{error:.3g}"] for steps, error in errors.items()]
    return Grid([f"Pretreatments for {name}", "Inner RMSECV"], rows)


def model_title(model: Model) -> str:
    return f"{model.kind.capitalize()}: {model.product}"


def _made_from(summary: Json) -> str:
    """A row with no laboratory value teaches the gate, but not that constituent."""
    users: dict[str, list[str]] = {}
    for part in [*summary["constituents"], summary | {"name": "the gate"}]:
        counts = f"{part['spectra']} spectra of {part['samples']} samples"
        users.setdefault(counts, []).append(part["name"])
    shares = [n + f" for {listing(names)}" * (len(users) > 1) for n, names in users.items()]
    noise = f", with noise of SD {summary['noise']:g} added" if summary["noise"] else ""
    return f"{'; '.join(shares)}, held out by {summary['grouped_by']}{noise}"


def describe_model(model: Model, with_fitness: bool = True) -> list[Block]:
    summary = summarise(model)
    if isinstance(model, CountModel):
        return [*describe_counts(summary), *_left_out(summary), *map(Note, summary["notes"])]
    facts = {
        "Product": f"{model.product} ({model.kind}, {summary['method']})",
        "Channels": f"{len(model.channels)}: {describe(model.channels, model.unit)}",
    }
    if model.settings:
        facts["Settings"] = ", ".join(f"{name} {value}" for name, value in model.settings.items())
    if "spectra" in summary:
        facts["Made from"] = _made_from(summary)
    if summary.get("pretreat", "none") != "none":
        facts["Pretreatment"] = summary["pretreat"]
    facts["Gate"] = gate_in_words(summary)
    facts["Runs on"] = "32-bit and 64-bit floats" if summary["bits_needed"] == 32 else "64-bit only"
    facts["SHA-256"] = model.digest[:16]

    parts = model.header["constituents"] if with_fitness else []
    uses = [Text(fitness_in_words(p["name"], p["validation"])) for p in parts if p["validation"]]
    blocks: list[Block] = [*uses, Facts(facts)]
    if model.constituents:
        blocks += _constituents(model, summary["constituents"])
    if summary["classifier"]:
        blocks += describe_classes(summary["classifier"])
    if summary.get("others"):
        blocks += describe_others(summary)
    blocks += _left_out(summary)
    blocks += [note for described in summary["constituents"] for note in _remarks(described)]
    return blocks + [Note(note) for note in summary["notes"]]
