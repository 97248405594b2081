"""Members that learn from each sample's mean spectrum, where samples were packed several times.

Repacks share one laboratory value, and its error. Taken as separate rows they make that error look
like signal, so a member follows it too closely. One that learns from the means does not.
"""

from functools import cached_property

import numpy as np

from atline.calibration.methods.auto.evidence import Posterior, Problem, optimise
from atline.calibration.methods.auto.member import (
    MOST_TEACHING_ROWS,
    Lesson,
    Member,
    as_member,
    find_curvature,
    solve,
)
from atline.calibration.methods.auto.scales import Scale
from atline.calibration.methods.auto.solution import own_solution
from atline.calibration.methods.auto.suspects import Suspects
from atline.preparation import groups as grouping
from atline.preparation.linalg import rms

FEWEST_PACKS = 1.5  # for each sample, on average. With fewer, the means are nearly the rows.
# How far repeats may move a model of means, in its own errors. Repacks gave 0.2 to 1.4, and
# repeats at other temperatures over 17.
MOST_SCATTER = 3.0


class Pooled:
    """A lesson on one scale, with the rows of each analysis averaged."""

    def __init__(self, lesson: Lesson, scale: Scale) -> None:
        self._lesson, self._scale, rows = lesson, scale, lesson.rows
        self._analyses = grouping.number(zip(rows.replicates, rows.values, strict=True))
        self._firsts = np.unique(self._analyses, return_index=True)[1]
        self.samples = len(self._firsts)

    @cached_property
    def _linear(self) -> tuple[Posterior, float]:
        whole = self._lesson.problem(self._scale)
        means = np.asfortranarray(grouping.means(whole.features, self._analyses))
        suspects = Suspects(np.arange(self.samples))
        problem = Problem(means, whole.values[self._firsts], whole.design, suspects)
        return optimise(problem, np.zeros(whole.design.shape[1] + 1), np.ones(self.samples))

    def are_repacks(self) -> bool:
        """Whether the repeats differ too little to teach anything, as temperatures would."""
        if self.samples > min(len(self._analyses) / FEWEST_PACKS, MOST_TEACHING_ROWS):
            return False
        linear = self._linear[0]
        within = self._lesson.expansion.features - linear.problem.features[self._analyses]
        scatter = rms(within @ own_solution(linear).coefficients)
        return scatter < MOST_SCATTER * rms(linear.dual / linear.precisions)

    def member(self) -> Member:
        """It is solved on all rows, so that it still suits a single pack."""
        lesson, (linear, cost) = self._lesson, self._linear
        groups = lesson.rows.held_together()[self._firsts]
        curvature = find_curvature(linear, cost, lesson.seat.families, groups)
        weights = (curvature.posterior if curvature else linear).weights
        shared = (weights * np.bincount(self._analyses))[self._analyses]
        solution = solve(linear, curvature, lesson.problem(self._scale), shared)
        return as_member(lesson, self._scale, linear, curvature, solution)
