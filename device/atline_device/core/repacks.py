"""Several presentations of one sample: their average, their spread, and one that disagrees."""

from math import sqrt

from atline_shared import Reason, judge
from atline_shared.verdicts import FAIL, OUTLIER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from atline_shared import Evaluation
    from atline_shared.reasons import Code


def average(rows: "list[list[float]]") -> "list[float]":
    return [sum(column) / len(rows) for column in zip(*rows)]


def deviation(values: "Sequence[float]") -> float:
    """The sample standard deviation."""
    mean = sum(values) / len(values)
    return sqrt(sum([(value - mean) ** 2 for value in values]) / (len(values) - 1))


def pooled_deviation(rows: "list[list[float]]") -> float:
    """The root mean square, over the channels, of their standard deviations."""
    return sqrt(sum([deviation(column) ** 2 for column in zip(*rows)]) / len(rows[0]))


def _median(values: "Sequence[float]") -> float:
    rising = sorted(values)
    return (rising[len(rising) // 2] + rising[(len(rising) - 1) // 2]) / 2


def compare(
    readings: "list[list[float]]", evaluations: "list[Evaluation]", limit: float
) -> "tuple[dict[str, float], list[Reason]]":
    """The spread of each value and of the reading, and findings for `judge`.

    A repack disagrees when it lies further from the median than `limit`, or else than the model's
    own interval. With no values to compare, `limit` applies to the reading.
    """
    spread, findings = {"reading": pooled_deviation(readings)}, []
    results = [judge(evaluation) for evaluation in evaluations]
    for number, result in enumerate(results, 1):
        # Averaging could hide a foreign presentation. One past a specification is only scatter.
        if result.verdict == OUTLIER or (result.verdict == FAIL and not result.intervals):
            code: Code = "repack_failed" if result.verdict == FAIL else "repack_outlier"
            findings.append(Reason(code, f"repack {number}: {result.reasons[0]}"))
    for name, first in results[0].values.items():
        if not isinstance(first, float):
            continue
        values = [result.values[name] for result in results]
        spread[name], middle = deviation(values), _median(values)
        distances = [abs(value - middle) for value in values]
        widths = [result.intervals.get(name, float("inf")) for result in results]
        if not max(distances) <= (limit or _median(widths)):
            shown = ", ".join([result.shown[name] for result in results])
            findings.append(Reason("repacks_disagree", f"{_odd_one(distances)}: {name} {shown}"))
    if limit and len(spread) == 1:
        centre = [_median(column) for column in zip(*readings)]
        distances = [max([abs(a - b) for a, b in zip(row, centre)]) for row in readings]
        if max(distances) > limit:
            findings.append(
                Reason("repacks_disagree", f"{_odd_one(distances)} by {max(distances):.3g}")
            )
    return spread, findings


def _odd_one(distances: "list[float]") -> str:
    if len(distances) == 2:
        return "the two repacks disagree"
    return f"repack {distances.index(max(distances)) + 1} disagrees"
