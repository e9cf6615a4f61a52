"""E log(b + Σ a_i y_i) for one outcome column, and its derivatives, by quadrature.

With m_i(t) = 1 − E exp(−t y_i), Φ(t) = Π (1 − p_i m_i), g_i = m_i / (1 − p_i m_i) and any r > 0:

    F    = log r + ∫ (e^(−tr) − e^(−tb) Φ) dt/t
    D_i  =  ∫ e^(−tb) Φ g_i dt/t
    H_ij = −∫ e^(−tb) Φ g_i g_j dt/t
"""

import math
from collections.abc import Callable

import numpy as np

from app.core.selection.utilities.base import NEGLIGIBLE, diagonal_rule
from app.core.selection.utilities.outcomes import KnownOutcomes, Outcomes
from app.core.selection.utilities.quadrature import DECAY, Rule, node_count, over_points
from app.core.types import Bools, Floats, Ints

HELD_RULES = 16
# Past this many terms, the series for Shapley values is slower than integrating D.
LONGEST_SERIES = 150


class LogTotal:
    """One column's term of the log-linear utility. Callers ensure that it is finite.

    `room` is how many numbers it may cache between calls.
    """

    def __init__(self, outcomes: Outcomes, offset: float, room: int) -> None:
        self.outcomes = outcomes
        self.offset = offset
        self._highest = float(outcomes.high.max())
        self._largest_total = offset + float(outcomes.high.sum())
        self._cache_size = room
        self._rules: dict[int, Rule] = {}

    def expected(self, p: Floats) -> float:
        """F(p)."""
        if self._is_certain(p):
            return float(log_of_total(p @ self.outcomes.mean, self.offset))
        rule = self._rule_for(p)
        return float(self._integrate(rule, rule.log_product(p), p @ self.outcomes.mean))

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        """F(p) and D(p)."""
        if self._is_certain(p):
            return self.expected(p), self._slopes_of_set(p)
        rule = self._rule_for(p)
        log_product = rule.log_product(p)
        weights = self._density(rule, log_product) @ rule.interpolation
        slopes = np.empty(len(p))
        for rows in rule.blocks():
            slopes[rows] = over_points(weights, rule.ratios(p, rows))
        return float(self._integrate(rule, log_product, p @ self.outcomes.mean)), slopes

    def factors(self, p: Floats) -> Callable[[Ints], Floats]:
        """A function from candidates to their rows v_i, where H_ij = −v_i · v_j."""
        rule = self._rule_for(p)
        root = np.sqrt(self._density(rule, rule.log_product(p)))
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

    def shapley(self) -> Floats | None:
        """∫₀¹ D(s, …, s) ds by a power series, or None if outliers make it converge slowly.

        Φ is negligible unless s Σm is below DECAY, so s m_i is small wherever it matters. Expanding
        log Φ and g in it leaves power sums of m, and then one polynomial in m per node.
        """
        rule = self._rule_to(DECAY / self.offset)
        total = sum(rule.saturation(rows).sum(axis=1) for rows in rule.blocks())
        most = -np.expm1(-rule.nodes * self._highest)
        others = rule.interpolation @ total - most
        ratio = float((most * DECAY / np.maximum(others, DECAY)).max())
        if ratio > math.exp(-DECAY / LONGEST_SERIES):
            return None
        orders = np.arange(1, 2 + DECAY // -math.log(max(ratio, 1e-20)))
        shares, share_weights = diagonal_rule(len(self.outcomes.mean))
        powers = shares[:, None] ** orders
        log_products = -(powers / orders) @ rule.power_sums(len(orders)) @ rule.interpolation.T
        density = self._density(rule, log_products) @ rule.interpolation
        return rule.polynomial((powers.T * (share_weights / shares)) @ density)

    def _is_certain(self, p: Floats) -> bool:
        return isinstance(self.outcomes, KnownOutcomes) and not (p * (1 - p)).any()

    def _slopes_of_set(self, members: Floats) -> Floats:
        """log(1 + y_i / the total without i)."""
        own = members * self.outcomes.mean
        # Subtracting the largest member from the total could cancel every digit of the rest.
        largest = int(own.argmax())
        largest_own, own[largest] = own[largest], 0
        rest = own.sum()
        without = self.offset + (largest_own + (rest - own))
        without[largest] = self.offset + rest
        return np.asarray(np.log1p(self.outcomes.mean / without))

    def _density(self, rule: Rule, log_product: Floats) -> Floats:
        """e^(−tb) Φ dt/t at each node."""
        return np.asarray(rule.weights * np.exp(log_product - rule.nodes * self.offset))

    def _integrate(self, rule: Rule, log_product: Floats, total: Floats) -> Floats:
        """F, with r = b + the expected total: the integral is then only Jensen's gap."""
        gap = np.expm1(np.minimum(-np.multiply.outer(total, rule.nodes) - log_product, 0))
        jensen_gap: Floats = (self._density(rule, log_product) * gap).sum(axis=-1)
        return log_of_total(total, self.offset) + jensen_gap

    def _rule_for(self, p: Floats) -> Rule:
        """A quadrature rule up to the t at which e^(−tb) Φ is negligible.

        H divides two candidates' factors out of Φ, so that must hold without any two of them.
        """
        floor = self.offset + _sum_of_rest(self.outcomes.low[p == 1], keep_one=self.offset == 0)
        end = DECAY / floor
        needed = DECAY + math.log(self._largest_total / floor)
        cap, capped = self._highest, self.outcomes.mean
        # m is concave in y, so Φ(t) ≤ exp(−n × (1 − exp(−t × cap))) for any cap on the outcomes,
        # where n is the expected total of the capped outcomes, in caps. A few outliers make n
        # small, so lower caps are tried too.
        for _ in range(4 if cap > NEGLIGIBLE and p.sum() > needed else 0):
            effective_count = p @ capped / cap - 2
            if effective_count > needed:
                end = min(end, -math.log1p(-needed / effective_count) / cap)
                break
            cap /= 16
            capped = self.outcomes.mean * (cap / np.maximum(self.outcomes.high, cap))
        return self._rule_to(end)

    def _rule_to(self, end: float) -> Rule:
        count = node_count(end, self._largest_total)
        rules = self._rules
        rule = rules.pop(count, None) or Rule(
            self.outcomes, self._largest_total, count, self._cache_size
        )
        rules[count] = rule
        while len(rules) > HELD_RULES or sum(r.held for r in rules.values()) > self._cache_size:
            del rules[next(iter(rules))]
        return rule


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
