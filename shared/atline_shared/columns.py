"""The columns of a journal's export, which the device writes and the host reads."""

import re

from atline_shared.reasons import Code
from atline_shared.verdicts import FAIL, Reason

# The values and their intervals stand between these two groups.
LEADING = SEQ, TIME, SAMPLE, VERDICT, REASONS, MODEL = (
    "seq", "time", "sample", "verdict", "reasons", "model",
)  # fmt: skip
TRAILING = KIND, PRODUCT, CHECK, OPERATOR, ADJUSTMENT, SYNCHRONISED, CODES = (
    "kind", "product", "check", "operator", "adjustment", "synchronised", "codes",
)  # fmt: skip
AXIS_UNIT = "axis_unit"  # This is a column, so that the channels' headers can be plain numbers.
INTERVAL = "_interval"  # This follows a value's name.
CHECK_SAMPLE = "check"  # This is the kind of a result on the check sample.
SEPARATOR = "; "  # This stands between reasons, and between codes.

_OF_REPACKS: tuple[Code, ...] = ("repack_failed", "repack_outlier", "repacks_disagree")


def released_code(text: str, verdict: str | None) -> Code:
    """The code of a reason that atline 0.1.0 stored, as text alone, under that verdict."""
    if re.match(r"repack \d+: ", text):
        return "repack_failed" if verdict == FAIL else "repack_outlier"
    if re.match(r"repack \d+ disagrees|the two repacks disagree", text):
        return "repacks_disagree"
    return "uncoded"


def repack_findings(verdict: str, reasons: str, codes: str = "") -> list[Reason]:
    """What the device saw in a row's repacks, which their mean spectrum no longer shows.

    The arguments are the row's cells. An export by atline 0.1.0 has no `codes`.
    """
    texts = reasons.split(SEPARATOR)
    found = codes.split(SEPARATOR) if codes else [released_code(t, verdict) for t in texts]
    if len(texts) != len(found) or not reasons:  # A text may hold the separator, or be gone.
        texts = ["the repacks did not agree"] * len(found)
    pairs = zip(found, texts, strict=True)
    return [Reason(code, text) for given, text in pairs for code in _OF_REPACKS if code == given]
