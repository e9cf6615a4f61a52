"""The conventional regression of an outcome on the groups and the controls, in straight lines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy.special import expit

from app.core.audits.amounts import Tested, student
from app.core.audits.cases import Cases
from app.core.audits.design import Design, indicators, line, logit, membership
from app.core.types import Bools, Floats

MOST_COEFFICIENTS = 1_000
"""Their covariance takes the cube of this."""

_ROUNDING = 1e-9
_STILL_MOVING = 0.1


def width(cases: Cases) -> int:
    return len(cases.sizes) + sum(c.size - 1 if c.amounts is None else 1 for c in cases.controls)


@dataclass(frozen=True)
class Regression:
    """The terms are a constant, each group but the reference, and then the controls: an amount, or
    each category but the first.

    A coefficient is NaN where other terms decide its column, or where it is `separated`: it would
    be infinite. `freedom` is that of least squares, and `marginal` has a logit's mean change in the
    chance from each group's term.
    """

    coefficients: Tested
    errors: Floats
    separated: Bools
    freedom: float | None = None
    marginal: Tested | None = None


class _Model:
    """Amounts are centered and scaled in `design`, and `terms` turns its coefficients back."""

    def __init__(self, cases: Cases, reference: int) -> None:
        others = np.delete(np.arange(len(cases.sizes)), reference)
        blocks = [indicators(0 * cases.controls[0].codes), membership(cases.groups)[:, others]]
        self.terms, at = np.eye(width(cases)), len(cases.sizes)
        for control in cases.controls:
            if control.amounts is None:
                blocks.append(indicators(control.codes)[:, 1:])
            else:
                numbers = control.amounts[control.codes]
                center, span = numbers.mean(), np.ptp(numbers) or 1.0
                blocks.append(line((numbers - center) / span))
                self.terms[0, at], self.terms[at, at] = -center / span, 1 / span
            at += blocks[-1].shape[1]
        self.design = Design(blocks)


class _Information:
    def __init__(self, design: Design, weights: Floats) -> None:
        products = design.gram(weights).toarray()
        self._norms = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
        values, vectors = scipy.linalg.eigh(products / np.outer(self._norms, self._norms))
        kept = values > 1e-12 * max(values.max(), 1)
        self.rank, self._unknown = int(kept.sum()), vectors[:, ~kept]
        self._roots = vectors[:, kept] / np.sqrt(values[kept]) / self._norms[:, None]

    @cached_property
    def inverse(self) -> Floats:
        return np.asarray(self._roots @ self._roots.T)

    def decides(self, terms: Floats) -> Bools:
        """Whether the data gives each of these combinations of coefficients one value."""
        scaled = terms / np.abs(terms).max(axis=1, keepdims=True) / self._norms
        stray = np.abs(scaled @ self._unknown).max(axis=1, initial=0)
        return np.asarray(stray < 1e-6 * np.abs(scaled).max(axis=1))


def _tested(
    terms: Floats, found: Floats, covariance: Floats, known: Bools
) -> tuple[Floats, Floats]:
    sizes = np.abs(terms).max(axis=1)
    unit = terms / np.where(sizes > 0, sizes, 1)[:, None]
    value, error = unit @ found, np.sqrt(((unit @ covariance) * unit).sum(axis=1).clip(0))
    value, error = (np.where(np.abs(each) < 1e-12, 0, each) * sizes for each in (value, error))
    return np.where(known, value, np.nan), np.where(known, error, np.nan)


def least_squares(cases: Cases, reference: int, *, confidence: float) -> Regression:
    """With HC3 errors, and as many degrees of freedom as there are people beyond the terms.

    A coefficient that one person decides has no interval.
    """
    model = _Model(cases, reference)
    design, information = model.design, _Information(model.design, cases.mass)
    inverse = information.inverse
    found = inverse @ (design.totals(cases.mass * cases.scaled))
    leverage = np.concatenate(
        [((rows @ inverse) * rows).sum(axis=1) for _, rows in design.dense_parts()]
    )
    free = 1 - cases.weights * leverage
    errors = (cases.scaled - design @ found) / np.where(free > _ROUNDING, free, np.inf)
    covariance = inverse @ (design.gram(cases.mass * cases.weights * errors**2) @ inverse)
    value, error = _tested(model.terms, found, covariance, information.decides(model.terms))
    if (alone := free <= _ROUNDING).any():
        pulls = design.take(alone) @ (
            inverse @ (model.terms / np.abs(model.terms).max(axis=1)[:, None]).T
        )
        error[np.abs(pulls).max(axis=0) > 1e-6] = np.nan
    value, error = value * cases.unit, error * cases.unit
    value[0] += np.median(cases.outcome)
    freedom = float(cases.counts.sum() - information.rank)
    tested = student(value, error, np.full(len(value), max(freedom, 1)), confidence=confidence)
    return Regression(tested, error, np.zeros(len(value), np.bool_), freedom)


def logistic(cases: Cases, reference: int, *, confidence: float) -> Regression:
    """With Wald's intervals, from sandwich errors where the cases have sampling weights.

    People whose outcome the terms predict perfectly tell nothing of the other terms, and are left
    out, as in the limit that the coefficients approach.
    """
    model, yes, count = _Model(cases, reference), cases.outcome, len(cases.sizes)
    design = model.design
    found, moves = logit(design, yes, cases.mass)
    kept, index = np.abs(moves) < _STILL_MOVING, design @ found
    information = _Information(design, cases.mass * kept * expit(index) * expit(-index))
    covariance = information.inverse
    if not (cases.weights == 1).all():
        scores = cases.mass * cases.weights * kept * (yes - expit(index)) ** 2
        covariance = covariance @ (design.gram(scores) @ covariance)
    known = information.decides(model.terms)
    separated = (
        ~known if known.all() else ~known & _Information(design, cases.mass).decides(model.terms)
    )
    value, error = _tested(model.terms, found, covariance, known)

    groups, weights = design.blocks[1], cases.mass / cases.mass.sum()
    base = index - groups @ found[1:count]
    effects, slopes = np.full(count - 1, np.nan), np.zeros((count - 1, len(found)))
    for k in np.flatnonzero(known[1:count]):
        theirs, own = expit(base), expit(base + found[1 + k])
        rise = weights * own * (1 - own)
        effects[k], slopes[k] = (
            weights @ (own - theirs),
            design.totals(rise - weights * theirs * (1 - theirs)),
        )
        slopes[k, 1:count], slopes[k, 1 + k] = 0, rise.sum()
    spread = _tested(slopes, found, covariance, known[1:count])[1]
    return Regression(
        student(value, error, np.full(len(value), np.inf), confidence=confidence),
        error,
        separated,
        marginal=student(effects, spread, np.full(count - 1, np.inf), confidence=confidence),
    )
