"""Statistics of each variable, and of pairs. Missing values are stepped over."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from atline.data import Table
from atline.preparation.linalg import evenly_spaced
from atline.preparation.parts import Floats
from atline_shared import AtlineError

MOST_FOR_NORMALITY = 5000  # Beyond this, the p-value of Shapiro and Wilk's test is unreliable.
NOT_QUANTITIES = {"batch", "class", "replicate", "seq", "set"}


@dataclass(frozen=True)
class Variable:
    name: str
    count: int
    missing: int
    mean: float = np.nan
    sd: float = np.nan
    least: float = np.nan
    median: float = np.nan
    most: float = np.nan
    skewness: float = np.nan
    normality_p: float = np.nan


def describe_variable(name: str, values: Floats) -> Variable:
    present = values[np.isfinite(values)]
    counts = name, len(present), len(values) - len(present)
    if not len(present):
        return Variable(*counts)
    mean, (least, median, most) = present.mean(), np.quantile(present, [0, 0.5, 1])
    sd = present.std(ddof=1) if len(present) > 1 else np.nan
    if len(present) < 3 or least == most:
        return Variable(*counts, mean, sd, least, median, most)
    standard = (present - mean) / present.std()
    normality = stats.shapiro(standard[evenly_spaced(len(present), MOST_FOR_NORMALITY)]).pvalue
    return Variable(*counts, mean, sd, least, median, most, np.mean(standard**3), normality)


def quantities(table: Table) -> dict[str, Floats]:
    """The columns beside the spectra that mostly hold numbers, such as laboratory values."""
    found = {}
    for header, cells in table.columns.items():
        if header == table.sample_column or header.casefold() in NOT_QUANTITIES:
            continue
        try:
            values = table.reference(header).values
        except AtlineError:  # Dates and codes can look like doubtful numbers.
            continue
        if 2 * np.isfinite(values).sum() > sum(map(bool, cells)):
            found[header] = values
    return found


def correlations(first: Floats, second: Floats) -> Floats:
    """Pearson's r for each column of `first` with each of `second`, on the rows that have both."""

    def split(values: Floats) -> tuple[Floats, Floats]:
        present = np.isfinite(values)
        centre = np.where(present, values, 0).sum(0) / np.maximum(present.sum(0), 1)
        return np.where(present, values - centre, 0), present.astype(float)

    (x, has_x), (y, has_y) = split(first), split(second)
    count, sum_x, sum_y = has_x.T @ has_y, x.T @ has_y, has_x.T @ y
    squares_x, squares_y = count * ((x * x).T @ has_y), count * (has_x.T @ (y * y))
    spread_x, spread_y = squares_x - sum_x**2, squares_y - sum_y**2
    varied = (count > 2) & (spread_x > 1e-9 * squares_x) & (spread_y > 1e-9 * squares_y)
    r = (count * (x.T @ y) - sum_x * sum_y) / np.sqrt(np.where(varied, spread_x * spread_y, np.nan))
    return np.asarray(np.clip(r, -1, 1))
