"""A selection that satisfies the constraints, or the constraints that are in conflict.

Only the budget tells apart the members of a class, and the cheapest are always the easiest to
afford. So the question is one of how many to take from each class: a small program, whatever N.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from app.core.errors import Infeasible, VerificationFailed
from app.core.selection.constraints import Constraints, Rows
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.highs import SAFE_MARGIN, Program
from app.core.types import Bools, Floats, Ints

_SECONDS = 60.0
# Rounding gives the first good set, so it gets this long even when time is up.
_LEAST_SECONDS = 1.0
_FIRST_TANGENTS = 32


class Headcounts:
    """The constraints, in terms of the number taken from each class's free members.

    With a `deadline` the solver may give up, and an answer of None then proves nothing.
    """

    def __init__(
        self, constraints: Constraints, *, whole: bool, deadline: Deadline | None = None
    ) -> None:
        self.constraints, self.whole, self.deadline = constraints, whole, deadline
        self._finished = True
        rows, free = constraints.rows, np.flatnonzero(constraints.free)
        self.costs = (
            rows.matrix[[-1]].toarray()[0] if constraints.budget else np.zeros(constraints.count)
        )
        ordered = free[np.argsort(constraints.classes[free], kind="stable")]
        borders = np.flatnonzero(np.diff(constraints.classes[ordered])) + 1
        self.members: list[Ints] = np.split(ordered, borders) if len(free) else []
        self.sizes = np.array([len(members) for members in self.members])

    def nearest(self, target: Floats, merit: Floats) -> Floats | None:
        """A selection with headcounts nearest to those of `target`, or None where there is none.

        Each class gives its members of highest `merit`, as far as the budget allows.
        """
        wanted = np.array([target[members].sum() for members in self.members])
        limit = self._time_limit()
        for margin in (0.0, SAFE_MARGIN):
            counts = self._solve(wanted, margin, limit) if self.members else wanted
            if counts is None:
                return None
            selection = self._fill_within_budget(counts, merit)
            if self._holds(selection):
                return selection
        return None

    def extreme_size(self, *, largest: bool) -> float | None:
        """A bound on the size of feasible selections, upper if `largest`. None if none exists."""
        wanted = self.sizes * float(largest)
        counts = self._solve(wanted, 0.0, self._time_limit()) if self.members else self.sizes
        if not self._finished:
            return float(self.constraints.count * largest)
        return None if counts is None else float(counts.sum() + self.constraints.lower.sum())

    def _holds(self, selection: Floats) -> bool:
        return not self.constraints.violations(selection > 0.5 if self.whole else selection)

    def _time_limit(self) -> Deadline:
        """The time for one question, which all the programs that answer it share."""
        left = max(self.deadline.remaining, _LEAST_SECONDS) if self.deadline else _SECONDS
        return Deadline(min(left, _SECONDS))

    def _solve(self, wanted: Floats, margin: float, limit: Deadline) -> Floats | None:
        program = self._program(wanted, margin)
        known = self._first_tangents()
        fresh = known
        while True:
            self._add_tangents(program, fresh)
            answer = program.solve(seconds=limit.remaining)
            self._finished = answer.finished
            if self.deadline and not answer.finished:
                self.deadline.stops()
            if answer.values is None:
                if answer.finished or self.deadline:
                    return None
                raise VerificationFailed("The solver could not tell whether the constraints hold.")
            counts = answer.values["chosen"][: len(wanted)]
            if not self.constraints.budget or (self.deadline and not answer.finished):
                return counts
            fresh = set(enumerate(np.minimum(counts.astype(np.intp), self.sizes - 1))) - known
            if not fresh:
                return counts
            known = known | fresh

    def _program(self, wanted: Floats, margin: float) -> Program:
        """Variables "chosen" are the headcounts, followed by what each class spends."""
        classes, rows = len(self.members), self.constraints.rows
        is_budget = np.arange(len(rows.low))[:, None] == len(rows.low) - 1
        is_budget &= self.constraints.budget is not None
        by_class = rows.matrix[:, [members[0] for members in self.members]].multiply(~is_budget)
        spending = sparse.csr_array(is_budget) @ sparse.csr_array(np.ones((1, classes)))
        taken = rows.matrix @ self.constraints.lower
        matrix = sparse.csr_array(sparse.hstack([by_class, spending]))
        reach = np.full(classes, np.abs(self.costs).sum())
        program = Program()
        program.add_variables(
            "chosen",
            np.r_[np.zeros(classes), -reach],
            np.r_[self.sizes, reach],
            whole=np.repeat([self.whole, False], classes),
        )
        program.add_variables("distance", 0, self.sizes + 1, gain=-0.1)
        restated = Rows(matrix, rows.level, rows.low - taken, rows.high - taken)
        program.add_constraints(self.constraints, restated, whole=self.whole, margin=margin)
        counts, identity = sparse.eye_array(classes, 2 * classes), sparse.eye_array(classes)
        program.add_rows(wanted, np.inf, chosen=counts, distance=identity)
        program.add_rows(-np.inf, wanted, chosen=counts, distance=-identity)
        return program

    @cached_property
    def _cheapest(self) -> list[Floats]:
        """For each class, the least that 0, 1, 2, … of its members cost."""
        return [np.r_[0.0, np.sort(self.costs[members]).cumsum()] for members in self.members]

    def _first_tangents(self) -> set[tuple[int, int]]:
        if not self.constraints.budget:
            return set()
        return {
            (index, int(count))
            for index, size in enumerate(self.sizes)
            for count in np.linspace(0, size - 1, min(size, _FIRST_TANGENTS))
        }

    def _add_tangents(self, program: Program, places: set[tuple[int, int]]) -> None:
        """Bound each class's spending from below, at each (class, headcount) in `places`.

        The least cost is convex and piecewise linear in the headcount, so it lies above each piece.
        """
        if not places:
            return
        classes, counts = np.array(sorted(places)).T
        before, after = np.array(
            [self._cheapest[c][k : k + 2] for c, k in zip(classes, counts, strict=True)]
        ).T
        lines, width = np.arange(len(places)), len(self.members)
        entries = np.r_[before - after, np.ones(len(places))]
        where = (np.r_[lines, lines], np.r_[classes, classes + width])
        block = sparse.csr_array((entries, where), shape=(len(places), 2 * width))
        program.add_rows(before - (after - before) * counts, np.inf, chosen=block)

    def _fill_within_budget(self, counts: Floats, merit: Floats) -> Floats:
        """Take `counts` from each class by merit, with a rising penalty on cost until it fits."""
        if not self.constraints.budget:
            return self._fill(counts, merit)
        if spread := np.ptp(merit):
            for price in (0.0, *(spread * 4.0 ** np.arange(-12, 3))):
                selection = self._fill(counts, merit - price * self.costs)
                if self._holds(selection):
                    return selection
        return self._fill(counts, -self.costs)

    def _fill(self, counts: Floats, merit: Floats) -> Floats:
        selection = self.constraints.lower.copy()
        for members, count in zip(self.members, counts, strict=True):
            best = members[highest(merit[members], int(np.ceil(count)))]
            selection[best] = 1.0
            if count % 1:
                selection[best[np.argmin(merit[best])]] = count % 1
        return selection


def highest(values: Floats, count: int) -> Ints:
    """The positions of the `count` highest values, in linear time. Earlier ones win ties."""
    if not 0 < count < len(values):
        return np.arange(min(count, len(values)))
    cutoff = np.partition(values, -count)[-count]
    above = np.flatnonzero(values > cutoff)
    return np.concatenate([above, np.flatnonzero(values == cutoff)[: count - len(above)]])


def nearest_set(
    constraints: Constraints, target: Floats, merit: Floats, deadline: Deadline | None = None
) -> Bools | None:
    """The feasible set with headcounts nearest to `target`'s, as in `Headcounts.nearest`."""
    selection = Headcounts(constraints, whole=True, deadline=deadline).nearest(target, merit)
    return None if selection is None else selection > 0.5


def feasible_point(constraints: Constraints, *, whole: bool) -> Floats:
    """Some set (`whole`) or lottery that satisfies everything. Raises Infeasible otherwise."""
    point = _any_point(constraints, whole)
    if point is not None:
        return point
    words = _conflict(constraints, whole).descriptions()
    reasons = "; ".join(f"{name} ({text})" for name, text in words.items())
    problem = "These constraints cannot hold together" if len(words) > 1 else "This cannot hold"
    detail = f"{problem} among {constraints.count} candidates: {reasons}."
    if whole and _any_point(constraints, whole=False) is not None:
        detail += " No set of whole people fits, but the linear family meets them in expectation."
    raise Infeasible(detail, pointer="/constraints", conflict=list(words))


def _any_point(constraints: Constraints, whole: bool) -> Floats | None:
    contradicts = any(limit.low > limit.high for limit in constraints.limits)
    if contradicts or (constraints.lower > constraints.upper).any():
        return None
    if not constraints.violations(constraints.lower > 0):
        return constraints.lower
    return Headcounts(constraints, whole=whole).nearest(constraints.lower, 0 * constraints.lower)


def _conflict(constraints: Constraints, whole: bool) -> Constraints:
    """A subset of the constraints that is infeasible, and feasible without any one of them.

    It is found by a deletion filter, which drops each constraint that the conflict does not need.
    """
    for name in constraints.descriptions():
        relaxed = constraints.without(name)
        if _any_point(relaxed, whole) is None:
            constraints = relaxed
    return constraints
