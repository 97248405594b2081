"""The risk that material which was never taught goes on as a known class."""

import numpy as np

from atline.classification.folds import thinned
from atline.classification.likeness import Members, limits_for
from atline.modelfile.identity import lower_bound
from atline_shared.header import ClassifierRecord, StrangerRisk

FEWEST_CLASSES = 3  # With one of two classes left out, no classifier remains.
MOST_ROWS, FEWEST_OF_CLASS, FOLDS = 300, 10, 5  # judgements, which bound the time


def slips(members: Members, coverage: float) -> list[float | None]:
    """For each class, the share that looks like some other class when it is left untaught.

    The rule and the gate could only stop more of them, so neither is fitted again.
    """
    labels = np.unique(members.labels)
    if len(labels) < FEWEST_CLASSES:
        return [None] * len(labels)

    def slip(label: int) -> float:
        known = members.take(members.labels != label)
        known = known.take(thinned(known.labels, MOST_ROWS, FEWEST_OF_CLASS))
        depths = known.measure(members.take(members.labels == label))
        return float(limits_for(known, coverage, FOLDS).admit(depths).any(1).mean())

    return list(map(slip, labels))


def risk(shares: list[float | None]) -> StrangerRisk | None:
    """The mean of the classes' shares. The next stranger is a new class, so each is one trial."""
    found = [share for share in shares if share is not None]
    if not found:
        return None
    mean = float(np.mean(found))
    return {"share": mean, "at_most": 1 - lower_bound(1 - mean, len(found))}


def risk_in_words(record: ClassifierRecord) -> str:
    if not (found := record.get("stranger_risk")):
        return (
            "The risk that untaught material goes on as a known class cannot be estimated from two "
            "classes. Only a trial with other products can measure it."
        )
    return (
        f"With each class left untaught in turn, {found['share']:.0%} of its spectra looked like a "
        f"known class. That rests on only {len(record['slip'])} classes, so for other untaught "
        f"material of this kind the risk may be as high as {found['at_most']:.0%} (95% sure)."
    )
