"""The check sample: material of known values, which alone can show that an analyser has drifted.

A check speaks only for what it was made with: that sample, model and instrument. Its reading is
kept, so that it can be judged again when the adjustment or the limits change.
"""

from atline_device.core.events import (
    ADJUSTED,
    CHECK_FAILED,
    CHECK_PASSED,
    CHECK_SET,
    CHECK_WARNING,
    NEVER_CHECKED,
    Note,
)
from atline_shared.verdicts import PASS, WARN, Reason, judge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.product import Product
    from atline_device.core.records import Adjustment, Check, CheckSample
    from atline_shared import Result

REMEDY = "Present the check sample"
ROUNDING = 5e-7  # Four steps of a 32-bit float, so that a value on its limit is within it.


class CheckSamples:
    """Each product's check sample and standing. All of it follows from the notes, in order."""

    def __init__(self, instrument: "list[object]") -> None:
        self._instrument = instrument  # The caller keeps this list true of the present instrument.
        self._samples: dict[str, tuple[CheckSample, int | None]] = {}
        self._passed: dict[str, tuple[Check, int | None]] = {}
        self._last: dict[str, Check] = {}
        self._warned: set[str] = set()
        # A failure may be the instrument's, so it stops each product that has not passed since.
        self._failed: dict[str, set[str]] = {}
        self._pooled: dict[str, Adjustment] = {}  # What 0.1.0 gave all of a model's products.
        self._judged: tuple[object, Result | None] = (None, None)

    def recall(self, note: Note, at_ms: "int | None") -> None:
        """Take in a note. A check whose age cannot be known, with `at_ms` None, is overdue."""
        name, self._judged = note.subject, (None, None)
        if note.kind in (CHECK_SET, ADJUSTED):
            for product, (check, _) in self._passed.items():
                # atline 0.1.0 kept no reading with a check, so nothing can judge it again.
                if "reading" not in check and name in (product, check["model"]):
                    check["model"] = ""
        else:
            self._last[name] = note.detail
        if note.kind == ADJUSTED and "product" not in note.detail:
            self._pooled[name] = note.detail["adjustment"]
        elif note.kind == CHECK_SET:
            self._samples[name] = (note.detail, at_ms)
        elif note.kind == CHECK_WARNING:
            self._warned.add(name)
        elif note.kind == CHECK_FAILED:
            self._failed[name] = set()
        elif note.kind == CHECK_PASSED:
            self._passed[name] = (note.detail, at_ms)
            self._warned.discard(name)
            self._failed.pop(name, None)
            for cleared in self._failed.values():
                cleared.add(name)

    def sample(self, product: "Product") -> "CheckSample | None":
        return self._samples[product.name][0] if product.name in self._samples else None

    def again(self, product: "Product") -> "Result | None":
        """The product's last check, judged by its present adjustment and limits.

        Until a new check sample has been measured, it is the old one that judges the adjustment.
        """
        key = (product, list(self._instrument))
        if self._judged[0] != key:  # Every result asks, and scoring twice would slow it.
            check, result = self._last.get(product.name), None
            if check and "reading" in check and self._made_with(check, product):
                sample = None if self._speaks_for(check, product) else check["sample"]
                evaluation = product.evaluate(check["reading"], False)
                result = judge(evaluation, self.compare(product, judge(evaluation), sample))
            self._judged = (key, result)
        return self._judged[1]

    def obstacle(self, product: "Product") -> "Reason | None":
        for name, cleared in self._failed.items():
            if product.name not in cleared:
                text = f"the check sample of {name} failed. Put the analyser right. {REMEDY}"
                return Reason("check_failed", text)
        again = self.again(product)
        if again and again.verdict not in (PASS, WARN):
            text = "the last check fails with the present adjustment or limits. Correct them. "
            return Reason("check_failed", text + REMEDY)
        check = self._passed[product.name][0] if product.name in self._passed else None
        released = check and "reading" not in check and self._made_with(check, product)
        if (
            released
            and self._pooled.get(product.model.digest, product.adjustment) != product.adjustment
        ):
            text = "the last check was made with another product's adjustment. Adjust this one. "
            return Reason("check_failed", text + REMEDY)
        return None

    def findings(self, product: "Product", now_ms: int) -> "list[Reason]":
        findings = []
        if self._is_warned(product):
            text = "the last check was past its warning limit. " + REMEDY
            findings.append(Reason("check_warning", text))
        if self.left_ms(product, now_ms) == 0:
            findings.append(Reason("check_overdue", "the check is overdue. " + REMEDY))
        return findings

    def state(self, product: "Product", now_ms: int) -> str:
        if self.obstacle(product):
            return "failed"
        passed = self._passed.get(product.name)
        checked = passed and self._speaks_for(passed[0], product)
        if checked and self.left_ms(product, now_ms) == 0:
            return "overdue"
        if self._is_warned(product):
            return "warning"
        return "passed" if checked else NEVER_CHECKED

    def compare(
        self, product: "Product", result: "Result", sample: "CheckSample | None" = None
    ) -> "list[Reason]":
        """Findings for `judge`. As with any limit, it is the value as shown that is judged."""
        sample, shown, findings = sample or self._samples[product.name][0], result.shown, []
        for name in sorted(sample["values"]):
            known, action = sample["values"][name], True
            if name not in shown:
                text = f"the model gives no {name}. Set the check sample again"
            elif isinstance(known, str):
                text = "" if shown[name] == known else f"{name} is {shown[name]}, not {known}"
            else:
                off = abs(float(shown[name]) - known) - ROUNDING * abs(known)
                action = not off <= sample["action"][name]
                limit = sample["action" if action else "warning"][name]
                past = f"the {'action' if action else 'warning'} limit, {known:g} +/- {limit:g}"
                text = "" if off <= limit else f"{name} {shown[name]} is past {past}"
            if text:
                findings.append(Reason("check_past_action" if action else "check_warning", text))
        return findings

    def conclude(
        self, product: "Product", result: "Result", reading: "list[float]", now_ms: int
    ) -> Note:
        """Take in a check, whose `reading` is in the model's channels."""
        kind = {PASS: CHECK_PASSED, WARN: CHECK_WARNING}.get(result.verdict or "", CHECK_FAILED)
        check = {"model": product.model.digest, "reading": reading}
        check.update(sample=self.sample(product), instrument=list(self._instrument))
        note = Note(kind, f"{kind} for {product.name}", check, product.name)
        self.recall(note, now_ms)
        return note

    def left_ms(self, product: "Product", now_ms: int) -> "int | None":
        """The time until a check is due, from the last pass or else from setting the sample."""
        if product.name not in self._samples:
            return None
        sample, since_ms = self._samples[product.name]
        if product.name in self._passed:
            since_ms = self._passed[product.name][1]
        life_ms = round(sample["hours"] * 3_600_000)
        return 0 if since_ms is None else max(0, since_ms + life_ms - now_ms)

    def _made_with(self, check: "Check", product: "Product") -> bool:
        instrument = check.get("instrument", self._instrument)
        return check["model"] == product.model.digest and instrument == self._instrument

    def _speaks_for(self, check: "Check", product: "Product") -> bool:
        now = self.sample(product)
        then = check.get("sample", now)
        same = now and then and (now["sample"], now["values"]) == (then["sample"], then["values"])
        return bool(same) and self._made_with(check, product)

    def _is_warned(self, product: "Product") -> bool:
        again = self.again(product)
        return product.name in self._warned or bool(again and again.verdict == WARN)
