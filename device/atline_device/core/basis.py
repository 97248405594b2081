"""Values at a standard moisture.

Each is a further value, under a name of its own, so that a constituent's name always means what
the laboratory's column of that name meant. Only `lab_basis` can say which basis that was.
"""

from atline_device.core.product import variant
from atline_shared import AtlineError
from atline_shared.constituent import INFINITY, Estimate
from atline_shared.verdicts import Observation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from atline_device.core.product import Product
    from atline_device.core.settings import Settings
    from atline_shared.hints import Checks
    from atline_shared.reasons import Code

MOISTURE_NAMES = ("moisture", "water")
# With these, laboratories mark a value that is on a basis already, or is the dry matter itself.
# They count in the unit, or at the end of the name: "dry gluten" is as received.
ON_A_BASIS = (
    "dry", "dm", "dmb", "db", "dw", "dwb", "ds", "mb", "basis", "solids", "ts",
    "tr", "itr", "ms",
)  # fmt: skip


def _words(text: str) -> "list[str]":
    """The words and numbers in a text. A capital after a small letter starts a new word."""
    text = text.replace(".", "")
    spaced = [
        " " * ((now.isupper() and before.islower()) or now.isdigit() != before.isdigit())
        + (now if now.isalpha() or now.isdigit() else " ")
        for before, now in zip(" " + text, text)
    ]
    return "".join(spaced).lower().split()


def _is_on_a_basis(constituent: "Any") -> bool:
    name, unit = _words(constituent.name), _words(constituent.unit)
    marks = unit + name[-2 if name[-1:] in (["matter"], ["weight"]) else -1 :]
    at_a_number = any(a == "at" and b.isdigit() for a, b in zip(name + unit, (name + unit)[1:]))
    return at_a_number or any(word in ON_A_BASIS for word in marks)


def _declared(settings: "Settings", product: str, constituent: "Any") -> "float | str | None":
    """The basis of a constituent's laboratory values: a per cent, "as-is", or None if unknown."""
    table: Any = settings.lab_basis
    if not isinstance(table, dict):  # One word for all does not overrule a constituent's own mark.
        return None if _is_on_a_basis(constituent) else table
    own = table.get(product.lower())
    for found in (own if isinstance(own, dict) else {}, table):
        basis: float | str | None = found.get(constituent.name.lower())
        if isinstance(basis, (float, int, str)):
            return basis
    return None


def _in_per_cent(moisture: "Any") -> bool:
    return "%" in moisture.unit or moisture.unit.replace(" ", "").lower() == "g/100g"


def basis_of(
    settings: "Settings", model: "Any", name: str, stored: "Collection[str] | None"
) -> "Basis | None":
    percent = settings.moisture_basis
    if isinstance(percent, dict):
        percent = {each.lower(): percent[each] for each in percent}.get(name.lower())
    if percent is None or (stored is not None and len(stored) <= len(model.constituents)):
        return None
    return Basis(settings, model, name, percent, stored)


def vet(settings: "Settings", product: "Product", installed: "Collection[str]") -> None:
    """Raise `AtlineError` if a product would lose its basis to a slip, or get a senseless one."""
    table, known = settings.moisture_basis, [name.lower() for name in installed]
    if isinstance(table, dict) and product.name.lower() not in [name.lower() for name in table]:
        remedy = f'does not name {product.name!r}. Add it, with "as-is" if it has no basis'
        for name in [name for name in table if name.lower() not in known]:
            raise AtlineError(
                f"moisture_basis names {name!r}, which is not installed, and {remedy}."
            )
        if settings.limits_on == "basis":
            raise AtlineError(f"the limits are on the basis, but moisture_basis {remedy}.")
    if product.basis:
        # Asking for a basis says that the values are as received, but no verdict may rest on that.
        strict = settings.limits_on == "basis" or settings.lab_basis is not None
        for name in product.basis.undeclared if strict else ():
            raise AtlineError(
                f"the basis of the laboratory's values of {name} in {product.name} is not known. "
                + 'Set lab_basis = "as-is" if all are as received, or give each its own, as in '
                + f'lab_basis = {{"{name}" = "dry"}}.'
            )
        moisture = product.basis.moisture
        highest = moisture.range[1] if moisture.range else None
        doubtful = moisture.unit or (highest is not None and not 1 < highest <= 100)
        if doubtful and not _in_per_cent(moisture):
            raise AtlineError(
                f"a moisture basis needs {moisture.name} in per cent, which the model of "
                + f"{product.name} does not seem to give. Calibrate on per cent, with the column "
                + f"headed '{moisture.name} (%)'."
            )


class _Unconverted(Observation):
    def __init__(self, code: "Code", text: str) -> None:
        self._code, self._text = code, text

    def checks(self) -> "Checks":
        yield False, self._code, lambda: self._text


class Basis:
    def __init__(
        self,
        settings: "Settings",
        model: "Any",
        name: str,
        percent: float,
        stored: "Collection[str] | None",
    ) -> None:
        wanted = [settings.moisture.lower()] if settings.moisture else MOISTURE_NAMES
        names = [each.name.lower() for each in model.constituents]
        found = [each for each in model.constituents if each.name.lower() in wanted]
        suffix = f"_at_{percent:g}" if percent else "_dry"
        bases = {each.name: _declared(settings, name, each) for each in model.constituents}

        def needs_it(each: "Any") -> bool:
            if stored is not None:
                return each.name + suffix in stored
            basis = bases[each.name]
            there = _is_on_a_basis(each) if basis is None else basis == percent
            return not (there or each.name.lower() + suffix in names)

        chosen = [each for each in model.constituents if each not in found and needs_it(each)]
        self.undeclared = [each.name for each in chosen if bases[each.name] is None]
        self._bases = bases
        if len(found) != 1 or not chosen:
            raise AtlineError(
                f"a moisture basis needs a model of {name} that gives moisture, and something "
                + "else that is not on a basis already. Name the moisture with --moisture, or set "
                + "the basis for each product."
            )
        self.moisture, self._percent, moved = found[0], percent, settings.limits_on == "basis"
        # Typed constants may say nothing of the moisture's scale, so then each value must show it.
        self._unproven = stored is None and not (self.moisture.range or self.moisture.unit)
        # The value as it is answers for whether the reading can be trusted.
        trusted = {"range": (-INFINITY, INFINITY), "spread_limit": None, "disturbances": ()}
        self._pairs = [
            (variant(each, not moved), variant(each, moved, name=each.name + suffix, **trusted))
            for each in chosen
        ]
        as_is = {each.name: each for each, _ in self._pairs}
        self.constituents = [as_is.get(each.name, each) for each in model.constituents]
        self.constituents += [converted for _, converted in self._pairs]

    def convert(self, estimates: "dict[str, Estimate]") -> "list[Observation]":
        moisture = estimates[self.moisture.name]
        dry, doubt = 100 - moisture.value, moisture.half_width or 0
        if not dry > doubt:
            return [_Unconverted("too_wet", "the sample is too wet to convert to a moisture basis")]
        if self._unproven and not moisture.value > 1:
            text = (
                f"{moisture.name} {moisture.shown()} may be a fraction, and a basis needs per cent"
            )
            return [_Unconverted("moisture_scale", text)]
        converted: list[Observation] = []
        for constituent, on_basis in self._pairs:
            as_is, basis = estimates[constituent.name], self._bases[constituent.name]
            # From one fixed basis to another, the sample's own moisture plays no part.
            solids, unsure = (100 - basis, 0) if isinstance(basis, (float, int)) else (dry, doubt)
            factor = (100 - self._percent) / solids
            as_is.constituent, estimate = constituent, Estimate(on_basis, factor * as_is.value)
            if as_is.half_width is not None:
                # The two errors may go together, so they add in full.
                estimate.half_width = factor * (as_is.half_width + abs(as_is.value) * unsure / dry)
            converted.append(estimate)
        return converted
