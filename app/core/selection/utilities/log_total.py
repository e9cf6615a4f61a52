"""E log(b + Σ a_i y_i) for one outcome column, and its derivatives, by quadrature.

With m_i(t) = 1 − E exp(−t y_i), Φ(t) = Π (1 − p_i m_i), g_i = m_i / (1 − p_i m_i) and any r > 0:

    F    = log r + ∫ (e^(−tr) − e^(−tb) Φ) dt/t
    D_i  =  ∫ e^(−tb) Φ g_i dt/t
    H_ij = −∫ e^(−tb) Φ g_i g_j dt/t

The rule is the trapezoid in u, for t ∝ exp(u − e^(−u)), and it stops where e^(−tb) Φ is
negligible. When many are selected that happens while every t y_i is still small. Then m_i is nearly
a polynomial in t, and a few Chebyshev points stand in for all the nodes.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from app.core.selection.utilities.outcomes import Outcomes
from app.core.types import Bools, Floats, Ints

STEP = 0.3
FIRST_NODE = -3.4
# Terms below exp(−DECAY) of the result are left out.
DECAY = 34.0
# Keeps 1 − p m above zero, so that a sure candidate's factor can be divided out of Φ again.
MOST_SATURATED = 1 - 2.0**-53
# Numbers per block of work, sized for the processor's cache.
BLOCK = 32_768
# The most saturations that a column keeps between calls: 16 MB.
HELD = 2_000_000
HELD_RULES = 16


class LogTotal:
    """One column's term of the log-linear utility. Callers ensure that it is finite."""

    def __init__(self, outcomes: Outcomes, offset: float) -> None:
        self.outcomes = outcomes
        self.offset = offset
        self._highest = float(outcomes.high.max())
        self._ceiling = offset + float(outcomes.high.sum())
        self._rules: dict[int, _Rule] = {}

    def expected(self, p: Floats) -> float:
        """F(p)."""
        rule = self._rule_for(p)
        return float(self._integrate(rule, rule.log_product(p), p @ self.outcomes.mean))

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        """F(p) and D(p)."""
        rule = self._rule_for(p)
        log_product = rule.log_product(p)
        weights = self._density(rule, log_product) @ rule.interpolation
        slopes = np.empty(len(p))
        for rows in rule.blocks():
            slopes[rows] = weights @ rule.ratios(p, rows)
        return float(self._integrate(rule, log_product, p @ self.outcomes.mean)), slopes

    def factors(self, p: Floats) -> Callable[[Ints], Floats]:
        """A function from candidates to their rows v_i, where H_ij = −v_i · v_j."""
        rule = self._rule_for(p)
        root = np.sqrt(self._density(rule, rule.log_product(p)))
        if len(root) == rule.points:
            return lambda rows: rule.ratios(p, rows).T * root
        mixing = np.linalg.qr(root[:, None] * rule.interpolation, mode="r")
        return lambda rows: (mixing @ rule.ratios(p, rows)).T

    def values(self, sets: Bools) -> Floats:
        """F at each of the (K, N) sets, or −∞ where the total can be 0."""
        floors = self.offset + sets @ self.outcomes.low
        finite = floors > 0
        values = np.full(len(sets), -np.inf)
        if finite.any():
            sets = sets[finite]
            rule = self._rule_to(DECAY / floors[finite].min())
            logs = sum(sets[:, rows] @ np.log1p(-rule.saturation(rows)).T for rows in rule.blocks())
            log_products = logs @ rule.interpolation.T
            values[finite] = self._integrate(rule, log_products, sets @ self.outcomes.mean)
        return values

    def _density(self, rule: "_Rule", log_product: Floats) -> Floats:
        """e^(−tb) Φ dt/t at each node."""
        return np.asarray(rule.weights * np.exp(log_product - rule.nodes * self.offset))

    def _integrate(self, rule: "_Rule", log_product: Floats, total: Floats) -> Floats:
        """F, with r = b + the expected total: the integral is then only Jensen's gap."""
        gap = np.expm1(np.minimum(-np.multiply.outer(total, rule.nodes) - log_product, 0))
        shortfall: Floats = (self._density(rule, log_product) * gap).sum(axis=-1)
        return log_of_total(total, self.offset) + shortfall

    def _rule_for(self, p: Floats) -> "_Rule":
        """A rule that reaches until e^(−tb) Φ is negligible, even with two people taken out."""
        floor = self.offset + _sum_of_rest(self.outcomes.low[p == 1], keep_one=self.offset == 0)
        end = DECAY / floor
        if self._highest > 0:
            # m is concave in y, so Φ(t) ≤ exp(−crowd × (1 − exp(−t × highest))).
            crowd = p @ self.outcomes.mean / self._highest - 2
            needed = DECAY + math.log(self._ceiling / floor)
            if crowd > needed:
                end = min(end, -math.log1p(-needed / crowd) / self._highest)
        return self._rule_to(end)

    def _rule_to(self, end: float) -> "_Rule":
        # Rules differ only in their length, taken in twos, so that nearby policies share one.
        unit = 0.25 / self._ceiling
        count = 2 * math.ceil(((math.log(end / unit) - FIRST_NODE) / STEP + 1) / 2)
        rule = self._rules.pop(count, None) or _Rule(self.outcomes, self._highest, unit, count)
        self._rules[count] = rule
        while len(self._rules) > HELD_RULES or sum(r.held for r in self._rules.values()) > HELD:
            del self._rules[next(iter(self._rules))]
        return rule


class _Rule:
    """Nodes and weights for ∫ · dt/t, and the points where candidates are really evaluated.

    `interpolation` has shape (nodes, points). It is the identity where the points are the nodes.
    """

    def __init__(self, outcomes: Outcomes, highest: float, unit: float, count: int) -> None:
        u = FIRST_NODE + STEP * np.arange(count)
        self.nodes = unit * np.exp(u - np.exp(-u))
        self.weights = STEP * (1 + np.exp(-u))
        points, self.interpolation = _stand_ins(self.nodes, highest)
        self.points = len(points)
        self._size = len(outcomes.mean)
        self._compute = outcomes.saturation(points)
        self._held: Floats | None = None
        self.held = 0
        if self.points * self._size <= HELD:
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

    def ratios(self, p: Floats, rows: slice | Ints) -> Floats:
        """g at the points, of shape (points, rows)."""
        m = self.saturation(rows)
        rest = m * -p[rows]
        rest += 1
        return np.divide(m, rest, out=rest)


def _stand_ins(nodes: Floats, highest: float) -> tuple[Floats, Floats]:
    """The fewest points from which g and log Φ follow at all nodes, and the matrix that does it.

    Both vanish at t = 0 and are analytic while |Im t| × highest < π/2, so the error of
    interpolating them, divided by t, falls geometrically at the rate of that strip's ellipse.
    """
    rate = math.asinh(math.pi / max(nodes[-1] * highest, 1e-15))
    if rate * (len(nodes) - 1) <= DECAY:
        return nodes, np.eye(len(nodes))
    x = chebpts1(math.ceil(DECAY / rate))
    points = nodes[-1] * (x + 1) / 2
    at_nodes = chebvander(2 * nodes / nodes[-1] - 1, len(x) - 1)
    lagrange = np.linalg.solve(chebvander(x, len(x) - 1).T, at_nodes.T).T
    return points, lagrange * nodes[:, None] / points


def _sum_of_rest(values: Floats, *, keep_one: bool) -> float:
    """The sum of the positive values without the two largest; with `keep_one`, at least one."""
    values = values[values > 0]
    kept = max(len(values) - 2, min(int(keep_one), len(values)))
    return float(np.partition(values, kept - 1)[:kept].sum()) if kept > 0 else 0.0


def log_of_total(total: Floats, offset: float) -> Floats:
    """log(offset + total), accurate for a tiny total too, and −∞ where both are 0."""
    if offset > 0:
        return math.log(offset) + np.log1p(total / offset)
    with np.errstate(divide="ignore"):
        return np.log(total)
