"""A model from the constants of an existing filter instrument. It has no gate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from atline.data import Table
from atline.modelfile.export import VALUE_TOLERANCE, ModelFile, export, header_for
from atline.preparation.limits import check_targets, decimals_for, limits_by_target
from atline.preparation.parts import READING
from atline.support.arguments import LARGEST
from atline_shared import AtlineError
from atline_shared.errors import Option
from atline_shared.header import About, Limits

NORMAL_95 = 1.96  # SDs that hold 95% of a normal distribution
UNKNOWN_SEP = 0.1  # A judgement, which shows a value with no stated error to two decimals.


@dataclass(frozen=True)
class Equation:
    """An equation: value = intercept + Σ coefficient × the reading at that wavelength"""

    name: str
    intercept: float
    coefficients: Mapping[float, float]

    @classmethod
    def parse(cls, text: str) -> "Equation":
        """Read "protein: 23.07, 1680=28.1, 2180=-240"."""
        name, _, terms = text.partition(":")
        try:
            intercept, *pairs = terms.split(",")
            numbers = [tuple(map(float, pair.split("="))) for pair in pairs]
            equation = cls(name.strip(), float(intercept), dict(numbers))  # type: ignore[arg-type]
            if pairs and (np.abs([equation.intercept, *np.ravel(numbers)]) <= LARGEST).all():
                if len(equation.coefficients) < len(pairs):
                    raise AtlineError(f"the equation for {name} gives one wavelength twice")
                return equation
        except ValueError:
            pass
        raise AtlineError(
            f"cannot understand the equation {text!r}; write the intercept and then each filter, "
            "with decimal points, as in 'protein: 23.07, 1680=28.1, 2180=-240'"
        )


def from_constants(
    equations: Sequence[Equation],
    *,
    sep: Mapping[str, float] | None = None,
    ranges: Mapping[str, Limits] | None = None,
    spec: Mapping[str, Limits] | None = None,
    warn: Mapping[str, Limits] | None = None,
    product: str | None = None,
) -> ModelFile:
    """A model of equations. `sep` gives intervals, and values far outside `ranges` are outliers."""
    names = [equation.name for equation in equations]
    check_targets(names)
    ranges, spec, warn = (limits_by_target(given or {}, names) for given in (ranges, spec, warn))
    for name in names:
        if None in ranges.get(name, (None,)):
            raise AtlineError(
                f"nothing else can show that a value of {name} is nonsense, so give both ends of "
                "the range that its constants were made for, with ",
                Option("ranges"),
            )
    channels = sorted({channel for equation in equations for channel in equation.coefficients})
    # With no data to replay, the self-test and the 32-bit check use typical absorbances.
    typical = Table(
        "constants", np.random.default_rng(0).uniform(0.1, 2, (50, len(channels))), tuple(channels)
    )
    note = "Ungated: nothing checks that a sample is like those that the constants were made for."
    about: About = {"method": "constants", "left_out": [], "notes": [note]}
    header = header_for(typical, "calibration", product or "+".join(names), about)
    for equation in equations:
        name, error = equation.name, (sep or {}).get(equation.name)
        if error is not None and not 0 < error < math.inf:
            raise AtlineError(f"the SEP of {name} must be above 0")
        decimals = decimals_for(error or UNKNOWN_SEP, spec.get(name), warn.get(name))
        coefficients = np.array([equation.coefficients.get(c, 0.0) for c in channels])
        header["constituents"].append(
            {
                "name": name,
                "unit": "",
                "decimals": decimals,
                "spec": spec.get(name),
                "warn": warn.get(name),
                "range": cast("tuple[float, float]", ranges[name]),
                "intercept": equation.intercept,
                "heads": [{"kind": "linear", "view": READING, "coefficients": coefficients}],
                "spread": None,
                "spread_limit": None,
                "half_width": error and NORMAL_95 * error,
                "tolerance": VALUE_TOLERANCE * (error or UNKNOWN_SEP),
                "chosen": {},
                "validation": {},
            }
        )
    return export(header, typical.readings)
