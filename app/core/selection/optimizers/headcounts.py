"""The constraints as a program over how many to take from each class.

Only a cost tells apart the members of a class, and the cheapest are always the easiest to afford.
So the program's size follows the number of classes, and not N.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from app.core.errors import VerificationFailed
from app.core.selection.constraints import Constraints, Rows
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.highs import SAFE_MARGIN, Program
from app.core.types import Floats, Ints

_SECONDS = 60.0
# Rounding gives the first good set, so it gets this long even when time is up.
_LEAST_SECONDS = 1.0
_FIRST_TANGENTS = 32
# With more classes, a proof that headcounts are the very nearest can take minutes.
_FEW_CLASSES = 100


class Headcounts:
    """The constraints, in terms of the number taken from each class's free members.

    With a `deadline` the solver may give up, and an answer of None then proves nothing. `finished`
    says whether it completed the latest program.
    """

    def __init__(
        self, constraints: Constraints, *, whole: bool, deadline: Deadline | None = None
    ) -> None:
        self.constraints, self.whole, self.deadline = constraints, whole, deadline
        self.finished = True
        codes, self.costs, signs = constraints.cost_classes
        self._signs = np.r_[np.zeros(len(constraints.rows.low) - len(signs)), signs]
        free = np.flatnonzero(constraints.free)
        self._people = free[np.argsort(codes[free], kind="stable")]
        self._starts = np.flatnonzero(np.diff(codes[self._people], prepend=-1))
        self.sizes = np.diff(self._starts, append=len(free))
        self._class = np.repeat(np.arange(len(self.sizes)), self.sizes)
        # The classes whose members differ in cost get a variable for what they spend.
        differs = self.costs[self._people] != self.costs[self._people[self._starts]][self._class]
        self._spenders = np.unique(self._class[differs])
        if signs.any():
            # A class counts its costs in the unit of its tightest limit.
            spending = constraints.rows.matrix[np.flatnonzero(self._signs)]
            self.costs = np.sign(self.costs) * abs(spending).max(axis=0).toarray().ravel()

    @cached_property
    def members(self) -> list[Ints]:
        return np.split(self._people, self._starts[1:]) if len(self.sizes) else []

    def nearest(self, target: Floats, merit: Floats) -> Floats | None:
        """A selection with headcounts near those of `target`, or None where there is none.

        They are the nearest, unless there are many classes. Each class gives its members of highest
        `merit`, as far as the limits on cost allow.
        """
        wanted = np.bincount(self._class, target[self._people]).astype(np.float64)
        gap = 0.0 if len(self.sizes) <= _FEW_CLASSES else 0.5 if wanted.any() else np.inf
        limit = self._time_limit()
        for margin in (0.0, SAFE_MARGIN):
            counts = self._solve(self._near(wanted, margin), limit, gap) if len(wanted) else wanted
            if counts is None:
                return None
            selection = self._fill_within_budget(counts, merit)
            if self._holds(selection):
                return selection
        return None

    def extreme_size(self, *, largest: bool) -> float | None:
        """A bound on the size of feasible selections, upper if `largest`. None if none exists."""
        wanted = self.sizes * float(largest)
        counts = self._solve(self._near(wanted, 0.0), self._time_limit()) if len(wanted) else wanted
        if not self.finished:
            return float(self.constraints.count * largest)
        return None if counts is None else float(counts.sum() + self.constraints.lower.sum())

    def cheapest(self, add_rows: Callable[[Program, Rows], None]) -> Floats | None:
        """The cheapest members, at the best headcounts under the caller's own rows and gains."""
        program = self._variables()
        add_rows(program, self._rows)
        counts = self._solve(program, self._time_limit())
        return None if counts is None else self._fill(counts, -self.costs)

    def _holds(self, selection: Floats) -> bool:
        return not self.constraints.violations(selection > 0.5 if self.whole else selection)

    def _time_limit(self) -> Deadline:
        """The time for one question, which all the programs that answer it share."""
        left = max(self.deadline.remaining, _LEAST_SECONDS) if self.deadline else _SECONDS
        return Deadline(min(left, _SECONDS))

    def _solve(self, program: Program, limit: Deadline, gap: float = 0.0) -> Floats | None:
        """The best headcounts. Tangents are added until every class's spending is exact."""
        known = fresh = self._first_tangents()
        while True:
            self._add_tangents(program, fresh)
            answer = program.solve(seconds=limit.remaining, gap=gap)
            self.finished = answer.finished
            if self.deadline and not answer.finished:
                self.deadline.stops()
            if answer.values is None:
                if answer.finished or self.deadline:
                    return None
                raise VerificationFailed("The solver could not tell whether the constraints hold.")
            counts = answer.values["chosen"][: len(self.sizes)]
            pieces = np.minimum(counts.astype(np.intp), self.sizes - 1)[self._spenders]
            fresh = set(enumerate(pieces.tolist())) - known
            if not fresh or (self.deadline and not answer.finished):
                return counts
            known = known | fresh

    def _variables(self) -> Program:
        """Variables "chosen" are the headcounts, followed by what each of the spenders spends."""
        reach = np.full(len(self._spenders), np.abs(self.costs).sum())
        whole = np.repeat([self.whole, False], [len(self.sizes), len(reach)])
        program = Program()
        program.add_variables(
            "chosen", np.r_[0 * self.sizes, -reach], np.r_[self.sizes, reach], whole=whole
        )
        return program

    @cached_property
    def _rows(self) -> Rows:
        """The constraints' rows in those variables."""
        rows, examples = self.constraints.rows, self._people[self._starts]
        by_class = sparse.coo_array(rows.matrix[:, examples])
        row, column, weights = by_class.row, by_class.col.copy(), by_class.data.copy()
        spent = (self._signs[row] != 0) & np.isin(column, self._spenders)
        weights[spent] /= self.costs[examples[column[spent]]]
        column[spent] = len(examples) + np.searchsorted(self._spenders, column[spent])
        shape = len(rows.low), len(examples) + len(self._spenders)
        taken = rows.matrix @ self.constraints.lower
        matrix = sparse.csr_array((weights, (row, column)), shape=shape)
        return Rows(matrix, rows.level, rows.low - taken, rows.high - taken)

    def _near(self, wanted: Floats, margin: float) -> Program:
        """The program for the least total distance from the `wanted` headcounts."""
        program, classes = self._variables(), len(self.sizes)
        program.add_constraints(self.constraints, self._rows, whole=self.whole, margin=margin)
        # A headcount is `base`, less a shortfall, plus the step across `wanted`, plus an excess.
        base = np.floor(wanted) if self.whole else wanted
        step = np.ceil(wanted) - base if self.whole else 0 * wanted
        program.add_variables("short", 0, base, gain=-0.1)
        program.add_variables("step", 0, step, gain=0.2 * (wanted - base) - 0.1)
        program.add_variables("excess", 0, (self.sizes - base - step).clip(min=0), gain=-0.1)
        program.add_variables("offset", 1, 1, gain=-0.1 * (wanted - base).sum())
        counts, one = (
            sparse.eye_array(classes, self._rows.matrix.shape[1]),
            sparse.eye_array(classes),
        )
        program.add_rows(base, base, chosen=counts, short=one, step=-one, excess=-one)
        return program

    @cached_property
    def _least_costs(self) -> list[Floats]:
        """For each of the spenders, the least that 0, 1, 2, … of its members cost."""
        return [np.r_[0.0, np.sort(self.costs[self.members[c]]).cumsum()] for c in self._spenders]

    def _first_tangents(self) -> set[tuple[int, int]]:
        return {
            (index, int(count))
            for index, size in enumerate(self.sizes[self._spenders])
            for count in np.linspace(0, size - 1, min(size, _FIRST_TANGENTS))
        }

    def _add_tangents(self, program: Program, places: set[tuple[int, int]]) -> None:
        """Bound spending from below, at each (position among spenders, headcount) in `places`.

        The least cost is convex and piecewise linear in the headcount, so it lies above each piece.
        """
        if not places:
            return
        spenders, counts = np.array(sorted(places)).T
        before, after = np.array(
            [self._least_costs[c][k : k + 2] for c, k in zip(spenders, counts, strict=True)]
        ).T
        lines, classes = np.arange(len(places)), len(self.sizes)
        entries = np.r_[before - after, np.ones(len(places))]
        where = (np.r_[lines, lines], np.r_[self._spenders[spenders], classes + spenders])
        block = sparse.csr_array((entries, where), (len(places), classes + len(self._spenders)))
        program.add_rows(before - (after - before) * counts, np.inf, chosen=block)

    def _fill_within_budget(self, counts: Floats, merit: Floats) -> Floats:
        """Take `counts` from each class by merit, with a rising penalty on cost until it fits."""
        if not len(self._spenders):
            return self._fill(counts, merit)
        if spread := np.ptp(merit):
            for price in (0.0, *(spread * 4.0 ** np.arange(-12, 3))):
                selection = self._fill(counts, merit - price * self.costs)
                if self._holds(selection):
                    return selection
        return self._fill(counts, -self.costs)

    def _fill(self, counts: Floats, merit: Floats) -> Floats:
        selection = self.constraints.lower.copy()
        selection[self._people] = (counts == self.sizes)[self._class]
        for c in np.flatnonzero((counts > 0) & (counts < self.sizes)):
            members, count = self.members[c], counts[c]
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
