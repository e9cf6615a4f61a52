"""The `threshold` family: p = σ(features · coefficients + intercept).

By the chain rule the policy gradient is Σ_i p_i (1 − p_i) D_i x_i. The constraints are not linear
in the coefficients, so the steps are those of sequential quadratic programming, which learns the
curvature from the gradients. The best rule is usually a sharp cut-off, at infinity, where gradients
vanish. So coefficients are capped, in standard deviations, and the cap is lifted in stages.

The starts are seeded random directions, and a regression on the features of the majorant's maximum
or, without a majorant, of the best linear policy.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize
from scipy.special import expit, logit

from app.core.errors import Infeasible
from app.core.selection.optimizers.problem import Problem
from app.core.selection.optimizers.solution import Solution, negligible
from app.core.solver import SolverFailed, solve_linear
from app.core.types import Floats, Progress, no_progress

Objective = Callable[[Floats], tuple[float, Floats]]

_CAPS = (4.0, 32.0, 256.0)
_MAX_DOUBLINGS = 6
_MAX_STEPS = 150
_RANDOM_STARTS = 3
_STATIONARY = 1e-5


class NoRuleFound(Infeasible):
    """Some lottery meets the constraints, but no rule was found that does."""

    nearest: Floats
    """The probabilities under the rule that came nearest."""


def best_threshold(
    problem: Problem, features: Floats, guide: Floats, progress: Progress = no_progress
) -> Solution:
    """The best threshold rule found on `features`, of shape (N, d).

    `guide` is a good feasible lottery. The first start is a regression of it on the features.
    """
    rule = _Rule(problem, features)
    utility, relaxation = problem.utility, problem.relaxation
    # The majorant is then within rounding of F at a sharp cut-off, at a fraction of the cost.
    large = utility.majorant_fit == "close" and utility.size > 500
    surrogate = relaxation.majorant.gradient if large and relaxation else utility.gradient
    starts = list(rule.starts(guide))
    found = [rule.solution(rule.constant(guide), [])]
    for done, point in enumerate(starts, start=1):
        for cap, following in zip(_CAPS, (*_CAPS[1:], None), strict=True):
            if problem.deadline.stops():
                break
            point, trace = rule.maximize(surrogate, point, cap)
            found.append(rule.solution(point, trace))
            point = rule.sharpened(point, following) if following else point
        progress(done / (len(starts) + 1))
    best = rule.best_of(found)
    point, trace = rule.maximize(utility.gradient, rule.standardized(best.parameters), _CAPS[-1])
    history = [] if large else best.trace[:-1]
    best = rule.best_of([rule.solution(point, history + trace), best])
    return _refined(rule, best)


def _refined(rule: "_Rule", best: Solution) -> Solution:
    """Go on from a rule that is not stationary, doubling the cap for as long as that gains.

    Under a much higher cap, the solver's first step can break a constraint at a cut-off so sharp
    that no gradient leads back. That run is discarded, which leaves the rule at its old cap.
    """
    problem, point = rule.problem, rule.standardized(best.parameters)
    converged = rule.is_stationary(point)
    for _ in range(_MAX_DOUBLINGS):
        if converged or problem.deadline.stops():
            break
        cap = float(np.clip(2 * np.abs(point[:-2]).max(), _CAPS[0], _CAPS[-1]))
        point, trace = rule.maximize(problem.utility.gradient, point, cap)
        found = rule.solution(point, best.trace[:-1] + trace)
        if found.value <= best.value or problem.constraints.violations(found.p):
            break
        best, point = found, rule.standardized(found.parameters)
        converged = rule.is_stationary(point)
    return replace(best, converged=converged)


class _Rule:
    """The problem in the solver's variables.

    A point holds the coefficients of the standardized features, then the intercept, and last the
    lowest selection rate r, which the rows for parity use.
    """

    def __init__(self, problem: Problem, features: Floats) -> None:
        self.problem, self._features = problem, features
        self._means = features.mean(axis=0)
        # An infinite spread gives a constant feature the coefficient 0.
        spreads = features.std(axis=0)
        self._varies = (np.ptp(features, axis=0) > 0) & (spreads > 0)
        self._spreads = np.where(self._varies, spreads, np.inf)
        self._design = np.c_[(features - self._means) / self._spreads, np.ones(len(features))]
        self._largest_norm = float(np.abs(self._design).sum(axis=1).max())
        rows = problem.constraints.rows
        units = np.maximum(abs(rows.matrix).sum(axis=1), 1.0)
        self._matrix, self._level = rows.matrix / units[:, None], rows.level / units
        self._low, self._high = rows.low / units, rows.high / units
        self._equal = rows.low == rows.high

    def probabilities(self, point: Floats) -> Floats:
        return np.asarray(expit(self._design @ point[:-1]))

    def constant(self, guide: Floats) -> Floats:
        """The rule that gives everyone the mean probability of `guide`."""
        share = float(guide.mean())
        return np.append(np.zeros(len(self._means)), [np.clip(logit(share), -60, 60), share])

    def starts(self, guide: Floats) -> Iterator[Floats]:
        rng = np.random.default_rng(self.problem.seed)
        flat = self.constant(np.clip(guide, 0.01, 0.99))
        fitted = np.linalg.lstsq(self._design, guide)[0][:-1]
        directions = [fitted, *rng.normal(size=(_RANDOM_STARTS, len(fitted)))]
        for direction in directions if len(guide) <= 5000 else directions[:2]:
            yield flat + np.r_[2 * direction / (np.linalg.norm(direction) or 1.0), 0.0, 0.0]

    def sharpened(self, point: Floats, cap: float) -> Floats:
        """The same cut-off, scaled up to `cap` if its coefficients were near the previous cap."""
        steepest = np.abs(point[:-2]).max()
        at_cap = steepest >= 0.5 * cap * _CAPS[0] / _CAPS[1]
        return np.append(point[:-1] * (cap / steepest if at_cap else 1.0), point[-1])

    def standardized(self, parameters: Floats) -> Floats:
        coefficients = parameters[:-1] * np.where(self._varies, self._spreads, 0.0)
        point = np.append(coefficients, [parameters[-1] + parameters[:-1] @ self._means, 0.0])
        point[-1] = self.problem.polytope.lift(self.probabilities(point))[len(self._design)]
        return point

    def solution(self, point: Floats, trace: list[float]) -> Solution:
        """The rule on the raw features, summed in the order that an evaluation of it would."""
        coefficients = point[:-2] / self._spreads
        intercept = point[-2] - coefficients @ self._means
        log_odds = np.full(len(self._features), intercept)
        for column, coefficient in zip(self._features.T, coefficients, strict=True):
            log_odds += coefficient * column
        p = expit(log_odds)
        value = self.problem.utility.expected(p)
        trace = [*trace[:-1], value]
        return Solution(p, value, False, trace, parameters=np.r_[coefficients, intercept])

    def best_of(self, found: list[Solution]) -> Solution:
        constraints = self.problem.constraints
        broken = [constraints.violations(solution.p) for solution in found]
        feasible = [solution for solution, faults in zip(found, broken, strict=True) if not faults]
        if feasible:
            most = max(solution.value for solution in feasible)
            close = most - negligible(self.problem.utility, most)
            return next(solution for solution in feasible if solution.value >= close)
        nearest = min(broken, key=len)
        ending = " before the time limit" if self.problem.deadline.cut_short else ""
        error = NoRuleFound(
            f"No formula on these columns was found{ending} that meets the rules. "
            f"In the nearest, {'; '.join(fault.message for fault in nearest[:8])}. "
            "They can be met with `family=linear`.",
            pointer="/constraints",
            conflict=[fault.name for fault in nearest],
        )
        error.nearest = found[broken.index(nearest)].p
        raise error

    def maximize(
        self, objective: Objective, start: Floats, cap: float
    ) -> tuple[Floats, list[float]]:
        """A local optimum with coefficients within ±cap, and the value at each step."""
        scaling = np.r_[np.full(len(start) - 1, cap), 1.0]
        value, slopes = objective(self.probabilities(start))
        unit = self._unit(slopes)
        latest, trace = [start], [value]

        def loss(z: Floats) -> tuple[float, Floats]:
            reached, gradient = self._gradient(objective, z * scaling)
            return (value - reached) / unit, -gradient * scaling / unit

        def record(intermediate_result: Any) -> None:
            latest[0] = intermediate_result.x * scaling
            trace.append(value - unit * intermediate_result.fun)
            if self.problem.deadline.stops():
                raise StopIteration

        limits = self._limits(cap) / scaling
        conditions: Any = [
            {
                "type": kind,
                "fun": lambda z, pick=pick: self._slacks(z * scaling)[pick],
                "jac": lambda z, pick=pick: self._jacobian(z * scaling)[pick] * scaling,
            }
            for kind, pick in self._constraint_masks().items()
            if pick.any()
        ]
        found = optimize.minimize(
            loss,
            np.clip(start / scaling, *limits),
            jac=True,
            method="SLSQP",
            bounds=optimize.Bounds(*limits),
            constraints=conditions,
            callback=record,
            options={"maxiter": _MAX_STEPS, "ftol": 1e-13},
        )
        point = found.x * scaling if np.isfinite(found.x).all() else latest[0]
        return self._made_feasible(point), trace

    def is_stationary(self, point: Floats) -> bool:
        """Whether, to first order, no feasible step of one unit per coefficient gains anything."""
        utility = self.problem.utility
        unit = self._unit(utility.gradient(self.probabilities(point))[1])
        gradient = self._gradient(utility.gradient, point)[1] / unit
        lower, upper = self._limits(_CAPS[-1]) - point
        try:
            best = solve_linear(
                -gradient,
                at_most=(-self._jacobian(point), np.maximum(self._slacks(point), 0)),
                bounds=np.c_[np.clip(lower, -1, 0), np.clip(upper, 0, 1)],
            )
        except SolverFailed:
            return False  # The rule still stands, without the claim that it has converged.
        return best is not None and -best.cost <= _STATIONARY

    def _unit(self, slopes: Floats) -> float:
        """The approximate range of the utility over all rules, for scaling the objective."""
        return float(np.abs(slopes).sum()) + 1e-3 * self.problem.utility.scale

    def _limits(self, cap: float) -> Floats:
        upper = np.r_[np.full(len(self._means), cap), cap * self._largest_norm + 60, 1.0]
        return np.array([np.r_[-upper[:-1], 0.0], upper])

    def _gradient(self, objective: Objective, point: Floats) -> tuple[float, Floats]:
        p = self.probabilities(point)
        value, slopes = objective(p)
        return value, np.r_[(p * (1 - p) * slopes) @ self._design, 0.0]

    def _constraint_masks(self) -> dict[str, Any]:
        """Which of the slacks must be zero, and which must not be negative."""
        return {"eq": np.r_[self._equal, self._equal & False], "ineq": np.tile(~self._equal, 2)}

    def _slacks(self, point: Floats) -> Floats:
        """How far each row is above its lower limit, followed by how far below its upper one."""
        totals = self._matrix @ self.probabilities(point) + self._level * point[-1]
        return np.concatenate([totals - self._low, self._high - totals])

    def _jacobian(self, point: Floats) -> Floats:
        p = self.probabilities(point)
        jacobian = np.c_[self._matrix @ ((p * (1 - p))[:, None] * self._design), self._level]
        return np.vstack([jacobian, -jacobian])

    def _made_feasible(self, point: Floats) -> Floats:
        """The point after Newton steps that repair constraints that the solver slightly broke."""
        for _ in range(8):
            slacks = self._slacks(point)
            if not -1e-3 < slacks.min(initial=0) < -1e-14:
                break
            tight = slacks < -slacks.min()
            step = np.linalg.lstsq(self._jacobian(point)[tight], -slacks[tight])[0]
            point = point + np.clip(step, -1, 1)
        return point
