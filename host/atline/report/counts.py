"""The description of a count model, in an operator's terms."""

from atline.counting.periods import PERIODS_S
from atline.report.blocks import Block, Facts, Grid, Json, Text
from atline.support.wording import Sentence
from atline_shared.counts import CountModel
from atline_shared.errors import Option

SHOWN = ("interval_s", "length", "series", "dispersion", "components", "smallest_rise")
WATCHED = {"rise": ["rise"], "fall": ["fall"], "both": ["rise", "fall"]}


def summarise_counts(model: CountModel) -> Json:
    part, line = model.part, model.part.get("line")
    a_second = part["false_alarms"] / (model.series_length * model.interval_s)
    counts = line["counts"] if line else float(part["mean"][1:-1].mean())
    return {
        "model": model.digest,
        "kind": model.kind,
        "product": model.product,
        "bits_needed": model.header["bits_needed"],
        **model.header["about"],
        **{name: value for name, value in part.items() if name in SHOWN},
        "counts_per_s": counts / model.interval_s,
        "watch": model.watch,
        "smallest_fall": part.get("smallest_fall"),
        "passages": part.get("passages", []),
        "daily_swing": line["swing"] if line else None,
        "usual_counts_per_s": line and [end * counts / model.interval_s for end in line["band"]],
        "wander": line["wander_sd"] if line else None,
        "false_alarms": {"series": part["false_alarms"]}
        | {period: a_second * PERIODS_S[period] for period in ("shift", "day", "month", "year")},
    }


def _source(s: Json) -> str:
    text = (
        f"about {s['counts_per_s']:.3g} counts/s, {s['dispersion']:.2f} times as noisy as Poisson"
    )
    if s["daily_swing"] is None:
        return f"{text}, with {s['components']} slow component(s)"
    slow = [f"a daily swing of ±{s['daily_swing']:.1%}"] * bool(s["daily_swing"])
    slow += [f"wander of {s['wander']:.1%} (SD)"] * bool(s["wander"])
    return f"{text}, " + (f"with {' and '.join(slow)}" if slow else "steady")


def _false_alarms(alarms: Json) -> str:
    """In the shortest period that has at least one."""
    period = next((p for p in ("shift", "day", "month") if alarms[p] > 0.995), "year")
    number = float(f"{alarms[period]:.2g}")
    return f"{number:g} a {period} ({100 * alarms['series']:.2g}% of series); set them with "


def _step(s: Json) -> str:
    found = {side: s[f"smallest_{side}"] for side in WATCHED[s["watch"]]}
    steps = " or ".join(f"{side} of {size:.1%}" for side, size in found.items() if size)
    if not steps:
        return "no lasting change reliably within half a series"
    if s["daily_swing"] is None:
        return f"a {steps} halfway through a series, 19 times in 20"
    within = s["length"] * s["interval_s"] / 2
    return f"a lasting {steps} within {within:g} s, 19 times in 20"


def _passages(s: Json) -> list[Block]:
    def size(share: float | None) -> str:
        return f"{share:.1%} ({share * s['counts_per_s']:.3g} counts/s)" if share else "not caught"

    sides = WATCHED[s["watch"]]
    rows = [[f"{p['seconds']:g} s", *(size(p[side]) for side in sides)] for p in s["passages"]]
    grid = Grid(["Passage", *(f"Smallest {side}" for side in sides)], rows)
    return [grid, Text("Passages of these sizes are caught 19 times in 20.")] if rows else []


def describe_counts(s: Json) -> list[Block]:
    usual = s["usual_counts_per_s"]
    facts = {
        "Product": f"{s['product']} (counts, {s['method']})",
        "Made from": f"{s['series']} series of {s['length']} counts of {s['interval_s']:g} s",
        "Source": _source(s),
        **({"Usual rate": f"{usual[0]:.4g} to {usual[1]:.4g} counts/s"} if usual else {}),
        "Watches for": " or ".join(f"a {side}" for side in WATCHED[s["watch"]]),
        "False alarms": Sentence(_false_alarms(s["false_alarms"]), Option("false_alarms")),
        "Detects": _step(s),
        "SHA-256": s["model"][:16],
    }
    return [Facts(facts), *_passages(s)]
