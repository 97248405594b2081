"""The check sample: material of known values, which alone can show that an analyser has drifted."""

from atline_device.core.events import CHECK_FAILED, CHECK_PASSED, CHECK_SET, CHECK_WARNING, Note
from atline_shared.verdicts import PASS, WARN, Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.product import Product
    from atline_device.core.records import CheckSample
    from atline_shared import Result

NEVER_CHECKED = "never checked"
REMEDY = "Present the check sample"
ROUNDING = 5e-7  # Four steps of a 32-bit float, so that a value on its limit is within it.


class CheckSamples:
    """Each product's check sample and standing. All of it follows from the notes, in order."""

    def __init__(self) -> None:
        self._samples: dict[str, tuple[CheckSample, int | None]] = {}
        self._passed: dict[str, tuple[str, int | None]] = {}  # With which model, and when.
        self._warned: set[str] = set()
        # A failure may be the instrument's, so it stops each product that has not passed since.
        self._failed: dict[str, set[str]] = {}

    def recall(self, note: Note, at_ms: "int | None") -> None:
        """A check whose age cannot be known, `at_ms` None, is overdue."""
        name = note.subject
        if note.kind == CHECK_SET:
            self._samples[name] = (note.detail, at_ms)
        elif note.kind == CHECK_WARNING:
            self._warned.add(name)
        elif note.kind == CHECK_FAILED:
            self._failed[name] = set()
        elif note.kind == CHECK_PASSED:
            self._passed[name] = (note.detail["model"], at_ms)
            self._warned.discard(name)
            self._failed.pop(name, None)
            for cleared in self._failed.values():
                cleared.add(name)

    def sample(self, product: "Product") -> "CheckSample | None":
        return self._samples[product.name][0] if product.name in self._samples else None

    def obstacle(self, product: "Product") -> "Reason | None":
        for name, cleared in self._failed.items():
            if product.name not in cleared:
                text = f"the check sample of {name} failed. Put the analyser right. {REMEDY}"
                return Reason("check_failed", text)
        return None

    def findings(self, product: "Product", now_ms: int) -> "list[Reason]":
        findings = []
        if product.name in self._warned:
            findings.append(
                Reason("check_warning", "the last check was past its warning limit. " + REMEDY)
            )
        if self.left_ms(product, now_ms) == 0:
            findings.append(Reason("check_overdue", "the check is overdue. " + REMEDY))
        return findings

    def state(self, product: "Product", now_ms: int) -> str:
        if self.obstacle(product):
            return "failed"
        checked = self._passed.get(product.name, ("",))[0] == product.model.digest
        if checked and self.left_ms(product, now_ms) == 0:
            return "overdue"
        if product.name in self._warned:
            return "warning"
        return "passed" if checked else NEVER_CHECKED

    def compare(self, product: "Product", result: "Result") -> "list[Reason]":
        """Findings for `judge`. As with any limit, it is the value as shown that is judged."""
        sample, shown, findings = self._samples[product.name][0], result.shown, []
        for name in sorted(sample["values"]):
            known = sample["values"][name]
            if name not in shown:
                findings.append(
                    Reason(
                        "check_past_action",
                        f"the model gives no {name}. Set the check sample again",
                    )
                )
            elif isinstance(known, str):
                if shown[name] != known:
                    findings.append(
                        Reason(
                            "check_past_action", f"{name} is {shown[name]}, and should be {known}"
                        )
                    )
            else:
                off = abs(float(shown[name]) - known) - ROUNDING * abs(known)
                action = not off <= sample["action"][name]
                if action or not off <= sample["warning"][name]:
                    kind, limits = (
                        ("action", sample["action"]) if action else ("warning", sample["warning"])
                    )
                    limit = f"the {kind} limit, {known:g} +/- {limits[name]:g}"
                    text = f"{name} {shown[name]} is past {limit}"
                    findings.append(
                        Reason("check_past_action" if action else "check_warning", text)
                    )
        return findings

    def conclude(self, product: "Product", result: "Result", now_ms: int) -> Note:
        kind = {PASS: CHECK_PASSED, WARN: CHECK_WARNING}.get(result.verdict or "", CHECK_FAILED)
        message = f"{kind} for {product.name}"
        note = Note(kind, message, {"model": product.model.digest}, product.name)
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
