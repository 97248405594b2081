"""A classifier: which of the known classes a spectrum belongs to, and how probably."""

from atline_shared.heads import closeness
from atline_shared.likeness import ClassScore, Likeness
from atline_shared.verdicts import Observation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from atline_shared.header import ClassifierPart, KernelRule, LinearRule, NeighboursRule
    from atline_shared.hints import Array, Checks, Number, Ops
    from atline_shared.views import Views

    Evidence = Callable[[Array], Array]

PROBABILITY = "probability"  # its name among a result's values
# Added to each class's share of a vote, as a few neighbours can never rule a class out.
DOUBT = 0.02  # It is a judgement, and part of the file format.
TOLERANCE = 0.01  # of a probability in the self-test, which is its last digit shown


def _linear(part: "LinearRule", ops: "Ops") -> "Evidence":
    return lambda scores: scores + part["intercepts"]


def neighbour_weights(squares: "Array", count: int, floor: float, ops: "Ops") -> "Array":
    """Weights that fade to nothing at the next neighbour out, so that ties decide nothing."""
    reach = ops.ranked(squares, count) * 1.01 + floor
    weights = ops.positive((squares - reach) * -1)
    return weights / ops.total(weights)


def evidence_of_vote(shares: "Array", ops: "Ops") -> "Array":
    return ops.log(shares + DOUBT)


def _neighbours(part: "NeighboursRule", ops: "Ops") -> "Evidence":
    def neighbours(scores: "Array") -> "Array":
        squares = ops.distances(scores, part["centres"])
        weights = neighbour_weights(squares, part["count"], part["floor"], ops)
        return evidence_of_vote(weights.dot(part["members"].T), ops)

    return neighbours


def _kernel(part: "KernelRule", ops: "Ops") -> "Evidence":
    def kernel(scores: "Array") -> "Array":
        squares = ops.distances(scores, part["centres"])
        weights = closeness(squares, part["bandwidth"], part["floor"], ops)
        return evidence_of_vote(weights.dot(part["members"].T), ops)

    return kernel


# Each turns a view into the evidence for every class, on a logarithmic scale.
RULES: "dict[str, Callable[[Any, Ops], Evidence]]" = {
    "kernel": _kernel,
    "linear": _linear,
    "neighbours": _neighbours,
}


def softmax(evidence: "Array", ops: "Ops") -> "Array":
    odds = ops.exp(evidence - ops.largest(evidence))
    return odds / ops.total(odds)


def _likeliest(probabilities: "Sequence[Number]") -> "tuple[Number, Number]":
    """The place of the largest, and its value. Arithmetic, not branches, so that batches work."""
    best, top = 0, probabilities[0]
    for place, probability in enumerate(probabilities):
        better = (probability > top) * 1
        best, top = best + better * (place - best), better * probability + (1 - better) * top
    return best, top


class Classifier:
    """A classifier, which measures the probability of every class, and any likeness to each."""

    def __init__(self, part: "ClassifierPart", views: "Views") -> None:
        self.name, self.classes = part["name"], part["classes"]
        self.accept, self.sure = part["accept"], part["sure"]
        self.tolerances: list[float] = [TOLERANCE] * len(self.classes)
        self._view, self._ops = views.add(part["view"]), views.ops
        self._rule = RULES[part["rule"]["kind"]](part["rule"], views.ops)
        self._sharpness = part["sharpness"]
        self.likeness = Likeness(part["likeness"], views) if "likeness" in part else None
        if self.likeness:
            self.tolerances += self.likeness.tolerances

    def measure(self, seen: "list[Array]") -> "list[Number]":
        evidence = self._rule(seen[self._view]) * self._sharpness
        numbers = self._ops.items(softmax(evidence, self._ops))
        return numbers + self.likeness.measure(seen) if self.likeness else numbers

    def observe(self, numbers: "Sequence[Number]") -> "list[Observation]":
        probabilities, scores = numbers[: len(self.classes)], numbers[len(self.classes) :]
        identity = Identity(self, probabilities)
        found: list[Observation] = [identity, Probability(self, probabilities)]
        if self.likeness:
            found.append(ClassScore(identity, scores, self.likeness.limit))
        return found


class Identity(Observation):
    """The likeliest class. For a batch, `value` is a list."""

    def __init__(self, classifier: Classifier, probabilities: "Sequence[Number]") -> None:
        self.classifier, self.name, self.probabilities = classifier, classifier.name, probabilities
        self.place = _likeliest(probabilities)[0]
        if isinstance(self.place, int):
            self.value = classifier.classes[self.place]
        else:
            self.value = [classifier.classes[place] for place in self.place]

    def checks(self) -> "Checks":
        classes, accept = self.classifier.classes, self.classifier.accept
        if accept:
            matches = sum([self.place == classes.index(name) for name in accept])
            yield matches > 0, "class_not_accepted", self._not_accepted

    def _not_accepted(self) -> str:
        return f"{self.name} is {self.value}, not " + " or ".join(self.classifier.accept or ())


class Probability(Observation):
    """The probability of the likeliest class. It is judged as it is shown, in hundredths."""

    name = PROBABILITY

    def __init__(self, classifier: Classifier, probabilities: "Sequence[Number]") -> None:
        self.classifier, self.probabilities = classifier, probabilities
        self.value = _likeliest(probabilities)[1]

    def _hundredths(self) -> "Number":
        return (self.value * 100 + 0.5) // 1

    def shown(self) -> str:
        return f"{self._hundredths() / 100:.2f}"

    def checks(self) -> "Checks":
        sure = self._hundredths() >= round(self.classifier.sure * 100)
        yield sure, "class_unsure", self._unsure

    def _unsure(self) -> str:
        classifier = self.classifier
        order = sorted(range(len(classifier.classes)), key=lambda at: (-self.probabilities[at], at))
        first, second = (classifier.classes[place] for place in order[:2])
        return (
            f"{classifier.name} {first} is unsure (probability {self.shown()}, under "
            + f"{classifier.sure:.2f}); it may be {second}"
        )
