"""The description of a count model, in an operator's terms."""

from atline.counting.periods import PERIODS_S
from atline.report.blocks import Facts, Json
from atline.support.wording import Sentence
from atline_shared.counts import CountModel
from atline_shared.errors import Option

SHOWN = ("interval_s", "length", "series", "dispersion", "components", "smallest_rise")


def summarise_counts(model: CountModel) -> Json:
    part = model.part
    a_second = part["false_alarms"] / (model.series_length * model.interval_s)
    return {
        "model": model.digest,
        "kind": model.kind,
        "product": model.product,
        "bits_needed": model.header["bits_needed"],
        **model.header["about"],
        **{name: value for name, value in part.items() if name in SHOWN},
        "counts_per_s": float(part["mean"][1:-1].mean()) / model.interval_s,
        "false_alarms": {"series": part["false_alarms"]}
        | {period: a_second * PERIODS_S[period] for period in ("shift", "day")},
    }


def count_facts(s: Json) -> Facts:
    alarms, rise = s["false_alarms"], s["smallest_rise"]
    facts = {
        "Product": f"{s['product']} (counts, {s['method']})",
        "Made from": f"{s['series']} series of {s['length']} counts of {s['interval_s']:g} s",
        "Source": f"about {s['counts_per_s']:.3g} counts/s, {s['dispersion']:.2f} times as noisy "
        f"as Poisson, with {s['components']} slow component(s)",
        "False alarms": Sentence(
            f"{alarms['shift']:.2g} an 8-hour shift, {alarms['day']:.2g} a day "
            f"({100 * alarms['series']:.2g}% of series); set them with ",
            Option("false_alarms"),
        ),
        "Detects": f"a rise of {rise:.1%} halfway through a series, 19 times in 20"
        if rise
        else "no rise reliably: use the device's plain rate alarm",
        "SHA-256": s["model"][:16],
    }
    return Facts(facts)
