"""What a selection must respect. Every constraint is linear in the selection probabilities p."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from app.core.errors import VerificationFailed
from app.core.selection.cost_classes import CostClasses, cost_classes
from app.core.selection.limits import Limit, Totals, split_by_columns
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
        most = f"{100 * self.tolerance:.12g} point{'' if self.tolerance == 0.01 else 's'}"
        return f"the groups' selection rates must differ by at most {most}"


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

    `counts` have weights of 0 or 1, and `sums`, such as a budget, have any weights. They
    hold exactly for a set and in expectation for a lottery.
    """

    count: int
    parity: Parity | None = None
    counts: tuple[Limit, ...] = ()
    sums: tuple[Limit, ...] = ()
    include: Ints = field(default_factory=_nobody)
    exclude: Ints = field(default_factory=_nobody)

    @property
    def limits(self) -> tuple[Limit, ...]:
        """The counts, and then the sums."""
        return (*self.counts, *self.sums)

    @cached_property
    def totals(self) -> Totals:
        return Totals(self.limits, self.count)

    @property
    def count_rows(self) -> int:
        """How many of the rows of `totals` count people. They come first."""
        return int(self.totals.starts[len(self.counts)])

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
            words["include"] = f"the {len(self.include):,} chosen by name must be selected"
        if len(self.exclude):
            words["exclude"] = f"the {len(self.exclude):,} ruled out by name must be left out"
        return words

    def without(self, name: str, *more: str) -> "Constraints":
        names = {name, *more}
        return Constraints(
            self.count,
            None if "parity" in names else self.parity,
            tuple(limit for limit in self.counts if limit.name not in names),
            tuple(limit for limit in self.sums if limit.name not in names),
            _nobody() if "include" in names else self.include,
            _nobody() if "exclude" in names else self.exclude,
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
        found |= {limit.name: fact for limit, fact in self.totals.broken(p, tolerance, is_)}
        if missing := np.count_nonzero(p[self.include] < 1 - tolerance):
            found["include"] = f"{missing} of them {are if missing > 1 else is_} left out{sure}"
        if present := np.count_nonzero(p[self.exclude] > tolerance):
            found["exclude"] = f"{present} of them {are if present > 1 else is_} selected{sure}"
        words = self.descriptions() if found else {}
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
        return np.asarray(allowed & self.totals.allows_sets(sets, SET_TOLERANCE))

    def allows_swaps(self, selection: Floats | Bools, leaving: Ints, joining: Ints) -> Bools:
        """(L, J): whether everything holds once leaving[l] and joining[j] exchange probabilities.

        The first must be the likelier. The index −1 stands for nobody, which makes the swap an add
        (to probability 1) or a drop (to 0).
        """
        p, tolerance = selection.astype(np.float64), _tolerance(selection)
        movable = np.append(self.free, True)
        allowed = movable[leaving, None] & movable[joining]
        amounts = np.append(p, 1.0)[leaving, None] - np.append(p, 0.0)[joining]
        allowed &= self.totals.allows_swaps(p, leaving, joining, amounts, tolerance)
        if self.parity:
            gaps = _gaps_after_swaps(self.parity, p, leaving, joining, amounts)
            allowed &= gaps <= self.parity.tolerance + tolerance
        return np.asarray(allowed)

    @cached_property
    def classes(self) -> Ints:
        """Codes 0..C−1 that are equal where neither parity nor a count tells candidates apart."""
        codes = self.parity.groups if self.parity else np.zeros(self.count, dtype=np.intp)
        return split_by_columns(codes, self.totals.matrix[: self.count_rows])

    @cached_property
    def units(self) -> Floats:
        """What one unit of each row of `totals` is in `rows`: a person, or a typical amount."""
        units = [limit.unit for limit in self.limits[len(self.counts) :]]
        return np.concatenate([np.ones(len(self.counts)), units])[self.totals.owners]

    @cached_property
    def rows(self) -> Rows:
        """Parity's rows, then those of `totals`."""
        totals, units = self.totals, self.units
        matrix = totals.matrix.copy()
        matrix.data /= np.repeat(units, np.diff(matrix.indptr))
        # An open end is closed beyond every reachable total, where it binds nothing.
        reach = abs(totals.matrix).sum(axis=1) + units
        low, high = (np.clip(end, -reach, reach) / units for end in (totals.low, totals.high))
        if not self.parity:
            return Rows(matrix, 0 * units, low, high)
        sizes = self.parity.sizes
        return Rows(
            sparse.vstack([self.parity.membership, matrix], format="csr"),
            np.r_[-sizes, 0 * units],
            np.r_[0 * sizes, low],
            np.r_[self.parity.tolerance * sizes, high],
        )

    @cached_property
    def cost_classes(self) -> CostClasses:
        """`classes`, split until the members of each differ in no more than one cost."""
        return cost_classes(self.classes, self.totals, len(self.counts))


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
