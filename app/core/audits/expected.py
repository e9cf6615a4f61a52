"""The outcome that the controls lead one to expect, apart from the group."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.core.audits.boosting import Booster, Goal, Trees
from app.core.audits.cases import Cases, Control
from app.core.audits.design import (
    Design,
    LeastSquares,
    Matrix,
    broken_line,
    indicators,
    membership,
)
from app.core.types import Floats

MOST_LEVELS = 1_500
"""Of all factors but the largest. Least squares takes the cube of this."""
_MOST_CODES = 20_000
_MOST_PIECES = 12
_CLUSTERED = 2.5


def levels_to_solve(sizes: list[int]) -> int:
    return sum(sizes) - max(sizes, default=0)


class Terms:
    """A block of columns for each control.

    A factor has a column for each level. Categories are factors, and so are numbers whose single
    values bear on the outcome or on being in the `reference` group, as codes and grades do. Other
    amounts are broken lines.
    """

    def __init__(self, cases: Cases, reference: Floats) -> None:
        controls, people = cases.controls, cases.counts.sum()
        amounts = [k for k, control in enumerate(controls) if control.amounts is not None]
        pieces = int(np.clip(np.sqrt(people / max(len(amounts), 1)) / 4, 1, _MOST_PIECES))
        self.factors = [k for k, c in enumerate(controls) if k not in amounts or c.size <= 2]
        self.blocks = [
            indicators(c.codes) if k in self.factors else broken_line(c, cases.mass, pieces)
            for k, c in enumerate(controls)
        ]
        # A value that only copies of one row share is no code.
        most = min(_MOST_CODES, 0.6 * len(cases.counts))
        repeated = [k for k in amounts if k not in self.factors and controls[k].size <= most]
        self.factors += [k for k in repeated if controls[k].size == self.blocks[k].shape[1]]
        if repeated := [k for k in repeated if k not in self.factors]:
            self._find_codes(cases, repeated, reference)
        self.factors.sort()

    def _find_codes(self, cases: Cases, candidates: list[int], reference: Floats) -> None:
        fit = LeastSquares(Design(self.blocks), cases.mass)
        left = [fit.residuals(each) * cases.weights for each in (cases.scaled, reference)]
        evidence = {
            k: max(_clustering(cases.controls[k], each, cases.counts) for each in left)
            for k in candidates
        }
        for k in sorted(candidates, key=lambda k: -evidence[k]):
            sizes = [len(cases.sizes), *(cases.controls[f].size for f in (*self.factors, k))]
            affordable = levels_to_solve(sizes) <= min(MOST_LEVELS, cases.counts.sum() / 8)
            if evidence[k] > _CLUSTERED and (affordable or not self.factors):
                self.factors.append(k)
                self.blocks[k] = indicators(cases.controls[k].codes)


def _clustering(control: Control, residuals: Floats, counts: Floats) -> float:
    """The sum of the products of residuals within levels, in standard errors."""
    first, second, fourth = (np.bincount(control.codes, counts * residuals**k) for k in (1, 2, 4))
    variance = 2 * (second**2 - fourth).sum()
    return float((first**2 - second).sum() / np.sqrt(variance)) if variance > 1e-20 else 0.0


@dataclass(frozen=True)
class Expected:
    """The scaled outcome as a level for each group, plus the `terms`, plus trees.

    The trees start once from the mean, which suits cut-offs and grids, and once from least squares
    on the terms, which suits curves and large factors. The better is kept.
    """

    cases: Cases
    terms: Terms
    fit: LeastSquares
    trees: Trees | None
    learned: Floats
    """What the trees add to the terms, for each case."""

    @classmethod
    def of(cls, cases: Cases, terms: Terms) -> "Expected":
        groups, count = membership(cases.groups), len(cases.sizes)
        fit = LeastSquares(Design([groups, *terms.blocks]), cases.mass)
        if len(terms.blocks) == len(terms.factors) == 1:
            return cls(cases, terms, fit, None, np.zeros(len(cases.mass)))
        booster, coefficients = Booster.on(cases), fit.coefficients(cases.scaled)
        target = cases.scaled - groups @ coefficients[:count]
        fitted = fit.design @ coefficients - groups @ coefficients[:count]
        flat = np.full(len(target), np.average(target, weights=cases.mass))
        # Least squares has seen everyone, so its loss is raised to what new people would have.
        flattery = np.average(fit.freedom(cases.counts), weights=cases.mass) ** 2
        smooth, sharp = Goal(target, fitted), Goal(target, flat, sharp=True)
        from_fit, from_mean = booster.grow(smooth), booster.grow(sharp)
        better = from_mean.models and from_mean.loss < from_fit.loss / flattery
        goal, trees = (sharp, from_mean) if better else (smooth, from_fit)
        return cls(cases, terms, fit, trees, booster.cross_fit(goal, trees))

    @cached_property
    def coefficients(self) -> list[Floats]:
        """Those of the groups, and then those of each control."""
        return self.fit.design.split(self.fit.coefficients(self.cases.scaled - self.learned))

    @cached_property
    def residuals(self) -> Floats:
        fitted = self.fit.design @ np.concatenate(self.coefficients)
        return np.asarray(self.cases.scaled - self.learned - fitted)

    @cached_property
    def beyond_controls(self) -> Floats:
        """The scaled outcome less what the controls add to it."""
        groups: Matrix = membership(self.cases.groups)
        return np.asarray(self.residuals + groups @ self.coefficients[0])
