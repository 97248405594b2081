"""Gates that compare a curve with the references point by point: band depth and infimal depth."""

import numpy as np

from atline.gates.base import LIMIT_TOLERANCE, Limited, References, standardise
from atline.gates.limit import beta_limit, log_normal_limit, lowest_limit
from atline.gates.recipe import GateRecipe
from atline.preparation.linalg import evenly_spaced
from atline.preparation.parts import READING, Floats, Integers, Mask, compact, run_distances
from atline_shared.header import Band, Infimal, View

BAND_REFERENCES = 16  # On four data sets, 16 judged as well as all the references did.
INFIMAL_REFERENCES = 100  # A judgement, which bounds the file's size and the time to score.
SLACK = 0.01  # SDs within which two values tie, so that rounding does not decide a count


def representatives(standard: Floats, most: int) -> Integers:
    """The member nearest the centre of each of `most` Ward clusters."""
    from scipy.cluster.hierarchy import cut_tree, linkage

    if len(standard) <= most:
        return np.arange(len(standard))
    clusters = cut_tree(linkage(standard, "ward"), most)[:, 0]
    chosen = []
    for cluster in np.unique(clusters):
        members = np.flatnonzero(clusters == cluster)
        gaps = standard[members] - standard[members].mean(0)
        chosen.append(members[np.vecdot(gaps, gaps).argmin()])
    return np.sort(chosen)


def band_gate(references: References, recipe: GateRecipe) -> Limited:
    """The band depth gate. Each spectrum meets the exported references, less its own group's."""
    normalised, seen = references.normalised()
    chosen = np.zeros(len(seen), bool)
    standard = standardise(seen, READING, references.variance(seen))[1]
    chosen[representatives(standard, BAND_REFERENCES)] = True

    def distance(known: Mask, source: View) -> Band:
        scaled, rows = standardise(seen[known], source, references.variance(seen[known]))
        left = chosen[known]
        # A band takes two curves, and one large group may have supplied nearly all of them.
        kept = rows[left] if left.sum() >= 2 else rows[representatives(rows, BAND_REFERENCES)]
        return {"kind": "band", "view": scaled, "references": compact(kept)}

    scores = references.held_out(lambda out: run_distances([distance(~out, READING)], seen[out]))
    limit = log_normal_limit(scores[:, 0], recipe.coverage)
    exported = distance(np.ones(len(seen), bool), normalised)
    return Limited([exported], limit, LIMIT_TOLERANCE * limit, scores[:, 0])


def infimal_gate(references: References, recipe: GateRecipe) -> Limited:
    normalised, seen = references.normalised()

    def distance(known: Floats, source: View) -> Infimal:
        scaled, rows = standardise(known, source, references.variance(known))
        kept = compact(rows[evenly_spaced(len(rows), INFIMAL_REFERENCES)])
        return {"kind": "infimal", "view": scaled, "references": kept, "slack": SLACK}

    scores = references.held_out(
        lambda out: run_distances([distance(seen[~out], READING)], seen[out])
    )[:, 0]
    # The score moves in steps of one channel, and the limit lies between two of them. The area
    # cannot pass 1, so a curve that is outside everywhere must fail whatever the coverage.
    points = seen.shape[1]
    step = 1 / (points + 1)
    nearest = round(beta_limit(scores, recipe.coverage) / step)
    # With few channels or many ties, one step holds so many scores that no beta distribution can
    # say on which side it belongs. The held-out scores decide.
    fewest = np.ceil(lowest_limit(scores, references.folds, recipe.coverage) / step)
    limit = step * float(np.clip(max(nearest, fewest), 1, points))
    return Limited([distance(seen, normalised)], limit, 4 * step, scores)
