"""The smallest change of bounds that lets constraints hold together.

Every bound may move outward at a price, and the total price is minimized (elastic programming).
The price is in people: one for a count, one for a typical candidate's amount in a sum, and one for
a person of the largest group in parity. Who is included or excluded stays as it is, and no limit
goes beyond its `widest` bounds.

Among equal changes the size moves after other totals, and a limit with `each` last.
"""

from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_CEILING, Context, Decimal
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from app.core.selection.constraints import LOTTERY_TOLERANCE, SET_TOLERANCE, Constraints, Rows
from app.core.selection.limits import Limit
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.feasibility import any_point
from app.core.selection.optimizers.headcounts import Headcounts
from app.core.selection.optimizers.highs import Program
from app.core.types import Floats

_SECONDS = 20.0
_ROUNDS = 3
_DIGITS_OF_CHANGE = 3


class Change(NamedTuple):
    name: str
    bound: Literal["min", "max"]
    before: float
    after: float


class Loosening(NamedTuple):
    """`smallest` is False where a smaller change may exist."""

    changes: list[Change]
    smallest: bool


def loosen(
    constraints: Constraints,
    *,
    whole: bool,
    keep_parity: bool = False,
    misses: Callable[[Constraints], Floats | None] = lambda _: None,
) -> Loosening | None:
    """Changes under which a set (`whole`) or a lottery is feasible, or None if none are found.

    A narrower family may still find no policy. `misses` then gives the nearest that it has, and
    the bounds are widened to admit that one.
    """
    if (constraints.lower > constraints.upper).any():
        return None
    headcounts = Headcounts(constraints, whole=whole, deadline=Deadline(_SECONDS))
    witness: Floats | None = constraints.lower
    if constraints.free.any():
        witness = headcounts.cheapest(partial(_add_elastic_rows, constraints, keep_parity))
    looser, smallest = constraints, headcounts.finished
    for _ in range(_ROUNDS):
        if witness is None:
            return None
        looser = _admitting(looser, witness, SET_TOLERANCE if whole else LOTTERY_TOLERANCE / 1000)
        if keep_parity:
            looser = replace(looser, parity=constraints.parity)
        if any_point(looser, whole=whole) is None:
            return None
        if (witness := misses(looser)) is None:
            return Loosening(_changes(constraints, looser), smallest)
        smallest = False
    return None


def _add_elastic_rows(
    constraints: Constraints, keep_parity: bool, program: Program, rows: Rows
) -> None:
    """The rows, with a variable for how far each limit's two bounds move, and one for parity."""
    owners, limits = constraints.totals.owners, constraints.limits
    sizes = constraints.parity.sizes if constraints.parity else np.empty(0, dtype=np.intp)
    typical = np.array([limit.typical for limit in limits])
    steps = np.r_[sizes / sizes.max(initial=1), typical[owners] / constraints.units]
    places = np.arange(len(steps)), np.r_[0 * sizes, 1 + owners]
    moves = sparse.csr_array((steps, places), shape=(len(steps), 1 + len(limits)))
    any_amount = np.full(len(limits), np.inf)
    program.add_variables("level", 0, 1)
    # Between equal changes, the size moves after other totals, and a limit for each value last.
    later = [2 if limit.height > 1 else limit.name == "size" for limit in limits]
    prices = 100 + 1e-4 * np.array([0, *later])
    program.add_variables("down", 0, np.r_[0, any_amount], gain=-prices)
    program.add_variables("up", 0, np.r_[0 if keep_parity else np.inf, any_amount], gain=-prices)
    level = rows.level[:, None]
    program.add_rows(rows.low, np.inf, chosen=rows.matrix, level=level, down=moves)
    program.add_rows(-np.inf, rows.high, chosen=rows.matrix, level=level, up=-moves)
    widest = np.reshape([limit.widest for limit in limits], (-1, 2))[owners].T / constraints.units
    if len(held := np.flatnonzero(np.isfinite(widest).any(axis=0))):
        # `rows` leave out what those who are included have already taken.
        taken = (constraints.rows.low - rows.low)[len(sizes) + held]
        low, high = widest[:, held] - taken
        program.add_rows(low, high, chosen=rows.matrix[len(sizes) + held])


def _admitting(constraints: Constraints, p: Floats, tolerance: float) -> Constraints:
    """The constraints with each bound that p breaks moved just far enough to admit it."""
    totals, starts = constraints.totals.of(p), constraints.totals.starts

    def widened(k: int, limit: Limit) -> Limit:
        own = totals[starts[k] : starts[k + 1]]
        broken = own[~limit.admits(own, tolerance)]
        if (broken < limit.low).any():
            low = 0.0 - _raised(-limit.low, -broken.min(), tolerance)
            limit = replace(limit, low=max(low, limit.widest[0]))
        if (broken > limit.high).any():
            high = _raised(limit.high, broken.max(), tolerance)
            limit = replace(limit, high=min(high, limit.widest[1]))
        return limit

    limits = tuple(widened(k, limit) for k, limit in enumerate(constraints.limits))
    parity, counts = constraints.parity, len(constraints.counts)
    if parity and (gap := float(parity.gaps(parity.counts(p)))) > parity.tolerance + tolerance:
        parity = replace(parity, tolerance=min(_raised(parity.tolerance, gap, tolerance), 1.0))
    return replace(constraints, parity=parity, counts=limits[:counts], sums=limits[counts:])


def _raised(bound: float, value: float, tolerance: float) -> float:
    """A bound that admits `value`, in no more decimals than three digits of the rise need."""
    enough = Decimal(f"{value:.12g}")
    if value - float(enough) > tolerance * abs(value) / 2:
        enough = Context(12, ROUND_CEILING).create_decimal(repr(float(value)))
    decimals = max(_DIGITS_OF_CHANGE - 1 - Decimal(f"{value - bound:.12g}").adjusted(), 0)
    whole = enough.scaleb(decimals).to_integral_value(ROUND_CEILING)
    return float(whole.scaleb(-decimals)) + 0.0


def _changes(old: Constraints, new: Constraints) -> list[Change]:
    changes = []
    if old.parity and new.parity:
        changes.append(Change("parity", "max", old.parity.tolerance, new.parity.tolerance))
    for before, after in zip(old.limits, new.limits, strict=True):
        changes.append(Change(before.name, "min", before.low, after.low))
        changes.append(Change(before.name, "max", before.high, after.high))
    return [change for change in changes if change.before != change.after]
