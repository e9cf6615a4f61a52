"""Differences among people who are alike, where groups are known only as probabilities.

A probability that is calibrated overall is not calibrated among people with the same controls, so
least squares on both understates a difference. Instead the probabilities p become signals
s = diag(Σp) (Σppᵀ)⁻¹ p, whose mean is 1 in the person's own group and 0 in the others. If they say
nothing of the controls or the outcome beyond the group, they can stand in for it in any mean.

With e for the signals' mean given the controls, and y for the outcome less its own such mean, the
differences d solve Σ (s − e) y = Σ (diag(s) − s eᵀ) d.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from app.core.audits.alike import LEAST_SHARE, ROUNDING, Adjusted, enough, sandwich
from app.core.audits.amounts import student
from app.core.audits.cases import Cases
from app.core.audits.expected import Expected, Terms
from app.core.audits.proxies import ProxyFit
from app.core.stats.intervals import Intervals
from app.core.types import Floats, Progress, no_progress

_SURELY_COMPARABLE = 3.0
"""How many standard errors above 0 a group's information must be, since it is divided by."""


class AlikeByProxy:
    def __init__(self, cases: Cases, reference: int, progress: Progress = no_progress) -> None:
        self.cases, self.reference = cases, reference
        self.signals = ProxyFit(cases.groups.astype(np.float64), cases.mass).signals
        self._terms = Terms(cases, self.signals[:, reference])
        self._others = np.delete(np.arange(len(cases.sizes)), reference)
        plain = self._given_controls(cases.outcome)
        self._left, self._free = plain.residuals, plain.fit.freedom(cases.counts)
        surprises = []
        for k, g in enumerate(self._others):
            progress(k / len(self._others))
            signal = self._given_controls(self.signals[:, g])
            surprises.append(signal.residuals * signal.cases.unit / self._free)
        # Divided by the freedom, these are the residuals from a fit that leaves the person out.
        self._surprises = np.column_stack(surprises)

    def _given_controls(self, values: Floats) -> Expected:
        as_one = np.zeros(len(values), dtype=np.intp)
        return Expected.of(replace(self.cases, groups=as_one, outcome=values), self._terms)

    @cached_property
    def _solution(self) -> tuple[Floats, Floats]:
        """The inverse of the equations' matrix, and the differences in the cases' unit."""
        own, mass = self.signals[:, self._others], self.cases.mass
        crossed = (own * mass[:, None]).T @ (own - self._surprises)
        inverse = np.linalg.pinv(np.diag(mass @ own) - (crossed + crossed.T) / 2, hermitian=True)
        return np.asarray(inverse), inverse @ ((mass * self._left) @ self._surprises)

    @cached_property
    def expected(self) -> Expected:
        chances = self.signals[:, self._others] - self._surprises
        cases = self.cases
        return self._given_controls(cases.outcome - cases.unit * chances @ self._solution[1])

    def amounts(self, *, confidence: float) -> Adjusted:
        cases, others, (inverse, found) = self.cases, self._others, self._solution
        own, surprises = self.signals[:, others], self._surprises

        def times_matrix(vector: Floats) -> Floats:
            """Each person's term of the matrix, in the form that an error in e does not move."""
            noise = surprises * (surprises @ vector)[:, None] - own * (own @ vector)[:, None]
            return np.asarray(own * vector + noise)

        scores = (surprises * self._left[:, None] - times_matrix(found)) @ inverse
        value, error, freedom, shares = np.full((4, len(cases.sizes)), np.nan)
        for k, g in enumerate(others):
            if not (variance := inverse[k, k]) > 0:
                continue
            terms = cases.weights * (times_matrix(inverse[k]) @ inverse[k])
            spread = np.sqrt(cases.counts @ (terms - np.average(terms, weights=cases.counts)) ** 2)
            shares[g] = (1 / cases.sizes[g] + 1 / cases.sizes[self.reference]) / variance
            is_sure = variance > _SURELY_COMPARABLE * spread
            if is_sure and shares[g] > LEAST_SHARE and enough(1 / variance, shares[g]):
                value[g] = found[k]
                error[g], freedom[g] = sandwich(cases.weights, scores[:, k], cases.counts)
        value, error = (np.where(abs(e) < ROUNDING, 0, e * cases.unit) for e in (value, error))
        shares = np.nan_to_num(shares).clip(0, 1)
        return Adjusted(
            student(value, error, freedom, confidence=confidence),
            Intervals(*np.full((3, len(value)), np.nan)),
            shares,
            shares * (cases.sizes + cases.sizes[self.reference]),
            np.ones(len(value), np.bool_),
        )

    decisions = amounts
