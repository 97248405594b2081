"""Taking a line's test through the quiet parts of a log a block at a time, which is far quicker."""

import math

import numpy as np

from atline.counting.tuning import running_sums
from atline.preparation.parts import Floats
from atline_shared.line import LineTest, Side

NEAR = 0.99  # of an alarm. Anything nearer is left to the test, so that rounding decides nothing.


def _ends(side: Side, counts: Floats) -> dict[int, tuple[float, int]] | None:
    """Each cumulative sum and its age after these counts, unless they come near an alarm."""
    walk = np.cumsum(np.concatenate([side.recent[::-1], counts]))
    ends, odds = {}, 0.0
    for place, window in enumerate(side.windows):
        gain, balance = side.gains[place], side.balances[place]
        if window:
            totals = walk[side.memory :] - walk[side.memory - window : -window]
            highest = gain * ((totals.max() if gain > 0 else totals.min()) - window * balance)
        else:
            sums = running_sums(gain * (counts - balance), side.sums[place])
            last_zero = int(sums[::-1].argmin())
            age = last_zero if sums[-1 - last_zero] <= 0 else side.ages[place] + len(counts)
            highest, ends[place] = sums.max(), (float(sums[-1]), age)
        odds += math.exp(min(highest - side.limits[place], 1))
    return ends if odds < NEAR else None


def _skip(test: LineTest, counts: Floats, seconds: float) -> bool:
    """Take these counts, which lie within one block, if they are surely quiet."""
    found = []
    for side in (test.rise, test.fall):
        if len(side.recent) < side.memory or (ends := _ends(side, counts)) is None:
            return False
        found.append((side, ends))
    for side, ends in found:
        side.remember(counts[::-1][: side.memory].tolist())
        for place, end in ends.items():
            side.sums[place], side.ages[place] = end
    test.tally(float(counts.sum()), seconds * len(counts), len(counts))
    return True


def skim(test: LineTest, counts: Floats, seconds: float) -> int:
    """Take counts of `seconds` each while the test is surely quiet, and say how many that was."""
    taken = 0
    while taken < len(counts) and not (test.changing or test.alarm):
        block = counts[taken : taken + test.left]
        if not _skip(test, block, seconds):
            break
        taken += len(block)
    return taken
