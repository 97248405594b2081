"""From a chemist's request to a check sample, or to a counter's check source."""

from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from atline_device.control.requests import Request
from atline_device.core.check_source import CHECKED
from atline_device.core.events import CHECK_SET, Note
from atline_device.core.options import number, parsed
from atline_device.core.product import Product
from atline_device.core.records import CheckSample
from atline_shared import AtlineError

ACTION_PER_WARNING = 1.5  # Three standard deviations to two.
SOURCE_WARNING = 0.1  # Of a check source's rate. A judgement, which allows for how it is placed.
T = TypeVar("T")


def among(name: str, names: Collection[str], what: str) -> str:
    """The one of `names` that was meant, whatever its letter case."""
    found = [name] if name in names else [n for n in names if n.casefold() == name.casefold()]
    if len(found) != 1:
        problem = f"there is no {what} {name!r}" if name else f"name the {what}"
        raise AtlineError(f"{problem}. Choose from: {', '.join(names) or 'nothing'}.")
    return found[0]


def by_constituent(given: Mapping[str, T], names: Collection[str]) -> dict[str, T]:
    """Values under the model's own names. Where only one is possible, it may be left empty."""
    only = next(iter(names)) if len(names) == 1 else ""
    if "" in given and names and not only:
        raise AtlineError(f"name the constituent, as in {next(iter(names))}={given['']}.")
    found = {among(name or only, names, "constituent"): value for name, value in given.items()}
    if len(found) < len(given):
        raise AtlineError("a constituent is given twice. Keep one.")
    return found


def check_sample(request: Request, product: Product) -> CheckSample:
    known, classifier = {each.name: each for each in product.constituents}, product.model.classifier
    names = [classifier.name] if classifier else known
    values: dict[str, float | str] = {
        name: among(text, classifier.accept or classifier.classes, name)
        if classifier
        else parsed(number(-1e9, 1e9), text, f"the value of {name}")
        for name, text in (by_constituent(request.values, names) if names else {}).items()
    }
    if names and not values:
        raise AtlineError("give what the check sample is known to hold, as --value NAME=X.")

    def interval(name: str) -> float | None:
        widening = known[name].equation.widening(values[name])
        return None if known[name].half_width is None else float(known[name].half_width * widening)

    return _with_limits(request, "check sample", values, interval)


def check_source(request: Request) -> CheckSample:
    rates = {
        name: parsed(number(1e-3, 1e9), text, f"the value of {name}")
        for name, text in by_constituent(request.values, CHECKED).items()
    }
    if not rates:
        raise AtlineError("give the check source's counts a second, as --value rate=X.")
    return _with_limits(request, "check source", rates, lambda name: SOURCE_WARNING * rates[name])


def _with_limits(
    request: Request,
    default_name: str,
    values: Mapping[str, float | str],
    usual_warning: Callable[[str], float | None],
) -> CheckSample:
    numeric = [name for name, value in values.items() if not isinstance(value, str)]
    warning, action = (by_constituent(each, numeric) for each in (request.warning, request.action))
    for name in numeric:
        usual = action[name] / ACTION_PER_WARNING if name in action else usual_warning(name)
        if not (name in warning or usual):
            raise AtlineError(f"the model does not know its error for {name}. Give --action.")
        warning.setdefault(name, float(f"{usual or 0:.2g}"))
        if warning[name] > action.setdefault(name, ACTION_PER_WARNING * warning[name]):
            raise AtlineError(f"the warning limit of {name} is past its action limit. Swap them.")
    return {
        "sample": request.sample or default_name,
        "values": dict(values),
        "warning": warning,
        "action": action,
        "hours": request.hours,
    }


def defined(product: str, sample: CheckSample) -> Note:
    limits = [
        f"{name} {value:g}, warning at ± {sample['warning'][name]:g}, "
        f"action at ± {sample['action'][name]:g}"
        if name in sample["action"]
        else f"{name} {value}"
        for name, value in sample["values"].items()
    ]
    what = "; ".join([*limits, f"due every {sample['hours']:g} h"])
    message = f"the check sample of {product} is {sample['sample']!r}: {what}"
    return Note(CHECK_SET, message, sample, product)
