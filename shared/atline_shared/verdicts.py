"""From what was observed to a verdict. Nothing else in atline makes one."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from atline_shared.hints import Checks, Number

PASS, WARN, FAIL, OUTLIER, FAULT = "pass", "warn", "fail", "outlier", "fault"
# The last one that applies wins.
VERDICTS = (PASS, WARN, FAIL, OUTLIER, FAULT)


class Observation:
    """One thing that a model found in a reading. With a name, it is a value of the result."""

    name: "str | None" = None
    value: "Number" = None
    half_width: "Number" = None

    def shown(self) -> str:
        return str(self.value)

    def checks(self) -> "Checks":
        """Its rules. Each says what must hold, so that NaN breaks it, and works on a batch too."""
        return iter(())


class Evaluation:
    """What a model made of a reading, or why there was no valid reading.

    Values that nothing holds to a rule are not `ruled`, and get no verdict.
    """

    ruled = True

    def __init__(
        self, observations: "Sequence[Observation]" = (), fault: "str | None" = None
    ) -> None:
        self.observations, self.fault = observations, fault


class Result:
    """`values` are unrounded; `reasons` come worst first, and only a pass has none."""

    def __init__(
        self, verdict: "str | None", reasons: "list[str]", observations: "Sequence[Observation]"
    ) -> None:
        self.verdict, self.reasons, self.observations = verdict, reasons, observations
        self.values: dict[str, Number] = {o.name: o.value for o in observations if o.name}

    @property
    def shown(self) -> "dict[str, str]":
        """Each value as it is displayed, which is what the limits were applied to."""
        return {o.name: o.shown() for o in self.observations if o.name}

    @property
    def intervals(self) -> "dict[str, float]":
        """The half-width of each value's 95% interval."""
        return {
            o.name: o.half_width for o in self.observations if o.name and o.half_width is not None
        }

    def __repr__(self) -> str:
        return f"Result(verdict={self.verdict!r}, values={self.values}, reasons={self.reasons})"


def judge(evaluation: Evaluation, findings: "Sequence[tuple[str, str]]" = ()) -> Result:
    """The verdict on an evaluation. `findings` are further (verdict, reason) pairs that apply."""
    observations = evaluation.observations
    broken = [] if evaluation.fault is None else [(FAULT, evaluation.fault)]
    for observation in observations:
        for holds, verdict, explain in observation.checks():
            if not holds:
                broken.append((verdict, explain()))
    broken += findings
    ruled = observations and evaluation.ruled
    if not broken:
        return Result(PASS if ruled else None, [], observations)

    worst = VERDICTS[max(VERDICTS.index(verdict) for verdict, _ in broken)]
    reasons = [why for level in reversed(VERDICTS) for verdict, why in broken if verdict == level]
    if worst == FAULT:
        return Result(FAULT, [why for verdict, why in broken if verdict == FAULT], ())
    return Result(worst if ruled else None, reasons, observations)
