"""What a model knows of a sample's identity, in words: its gate, classes and other products."""

from collections.abc import Iterator

from atline.report.blocks import Block, Facts, Grid, Json
from atline.report.choices import choices_in_words
from atline.support.wording import listing


def gate_in_words(summary: Json) -> str:
    if not (gate := summary["gate"]):
        return "none: the model is ungated"
    method = "depth, in its Raman form" if gate.get("raman") else gate["method"]
    return (
        f"{method}, set to accept {gate['coverage'] * 100:g}%; "
        f"it accepted {gate['held_out_accepted']:.1%} of held-out spectra"
    )


def describe_classes(found: Json) -> Iterator[Block]:
    classes = found["classes"]
    rows = [
        [name, *map(str, counts), f"{area:.3f}", "–" if slip is None else f"{slip:.0%}"]
        for name, counts, area, slip in zip(
            classes, found["confusion"], found["auc"], found["slip"], strict=True
        )
    ]
    yield Grid(["Truly \\ given", *classes, "ROC area", "Slips through if unknown"], rows)
    facts = {
        "Chosen": choices_in_words(found["chosen"]),
        "Error": f"{found['error']:.1%} cross-validated; {found['error_of_guessing']:.1%} for "
        "always naming the commonest class",
        "Unsure": f"{found['unsure']:.1%} had a probability under {found['sure']:.2f}; "
        f"{found['sure_but_wrong']:.1%} were sure but wrong",
        "Chance": f"p = {found['permutation_p']:.2g}, from {found['permutations']} shuffles",
        "Accepts": listing(found["accept"]) if found["accept"] else "every class",
    }
    if likeness := found.get("likeness"):
        facts["Likeness"] = (
            f"{likeness['held_out_accepted']:.1%} of held-out spectra looked like their class; "
            f"with the gate, set to accept {likeness['coverage'] * 100:g}%"
        )
    if found.get("wrongly_passed") is not None:
        facts["Accepts"] += f"; {found['wrongly_passed']:.1%} of the rest would have passed"
    yield Facts({name: text for name, text in facts.items() if text})


def describe_others(summary: Json) -> Iterator[Block]:
    """The confusion matrix of the model's own material and the other products."""
    counts = [(row["name"], row["passed"], row["spectra"]) for row in summary["others"]]
    if summary["kind"] == "conformity":
        judged = summary["held_out_spectra"]
        accepted = round(summary["gate"]["held_out_accepted"] * judged)
        counts.insert(0, ("own, held out", accepted, judged))
    rows = [[name, str(n), str(total - n), f"{n / total:.1%}"] for name, n, total in counts]
    yield Grid(["Material", "Passed", "Rejected", "Share passed"], rows)
    # A classifier's own limits are tighter than its gate.
    limited = (summary.get("classifier") or {}).get("likeness") or summary["gate"]
    coverage = limited["coverage"] * 100
    yield Facts({"Specificity": f"{summary['specificity']:.1%} at a coverage of {coverage:g}%"})
