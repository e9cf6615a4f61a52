"""What a selection must respect. Every constraint is linear in the selection probabilities p."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from app.core.errors import VerificationFailed
from app.core.types import Bools, Floats, Ints

# Relative allowances. A set gets only what rounding needs, so that 0.1 + 0.2 fits a budget of 0.3
# and two rates that differ by one person in a million are still unequal.
SET_TOLERANCE = 1e-14
LOTTERY_TOLERANCE = 1e-9

_AS_FACT = ("differ", "is", "are")


@dataclass(frozen=True)
class Violation:
    """A broken constraint. `name` is its path under /constraints, such as "quotas/0"."""

    name: str
    message: str


@dataclass(frozen=True)
class Limit:
    """low ≤ weights · p ≤ high. `subject` says in words what is totalled."""

    name: str
    subject: str
    weights: Floats
    low: float = -np.inf
    high: float = np.inf

    def describe(self) -> str:
        ends = [("at least", self.low), ("at most", self.high)]
        words = " and ".join(f"{side} {end:.15g}" for side, end in ends if np.isfinite(end))
        return f"{self.subject} must be {words}"

    def admits(self, totals: Floats, tolerance: float) -> Bools:
        slack = tolerance * np.maximum(np.abs(totals), self._least)
        return (totals >= self.low - slack) & (totals <= self.high + slack)

    @cached_property
    def unit(self) -> float:
        """A typical weight, or the limit itself if that is smaller. Solvers count in these."""
        sizes = np.abs(self.weights)
        typical = float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0
        return min(typical, self.high) if self.high > 0 else typical

    @cached_property
    def _least(self) -> float:
        """The smallest weight that counts, so that one huge cost does not loosen a small budget."""
        sizes = np.abs(self.weights)
        return float(sizes[sizes > 0].min()) if sizes.any() else 1.0


@dataclass(frozen=True)
class Parity:
    """The groups' selection rates differ by at most `tolerance`. Every code 0..G−1 occurs."""

    groups: Ints
    tolerance: float

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.groups)

    @cached_property
    def membership(self) -> "sparse.csr_array[np.float64]":
        """(G, N), with 1 where a candidate belongs to a group."""
        count = len(self.groups)
        return sparse.csr_array((np.ones(count), (self.groups, np.arange(count))))

    @property
    def fits_any_rate(self) -> bool:
        """Whether whole people can meet the tolerance around any selection rate."""
        return bool(self.tolerance * self.sizes.min() >= 1)

    @property
    def smallest_equal_set(self) -> int:
        """The fewest people, above none, who give every group exactly the same rate."""
        return len(self.groups) // int(np.gcd.reduce(self.sizes))

    def counts(self, p: Floats) -> Floats:
        """The expected number selected from each group."""
        return np.asarray(np.bincount(self.groups, p), dtype=np.float64)

    def gaps(self, counts: Floats) -> Floats:
        """Largest minus smallest rate, for counts of shape (..., G)."""
        return np.asarray(np.ptp(counts / self.sizes, axis=-1))

    def describe(self) -> str:
        return (
            f"the groups' selection rates must differ by at most {100 * self.tolerance:.12g} points"
        )


@dataclass(frozen=True)
class Rows:
    """Constraints as low ≤ matrix @ p + level × r ≤ high, for some r in [0, 1].

    r is the lowest selection rate, which lets parity take one row per group and not one per pair.
    Ends are finite, and each row is scaled so that one candidate moves it by about 1.
    """

    matrix: "sparse.csr_array[np.float64]"
    level: Floats
    low: Floats
    high: Floats

    def loads(self, p: Floats) -> Floats:
        """matrix @ p."""
        return np.asarray(self.matrix @ p)

    def charge(self, prices: Floats) -> Floats:
        """What each candidate pays at these prices on the rows."""
        return np.asarray(self.matrix.T @ prices)

    def support(self, prices: Floats) -> float:
        """The most that prices · (matrix @ p) can be where the rows hold."""
        ends = np.maximum(prices * self.low, prices * self.high)
        return float(ends.sum() + max(-prices @ self.level, 0.0))


def _nobody() -> Ints:
    return np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class Constraints:
    """All that is asked of a selection among `count` candidates.

    `counts` have weights of 0 or 1 (size and quotas); the `budget` has any weights and no lower
    end. They hold exactly for a set and in expectation for a lottery.
    """

    count: int
    parity: Parity | None = None
    counts: tuple[Limit, ...] = ()
    budget: Limit | None = None
    include: Ints = field(default_factory=_nobody)
    exclude: Ints = field(default_factory=_nobody)

    @property
    def limits(self) -> tuple[Limit, ...]:
        return (*self.counts, self.budget) if self.budget else self.counts

    @property
    def couples_candidates(self) -> bool:
        """Whether selecting one candidate can restrict another."""
        return bool(self.parity or self.limits)

    @cached_property
    def lower(self) -> Floats:
        return np.isin(np.arange(self.count), self.include).astype(np.float64)

    @cached_property
    def upper(self) -> Floats:
        return np.isin(np.arange(self.count), self.exclude, invert=True).astype(np.float64)

    @property
    def free(self) -> Bools:
        """Who is neither included nor excluded."""
        return self.lower < self.upper

    def descriptions(self) -> dict[str, str]:
        """Each constraint in words, by name."""
        words = {"parity": self.parity.describe()} if self.parity else {}
        words |= {limit.name: limit.describe() for limit in self.limits}
        if len(self.include):
            words["include"] = f"{len(self.include)} named must be selected"
        if len(self.exclude):
            words["exclude"] = f"{len(self.exclude)} named must be left out"
        return words

    def without(self, name: str) -> "Constraints":
        return Constraints(
            self.count,
            None if name == "parity" else self.parity,
            tuple(limit for limit in self.counts if limit.name != name),
            None if self.budget and self.budget.name == name else self.budget,
            _nobody() if name == "include" else self.include,
            _nobody() if name == "exclude" else self.exclude,
        )

    def with_size(self, low: float, high: float) -> "Constraints":
        """These constraints and a further limit on the size."""
        size = Limit("size", "the number selected", np.ones(self.count), low, high)
        return replace(self, counts=(*self.counts, size))

    def violations(self, selection: Floats | Bools, *, supposed: bool = False) -> list[Violation]:
        """What a set (booleans) or a lottery (probabilities) of shape (N,) breaks.

        With `supposed`, the messages speak of a selection that has not been made.
        """
        p, tolerance = selection.astype(np.float64), _tolerance(selection)
        differ, is_, are = ("would differ", "would be", "would be") if supposed else _AS_FACT
        sure = "" if selection.dtype == np.bool_ else " in some draws"
        found: dict[str, str] = {}
        if self.parity:
            gap = self.parity.gaps(self.parity.counts(p))
            if not gap <= self.parity.tolerance + tolerance:
                found["parity"] = f"they {differ} by {100 * gap:.6g} points"
        for limit in self.limits:
            total = (limit.weights * p).sum()
            if not limit.admits(np.asarray(total), tolerance):
                found[limit.name] = f"it {is_} {total:.12g}"
        if missing := np.count_nonzero(p[self.include] < 1 - tolerance):
            found["include"] = f"{missing} of them {are if missing > 1 else is_} left out{sure}"
        if present := np.count_nonzero(p[self.exclude] > tolerance):
            found["exclude"] = f"{present} of them {are if present > 1 else is_} selected{sure}"
        words = self.descriptions()
        return [Violation(name, f"{words[name]}, but {fact}") for name, fact in found.items()]

    def verify(self, selection: Floats | Bools) -> None:
        """Withhold an answer that breaks a constraint."""
        if broken := self.violations(selection):
            reasons = "; ".join(violation.message for violation in broken)
            raise VerificationFailed(f"The policy found breaks its constraints: {reasons}.")

    def allows_sets(self, sets: Bools) -> Bools:
        """Which rows of `sets` (S, N) satisfy everything."""
        allowed = sets[:, self.include].all(axis=1) & ~sets[:, self.exclude].any(axis=1)
        if self.parity:
            gaps = self.parity.gaps((self.parity.membership @ sets.T).T)
            allowed &= gaps <= self.parity.tolerance + SET_TOLERANCE
        for limit in self.limits:
            allowed &= limit.admits(sets @ limit.weights, SET_TOLERANCE)
        return np.asarray(allowed)

    def allows_swaps(self, selection: Floats | Bools, leaving: Ints, joining: Ints) -> Bools:
        """(L, J): whether everything holds once leaving[l] and joining[j] exchange probabilities.

        The first must be the likelier. The index −1 stands for nobody, which makes the swap an add
        (to probability 1) or a drop (to 0).
        """
        p, tolerance = selection.astype(np.float64), _tolerance(selection)
        movable = np.append(self.free, True)
        allowed = movable[leaving, None] & movable[joining]
        amounts = np.append(p, 1.0)[leaving, None] - np.append(p, 0.0)[joining]
        for limit in self.limits:
            weights = np.append(limit.weights, 0.0)
            totals = (limit.weights * p).sum() + amounts * (
                weights[joining] - weights[leaving, None]
            )
            allowed &= limit.admits(totals, tolerance)
        if self.parity:
            gaps = _gaps_after_swaps(self.parity, p, leaving, joining, amounts)
            allowed &= gaps <= self.parity.tolerance + tolerance
        return np.asarray(allowed)

    @cached_property
    def classes(self) -> Ints:
        """Codes 0..C−1 that are equal where no constraint but the budget tells candidates apart."""
        codes = self.parity.groups if self.parity else np.zeros(self.count, dtype=np.intp)
        for limit in self.counts:
            codes = 2 * codes + (limit.weights > 0)
            codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
        return codes

    @cached_property
    def rows(self) -> Rows:
        """Parity's rows, then one for each of `limits`."""
        blocks = [sparse.csr_array((0, self.count), dtype=np.float64)]
        level, low, high = [], [], []
        if self.parity:
            sizes = self.parity.sizes
            blocks.append(self.parity.membership)
            level, low, high = list(-sizes), list(0 * sizes), list(self.parity.tolerance * sizes)
        for limit in self.limits:
            unit = limit.unit if limit is self.budget else 1.0
            blocks.append(sparse.csr_array(limit.weights[None] / unit))
            level.append(0.0)
            # An open end is closed beyond every reachable total, where it binds nothing.
            reach = np.abs(limit.weights).sum() + unit
            low.append(np.clip(limit.low, -reach, reach) / unit)
            high.append(np.clip(limit.high, -reach, reach) / unit)
        ends = (np.array(values, dtype=np.float64) for values in (level, low, high))
        return Rows(sparse.vstack(blocks, format="csr"), *ends)


def _tolerance(selection: Floats | Bools) -> float:
    return SET_TOLERANCE if selection.dtype == np.bool_ else LOTTERY_TOLERANCE


def _gaps_after_swaps(
    parity: Parity, p: Floats, leaving: Ints, joining: Ints, amounts: Floats
) -> Floats:
    """The parity gap after each swap: two rates move, and the extremes of the rest stay."""
    counts, sizes = parity.counts(p), parity.sizes
    rates = counts / sizes
    groups = np.append(parity.groups, -1)
    source, target = groups[leaving, None], groups[joining]
    # NaN stands for nobody, and fmax and fmin pass over it.
    fallen = (np.append(counts, np.nan)[source] - amounts) / sizes[source]
    risen = (np.append(counts, np.nan)[target] + amounts) / sizes[target]
    ranked = np.r_[np.nan, np.sort(rates), np.nan]
    top = np.where(source == rates.argmax(), ranked[-3], ranked[-2])
    bottom = np.where(target == rates.argmin(), ranked[2], ranked[1])
    gaps = np.fmax(np.fmax(top, fallen), risen) - np.fmin(np.fmin(bottom, risen), fallen)
    return np.asarray(np.where(source == target, np.ptp(rates), gaps))
