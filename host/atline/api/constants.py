"""The function behind `atline constants`."""

from collections.abc import Mapping, Sequence

from atline.api.fitted import Fitted
from atline.api.inputs import Numbers, listed
from atline.calibration.equations import Equation, from_constants
from atline.modelfile.criteria import by_target
from atline.preparation.limits import check_warning_limits
from atline.support.arguments import checked
from atline_shared.header import Limits


@checked
def constants(
    equations: str | Sequence[str],
    *,
    sep: Numbers | None = None,
    ranges: Mapping[str, Limits] | None = None,
    spec: Mapping[str, Limits] | None = None,
    warn: Mapping[str, Limits] | None = None,
    product: str | None = None,
) -> Fitted:
    """Make a model from a filter instrument's constants, such as "protein: 23.07, 1680=28.1"."""
    parsed = list(map(Equation.parse, listed(equations)))
    names = [equation.name for equation in parsed]
    check_warning_limits(spec, warn, names)
    errors = by_target({} if sep is None else sep, names)
    return Fitted(
        from_constants(parsed, sep=errors, ranges=ranges, spec=spec, warn=warn, product=product)
    )
