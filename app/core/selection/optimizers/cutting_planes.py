"""An integer or linear program over a core of candidates, with everyone else held fixed.

The product of a pair becomes a variable under McCormick's inequalities, which are exact for whole
people. A concave term becomes a variable that must lie under its tangents, and each round adds the
tangent at the latest answer. HiGHS solves each round.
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
# Work is counted in nodes × matrix entries and not in seconds, so that answers repeat.
_WORK_LIMIT = 4_000_000
_MOST_PAIRS = 20_000
# No node limit shortens HiGHS's first node, which takes minutes on many pairs that the linear
# program leaves undecided. Such a core gets that program's bound and no more.
_FEW_PAIRS, _MOST_FRACTIONAL = 500, 60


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
    """Optimize over the candidates in `core`, as whole people if `whole`.

    Every other free candidate is fixed: selected if their reduced gain is positive, and else not.
    """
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
        if loose.values is None or np.count_nonzero(loose.values["chosen"] % 1) > _MOST_FRACTIONAL:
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
        best = max(best, model.add_cuts(p))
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
    return program.solve(
        seconds=deadline.remaining, nodes=20 + _WORK_LIMIT // (program.entries + 200)
    )


def _add_headcounts(program: Program, classes: Ints) -> None:
    """Add an integer variable for the number selected from each class.

    Branching on such a count narrows the search more than branching on one candidate does.
    """
    _, codes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    membership = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    program.add_variables("headcount", 0, sizes, whole=True)
    program.add_rows(0, 0, chosen=membership, headcount=-sparse.eye_array(len(sizes)))


def _unit(*coefficients: Floats) -> float:
    """The unit of the objective in which HiGHS's absolute gap, 1e-6, is 1e-10 of the top gain."""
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

    def add_cuts(self, p: Floats) -> float:
        """Add nothing, because the rows are exact already. Returning ∞ ends the rounds."""
        return np.inf


class _Tangents:
    """A majorant, written as its tangent at the relaxation's answer plus a deficit for each term.

    The deficit is how far the term lies below that tangent. In a large population it is tiny beside
    the term itself, and would be lost in the solver's tolerance if the two were one variable.
    """

    def __init__(self, relaxation: Relaxation, fixed: Floats, core: Ints) -> None:
        self.fixed, self.core = fixed, core
        self._majorant: Majorant = relaxation.majorant
        majorant = self._majorant
        self.terms = len(majorant.weights)
        self._totals, self._fixed_totals = majorant.totals[:, core], majorant.totals @ fixed
        self._maxima = majorant.curves(self._fixed_totals + self._totals.sum(axis=1))[0]
        centre = majorant.totals @ relaxation.p
        self._heights, self._slopes = self._tangent(centre)
        self.constant = float(majorant.constant + majorant.linear @ fixed + self._heights.sum())
        self.gains = majorant.linear[core] + self._slopes.sum(axis=0)
        self.unit = _unit(majorant.linear[core], self._slopes)
        stride = np.minimum(self._totals.mean(axis=1), 1.0)
        nearby = [centre + steps * stride for steps in (-4, -2, -1, -0.5, 0.5, 1, 2, 4)]
        self._tangent_points = [self._fixed_totals, centre, *nearby] if self.terms else []

    def _tangent(self, z: Floats) -> tuple[Floats, Floats]:
        """Each term's tangent at z: its height with nobody from the core, and its slopes.

        They are cut off at the term's value with the whole core selected, which no choice exceeds.
        """
        z = np.maximum(z, self._fixed_totals)
        heights, slopes, _ = self._majorant.curves(z)
        heights = np.minimum(heights + slopes * (self._fixed_totals - z), self._maxima)
        return heights, np.minimum(
            slopes[:, None] * self._totals, (self._maxima - heights)[:, None]
        )

    def add_terms(self, program: Program) -> None:
        program.add_variables("deficit", np.full(self.terms, -np.inf), 0, gain=1.0)
        flat = (self._maxima, np.zeros_like(self._totals))
        for heights, slopes in (flat, *map(self._tangent, self._tangent_points)):
            program.add_rows(
                -np.inf,
                (heights - self._heights) / self.unit,
                chosen=(self._slopes - slopes) / self.unit,
                deficit=np.eye(self.terms),
            )

    def add_cuts(self, p: Floats) -> float:
        """Add the tangents at p, and give the majorant's value there."""
        self._tangent_points.append(self._majorant.totals @ p)
        return self._majorant.gradient(p)[0]
