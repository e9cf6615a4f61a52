"""The best choice among a core of candidates, everyone else held fixed, on HiGHS.

Products of pairs become McCormick's rows, which are exact for whole people. A concave term becomes
a variable under its tangents, and each round adds the tangent at the latest answer.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from app.core.selection.constraints import Constraints, Rows
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.highs import SAFE_MARGIN, Answer, Program
from app.core.selection.optimizers.relaxation import Relaxation
from app.core.selection.optimizers.solution import negligible
from app.core.selection.utilities import Utility
from app.core.selection.utilities.majorant import Majorant
from app.core.types import Floats, Ints

_MAX_ROUNDS = 12
# Effort is counted in nodes × matrix entries and not in seconds, so that answers repeat.
_EFFORT = 4_000_000
_MOST_PAIRS = 20_000
# No node limit shortens HiGHS's first node, which takes minutes on many pairs that the linear
# program leaves undecided. Such a core gets that program's bound and no more.
_FEW_PAIRS, _MOST_SPLIT = 500, 60


@dataclass(frozen=True)
class CoreResult:
    """Feasible `points` met on the way, and a `bound` on every choice within the core."""

    points: list[Floats]
    bound: float
    finished: bool


def solve_core(
    utility: Utility,
    constraints: Constraints,
    relaxation: Relaxation,
    core: Ints,
    deadline: Deadline,
    *,
    whole: bool,
) -> CoreResult:
    """Outside `core`, free candidates are in exactly where their reduced gain is positive."""
    fixed = np.where(relaxation.reduced > 0, constraints.upper, constraints.lower)
    fixed[core] = 0.0
    pairs = utility.pair_matrix()
    model = (
        _Tangents(relaxation, fixed, core)
        if pairs is None
        else _Products(utility, pairs, fixed, core)
    )
    if model.terms > _MOST_PAIRS:
        return CoreResult([], np.inf, finished=False)
    if whole and pairs is not None and model.terms > _FEW_PAIRS:
        loose = _solve(model, constraints, deadline, whole=False, margin=0.0)
        if loose.values is None or np.count_nonzero(loose.values["chosen"] % 1) > _MOST_SPLIT:
            return CoreResult([], model.constant + model.unit * loose.bound, finished=False)
    points: list[Floats] = []
    bound, best, margin, finished = np.inf, -np.inf, 0.0, False
    for _ in range(_MAX_ROUNDS):
        if deadline.stops():
            break
        answer = _solve(model, constraints, deadline, whole=whole, margin=margin)
        finished = answer.finished
        if not margin:
            bound = min(bound, model.constant + model.unit * answer.bound)
        if answer.values is None:
            break
        p = fixed.copy()
        p[core] = answer.values["chosen"]
        if whole and constraints.violations(p > 0.5):
            if margin:
                break
            margin = SAFE_MARGIN
            continue
        repeated = any(np.array_equal(p, earlier) for earlier in points)
        points.append(p)
        best = max(best, model.learn(p))
        if repeated or not finished or bound - best <= negligible(utility, best):
            break
    if not finished:
        deadline.stops()
    return CoreResult(points, bound, finished)


def _solve(
    model: "_Products | _Tangents",
    constraints: Constraints,
    deadline: Deadline,
    *,
    whole: bool,
    margin: float,
) -> Answer:
    rows = constraints.rows
    taken = rows.matrix @ model.fixed
    program = Program()
    program.add_variables("chosen", 0, 1, gain=model.gains / model.unit, whole=whole)
    restated = Rows(rows.matrix[:, model.core], rows.level, rows.low - taken, rows.high - taken)
    program.add_constraints(constraints, restated, whole=whole, margin=margin)
    if whole and constraints.parity:
        _add_headcounts(program, constraints.classes[model.core])
    if model.terms:
        model.add_terms(program)
    return program.solve(seconds=deadline.remaining, nodes=20 + _EFFORT // (program.entries + 200))


def _add_headcounts(program: Program, classes: Ints) -> None:
    """Branching on how many a class gives settles more than branching on one of its members."""
    _, codes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    membership = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    program.add_variables("headcount", 0, sizes, whole=True)
    program.add_rows(0, 0, chosen=membership, headcount=-sparse.eye_array(len(sizes)))


def _unit(*coefficients: Floats) -> float:
    """HiGHS stops within an absolute 1e-6, which this unit makes 1e-10 of the largest gain."""
    return 1e-4 * max(float(np.abs(values).max(initial=0)) for values in coefficients) or 1.0


class _Products:
    """A quadratic utility, with one variable for each pair inside the core."""

    def __init__(
        self, utility: Utility, pairs: sparse.csr_array, fixed: Floats, core: Ints
    ) -> None:
        self.fixed, self.core = fixed, core
        self.constant, slopes = utility.gradient(fixed)
        self.gains = slopes[core]
        self._pairs = sparse.coo_array(sparse.triu(pairs[core][:, core]))
        self.terms = self._pairs.nnz
        self.unit = _unit(self.gains, self._pairs.data)

    def add_terms(self, program: Program) -> None:
        values = self._pairs.data
        program.add_variables("both", 0, 1, gain=values / self.unit)
        both = sparse.eye_array(self.terms, format="csr")
        person = sparse.eye_array(len(self.core), format="csr")
        first, second = person[self._pairs.row], person[self._pairs.col]
        good, bad = np.flatnonzero(values > 0), np.flatnonzero(values < 0)
        program.add_rows(0, np.inf, chosen=first[good], both=-both[good])
        program.add_rows(0, np.inf, chosen=second[good], both=-both[good])
        program.add_rows(-np.inf, 1, chosen=(first + second)[bad], both=-both[bad])

    def learn(self, p: Floats) -> float:
        """The rows are complete from the start, so one round reaches any bound."""
        return np.inf


class _Tangents:
    """A majorant, as its tangent at the relaxation's answer plus each term's fall below it.

    The falls are tiny beside the terms in a large population, and would otherwise be lost.
    """

    def __init__(self, relaxation: Relaxation, fixed: Floats, core: Ints) -> None:
        self.fixed, self.core = fixed, core
        self._majorant: Majorant = relaxation.majorant
        majorant = self._majorant
        self.terms = len(majorant.weights)
        self._totals, self._taken = majorant.totals[:, core], majorant.totals @ fixed
        self._tops = majorant.curves(self._taken + self._totals.sum(axis=1))[0]
        centre = majorant.totals @ relaxation.p
        self._heights, self._slopes = self._tangent(centre)
        self.constant = float(majorant.constant + majorant.linear @ fixed + self._heights.sum())
        self.gains = majorant.linear[core] + self._slopes.sum(axis=0)
        self.unit = _unit(majorant.linear[core], self._slopes)
        stride = np.minimum(self._totals.mean(axis=1), 1.0)
        nearby = [centre + steps * stride for steps in (-4, -2, -1, -0.5, 0.5, 1, 2, 4)]
        self._touches = [self._taken, centre, *nearby] if self.terms else []

    def _tangent(self, z: Floats) -> tuple[Floats, Floats]:
        """Heights with nobody from the core, and slopes. Nobody can lift a term above its top."""
        z = np.maximum(z, self._taken)
        heights, slopes, _ = self._majorant.curves(z)
        heights = np.minimum(heights + slopes * (self._taken - z), self._tops)
        return heights, np.minimum(slopes[:, None] * self._totals, (self._tops - heights)[:, None])

    def add_terms(self, program: Program) -> None:
        program.add_variables("fall", np.full(self.terms, -np.inf), 0, gain=1.0)
        flat = (self._tops, np.zeros_like(self._totals))
        for heights, slopes in (flat, *map(self._tangent, self._touches)):
            program.add_rows(
                -np.inf,
                (heights - self._heights) / self.unit,
                chosen=(self._slopes - slopes) / self.unit,
                fall=np.eye(self.terms),
            )

    def learn(self, p: Floats) -> float:
        """Add the tangents at p, and give the majorant's value there."""
        self._touches.append(self._majorant.totals @ p)
        return self._majorant.gradient(p)[0]
