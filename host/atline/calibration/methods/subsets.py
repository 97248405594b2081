"""Choosing a few channels for a regression, by sweeping a matrix of cross-products.

Each function takes the design's columns and the values, already centred if there is an intercept.
"""

from math import comb

import numpy as np

from atline.preparation.linalg import Unexplained
from atline.preparation.parts import Floats
from atline_shared import AtlineError
from atline_shared.errors import Option

DEPENDENT = 1e-12  # A channel with less of its sum of squares left over adds only rounding.
MOST_SUBSETS, MOST_BRANCHES = 5e8, 1e5  # Judgements, which bound the time that a search takes.
MOST_PAIRED = 5000  # channels, as the matrix of their products is held whole
BLOCK = 64  # rows of the table of pairs, to stay within the processor's cache


def _cross_products(design: Floats, values: Floats) -> Floats:
    both = np.c_[design / (np.linalg.norm(design, axis=0) + 1e-300), values]
    products: Floats = both.T @ both
    return products


def forward(
    design: Floats, values: Floats, count: int, start: list[int] | None = None
) -> list[int]:
    """Add the channel that helps most, up to `count` times. The order is that of entry."""
    left = Unexplained(design)
    least = DEPENDENT * left.squares
    chosen: list[int] = []
    forced = iter(start or [])
    for _ in range(count):
        free = left.squares > least
        if not free.any():
            break
        gains = (left.of(values) @ design) ** 2 / np.where(free, left.squares, 1)
        gains[~free] = -1
        best = next(forced, int(gains.argmax()))
        chosen.append(best)
        left.enter(best)
    return chosen


def _best_pair(products: Floats) -> tuple[float, list[int]]:
    """The least residual sum of squares over all pairs, and the pair."""
    own, shared = products.diagonal()[:-1], products[-1, :-1]
    own = np.where(own > DEPENDENT, own, np.inf)
    alone = products[-1, -1] - shared**2 / own
    best: tuple[float, list[int]] = (np.inf, [])
    for start in range(0, len(own) - 1, BLOCK):
        first = slice(start, min(start + BLOCK, len(own)))
        overlap = products[first, start:-1]
        gains = overlap / own[first, None]
        left = own[start:] - gains * overlap
        left[left <= DEPENDENT] = np.inf
        gains *= shared[first, None]
        gains -= shared[start:]
        gains *= gains
        gains /= left
        residuals = alone[first] - gains.max(1)
        row = int(residuals.argmin())
        if residuals[row] < best[0]:
            best = (residuals[row], [start + row, start + int(gains[row].argmax())])
    return best


def _best_subset(products: Floats, count: int) -> tuple[float, list[int]]:
    if count == 2:
        return _best_pair(products)
    best: tuple[float, list[int]] = (np.inf, [])
    for first in range(len(products) - count):
        if products[first, first] > DEPENDENT:
            column = products[first, first + 1 :]
            swept = np.outer(column, column / -products[first, first])
            swept += products[first + 1 :, first + 1 :]
            residual, others = _best_subset(swept, count - 1)
            if residual < best[0]:
                best = (residual, [first, *(first + 1 + other for other in others)])
    return best


def can_exhaust(channels: int, count: int) -> bool:
    if count > 1 and channels > MOST_PAIRED:
        return False
    return (
        comb(channels, count) <= MOST_SUBSETS and comb(channels, max(count - 2, 0)) <= MOST_BRANCHES
    )


def exhaustive(design: Floats, values: Floats, count: int) -> list[int]:
    """The `count` channels that fit best together."""
    channels = design.shape[1]
    if not can_exhaust(channels, count):
        raise AtlineError(
            f"there are {comb(channels, count):.1e} ways to choose {count} of {channels} channels, "
            "too many to try; choose fewer, narrow the range, or use ",
            Option("search", "forward"),
        )
    best = _best_subset(_cross_products(design, values), count)[1] if count > 1 else []
    return sorted(set(best)) or forward(design, values, count)
