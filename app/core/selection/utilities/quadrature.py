"""The quadrature rule for the log-linear utility's integrals over t > 0.

It is the trapezoid rule in u, for t ∝ exp(u − e^(−u)). While every t y_i is small, a candidate's
saturation m_i(t) is nearly a polynomial in t, so a few Chebyshev points stand in for all of those
nodes. When many candidates are selected, the integrand dies out before any other node is needed.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from app.core.selection.utilities.outcomes import Outcomes
from app.core.types import Floats, Ints

STEP = 0.3
FIRST_NODE = -3.4
# t × the largest possible total, where the nodes change from thinning out to even steps in log t.
UNIT = 0.25
# Terms below exp(−DECAY) of the result are left out.
DECAY = 34.0
# Keeps 1 − p m above zero, so that a sure candidate's factor can be divided out of Φ again.
MOST_SATURATED = 1 - 2.0**-53
# Numbers per block of work, sized for the processor's cache.
BLOCK = 32_768


def cache_size_per_column(candidates: int, columns: int) -> int:
    """How many values of m_i(t) one outcome column may cache between calls.

    It is at least 16 MB. A large selection needs about five points per candidate, and gets room for
    them up to the column's share of 160 MB.
    """
    return max(2_000_000, min(5 * candidates, 20_000_000 // columns))


def node_count(end: float, ceiling: float) -> int:
    """The nodes it takes to reach t = `end`: an even number, so that nearby ends share a rule."""
    return 2 * math.ceil(((math.log(end * ceiling / UNIT) - FIRST_NODE) / STEP + 1) / 2)


def over_points(weights: Floats, terms: Floats) -> Floats:
    """weights @ terms, rounded alike for every candidate.

    BLAS rounds the last few columns differently, which would order equal people by their row.
    """
    return np.asarray(np.einsum("k,kn->n", weights, terms))


class Rule:
    """Nodes and weights for ∫ · dt/t, and the fewer points at which m_i(t) is evaluated.

    `interpolation`, of shape (nodes, points), carries values from the points to the nodes.
    `ceiling` is the largest possible total, `count` the number of nodes, and `room` how many values
    of m_i(t) may be cached.
    """

    def __init__(self, outcomes: Outcomes, ceiling: float, count: int, room: int) -> None:
        u = FIRST_NODE + STEP * np.arange(count)
        self.nodes = UNIT / ceiling * np.exp(u - np.exp(-u))
        self.weights = STEP * (1 + np.exp(-u))
        points, self.interpolation = _interpolation_points(self.nodes, float(outcomes.high.max()))
        self.points = len(points)
        self._size = len(outcomes.mean)
        self._compute = outcomes.saturation(points)
        self._held: Floats | None = None
        self.held = 0
        if self.points * self._size <= room:
            self._held = self.saturation(slice(None))
            self.held = self._held.size

    def blocks(self) -> Iterator[slice]:
        width = max(BLOCK // self.points, 1)
        return (slice(start, start + width) for start in range(0, self._size, width))

    def saturation(self, rows: slice | Ints) -> Floats:
        """m at the points, of shape (points, rows). Not to be written to."""
        if self._held is not None:
            return self._held[:, rows]
        m = self._compute(rows)
        return np.minimum(m, MOST_SATURATED, out=m)

    def log_product(self, p: Floats) -> Floats:
        """log Φ at the nodes."""
        total = np.zeros(self.points)
        for rows in self.blocks():
            terms = self.saturation(rows) * -p[rows]
            total += np.log1p(terms, out=terms).sum(axis=1)
        return self.interpolation @ total

    def power_sums(self, count: int) -> Floats:
        """Σ_i m_i^r at the points for r from 1 to `count`, of shape (count, points)."""
        sums = np.zeros((count, self.points))
        for rows in self.blocks():
            m = self.saturation(rows)
            power = np.ones_like(m)
            for total in sums:
                power *= m
                total += power.sum(axis=1)
        return sums

    def polynomial(self, coefficients: Floats) -> Floats:
        """For each candidate, the sum over r and the points of coefficients[r − 1] × m^r."""
        result = np.zeros(self._size)
        for rows in self.blocks():
            m = self.saturation(rows)
            power = np.ones_like(m)
            for coefficient in coefficients:
                power *= m
                result[rows] += over_points(coefficient, power)
        return result

    def ratios(self, p: Floats, rows: slice | Ints) -> Floats:
        """g at the points, of shape (points, rows)."""
        m = self.saturation(rows)
        rest = m * -p[rows]
        rest += 1
        return np.divide(m, rest, out=rest)


def _interpolation_points(nodes: Floats, highest: float) -> tuple[Floats, Floats]:
    """The fewest points from which g and log Φ follow at all nodes, and the matrix that does it.

    Both vanish at t = 0 and are analytic while |Im t| × highest < π/2, so the error of
    interpolating them, divided by t, falls geometrically at the rate of that strip's ellipse.
    """
    needed = np.ceil(DECAY / np.arcsinh(np.pi / np.clip(nodes * highest, 1e-15, 1e15)))
    saved = np.arange(1, len(nodes) + 1) - needed
    last = int(saved.argmax())
    if saved[last] <= 0:
        return nodes, np.eye(len(nodes))
    near, far = nodes[: last + 1], nodes[last + 1 :]
    x = chebpts1(int(needed[last]))
    points = near[-1] * (x + 1) / 2
    at_nodes = chebvander(2 * near / near[-1] - 1, len(x) - 1)
    lagrange = np.linalg.solve(chebvander(x, len(x) - 1).T, at_nodes.T).T
    interpolation = np.eye(len(nodes), len(x) + len(far), k=len(x) - len(near))
    interpolation[: len(near), : len(x)] = lagrange * near[:, None] / points
    return np.concatenate([points, far]), interpolation
