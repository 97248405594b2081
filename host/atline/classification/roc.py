"""How well a score separates two kinds of row, whatever the threshold."""

import numpy as np

from atline.preparation.parts import Floats


def area_under_roc(positive: Floats, negative: Floats) -> float:
    """The chance that a positive row scores above a negative one. A tie counts as half."""
    ordered = np.sort(negative)
    below = ordered.searchsorted(positive, "left") + ordered.searchsorted(positive, "right")
    return float(below.mean() / (2 * len(negative)))


def roc_curve(positive: Floats, negative: Floats) -> tuple[Floats, Floats]:
    """The shares of negative and of positive rows at or above each threshold, from 0 to 1."""
    thresholds = np.unique(np.concatenate([positive, negative]))[::-1]

    def share(scores: Floats) -> Floats:
        return np.append(0, 1 - np.sort(scores).searchsorted(thresholds) / len(scores))

    return share(negative), share(positive)
