"""A product as the device measures it: a model, its adjustment, and its moisture basis."""

from atline_shared import AtlineError
from atline_shared.constituent import Estimate
from atline_shared.verdicts import Observation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.records import Adjustment
    from atline_device.core.settings import Settings
    from atline_shared import Evaluation
    from atline_shared.hints import Checks

MOISTURE_NAMES = ("moisture", "water")


class _Variant:
    """A constituent with some of its facts replaced. A loaded model must not change."""

    def __init__(self, constituent: "Any", **facts: object) -> None:
        self._constituent = constituent
        for name, fact in facts.items():
            setattr(self, name, fact)

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._constituent, name)


def _variant(constituent: "Any", limited: bool, **facts: object) -> "Any":
    if not limited:
        facts.update({"spec": None, "warn": None, "spec_steps": None, "warn_steps": None})
    return _Variant(constituent, **facts)


class _NoDryMatter(Observation):
    def checks(self) -> "Checks":
        yield False, "too_wet", lambda: "the sample is too wet to convert to a moisture basis"


class Product:
    """A product gives its model's values, adjusted, and on a moisture basis if it has one.

    A value on a moisture basis is a further value, under a name of its own, so that a
    constituent's name always means what the laboratory's column of that name meant.
    """

    def __init__(
        self,
        settings: "Settings",
        model: "Any",
        name: "str | None" = None,
        adjustment: "Adjustment | None" = None,
    ) -> None:
        self.model, self.name, self.adjustment = model, name or model.product, adjustment or {}
        basis = settings.moisture_basis
        self._basis = basis.get(self.name) if isinstance(basis, dict) else basis
        self._converted: dict[str, Any] = {}
        self._as_is = {each.name: each for each in model.constituents}
        if self._basis is not None:
            self._prepare_basis(settings)
        self.constituents = [self._as_is[each.name] for each in model.constituents]
        self.constituents += self._in_order(self._converted)

    def evaluate(self, reading: "list[float]", limited: bool = True) -> "Evaluation":
        """Evaluate a reading in the model's channels. Only if `limited` do its limits apply."""
        evaluation: Evaluation = self.model.evaluate(reading)
        if evaluation.fault or (limited and not self.adjustment and not self._converted):
            return evaluation
        estimates = {o.name: o for o in evaluation.observations if isinstance(o, Estimate)}
        for name, estimate in estimates.items():
            assert name
            estimate.constituent = self._as_is[name]
            if name in self.adjustment:
                slope, bias = self.adjustment[name]["slope"], self.adjustment[name]["bias"]
                estimate.value = slope * estimate.predicted + bias
                estimate.half_width = estimate.half_width and slope * estimate.half_width
        if self._converted:
            evaluation.observations = list(evaluation.observations) + self._convert(estimates)
        for each in () if limited else evaluation.observations:
            if isinstance(each, Estimate):
                each.constituent = _variant(each.constituent, False)
        return evaluation

    def _in_order(self, by_name: "dict[str, Any]") -> "list[Any]":
        """MicroPython's dictionaries keep no order."""
        return [by_name[each.name] for each in self.model.constituents if each.name in by_name]

    def _prepare_basis(self, settings: "Settings") -> None:
        wanted = [settings.moisture.lower()] if settings.moisture else MOISTURE_NAMES
        found = [name for name in self._as_is if name.lower() in wanted]
        if len(found) != 1 or len(self._as_is) < 2:
            raise AtlineError(
                f"a moisture basis needs a model of {self.name} that gives moisture and something "
                + "else. Name the moisture with --moisture, or set the basis for each product."
            )
        self._moisture = found[0]
        suffix = f"_at_{self._basis:g}" if self._basis else "_dry"
        moved = settings.limits_on == "basis"
        for each in self.model.constituents:
            if each.name != self._moisture:
                self._as_is[each.name] = _variant(each, not moved)
                # The value as it is answers for whether the reading can be trusted.
                trusted = {"range": None, "spread_limit": None, "disturbance": None}
                self._converted[each.name] = _variant(
                    each, moved, name=each.name + suffix, **trusted
                )

    def _convert(self, estimates: "dict[Any, Estimate]") -> "list[Observation]":
        moisture = estimates[self._moisture]
        dry, doubt = 100 - moisture.value, moisture.half_width or 0
        if not dry > doubt:
            return [_NoDryMatter()]
        factor, converted = (100 - (self._basis or 0)) / dry, {}
        for name, constituent in self._converted.items():
            as_is = estimates[name]
            converted[name] = estimate = Estimate(constituent, factor * as_is.value)
            if as_is.half_width is not None:
                # The two errors may go together, so they add in full.
                estimate.half_width = factor * (as_is.half_width + abs(as_is.value) * doubt / dry)
        return self._in_order(converted)
