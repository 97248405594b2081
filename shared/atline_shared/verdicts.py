"""From what was observed to a verdict. Nothing else in atline makes one."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from atline_shared.hints import Checks, Number
    from atline_shared.reasons import Code

PASS, WARN, FAIL, OUTLIER, FAULT = "pass", "warn", "fail", "outlier", "fault"
# The last one that applies wins.
VERDICTS = (PASS, WARN, FAIL, OUTLIER, FAULT)

_CODES: "dict[str, tuple[Code, ...]]" = {
    WARN: (
        "near_spec", "past_warning", "class_unsure", "check_warning", "check_overdue",
        "count_unchecked", "series_unlike", "range_unknown",
    ),
    FAIL: (
        "out_of_spec", "not_conforming", "class_not_accepted", "repack_failed",
        "check_past_action", "count_alarm", "rate_alarm", "alarm_latched",
    ),
    OUTLIER: (
        "beyond_range", "uncertain", "disturbed", "unlike_calibration", "unlike_class",
        "repack_outlier", "repacks_disagree", "too_wet", "moisture_scale", "undecided",
        "below_zero",
    ),
}  # fmt: skip


def verdict_of(code: "Code") -> str:
    """The verdict that a code brings. Any code that is not known to be milder is a fault."""
    for verdict, codes in _CODES.items():
        if code in codes:
            return verdict
    return FAULT


class Reason:
    """Why a result is no pass. Programs go by the `code`, and the `text` is for people alone."""

    def __init__(self, code: "Code", text: str) -> None:
        self.code, self.text, self.verdict = code, text, verdict_of(code)


class Observation:
    """One thing that a model found in a reading. With a name, it is a value of the result."""

    name: "str | None" = None
    value: "Number" = None
    half_width: "Number" = None

    def shown(self) -> str:
        return str(self.value)

    def checks(self) -> "Checks":
        """The rules. Each says what must hold, so that NaN breaks it, and works on a batch too."""
        return iter(())


class Evaluation:
    """What a model made of a reading, or why there was no valid reading.

    Values that nothing holds to a rule are not `ruled`, and get no verdict.
    """

    ruled = True

    def __init__(
        self, observations: "Sequence[Observation]" = (), fault: "Reason | None" = None
    ) -> None:
        self.observations, self.fault = observations, fault


class Result:
    """A verdict with its unrounded `values`, and its `findings`, worst first. A pass has none."""

    def __init__(
        self, verdict: "str | None", findings: "list[Reason]", observations: "Sequence[Observation]"
    ) -> None:
        self.verdict, self.findings, self.observations = verdict, findings, observations
        self.values: dict[str, Number] = {o.name: o.value for o in observations if o.name}

    @property
    def reasons(self) -> "list[str]":
        return [reason.text for reason in self.findings]

    @property
    def codes(self) -> "list[str]":
        return [reason.code for reason in self.findings]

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


def judge(evaluation: Evaluation, findings: "Sequence[Reason]" = ()) -> Result:
    """The verdict on an evaluation. `findings` are further reasons that apply."""
    observations = evaluation.observations
    broken = [] if evaluation.fault is None else [evaluation.fault]
    for observation in observations:
        for holds, code, explain in observation.checks():
            if not holds:
                broken.append(Reason(code, explain()))
    broken += findings
    ruled = observations and evaluation.ruled
    if not broken:
        return Result(PASS if ruled else None, [], observations)

    # This keeps the order within a verdict, which MicroPython's sort would not.
    broken = [each for level in reversed(VERDICTS) for each in broken if each.verdict == level]
    if broken[0].verdict == FAULT:
        return Result(FAULT, [each for each in broken if each.verdict == FAULT], ())
    return Result(broken[0].verdict if ruled else None, broken, observations)
