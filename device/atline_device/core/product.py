"""A product as the device measures it: a model, its adjustment, and its moisture basis."""

from atline_shared.constituent import Estimate
from atline_shared.verdicts import Observation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from atline_device.core.basis import Basis
    from atline_device.core.records import Adjustment
    from atline_device.core.settings import Settings
    from atline_shared import Evaluation
    from atline_shared.hints import Checks


class _Variant:
    """A constituent with some of its facts replaced. A loaded model must not change."""

    def __init__(self, constituent: "Any", **facts: object) -> None:
        self._constituent = constituent
        for name, fact in facts.items():
            setattr(self, name, fact)

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._constituent, name)


class _NotNegative(Observation):
    """The range is tested before the adjustment, which may then take an amount below nothing."""

    def __init__(self, estimate: Estimate) -> None:
        self._estimate = estimate

    def checks(self) -> "Checks":
        found, known = self._estimate, self._estimate.constituent
        if known.range and known.range[0] >= 0:
            text = " is below zero, so the adjustment does not suit this sample"
            possible = found.value >= -(known.half_width or 0)
            yield possible, "below_zero", lambda: f"{found.name} {found.shown()}{text}"


def variant(constituent: "Any", limited: bool, **facts: object) -> "Any":
    if not limited:
        facts.update({"spec": None, "warn": None, "spec_steps": None, "warn_steps": None})
    return _Variant(constituent, **facts)


class Product:
    """A product gives its model's values, adjusted, and on a moisture basis if it has one.

    To work a stored result out again, name the values that it had as `stored`.
    """

    def __init__(
        self,
        settings: "Settings",
        model: "Any",
        name: "str | None" = None,
        adjustment: "Adjustment | None" = None,
        stored: "Collection[str] | None" = None,
    ) -> None:
        self.model, self.name, self.adjustment = model, name or model.product, adjustment or {}
        self.constituents: list[Any] = model.constituents
        self.basis: Basis | None = None
        if settings.moisture_basis is not None:
            from atline_device.core.basis import basis_of  # Most boards need not hold it.

            self.basis = basis_of(settings, model, self.name, stored)
        if self.basis:
            self.constituents = self.basis.constituents

    def evaluate(self, reading: "list[float]", limited: bool = True) -> "Evaluation":
        """Evaluate a reading in the model's channels. Only if `limited` do its limits apply."""
        evaluation: Evaluation = self.model.evaluate(reading)
        if evaluation.fault or (limited and not self.adjustment and not self.basis):
            return evaluation
        estimates = {o.name or "": o for o in evaluation.observations if isinstance(o, Estimate)}
        for name, line in self.adjustment.items():
            estimate = estimates[name]
            estimate.value = line["slope"] * estimate.predicted + line["bias"]
            estimate.half_width = estimate.half_width and line["slope"] * estimate.half_width
        if self.adjustment:
            adjusted = [_NotNegative(estimates[name]) for name in sorted(self.adjustment)]
            evaluation.observations = list(evaluation.observations) + adjusted
        if self.basis:
            evaluation.observations = list(evaluation.observations) + self.basis.convert(estimates)
        for each in () if limited else evaluation.observations:
            if isinstance(each, Estimate):
                each.constituent = variant(each.constituent, False)
        return evaluation
